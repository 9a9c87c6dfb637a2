/* From pooled rows to a link: bounds from the gaps between keys, the fit, then its knots. */
#include <float.h>
#include <string.h>

#include "solver.h"

size_t omni_fit_link_workspace(size_t pools, bool has_min_slope) {
    return (has_min_slope ? 3 : 2) * pools * sizeof(double) + omni_solve_workspace(pools);
}

/* The rise over each gap between keys, at the given slope. */
SPECIALISED series rises(const omni_pools *pools, const double *slope, arena *space) {
    if (*slope == 0 || *slope == INFINITY) return (series){slope, 0};
    double *rise = TAKE(*space, pools->count, double), rate = *slope;
    for (size_t i = 0; i + 1 < pools->count; i++)
        rise[i] = rate * (pools->keys[i + 1] - pools->keys[i]);
    return (series){rise, 1};
}

/* The penalty on the link's rise pulls the first value up and the last down. Moving one target by
 * penalty / weight says the same, but is huge for a light point. Spreading the pull at one unit
 * for each unit of weight gives the same fit, as it holds those points level either way. */
static void penalise_ends(const omni_pools *pools, double penalty, double *targets) {
    for (int sign = -1; sign <= 1; sign += 2) {
        double left = penalty;
        for (size_t k = 0; left > 0 && k < pools->count; k++) {
            size_t i = sign > 0 ? k : pools->count - 1 - k;
            targets[i] += sign * lesser(left / pools->weights[i], 1);
            left -= pools->weights[i];
        }
    }
}

void omni_guide_shifts(size_t n, const double *guide, const uint32_t *pool_of_row, size_t pools,
                       double cap, double *shifts) {
    memset(shifts, 0, pools * sizeof *shifts);
    for (size_t row = 0; row < n; row++) shifts[pool_of_row[row]] += guide[row];
    double running = 0, before = 0;
    for (size_t i = 0; i < pools; i++) {
        running += shifts[i];
        double penalty = i + 1 < pools ? clip(running, 0, cap) : 0;
        shifts[i] = penalty - before;
        before = penalty;
    }
}

typedef enum { SHALLOWEST, STEEPEST, BETWEEN } slope_kind;

static inline slope_kind kind_of(const problem *p, const double *fit, size_t edge) {
    double rise = fit[edge + 1] - fit[edge], least = at(p->lower, edge);
    double rounding = DBL_EPSILON * (fabs(fit[edge]) + fabs(fit[edge + 1]));
    if (rise <= (least > 0 ? least + rounding : 0)) return SHALLOWEST;
    return rise >= at(p->upper, edge) - rounding ? STEEPEST : BETWEEN;
}

static size_t find_knots(const problem *p, const double *keys, const double *fit, double margin,
                         double *knots, double *values) {
    size_t count = 0, last = p->n - 1;
    knots[count] = keys[0], values[count++] = fit[0];
    if (last == 0) return count;
    slope_kind before = kind_of(p, fit, 0);
    for (size_t i = 1; i < last; i++) {
        slope_kind after = kind_of(p, fit, i);
        if (after == before && after != BETWEEN) continue;
        knots[count] = keys[i], values[count] = fit[i];
        if (margin > 0 && fit[i - 1] == fit[i])
            knots[count] += lesser(margin, (keys[i + 1] - keys[i]) / 8);
        else if (margin > 0 && fit[i] == fit[i + 1])
            knots[count] -= lesser(margin, (keys[i] - keys[i - 1]) / 8);
        count++;
        before = after;
    }
    knots[count] = keys[last], values[count++] = fit[last];
    return count;
}

WITH_AVX2 omni_outcome omni_fit_link(const omni_pools *pools, const double *shifts,
                                     const omni_link_rule *rule, double *fit, omni_link *link,
                                     void *workspace) {
    arena space = {workspace};
    size_t n = pools->count;
    double *targets = TAKE(space, n, double);
    for (size_t i = 0; i < n; i++)
        targets[i] = (shifts ? pools->sums[i] + shifts[i] : pools->sums[i]) / pools->weights[i];
    penalise_ends(pools, rule->end_penalty, targets);

    problem p = {.n = n, .y = targets, .weight = {pools->weights, 1}};
    p.check_weights = rule->strict;
    p.lower = rises(pools, &rule->min_slope, &space);
    p.upper = rises(pools, &rule->max_slope, &space);
    p.y_min = rule->y_min, p.y_max = rule->y_max;
    omni_outcome outcome = solve(p, fit, space);
    if (outcome.status != OMNI_OK) return outcome;

    double *knots = TAKE(space, n, double), *values = TAKE(space, n, double);
    size_t count = find_knots(&p, pools->keys, fit, rule->flat_margin, knots, values);
    *link = (omni_link){count, knots, values};
    return outcome;
}
