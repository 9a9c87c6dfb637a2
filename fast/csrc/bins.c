/* Place values in bins. */
#include "search.h"

enum { BLOCK = 256 };

void omni_ranks(size_t n, const double *values, size_t n_edges, const double *edges,
                size_t *ranks) {
    size_t i = 0;
    for (; i + BATCH <= n; i += BATCH) rank_batch(BATCH, values + i, n_edges, edges, ranks + i);
    rank_batch(n - i, values + i, n_edges, edges, ranks + i);
}

WITH_AVX2 void omni_uniform_bin_sums(size_t n, const double *p, const double *y,
                                     const double *weight, int32_t bins, double *sums) {
    series weights = weights_or_ones(weight);
    memset(sums, 0, (size_t)bins * sizeof *sums);
    for (size_t start = 0; start < n; start += BLOCK) {
        size_t count = fewer(BLOCK, n - start);
        int32_t bin[BLOCK];
        /* Flooring the product would put 0.29 below the edge 29/100. Compare with the nearest. */
        for (size_t k = 0; k < count; k++) {
            int32_t edge = (int32_t)(p[start + k] * bins + 0.5);
            edge -= p[start + k] < (double)edge / bins;
            bin[k] = edge < 0 ? 0 : edge < bins ? edge : bins - 1;
        }
        for (size_t k = 0, i = start; k < count; k++, i++)
            sums[bin[k]] += at(weights, i) * (p[i] - y[i]);
    }
}
