/* Small tools that the kernels share. */
#ifndef OMNITRON_SUPPORT_H
#define OMNITRON_SUPPORT_H

#include <math.h>
#include <string.h>

#include "kernels.h"

/* Compile a function twice and let the loader choose. The order of operations is the same in both,
 * and so is every bit of the result. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(OMNITRON_PORTABLE)
#define WITH_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define WITH_AVX2
#endif

/* For a function whose callers pass constants that must reach its inner loop. */
#define SPECIALISED static inline __attribute__((always_inline))

/* One instruction each, where fmin and fmax are library calls. */
static inline double lesser(double a, double b) { return a < b ? a : b; }
static inline double greater(double a, double b) { return a > b ? a : b; }
static inline double clip(double x, double low, double high) {
    return lesser(greater(x, low), high);
}
static inline size_t fewer(size_t a, size_t b) { return a < b ? a : b; }

/* The unevaluated sum high + low, for totals that must not drift over millions of terms. */
typedef struct {
    double high, low;
} two_double;

static inline two_double exact_sum(double a, double b) {
    double sum = a + b, b_part = sum - a;
    return (two_double){sum, (a - (sum - b_part)) + (b - b_part)};
}

static inline two_double plus(two_double a, double x) {
    two_double sum = exact_sum(a.high, x);
    return (two_double){sum.high, a.low + sum.low};
}

static inline two_double total(two_double a, two_double b) {
    return plus((two_double){a.high, a.low + b.low}, b.high);
}

/* Make `high` the nearest double, so that `low` stays small. */
static inline two_double tidy(two_double x) { return exact_sum(x.high, x.low); }
static inline double rounded(two_double x) { return x.high + x.low; }
static inline double difference(two_double a, two_double b) {
    return (a.high - b.high) + (a.low - b.low);
}

/* The unused part of a workspace. It is passed by value, so returning frees what was taken. */
typedef struct {
    char *next;
} arena;

static inline void *take(arena *space, size_t count, size_t size) {
    void *start = space->next;
    space->next += (count * size + sizeof(double) - 1) / sizeof(double) * sizeof(double);
#ifdef OMNITRON_SEPARATE_ARRAYS
    /* Never freed: it lets ASan see one array overrun into the next. */
    start = __builtin_malloc(count * size);
#endif
    return start;
}
#define TAKE(space, count, type) ((type *)take(&(space), (count), sizeof(type)))

/* An array, or with stride 0 a constant. */
typedef struct {
    const double *data;
    size_t stride;
} series;

static inline double at(series s, size_t i) { return s.data[i * s.stride]; }
static inline series array_or(const double *array, const double *constant) {
    return array ? (series){array, 1} : (series){constant, 0};
}
static inline series weights_or_ones(const double *weight) {
    static const double one = 1;
    return array_or(weight, &one);
}

/* Doubles order as their ranks do, with NaN past the infinities. The flip is its own inverse. */
static inline int64_t flip_negative(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }
static inline int64_t rank_of(double x) {
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return flip_negative(bits);
}

typedef struct {
    double min, max;
    bool has_nan;
} range;

/* The range of the first n entries; [inf, -inf] if there are none. */
range range_of(series s, size_t n);

#endif
