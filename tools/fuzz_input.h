/* Turns a fuzzer's bytes into arguments. A few bytes can describe a long array, so that short
 * inputs reach screening and tall trees. Every array is a heap block of its exact size, for ASan.
 */
#ifndef OMNITRON_FUZZ_INPUT_H
#define OMNITRON_FUZZ_INPUT_H

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const uint8_t *unread, *input_end;
static void *blocks[64];
static size_t block_count;

static void begin_input(const uint8_t *data, size_t size) {
    unread = data, input_end = data + size;
}

static void end_input(void) {
    while (block_count > 0) free(blocks[--block_count]);
}

static void *allocate(size_t bytes) { return blocks[block_count++] = malloc(bytes); }
static double *doubles(size_t n) { return allocate(n * sizeof(double)); }

static size_t below(size_t limit) { return (unread < input_end ? *unread++ : 0) % limit; }

/* A length from 0 to about 2^bits, of any magnitude but usually small. */
static size_t length(size_t bits) {
    size_t magnitude = 1 + below(256) * below(256) * bits / 60000;
    size_t high = below(256);
    return (high << 8 | below(256)) % ((size_t)1 << magnitude);
}

static double number(void) {
    static const double special[] = {0,      1,       -1,       0.5,   0.1,      -0.0,
                                     5e-324, DBL_MIN, 1e-300,   1e-17, 0x1p60,   0x1p100,
                                     1e300,  DBL_MAX, -DBL_MAX, NAN,   INFINITY, -INFINITY};
    size_t kind = below(8);
    if (kind < 2) return special[below(COUNT(special))];
    if (kind < 7) {
        double whole = (double)below(256) - 128;
        return kind < 5 ? whole / 100 : ldexp(whole, (int)below(128) - 80);
    }
    uint64_t bits = 0;
    for (int k = 0; k < 8; k++) bits = bits << 8 | below(256);
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The nearest number in [low, high]; `low` for NaN. */
static double confine(double x, double low, double high) { return x > low ? fmin(x, high) : low; }
static double number_in(double low, double high) { return confine(number(), low, high); }

/* Entry i of n in one of several patterns. `u` is uniform on [0, 1). */
__attribute__((no_sanitize("coverage"))) static double pattern(size_t kind, double i, double n,
                                                               double u) {
    const double choices[] = {
        u,                                      /* noise */
        0,                                      /* a constant */
        u < i / n,                              /* labels from a rising link */
        i / n,                                  /* a ramp */
        u / n,                                  /* gaps between keys */
        ((int)i % 2 ? i : -i) / n,              /* a growing zigzag */
        (int)(4 * u),                           /* ties and zeros */
        (u - 0.5) / (1 - u),                    /* heavy tails */
        (double)((uint64_t)1 << (int)(50 * u)), /* many magnitudes */
    };
    return choices[kind % COUNT(choices)];
}

/* Any n doubles: single numbers, and stretches of a pattern. */
static double *array(size_t n) {
    double *values = doubles(n);
    for (size_t i = 0; i < n;) {
        size_t extent = below(4), stop = extent < 2 ? n : i + 1 + (extent == 2 ? length(12) : 0);
        double offset = number(), scale = extent == 3 ? 0 : number();
        size_t kind = extent == 3 ? 1 : below(256);
        for (uint64_t state = kind + i; i < stop && i < n; i++) {
            state = state * 6364136223846793005u + 1442695040888963407u;
            double term = pattern(kind, (double)i, (double)n, (double)(state >> 11) * 0x1p-53);
            values[i] = term == 0 ? offset : offset + scale * term;
        }
    }
    return values;
}

static double *array_in(size_t n, double low, double high) {
    double *values = array(n);
    for (size_t i = 0; i < n; i++) values[i] = confine(values[i], low, high);
    return values;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double *ascending(size_t n, double low, double high) {
    double *values = array_in(n, low, high);
    qsort(values, n, sizeof *values, compare);
    return values;
}

#endif
