#include "support.h"

#include <string.h>

/* Doubles order as these integers do, with NaN past the infinities; and unlike doubles, integers
 * may be compared in any order, which lets the compiler vectorise. The map is its own inverse. */
static inline int64_t ordered(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

static double from_ordered(int64_t rank) {
    int64_t bits = ordered(rank);
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

WITH_AVX2 range range_of(series s, size_t n) {
    if (n == 0) return (range){INFINITY, -INFINITY, false};
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < (s.stride ? n : 1); i++) {
        int64_t bits;
        memcpy(&bits, s.data + i, sizeof bits);
        int64_t rank = ordered(bits);
        least = rank < least ? rank : least;
        most = rank > most ? rank : most;
    }
    double min = from_ordered(least), max = from_ordered(most);
    return (range){min, max, isnan(min) || isnan(max)};
}
