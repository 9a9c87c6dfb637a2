/* Plain isotonic regression. Adjacent violators may be pooled in any order, and the usual stack
 * mispredicts a branch at most points of noisy data. So each chunk is first swept without
 * branches, pooling every falling run, and the stack sees only what is left. */
#include <float.h>

#include "solver.h"

/* A chunk fits the fastest cache, and its plain sums are good to 2^-44. */
enum { CHUNK = 512 };

/* A sum of weight * y and a weight, in one register. */
typedef double pool __attribute__((vector_size(16)));
typedef int64_t pool_bits __attribute__((vector_size(16)));
enum { SUM, WEIGHT };

typedef struct {
    two_double sum, weight;
    uint32_t start, stop;
} block;

size_t pool_violators_workspace(size_t n) { return n / 2 * sizeof(block); }

static inline pool point(const problem *p, double sign, size_t i) {
    return (pool){p->y[i] * (sign * p->value_scale), 1} * weight_at(p, i);
}

static inline block as_block(pool from, uint32_t start, uint32_t stop) {
    return (block){{from[SUM], 0}, {from[WEIGHT], 0}, start, stop};
}

/* Pool each run whose means do not rise, and return how many pools are left. `stops` holds where
 * each ends. The first sweep of a chunk reads the problem's points, from `start` on. */
SPECIALISED size_t sweep(const problem *p, double sign, bool is_first, uint32_t start, pool *pools,
                         uint32_t *stops, size_t count) {
    static const pool_bits carried[] = {{-1, -1}, {0, 0}};
    pool previous = is_first ? point(p, sign, start) : pools[0], run = previous;
    size_t last = 0;
    if (is_first) pools[0] = run, stops[0] = start + 1;
    for (uint32_t k = 1; k < count; k++) {
        pool next = is_first ? point(p, sign, start + k) : pools[k];
        size_t rises = previous[SUM] * next[WEIGHT] < next[SUM] * previous[WEIGHT];
        run = (pool)((pool_bits)run & carried[rises]) + next;
        last += rises;
        pools[last] = run;
        stops[last] = is_first ? start + k + 1 : stops[k];
        previous = next;
    }
    return last + 1;
}

/* The stack holds only blocks of two points or more. Every block's mean is in `v` at its last
 * point. */
static inline void stack_up(const problem *p, double sign, block top, double *v, block *stack,
                            size_t *height) {
    bool alone = top.stop - top.start == 1;
    double mean = alone ? sign * target_at(p, top.start) : top.sum.high / top.weight.high;
    for (; top.start > 0 && v[top.start - 1] >= mean; alone = false) {
        block below = *height > 0 && stack[*height - 1].stop == top.start
                          ? stack[--*height]
                          : as_block(point(p, sign, top.start - 1), top.start - 1, top.start);
        top = (block){total(below.sum, top.sum), total(below.weight, top.weight), below.start,
                      top.stop};
        mean = rounded(top.sum) / rounded(top.weight);
    }
    v[top.stop - 1] = mean;
    if (!alone) stack[(*height)++] = top;
}

SPECIALISED size_t pool_all(const problem *p, double sign, double *v, arena space) {
    block *stack = TAKE(space, p->n / 2, block);
    size_t height = 0, work = p->n;
    for (uint32_t start = 0; start < p->n;) {
        pool pools[CHUNK];
        uint32_t stops[CHUNK];
        size_t before = fewer(CHUNK, p->n - start),
               count = sweep(p, sign, true, start, pools, stops, before);
        while (4 * count < 3 * before && count > 1) {
            work += before = count;
            count = sweep(p, sign, false, start, pools, stops, count);
        }
        for (size_t k = 0; k < count; start = stops[k++])
            stack_up(p, sign, as_block(pools[k], start, stops[k]), v, stack, &height);
    }

    /* Without bounds on the increments' size, y_min and y_max are a clip. */
    double unit = sign / p->value_scale;
    /* A mean of targets at the largest double may round past it. */
    double y_min = greater(p->y_min, -DBL_MAX), y_max = lesser(p->y_max, DBL_MAX);
    for (size_t i = 0, k = 0; i < p->n;) {
        size_t stop = k < height && stack[k].start == i ? stack[k++].stop : i + 1;
        double value = clip(v[stop - 1] * unit, y_min, y_max);
        for (; i < stop; i++) v[i] = value;
    }
    return work;
}

WITH_AVX2 size_t pool_violators(const problem *p, double sign, double *v, arena space) {
    problem general = *p, unweighted = *p;
    unweighted.weight = weights_or_ones(NULL), unweighted.weight_scale = 1;
    return p->weight.stride ? pool_all(&general, sign, v, space)
                            : pool_all(&unweighted, sign, v, space);
}
