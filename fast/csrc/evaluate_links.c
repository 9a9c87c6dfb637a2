/* Piecewise-linear links at many points. Unlike numpy's interp, this cannot leave a piece's range
 * of values, and it survives knots that are very close or very far apart. */
#include "search.h"

static inline double between(const double *knots, const double *values, double t) {
    double offset = t - knots[0], rise = values[1] - values[0];
    double width = fabs(knots[1] - knots[0]); /* from 0 to -0 it would be -0 */
    if (width == INFINITY) offset = t / 2 - knots[0] / 2, width = knots[1] / 2 - knots[0] / 2;
    double share = clip(offset / width, 0, 1);
    double value =
        rise == INFINITY ? (1 - share) * values[0] + share * values[1] : values[0] + share * rise;
    return share == 1 ? values[1] : lesser(value, values[1]);
}

SPECIALISED void evaluate_batch(size_t pieces, const double *knots, const double *values,
                                size_t count, double *t) {
    size_t first[BATCH];
    rank_batch(count, t, pieces - 1, knots + 1, first);
    for (size_t k = 0; k < count; k++) t[k] = between(knots + first[k], values + first[k], t[k]);
}

void omni_evaluate_links(size_t heads, const int64_t *starts, const double *knots,
                         const double *values, size_t n, double *t) {
    for (size_t h = 0; h < heads; h++, t += n) {
        const double *own_knots = knots + starts[h], *own_values = values + starts[h];
        size_t pieces = (size_t)(starts[h + 1] - starts[h]) - 1, i = 0;
        if (pieces == 0)
            for (; i < n; i++) t[i] = own_values[0];
        for (; i + BATCH <= n; i += BATCH)
            evaluate_batch(pieces, own_knots, own_values, BATCH, t + i);
        evaluate_batch(pieces, own_knots, own_values, n - i, t + i);
    }
}
