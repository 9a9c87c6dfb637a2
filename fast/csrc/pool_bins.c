/* Pooling by intervals: a coarse stand-in for the sort, for a learner's early steps. */
#include <string.h>

#include "support.h"

typedef struct {
    double key_sum, sum, weight;
} bin;

WITH_AVX2 void omni_pool_bins(size_t n, const double *key, const double *value,
                              const double *weight, size_t bins, double centre, double spread,
                              omni_pools *pools, uint32_t *pool_of_row, void *workspace) {
    /* t / (|t| + spread) maps the whole line into (-1, 1), so outliers cannot crowd the rest. */
    double half = (double)bins / 2, last = (double)bins - 1;
    for (size_t i = 0; i < n; i++) {
        double t = key[i] - centre;
        pool_of_row[i] = (uint32_t)(int32_t)clip(half + half * t / (fabs(t) + spread), 0, last);
    }

    arena space = {workspace};
    bin *totals = TAKE(space, bins, bin);
    uint32_t *pool_of_bin = TAKE(space, bins, uint32_t);
    series weights = weights_or_ones(weight);
    memset(totals, 0, bins * sizeof *totals);
    for (size_t i = 0; i < n; i++) {
        bin *total = &totals[pool_of_row[i]];
        total->key_sum += at(weights, i) * key[i];
        total->sum += at(weights, i) * value[i];
        total->weight += at(weights, i);
    }

    size_t count = 0;
    for (size_t k = 0; k < bins; k++) {
        pool_of_bin[k] = totals[k].weight > 0 ? (uint32_t)count : 0;
        if (totals[k].weight == 0) continue;
        double mean = totals[k].key_sum / totals[k].weight;
        /* Rounding could swap the means of neighbours. */
        pools->keys[count] = count > 0 ? greater(mean, pools->keys[count - 1]) : mean;
        pools->sums[count] = totals[k].sum;
        pools->weights[count++] = totals[k].weight;
    }
    pools->count = count;
    for (size_t i = 0; i < n; i++) pool_of_row[i] = pool_of_bin[pool_of_row[i]];
}
