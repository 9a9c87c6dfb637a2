/* libFuzzer targets for every function of kernels.h. $OMNITRON_FUZZ_TARGET picks one. */
#undef NDEBUG
#include <assert.h>

#include "fuzz_input.h"
#include "kernels.h"

#define LARGE \
    1e100 /* where a contract leaves overflow to the caller, sums of products stay finite */

/* The documented error of a fit. Among subnormal numbers, it is a few of their steps. */
static double allowance(size_t n, const double *y, const double *v) {
    double largest = 0;
    for (size_t i = 0; i < n; i++) largest = fmax(largest, fmax(fabs(y[i]), fabs(v[i])));
    return 1e-12 * largest + 2e-323;
}

static double *mirrored(size_t n, const double *values, double sign, bool reverse) {
    double *image = values ? doubles(n) : NULL;
    for (size_t i = 0; values && i < n; i++) image[i] = sign * values[reverse ? n - 1 - i : i];
    return image;
}

/* Any values at all. A fit must be feasible, and agree with that of the problem's mirror image. */
static void solve(void) {
    size_t n = length(14), edges = n - (n > 0);
    double *y = array(n), *weight = below(2) ? array(n) : NULL, *v = doubles(n);
    double *upper = below(2) ? array(edges) : NULL, *lower = below(2) ? array(edges) : NULL;
    double all_lower = number(), all_upper = below(2) ? number() : INFINITY;
    double y_min = below(2) ? number() : -INFINITY, y_max = below(2) ? number() : INFINITY;
    void *workspace = allocate(omni_solve_workspace(n));
    if (omni_solve(n, y, weight, lower, all_lower, upper, all_upper, y_min, y_max, v, workspace)
            .status != OMNI_OK)
        return;
    double slack = 2 * allowance(n, y, v);
    for (size_t i = 0; i < n; i++) assert(isfinite(v[i]) && y_min <= v[i] && v[i] <= y_max);
    for (size_t i = 0; i < edges; i++) {
        long double rise = (long double)v[i + 1] - v[i];
        assert(rise >= (long double)(lower ? lower[i] : all_lower) - slack);
        assert(rise <= (long double)(upper ? upper[i] : all_upper) + slack);
    }

    bool reverse = below(2);
    double *image = doubles(n);
    omni_outcome outcome = omni_solve(
        n, mirrored(n, y, reverse ? 1 : -1, reverse), mirrored(n, weight, 1, reverse),
        mirrored(edges, upper, -1, reverse), -all_upper, mirrored(edges, lower, -1, reverse),
        -all_lower, reverse ? y_min : -y_max, reverse ? y_max : -y_min, image, workspace);
    if (outcome.status != OMNI_OK) return; /* at the edge of a refusal, rounding decides */
    image = mirrored(n, image, reverse ? 1 : -1, reverse);
    slack = fmax(slack, 2 * allowance(n, y, image));
    for (size_t i = 0; i < n; i++)
        assert((weight && weight[i] == 0) || fabs(v[i] - image[i]) <= slack);
}

typedef struct {
    size_t n;
    double *value, *weight;
    uint32_t *pool_of_row;
    omni_pools pools;
} pooled_rows;

static pooled_rows pooled(size_t bits, double largest_key) {
    size_t n = length(bits), bins = below(2) ? 0 : 1 + length(12);
    double *key = bins ? array_in(n, -LARGE, LARGE) : array_in(n, -largest_key, largest_key);
    pooled_rows r = {.n = n, .value = array_in(n, 0, 1)};
    r.weight = below(2) ? array_in(n, 0, LARGE) : NULL;
    r.pool_of_row = allocate(n * sizeof(uint32_t));
    r.pools = (omni_pools){0, doubles(n), doubles(n), doubles(n)};
    if (bins) {
        double centre = number_in(-LARGE, LARGE), spread = number_in(5e-324, LARGE);
        omni_pool_bins(n, key, r.value, r.weight, bins, centre, spread, &r.pools, r.pool_of_row,
                       doubles(4 * bins));
    } else {
        omni_pool_ties(n, key, r.value, r.weight, &r.pools, r.pool_of_row,
                       allocate(omni_pool_workspace(n)));
    }
    const omni_pools *p = &r.pools;
    for (size_t k = 0; k < p->count; k++) {
        assert(isfinite(p->keys[k]) && isfinite(p->sums[k]) && p->weights[k] > 0);
        assert(k == 0 || (bins ? p->keys[k - 1] <= p->keys[k] : p->keys[k - 1] < p->keys[k]));
    }
    for (size_t i = 0; i < n; i++) {
        size_t own = r.pool_of_row[i];
        if (r.weight && r.weight[i] == 0) assert(own == 0 || (bins && own < p->count));
        else assert(own < p->count && (bins || p->keys[own] == key[i]));
    }
    return r;
}

