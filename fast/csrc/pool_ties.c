/* A stable radix sort, and the pooling of equal keys.
 *
 * Each key is coded by its position in the keys' range, with a few more bits than it takes to count
 * them. Rows are sorted by code, and the few runs that share a code are then sorted the same way.
 */
#include <string.h>

#include "support.h"

enum { SMALL = 20, SPARE_BITS = 7, MAX_DIGIT_BITS = 11, MAX_DIGITS = 3 };

/* Codes proportional to the keys suit most data, but not keys spread over many magnitudes. So
 * deeper levels code the bit patterns, and each of those settles at least 12 of the 64 bits. */
enum { LEVELS_BY_VALUE = 2 };

typedef struct {
    uint32_t code, row;
} item;

typedef struct {
    const double *key;
    item *spare;
    uint32_t next[MAX_DIGITS][1 << MAX_DIGIT_BITS];
} sorter;

size_t omni_pool_workspace(size_t n) { return 2 * n * sizeof(item) + sizeof(sorter); }

static void insertion_sort(const double *key, item *items, size_t n) {
    for (size_t i = 1; i < n; i++) {
        item next = items[i];
        size_t k = i;
        for (; k > 0 && key[items[k - 1].row] > key[next.row]; k--) items[k] = items[k - 1];
        items[k] = next;
    }
}

static void assign_codes(const double *key, range keys, int level, unsigned bits, item *items,
                         size_t n) {
    double codes = ldexp(1, (int)bits) - 0.5, width = keys.max - keys.min;
    /* The test on the width keeps the density finite and exact enough. */
    if (level < LEVELS_BY_VALUE && width > 1e-290 && width < 1e290) {
        double density = codes / width;
        for (size_t i = 0; i < n; i++)
            items[i].code = (uint32_t)((key[items[i].row] - keys.min) * density);
    } else {
        uint64_t least = (uint64_t)rank_of(keys.min + 0.0);
        double density = codes / (double)((uint64_t)rank_of(keys.max + 0.0) - least);
        for (size_t i = 0; i < n; i++) /* adding 0.0 makes -0.0 and 0.0 one key */
            items[i].code =
                (uint32_t)((double)((uint64_t)rank_of(key[items[i].row] + 0.0) - least) * density);
    }
}

/* Least significant digit first. Returns whichever of `items` and `spare` holds the result. */
SPECIALISED item *sort_codes(sorter *s, item *items, size_t n, unsigned digits,
                             unsigned digit_bits) {
    uint32_t mask = (1u << digit_bits) - 1;
    for (unsigned d = 0; d < digits; d++) memset(s->next[d], 0, (mask + 1) * sizeof(uint32_t));
    for (size_t i = 0; i < n; i++) {
        uint32_t code = items[i].code;
        for (unsigned d = 0; d < digits; d++) s->next[d][code >> d * digit_bits & mask]++;
    }
    item *from = items, *to = s->spare;
    for (unsigned d = 0; d < digits; d++) {
        uint32_t *next = s->next[d];
        for (uint32_t k = 0, start = 0; k <= mask; k++) {
            uint32_t count = next[k];
            next[k] = start;
            start += count;
        }
        for (size_t i = 0; i < n; i++) {
            item moved = from[i];
            to[next[moved.code >> d * digit_bits & mask]++] = moved;
        }
        item *emptied = from;
        from = to, to = emptied;
    }
    return from;
}

static range range_of_items(const double *key, const item *items, size_t n) {
    range keys = {INFINITY, -INFINITY, false};
    for (size_t i = 0; i < n; i++)
        keys.min = lesser(keys.min, key[items[i].row]),
        keys.max = greater(keys.max, key[items[i].row]);
    return keys;
}

/* `keys` is a range that holds those of the items. */
static void sort(sorter *s, item *items, size_t n, range keys, int level) {
    if (n <= SMALL || keys.min == keys.max) {
        if (n <= SMALL) insertion_sort(s->key, items, n);
        return;
    }
    unsigned bits = (unsigned)fewer((size_t)ilogb((double)n) + 1 + SPARE_BITS, 32);
    assign_codes(s->key, keys, level, bits, items, n);
    item *sorted = bits <= 2 * MAX_DIGIT_BITS ? sort_codes(s, items, n, 2, (bits + 1) / 2)
                                              : sort_codes(s, items, n, 3, (bits + 2) / 3);
    if (sorted != items) memcpy(items, sorted, n * sizeof *items);
    for (size_t start = 0; start + 1 < n; start++) {
        if (items[start].code != items[start + 1].code) continue;
        size_t count = 2;
        while (start + count < n && items[start + count].code == items[start].code) count++;
        sort(s, items + start, count, range_of_items(s->key, items + start, count), level + 1);
        start += count - 1;
    }
}

void omni_pool_ties(size_t n, const double *key, const double *value, const double *weight,
                    omni_pools *pools, uint32_t *pool_of_row, void *workspace) {
    arena space = {workspace};
    item *items = TAKE(space, n, item);
    sorter *s = TAKE(space, 1, sorter);
    s->key = key, s->spare = TAKE(space, n, item);
    series weights = weights_or_ones(weight);
    size_t kept = 0;
    for (size_t row = 0; row < n; row++) {
        items[kept].row = (uint32_t)row;
        kept += !weight || weight[row] > 0;
    }
    if (pool_of_row && kept < n) memset(pool_of_row, 0, n * sizeof *pool_of_row);
    sort(s, items, kept, range_of((series){key, 1}, n), 0);

    /* Gathering in loops without branches lets many reads wait for memory at once. */
    double *keys = pools->keys, *sums = pools->sums, *totals = pools->weights;
    for (size_t i = 0; i < kept; i++) keys[i] = key[items[i].row] + 0.0;
    for (size_t i = 0; i < kept; i++) {
        totals[i] = at(weights, items[i].row);
        sums[i] = totals[i] * value[items[i].row];
    }
    size_t count = 0;
    for (size_t i = 0; i < kept; count++) {
        double own = keys[i];
        two_double sum = {sums[i], 0}, mass = {totals[i], 0};
        for (items[i++].code = (uint32_t)count; i < kept && keys[i] == own;
             items[i++].code = (uint32_t)count) {
            sum = plus(sum, sums[i]);
            mass = plus(mass, totals[i]);
        }
        keys[count] = own, sums[count] = rounded(sum), totals[count] = rounded(mass);
    }
    pools->count = count;
    for (size_t i = 0; pool_of_row && i < kept; i++) pool_of_row[items[i].row] = items[i].code;
}
