/* Let the multiplier of an edge be the sum of weight * (v - y) over the points before it. At the
 * optimum, an increment is at its upper bound where the multiplier is positive and at its lower
 * bound where it is negative. A fit to block means predicts the multipliers well, so only the few
 * edges where they are near zero need the dynamic program. The signs are then checked, so a poor
 * guess costs time and never accuracy. */
#include <float.h>
#include <string.h>

#include "solver.h"

enum { BLOCK = 8, FEWEST_POINTS = 256, ATTEMPTS = 4, NOISE_BLOCKS = 16 };

/* How far from zero a guessed multiplier must be, in units of a nearby point's typical pull. */
#define MARGIN 1.0
/* A bound larger than this, on scaled values, is too unlikely to be active. */
#define LARGEST_HELD 2.0
/* The most that the program's scaled values can be off. */
#define ERROR 0x1p-40

typedef struct {
    problem means;
    double *fit, *squares; /* the sum of (weight * (y - mean))^2 in each block */
    double noise, weight;  /* its average, and the total weight */
} coarse_problem;

SPECIALISED void summarise_block(const problem *p, size_t start, size_t count, double *mean,
                                 double *weight, double *squares) {
    double sum = 0, mass = 0, spread = 0;
    for (size_t i = start; i < start + count; i++) {
        sum += weight_at(p, i) * target_at(p, i);
        mass += weight_at(p, i);
    }
    double centre = mass > 0 ? sum / mass : 0;
    for (size_t i = start; i < start + count; i++) {
        double pull = weight_at(p, i) * (target_at(p, i) - centre);
        spread += pull * pull;
    }
    *mean = centre, *weight = mass, *squares = spread;
}

/* The bounds from each block's middle to the next one's. */
SPECIALISED series summed_bounds(const problem *p, series bounds, size_t blocks, arena *space) {
    double *sums = TAKE(*space, blocks, double);
    for (size_t k = 0; k < (bounds.stride ? blocks - 1 : 1); k++) {
        size_t start = fewer(k * BLOCK + BLOCK / 2, p->n - 1 - BLOCK);
        double sum = 0;
        for (size_t i = start; i < start + BLOCK; i++) sum += at(bounds, i) * p->value_scale;
        sums[k] = sum; /* never NaN: no lower bound is +inf, and no upper bound -inf */
    }
    return (series){sums, bounds.stride};
}

SPECIALISED coarse_problem coarsen(const problem *p, arena *space) {
    size_t blocks = (p->n + BLOCK - 1) / BLOCK, last = blocks - 1;
    double *means = TAKE(*space, blocks, double), *weights = TAKE(*space, blocks, double);
    coarse_problem c = {{.n = blocks, .y = means, .weight = {weights, 1}, .weight_scale = 1},
                        TAKE(*space, blocks, double),
                        TAKE(*space, blocks, double),
                        0,
                        0};
    c.means.lower = summed_bounds(p, p->lower, blocks, space);
    c.means.upper = summed_bounds(p, p->upper, blocks, space);
    c.means.y_min = p->y_min * p->value_scale, c.means.y_max = p->y_max * p->value_scale;
    c.means.value_scale = 1;
    for (size_t k = 0; k < last; k++) {
        summarise_block(p, k * BLOCK, BLOCK, &means[k], &weights[k], &c.squares[k]);
        c.noise += c.squares[k], c.weight += weights[k];
    }
    summarise_block(p, last * BLOCK, p->n - last * BLOCK, &means[last], &weights[last],
                    &c.squares[last]);
    c.weight += weights[last];
    c.noise /= (double)blocks;
    return c;
}

/* y_min pushes on the first point of a rising fit, which adds a constant to every multiplier. This
 * finds it from the constraint with the most room, whose multiplier is zero; NaN if none has. */
static double first_multiplier(const problem *p, const double *v) {
    double most_room = v[0] - p->y_min * p->value_scale, sum = 0, first = 0;
    if (most_room > 4 * ERROR) return 0;
    for (size_t i = 0; i < p->n; i++) {
        sum += weight_at(p, i) * (v[i] - target_at(p, i));
        double room = p->y_max * p->value_scale - v[i];
        if (i + 1 < p->n)
            room = lesser(v[i + 1] - v[i] - lower_at(p, i), upper_at(p, i) - (v[i + 1] - v[i]));
        if (room > most_room) most_room = room, first = -sum;
    }
    return most_room > 4 * ERROR ? first : NAN;
}