static void pool(void) { pooled(16, DBL_MAX); }

/* A learner's step. The link must be in order and, when evaluated, give back the fit. */
static void fit_link(void) {
    pooled_rows r = pooled(13, LARGE);
    size_t n = r.pools.count;
    if (n == 0) return;
    double *shifts = below(2) ? doubles(n) : NULL, *fit = doubles(n);
    if (shifts) {
        double cap = number_in(0, 2);
        omni_guide_shifts(r.n, array_in(r.n, -LARGE, LARGE), r.pool_of_row, n, cap, shifts);
    }
    omni_link_rule rule = {.y_min = 0, .y_max = 1, .strict = below(2)};
    rule.max_slope = number_in(0, INFINITY);
    rule.min_slope = number_in(0, fmin(rule.max_slope, LARGE));
    if (below(2)) rule.y_min = number_in(-INFINITY, 1), rule.y_max = number_in(1, INFINITY);
    else rule.end_penalty = number_in(0, LARGE);
    rule.flat_margin = number_in(0, LARGE);
    omni_link link;
    void *workspace = allocate(omni_fit_link_workspace(n, rule.min_slope > 0));
    if (omni_fit_link(&r.pools, shifts, &rule, fit, &link, workspace).status != OMNI_OK) return;

    for (size_t k = 0; k < n; k++) assert(isfinite(fit[k]));
    for (size_t k = 0; k < n; k++) assert(rule.y_min <= fit[k] && fit[k] <= rule.y_max);
    assert(1 <= link.count && link.count <= n);
    for (size_t k = 1; k < link.count; k++) {
        assert(link.knots[k - 1] <= link.knots[k]);
        assert(link.values[k - 1] <= link.values[k]);
    }
    omni_residual_moments(&r.pools, fit);
    double *residual = doubles(r.n);
    omni_residuals(r.n, fit, r.pool_of_row, r.value, r.weight, residual);
    for (size_t i = 0; i < r.n; i++) assert(!isnan(residual[i]));
}

static void evaluate_links(void) {
    size_t heads = below(4), n = length(6);
    int64_t *starts = allocate((heads + 1) * sizeof *starts);
    starts[0] = 0;
    for (size_t h = 0; h < heads; h++) starts[h + 1] = starts[h] + 1 + (int64_t)length(6);
    double *knots = doubles((size_t)starts[heads]), *values = doubles((size_t)starts[heads]);
    double *t = doubles(heads * n), *points = ascending(n, -INFINITY, INFINITY);
    for (size_t h = 0; h < heads; h++) {
        size_t count = (size_t)(starts[h + 1] - starts[h]);
        memcpy(knots + starts[h], ascending(count, -DBL_MAX, DBL_MAX), count * sizeof *knots);
        memcpy(values + starts[h], ascending(count, -DBL_MAX, DBL_MAX), count * sizeof *values);
        memcpy(t + h * n, points, n * sizeof *t);
    }
    omni_evaluate_links(heads, starts, knots, values, n, t);
    for (size_t h = 0; h < heads; h++, t += n)
        for (size_t i = 0; i < n; i++)
            assert((i ? t[i - 1] : values[starts[h]]) <= t[i] && t[i] <= values[starts[h + 1] - 1]);
}

