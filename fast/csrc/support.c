#include "support.h"

static double from_rank(int64_t rank) {
    int64_t bits = flip_negative(rank);
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Unlike doubles, ranks may be compared in any order, which lets the compiler vectorise. */
WITH_AVX2 range range_of(series s, size_t n) {
    if (n == 0) return (range){INFINITY, -INFINITY, false};
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < (s.stride ? n : 1); i++) {
        int64_t rank = rank_of(s.data[i]);
        least = rank < least ? rank : least;
        most = rank > most ? rank : most;
    }
    double min = from_rank(least), max = from_rank(most);
    return (range){min, max, isnan(min) || isnan(max)};
}
