/* The kernels' contract.
 *
 * No kernel allocates or keeps state, so any number may run at once. Arrays are aligned and do not
 * overlap. A `workspace` is scratch memory, aligned for double, of the size that the matching
 * `_workspace` function gives. Lengths and column counts are at most OMNI_MAX_POINTS. */
#ifndef OMNITRON_KERNELS_H
#define OMNITRON_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OMNI_MAX_POINTS = 1000000000 };

typedef enum {
    OMNI_OK,
    OMNI_BAD_INPUT,    /* NaN, an infinite target, a negative weight, or bounds that cross */
    OMNI_WEIGHT_RANGE, /* the weights span more than the solver's accuracy is good for */
    OMNI_INFEASIBLE,   /* no path within the increments' bounds stays in [y_min, y_max] */
    OMNI_OVERFLOW      /* the answer is too large for a double */
} omni_status;

typedef struct {
    omni_status status;
    size_t position; /* OMNI_INFEASIBLE: the first point that no path reaches */
    size_t work;     /* points and pieces visited: a measure of time that needs no clock */
} omni_outcome;

/* ---- Bounded isotonic regression ---- */

size_t omni_solve_workspace(size_t n);

/* Minimise sum weight[i] (v[i] - y[i])^2 subject to lower[i] <= v[i+1] - v[i] <= upper[i] and
 * y_min <= v[i] <= y_max. `y`, `weight` and the result `v` have n entries, `lower` and `upper`
 * n - 1. A NULL `weight` is all ones; a NULL `lower` or `upper` is `all_lower` or `all_upper` on
 * every edge. Any values are safe to pass. O(n log n). */
omni_outcome omni_solve(size_t n, const double *y, const double *weight, const double *lower,
                        double all_lower, const double *upper, double all_upper, double y_min,
                        double y_max, double *v, void *workspace);

/* ---- Rows pooled by a key ---- */

typedef struct {
    size_t count;
    double *keys;    /* distinct, ascending */
    double *sums;    /* sum of weight * value */
    double *weights; /* positive */
} omni_pools;

size_t omni_pool_workspace(size_t n);

/* Pool the n rows that share a key, leaving out those of weight zero. Keys are finite, and a NULL
 * `weight` is all ones. The pools' arrays have room for n. If `pool_of_row` is not NULL it gets
 * each row's pool, and 0 for a row that was left out. O(n). */
void omni_pool_ties(size_t n, const double *key, const double *value, const double *weight,
                    omni_pools *pools, uint32_t *pool_of_row, void *workspace);

/* ---- Calibration ---- */

/* The maximum of sum u(key) * sum over 1-Lipschitz u into [-1, 1], for n ascending keys in [0, 1].
 * `workspace` holds 2 n doubles. O(n log n). */
double omni_smooth_calibration(size_t n, const double *keys, const double *sums, void *workspace);

#endif
