/* Plain isotonic regression. Adjacent violators may be pooled in any order, and the usual stack
 * mispredicts a branch at most points of noisy data. So each chunk is first swept without
 * branches, pooling every falling run, and the stack sees only what is left. */
#include "solver.h"

/* A chunk fits the fastest cache, and its plain sums are good to 2^-44. */
enum { CHUNK = 512 };

typedef struct {
    double sum, weight;
} pool;

typedef struct {
    two_double sum, weight;
    double mean;
    size_t stop;
} block;

size_t pool_violators_workspace(size_t n) { return n * sizeof(block); }

/* Pool each run whose means do not rise. `stops` holds where each pool ends. Returns their count. */
static size_t sweep(pool *pools, uint32_t *stops, size_t count) {
    static const double carried[] = {1, 0};
    pool previous = pools[0], run = previous;
    size_t last = 0;
    for (size_t k = 1; k < count; k++) {
        pool next = pools[k];
        size_t rises = previous.sum * next.weight < next.sum * previous.weight;
        run.sum = run.sum * carried[rises] + next.sum;
        run.weight = run.weight * carried[rises] + next.weight;
        last += rises;
        pools[last] = run;
        stops[last] = stops[k];
        previous = next;
    }
    return last + 1;
}

static two_double total(two_double a, two_double b) {
    return plus((two_double){a.high, a.low + b.low}, b.high);
}

size_t pool_violators(const problem *p, double sign, double *v, arena space) {
    block *stack = TAKE(space, p->n, block);
    size_t height = 0, work = p->n;
    for (size_t start = 0; start < p->n; start += CHUNK) {
        pool pools[CHUNK];
        uint32_t stops[CHUNK];
        size_t count = fewer(CHUNK, p->n - start), before;
        for (size_t k = 0; k < count; k++) {
            double weight = weight_at(p, start + k);
            pools[k] = (pool){weight * sign * target_at(p, start + k), weight};
            stops[k] = (uint32_t)(start + k + 1);
        }
        do {
            work += before = count;
            count = sweep(pools, stops, count);
        } while (4 * count < 3 * before);

        for (size_t k = 0; k < count; k++) {
            pool next = pools[k];
            block top = {{next.sum, 0}, {next.weight, 0}, next.sum / next.weight, stops[k]};
            for (; height > 0 && stack[height - 1].mean >= top.mean; height--) {
                top.sum = total(stack[height - 1].sum, top.sum);
                top.weight = total(stack[height - 1].weight, top.weight);
                top.mean = rounded(top.sum) / rounded(top.weight);
            }
            stack[height++] = top;
        }
    }
    /* Without bounds on the increments' size, y_min and y_max are a clip. */
    double unit = sign / p->value_scale;
    for (size_t k = 0, i = 0; k < height; k++) {
        double value = clip(stack[k].mean * unit, p->y_min, p->y_max);
        for (size_t stop = stack[k].stop; i < stop; i++) v[i] = value;
    }
    return work;
}
