/* A stable distribution sort, and the pooling of equal keys. */
#include <string.h>

#include "support.h"

/* Up to CACHED rows get a bucket each. More than that get few enough for the cache to follow. */
enum { CACHED = 1 << 14, FEW_BUCKETS = 1 << 10, SMALL = 24 };

/* Buckets of equal width suit most data, but fail on keys spread over many magnitudes. So deeper
 * levels divide the range of bit patterns. Each of those takes 3 or more of the 64 bits. */
enum { LEVELS_BY_VALUE = 3, MAX_LEVELS = LEVELS_BY_VALUE + 24 };

typedef struct {
    double key;
    size_t row;
} item;

size_t omni_pool_workspace(size_t n) {
    return 2 * n * sizeof(item) + MAX_LEVELS * (fewer(n, CACHED) + 2) * sizeof(uint32_t);
}

static inline uint64_t rank_of(double key) {
    uint64_t bits;
    memcpy(&bits, &key, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

typedef struct {
    bool by_value;
    double least, density;
} bucketing;

static inline double offset_of(bucketing b, double key) {
    return b.by_value ? key - b.least : (double)(rank_of(key) - rank_of(b.least));
}

static inline uint32_t bucket_of(bucketing b, double key) {
    return (uint32_t)(offset_of(b, key) * b.density);
}

/* Insertion sort, from `items` into `sorted`, which may be the same array. */
static void insert_all(const item *items, item *sorted, size_t n) {
    for (size_t i = 0; i < n; i++) {
        item next = items[i];
        size_t k = i;
        for (; k > 0 && sorted[k - 1].key > next.key; k--) sorted[k] = sorted[k - 1];
        sorted[k] = next;
    }
}

/* Sort `items`, with `spare` as scratch. The result goes to `sorted`, which is one of the two. */
static void sort(item *items, item *spare, item *sorted, size_t n, int level, arena space) {
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < n; i++) {
        least = lesser(least, items[i].key);
        most = greater(most, items[i].key);
    }
    if (n <= SMALL || least == most) {
        insert_all(items, sorted, n);
        return;
    }
    size_t buckets = n <= CACHED ? n : FEW_BUCKETS;
    /* The test on the width keeps the density finite and exact enough. */
    bucketing b = {level < LEVELS_BY_VALUE && most - least > 1e-290 && most - least < 1e290, least, 0};
    b.density = ((double)buckets - 0.5) / offset_of(b, most);

    uint32_t *next = TAKE(space, buckets + 1, uint32_t), fullest = 0;
    memset(next, 0, (buckets + 1) * sizeof *next);
    for (size_t i = 0; i < n; i++) next[bucket_of(b, items[i].key) + 1]++;
    for (size_t k = 1; k <= buckets; k++) {
        fullest = next[k] > fullest ? next[k] : fullest;
        next[k] += next[k - 1];
    }
    for (size_t i = 0; i < n; i++) spare[next[bucket_of(b, items[i].key)]++] = items[i];

    /* Each stretch of small buckets is finished by one insertion sort. */
    size_t done = 0;
    for (size_t k = 0, start = 0; fullest > SMALL && k < buckets; start = next[k++]) {
        if (next[k] - start <= SMALL) continue;
        insert_all(spare + done, sorted + done, start - done);
        sort(spare + start, items + start, sorted + start, next[k] - start, level + 1, space);
        done = next[k];
    }
    insert_all(spare + done, sorted + done, n - done);
}

void omni_pool_ties(size_t n, const double *key, const double *value, const double *weight,
                    omni_pools *pools, uint32_t *pool_of_row, void *workspace) {
    arena space = {workspace};
    item *items = TAKE(space, n, item), *spare = TAKE(space, n, item);
    series weights = weights_or_ones(weight);
    size_t kept = 0;
    for (size_t row = 0; row < n; row++) {
        items[kept] = (item){key[row] + 0.0, row}; /* -0.0 becomes 0.0 */
        kept += at(weights, row) > 0;
    }
    if (pool_of_row && kept < n) memset(pool_of_row, 0, n * sizeof *pool_of_row);
    sort(items, spare, items, kept, 0, space);

    size_t count = 0;
    for (size_t i = 0; i < kept; count++) {
        size_t row = items[i].row;
        two_double sum = {at(weights, row) * value[row], 0}, total = {at(weights, row), 0};
        pools->keys[count] = items[i].key;
        for (;;) {
            if (pool_of_row) pool_of_row[row] = (uint32_t)count;
            if (++i == kept || items[i].key != items[i - 1].key) break;
            row = items[i].row;
            sum = plus(sum, at(weights, row) * value[row]);
            total = plus(total, at(weights, row));
        }
        pools->sums[count] = rounded(sum);
        pools->weights[count] = rounded(total);
    }
    pools->count = count;
}
