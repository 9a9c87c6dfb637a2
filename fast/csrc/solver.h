/* Bounded isotonic regression, inside. `solve` picks among the three methods below it. */
#ifndef OMNITRON_SOLVER_H
#define OMNITRON_SOLVER_H

#include "support.h"

/* A problem with at least one point. */
typedef struct {
    size_t n;
    const double *y;
    series weight, lower, upper;
    double y_min, y_max;
    /* Unchecked, too wide a range of weights leaves the fit inexact at the negligible ones, and
     * contradictory bounds leave it infeasible by as much as they contradict. */
    bool check_weights, check_box;
    /* Powers of two, set by `solve`, that bring values and weights near 1, so that no product
     * overflows. */
    double value_scale, weight_scale;
} problem;

static inline double target_at(const problem *p, size_t i) { return p->y[i] * p->value_scale; }
static inline double lower_at(const problem *p, size_t i) {
    return at(p->lower, i) * p->value_scale;
}
static inline double upper_at(const problem *p, size_t i) {
    return at(p->upper, i) * p->value_scale;
}
static inline double weight_at(const problem *p, size_t i) {
    return at(p->weight, i) * p->weight_scale;
}
static inline bool is_boxed(const problem *p) {
    return p->y_min > -INFINITY || p->y_max < INFINITY;
}
static inline bool fits_box(const problem *p, range scaled, double slack) {
    return scaled.min >= p->y_min * p->value_scale - slack &&
           scaled.max <= p->y_max * p->value_scale + slack;
}

/* Most time goes on link fits: no scaling, a lower bound of zero and an array of upper bounds.
 * `ON_PROBLEM(pass, p, ...)` compiles a pass once more with those as constants, and in either case
 * gives it a copy of the problem that its own stores cannot alias. */
static inline bool is_link_fit(const problem *p) {
    return p->value_scale == 1 && p->weight_scale == 1 && p->upper.stride && !p->lower.stride &&
           at(p->lower, 0) == 0;
}
static inline problem as_link_fit(problem p) {
    static const double zero = 0;
    p.value_scale = p.weight_scale = 1, p.upper.stride = 1, p.lower = (series){&zero, 0};
    return p;
}
#define ON_PROBLEM(pass, p, ...)                                        \
    (is_link_fit(p) ? pass((problem[]){as_link_fit(*(p))}, __VA_ARGS__) \
                    : pass((problem[]){*(p)}, __VA_ARGS__))

omni_outcome solve(problem p, double *v, arena space);

/* What is taken as known about an increment. The values are the sign of its multiplier. */
typedef int8_t edge_state;
enum { AT_LOWER = -1, OPEN = 0, AT_UPPER = 1 };

/* The exact dynamic program, which gives scaled values and returns its work. `edges` is NULL, or
 * holds some increments at a finite bound; then, with y_min or y_max, no lower bound is negative.
 */
size_t dynamic_program(const problem *p, const edge_state *edges, double *v, arena space);

/* The same result, sooner, when a coarse fit reveals which bound holds most increments. With y_min
 * or y_max, no lower bound may be negative. */
size_t screened_program(const problem *p, double *v, arena space);

/* Pool adjacent violators, for positive weights and increments in [0, inf) if `sign` is 1, or
 * (-inf, 0] if it is -1. Gives values in the problem's own units. */
size_t pool_violators(const problem *p, double sign, double *v, arena space);
size_t pool_violators_workspace(size_t n);

#endif