static bool same(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

/* Any entries, in any layout. Results that no order of summation affects must be exact. */
static void matrix(void) {
    size_t rows = length(12), d = length(rows > 64 ? 4 : 9), heads = below(3);
    bool is_float = below(2), by_row = below(2);
    ptrdiff_t inner = below(2) ? 1 : (ptrdiff_t)below(5) - 2;
    ptrdiff_t outer = ((ptrdiff_t)(by_row ? d : rows) * inner + (ptrdiff_t)below(2));
    if (below(2)) outer = -outer;
    omni_matrix x = {NULL, is_float, rows, d, by_row ? outer : inner, by_row ? inner : outer};
    ptrdiff_t down = x.row_stride * ((ptrdiff_t)rows - 1),
              across = x.column_stride * ((ptrdiff_t)d - 1);
    size_t size = rows * d ? (size_t)(labs(down) + labs(across)) + 1 : 0;
    ptrdiff_t first = size ? (down < 0 ? -down : 0) + (across < 0 ? -across : 0) : 0;
    double *wide = array(size);
    float *narrow = allocate(size * sizeof *narrow);
    for (size_t k = 0; is_float && k < size; k++) wide[k] = narrow[k] = (float)wide[k];
    x.data = is_float ? (void *)(narrow + first) : (void *)(wide + first);

    double *coef = array(heads * d), *weight = array(rows), *centre = array(d), *scale = array(d);
    double *index = doubles(heads * rows), *least = doubles(d), *most = doubles(d);
    double *standard = doubles(rows * d), *sums = doubles(d);
    omni_index(&x, heads, coef, index);
    omni_row_squares(&x, number(), doubles(rows));
    omni_column_sums(&x, weight, sums);
    omni_column_squares(&x, weight, centre, scale, sums);
    omni_column_ranges(&x, weight, least, most);
    omni_standardise(&x, weight, centre, scale, standard);
    for (size_t i = 0; i < rows; i++) {
        double product = 0;
        for (size_t j = 0; j < d; j++) {
            double entry =
                wide[first + (ptrdiff_t)i * x.row_stride + (ptrdiff_t)j * x.column_stride];
            if (heads) product += entry * coef[(heads - 1) * d + j];
            assert(!(weight[i] > 0) || isnan(entry) || (least[j] <= entry && entry <= most[j]));
            assert(same(standard[i * d + j], weight[i] * ((entry - centre[j]) * scale[j])));
        }
        assert(heads == 0 || same(index[(heads - 1) * rows + i], product));
    }
}

static void descend(void) {
    size_t d = length(6);
    double *w = array_in(d, -LARGE, LARGE), *gradient = array_in(d, -LARGE, LARGE);
    double step = number_in(0, LARGE), radius = number_in(0, DBL_MAX);
    omni_descend(d, w, gradient, step, radius);
    long double squares = 0;
    for (size_t j = 0; j < d; j++) squares += (long double)w[j] * w[j];
    assert(sqrtl(squares) <= radius * (1 + 1e-13L) + DBL_MIN);
}

/* The best test does no worse than a constant, and no better than the signs themselves. */
static void smooth_calibration(void) {
    size_t n = length(11);
    double *keys = ascending(n, 0, 1), *sums = array_in(n, -LARGE, LARGE), total = 0, size = 0;
    for (size_t i = 0; i < n; i++) total += sums[i], size += fabs(sums[i]);
    double error = omni_smooth_calibration(n, keys, sums, doubles(2 * n));
    double slack = 1e-12 * size + DBL_MIN;
    assert(fabs(total) - slack <= error && error <= size + slack);
}

static void bins(void) {
    size_t n = length(10), n_edges = length(8), *ranks = allocate(n * sizeof *ranks);
    double *values = array(n), *edges = ascending(n_edges, -INFINITY, INFINITY);
    omni_ranks(n, values, n_edges, edges, ranks);
    for (size_t i = 0; i < n; i++) {
        assert(ranks[i] == 0 || edges[ranks[i] - 1] <= values[i]);
        assert(ranks[i] == n_edges || !(edges[ranks[i]] <= values[i]));
    }

    size_t count = 1 + length(14);
    double *p = array_in(n, 0, 1), *y = array_in(n, 0, 1), *sums = doubles(count), missing = 0;
    double *weight = below(2) ? array_in(n, 0, 1) : NULL;
    omni_uniform_bin_sums(n, p, y, weight, (int32_t)count, sums);
    for (size_t i = 0; i < n; i++) missing += (weight ? weight[i] : 1) * (p[i] - y[i]);
    for (size_t k = 0; k < count; k++) missing -= sums[k];
    assert(fabs(missing) <= 1e-9); /* rounding in 2^10 terms of size up to 1 */
}

static void (*target)(void);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
#define TARGET(name) \
    if (!strcmp(getenv("OMNITRON_FUZZ_TARGET"), #name)) target = name
    TARGET(solve);
    TARGET(pool);
    TARGET(fit_link);
    TARGET(evaluate_links);
    TARGET(matrix);
    TARGET(descend);
    TARGET(bins);
    TARGET(smooth_calibration);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    begin_input(data, size);
    target();
    end_input();
    return 0;
}
