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

/* The same for rows that share one of `bins` intervals, about equally filled if the keys are
 * bell-shaped round `centre` with the given positive `spread`. A pool's key is its mean.
 * `pool_of_row` is needed, and the workspace holds 4 `bins` doubles. O(n + bins). */
void omni_pool_bins(size_t n, const double *key, const double *value, const double *weight,
                    size_t bins, double centre, double spread, omni_pools *pools,
                    uint32_t *pool_of_row, void *workspace);

/* ---- The learners' step: index, pool, fit a link, gradient, projection ---- */

/* A dense matrix of float or double. Strides count entries. */
typedef struct {
    const void *data;
    bool is_float;
    size_t rows, columns;
    ptrdiff_t row_stride, column_stride;
} omni_matrix;

/* index[h * rows + i] = the product of row i with row h of `coef`, which is heads by columns. Each
 * is summed in column order, so it depends on nothing but the two rows' values. */
void omni_index(const omni_matrix *x, size_t heads, const double *coef, double *index);

typedef struct {
    double min_slope, max_slope; /* 0 <= min_slope <= max_slope, which may be infinite */
    double y_min, y_max;
    /* Times the link's whole rise, this is added to half the cost. It needs values in [0, 1], and
     * is at most half the total weight. */
    double end_penalty;
    double flat_margin; /* how far flat pieces reach past their last key, to survive rounding */
    bool strict;        /* refuse weights that span too wide a range */
} omni_link_rule;

typedef struct {
    size_t count;
    const double *knots, *values;
} omni_link;

/* Prepare `shifts`, one for each pool, that add sum K[i] (v[i+1] - v[i]) to half a link's cost.
 * K[i] is the sum of `guide` over the rows of pools 0 to i, clipped to [0, cap]. */
void omni_guide_shifts(size_t n, const double *guide, const uint32_t *pool_of_row, size_t pools,
                       double cap, double *shifts);

size_t omni_fit_link_workspace(size_t pools, bool has_min_slope);

/* Fit a link to at least one pool's mean, by bounded isotonic regression. `shifts`, unless NULL,
 * are first added to the sums. `fit` gets the value at each pool. `link` gets the two ends and the
 * keys where the slope changes, and points into the workspace. O(n log n). */
omni_outcome omni_fit_link(const omni_pools *pools, const double *shifts,
                           const omni_link_rule *rule, double *fit, omni_link *link,
                           void *workspace);

typedef struct {
    double with_key, with_fit;
} omni_moments;

/* The sums of residual * key and residual * fit over the pools, if the residuals sum to zero. */
omni_moments omni_residual_moments(const omni_pools *pools, const double *fit);

/* residual[i] = weight[i] * (fit[pool_of_row[i]] - y[i]) for n rows. A NULL `weight` is all ones.
 */
void omni_residuals(size_t n, const double *fit, const uint32_t *pool_of_row, const double *y,
                    const double *weight, double *residual);

/* sums[j] = the sum over rows of factor[i] * x[i][j]. With residuals, this is the gradient. */
void omni_column_sums(const omni_matrix *x, const double *factor, double *sums);

/* Replace the d entries of `w` by the point of the ball that is nearest to w - step * gradient. */
void omni_descend(size_t d, double *w, const double *gradient, double step, double radius);

/* ---- Using a fitted model ---- */

/* Replace each t[h * n + i] by link h there: linear between knots[starts[h]] and
 * knots[starts[h + 1] - 1], constant beyond, and never out of order. Each link has a knot or more,
 * ascending, with non-decreasing values. */
void omni_evaluate_links(size_t heads, const int64_t *starts, const double *knots,
                         const double *values, size_t n, double *t);

/* ---- Summaries of a matrix ---- */

/* squares[i] = the squared norm of scale * row i. */
void omni_row_squares(const omni_matrix *x, double scale, double *squares);

/* Each column's least and greatest entry, among rows of positive weight. NaN is passed over. */
void omni_column_ranges(const omni_matrix *x, const double *weight, double *least, double *most);

/* squares[j] = the sum over rows of weight[i] * ((x[i][j] - centre[j]) * scale[j])^2. */
void omni_column_squares(const omni_matrix *x, const double *weight, const double *centre,
                         const double *scale, double *squares);

/* out[i * columns + j] = factor[i] * ((x[i][j] - centre[j]) * scale[j]). */
void omni_standardise(const omni_matrix *x, const double *factor, const double *centre,
                      const double *scale, double *out);

/* ---- Bins ---- */

/* How many of the ascending `edges` are at or below each value; 0 for NaN. O(n log n_edges). */
void omni_ranks(size_t n, const double *values, size_t n_edges, const double *edges, size_t *ranks);

/* The sum of weight * (p - y) over the rows of each bin [k / bins, (k + 1) / bins), for p in [0,
 * 1]. The last bin also holds 1. A NULL `weight` is all ones. O(n + bins). */
void omni_uniform_bin_sums(size_t n, const double *p, const double *y, const double *weight,
                           int32_t bins, double *sums);

/* ---- Calibration ---- */

/* The maximum of sum u(key) * sum over 1-Lipschitz u into [-1, 1], for n ascending keys in [0, 1].
 * `workspace` holds 2 n doubles. O(n log n). */
double omni_smooth_calibration(size_t n, const double *keys, const double *sums, void *workspace);

#endif