/* Hold each edge whose multiplier under the coarse fit is clearly signed. Counts the others. */
SPECIALISED size_t guess_edges(const problem *p, const coarse_problem *c, edge_state *edges) {
    const double *fit = c->fit, *means = c->means.y, *weights = c->means.weight.data;
    size_t open = 0, last = c->means.n - 1;
    double before = first_multiplier(&c->means, fit), margin = 0;
    for (size_t k = 0; k <= last; before += weights[k] * (fit[k] - means[k]), k++) {
        if (k % NOISE_BLOCKS == 0) {
            double noise = 0;
            for (size_t j = k; j < fewer(k + NOISE_BLOCKS, last + 1); j++) noise += c->squares[j];
            margin = MARGIN * sqrt(greater(noise / NOISE_BLOCKS, c->noise) / (BLOCK - 1));
        }
        /* Where the fit is steep, block means say less about it. */
        double doubt = margin + fabs(fit[fewer(k + 1, last)] - fit[k - (k > 0)]) * weights[k];
        double clearance = fabs(before) - doubt - weights[k] * fabs(fit[k] - means[k]);
        size_t start = k * BLOCK;
        /* In a block, the multiplier strays from its trend by sqrt(BLOCK * squares / 4) at most. */
        series bounds = before > 0 ? c->means.upper : c->means.lower;
        if (k > 0 && k < last && clearance > 0 &&
            clearance * clearance > BLOCK / 4 * c->squares[k] &&
            fabs(at(bounds, k - 1)) + fabs(at(bounds, k)) <= LARGEST_HELD) {
            memset(edges + start, before > 0 ? AT_UPPER : AT_LOWER, BLOCK);
            continue;
        }
        double multiplier = before;
        for (size_t i = start; i < fewer(start + BLOCK, p->n - 1); i++) {
            multiplier += weight_at(p, i) * (fit[k] - target_at(p, i));
            double lower = lower_at(p, i), upper = upper_at(p, i);
            int state = ((multiplier > doubt) & (upper <= LARGEST_HELD)) -
                        ((multiplier < -doubt) & (lower >= -LARGEST_HELD));
            edges[i] = (edge_state)(lower == upper ? AT_LOWER : state);
            open += edges[i] == OPEN;
        }
    }
    return open;
}

/* Whether every held edge's multiplier has its sign, by more than rounding could explain. Opens
 * those with less than `margin` to spare, and counts them in `open`. */
SPECIALISED bool guess_holds(const problem *p, const double *v, double weight, double margin,
                             edge_state *edges, size_t *open) {
    double multiplier = first_multiplier(p, v), weakest = margin;
    double sum_of_sums = 0;
    size_t opened = 0;
    for (size_t i = 0; i + 1 < p->n; i++) {
        multiplier += weight_at(p, i) * (v[i] - target_at(p, i));
        sum_of_sums += fabs(multiplier);
        double support = edges[i] * multiplier;
        if ((support < margin) & (edges[i] != OPEN) && lower_at(p, i) != upper_at(p, i)) {
            weakest = lesser(weakest, support);
            edges[i] = OPEN;
            opened++;
        }
    }
    *open += opened;
    range fit = range_of((series){v, 1}, p->n);
    double largest = greater(1, greater(fit.max, -fit.min));
    /* Wrongly held increments can leave no room in the box. */
    return !isnan(multiplier) && fits_box(p, fit, ERROR / 16) &&
           weakest > 4 * (DBL_EPSILON * sum_of_sums + ERROR * weight * largest);
}

size_t screened_program(const problem *p, double *v, arena space) {
    if (p->n < FEWEST_POINTS) return dynamic_program(p, NULL, v, space);
    arena after_edges = space;
    edge_state *edges = TAKE(after_edges, p->n, edge_state);
    arena after_coarse = after_edges;
    coarse_problem coarse = ON_PROBLEM(coarsen, p, &after_coarse);
    size_t work = p->n + screened_program(&coarse.means, coarse.fit, after_coarse);
    size_t open = ON_PROBLEM(guess_edges, p, &coarse, edges);

    double margin = sqrt(coarse.noise / BLOCK) / 2 + 0x1p-30 * coarse.weight;
    for (int attempt = 0; attempt < ATTEMPTS && open <= p->n / 4 * 3; attempt++, margin *= 3) {
        work += dynamic_program(p, edges, v, after_edges) + p->n;
        if (ON_PROBLEM(guess_holds, p, v, coarse.weight, margin, edges, &open)) return work;
    }
    return work + dynamic_program(p, NULL, v, space);
}
