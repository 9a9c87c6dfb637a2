/* Let the multiplier of an edge be the sum of weight * (v - y) over the points before it. At the
 * optimum, an increment is at its upper bound where the multiplier is positive and at its lower
 * bound where it is negative. A fit to block means predicts the multipliers well, so only the few
 * edges where they are near zero need the dynamic program. The signs are then checked, so a poor
 * guess costs time and never accuracy. */
#include <float.h>

#include "solver.h"

enum { BLOCK = 8, FEWEST_POINTS = 512, ATTEMPTS = 3 };

/* How far the guessed multipliers are trusted, in units of one point's typical pull. */
#define MARGIN 1.4
/* A bound larger than this, on scaled values, is too unlikely to be active. */
#define LARGEST_HELD 2.0

static size_t screen(const problem *p, bool verify, double *v, arena space);

/* Fill `v` with the fit to block means. Sets `pull` to the root mean square of weight * residual. */
static size_t coarse_fit(const problem *p, double *v, double *pull, arena space) {
    size_t blocks = (p->n + BLOCK - 1) / BLOCK;
    double *means = TAKE(space, blocks, double), *weights = TAKE(space, blocks, double);
    double *lower = TAKE(space, blocks, double), *upper = TAKE(space, blocks, double);
    double *fit = TAKE(space, blocks, double), squares = 0;
    for (size_t k = 0; k < blocks; k++) {
        size_t start = k * BLOCK, stop = fewer(start + BLOCK, p->n);
        double sum = 0, weight = 0, least = 0, most = 0, block_squares = 0;
        for (size_t i = start; i < stop; i++) {
            sum += weight_at(p, i) * target_at(p, i);
            weight += weight_at(p, i);
        }
        means[k] = weight > 0 ? sum / weight : 0;
        for (size_t i = start; i < stop; i++) {
            double residual = weight_at(p, i) * (target_at(p, i) - means[k]);
            block_squares += residual * residual;
        }
        /* The edges from this block's middle to the next one's. */
        for (size_t i = start + BLOCK / 2; i < fewer(stop + BLOCK / 2, p->n - 1); i++) {
            least += lower_at(p, i);
            most += upper_at(p, i);
        }
        weights[k] = weight, lower[k] = least, upper[k] = most;
        squares += block_squares;
    }
    problem coarse = {.n = blocks, .y = means, .weight = {weights, 1}, .lower = {lower, 1},
                      .upper = {upper, 1}, .y_min = -INFINITY, .y_max = INFINITY,
                      .value_scale = 1, .weight_scale = 1};
    size_t work = screen(&coarse, false, fit, space);
    for (size_t i = 0; i < p->n; i++) v[i] = fit[i / BLOCK];
    *pull = sqrt(squares / (double)p->n);
    return work + p->n;
}

/* Hold each edge whose multiplier under `v` is clearly signed. Returns how many stay open. */
static size_t guess_edges(const problem *p, const double *v, double margin, bool again, edge_state *edges) {
    size_t open = 0, last = p->n - 1;
    double multiplier = 0;
    for (size_t start = 0; start < last; start += BLOCK) {
        /* Where the fit is steep, block means say less about it. */
        double climb = v[fewer(start + BLOCK, last)] - v[start - fewer(start, BLOCK)];
        double doubt = margin + fabs(climb) * BLOCK * weight_at(p, start);
        for (size_t i = start; i < fewer(start + BLOCK, last); i++) {
            multiplier += weight_at(p, i) * (v[i] - target_at(p, i));
            double lower = lower_at(p, i), upper = upper_at(p, i);
            int state = ((multiplier > doubt) & (upper <= LARGEST_HELD)) -
                        ((multiplier < -doubt) & (lower >= -LARGEST_HELD));
            if (again && edges[i] != state) state = OPEN;
            edges[i] = (edge_state)(lower == upper ? AT_LOWER : state);
            open += edges[i] == OPEN;
        }
    }
    return open;
}

/* Whether every held edge's multiplier has its sign by more than rounding could explain. */
static bool guess_holds(const problem *p, const double *v, const edge_state *edges) {
    double multiplier = 0, weakest = INFINITY, sum_of_sums = 0, weight = 0, largest = 1;
    for (size_t i = 0; i + 1 < p->n; i++) {
        multiplier += weight_at(p, i) * (v[i] - target_at(p, i));
        sum_of_sums += fabs(multiplier);
        weight += weight_at(p, i);
        largest = greater(largest, fabs(v[i]));
        double support = edges[i] * multiplier;
        if (support < weakest && edges[i] != OPEN && lower_at(p, i) != upper_at(p, i))
            weakest = support;
    }
    /* The error of the running sum, and that of `v`, which is within 2^-40 of its scale. */
    return weakest > DBL_EPSILON * sum_of_sums + 0x1p-40 * weight * largest;
}

static size_t screen(const problem *shared, bool verify, double *v, arena space) {
    const problem local = *shared, *p = &local; /* stores through `edges` could alias the original */
    if (p->n < FEWEST_POINTS) return dynamic_program(p, NULL, v, space);
    edge_state *edges = TAKE(space, p->n, edge_state);
    double pull;
    size_t work = coarse_fit(p, v, &pull, space);
    double margin = MARGIN * pull;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++, margin *= 2) {
        if (guess_edges(p, v, margin, attempt > 0, edges) > p->n / 4 * 3) break;
        work += dynamic_program(p, edges, v, space) + 2 * p->n;
        if (!verify || guess_holds(p, v, edges)) return work;
    }
    return work + dynamic_program(p, NULL, v, space);
}

size_t screened_program(const problem *p, double *v, arena space) {
    problem unboxed = *p;
    unboxed.y_min = -INFINITY, unboxed.y_max = INFINITY;
    size_t work = screen(&unboxed, true, v, space);
    if (!is_boxed(p)) return work;
    range fit = range_of((series){v, 1}, p->n);
    if (fit.min >= p->y_min * p->value_scale && fit.max <= p->y_max * p->value_scale) return work;
    return work + dynamic_program(p, NULL, v, space);
}
