/* Check a problem, scale it, and hand it to the method that suits it. */
#include "solver.h"

#include <float.h>

#include "pieces.h"

/* The most total weight, over the least positive one, that leaves slopes good to 2^-44. */
#define WEIGHT_RANGE 0x1p62
/* Pooling violators needs only that products of two weights do not underflow. */
#define POOLING_WEIGHT_RANGE 0x1p400

size_t omni_solve_workspace(size_t n) {
    size_t program = pieces_workspace(n) + n * sizeof(edge_state) + sizeof(double);
    return program > pool_violators_workspace(n) ? program : pool_violators_workspace(n);
}

/* A power of two that brings `size` near 1, and whose inverse is a double too; or 1, if `size` is
 * from 1/2 to `tolerated` already. */
static double scale_for(double size, double tolerated) {
    if (size >= 0.5 && size <= tolerated) return 1;
    int exponent;
    frexp(size, &exponent);
    return ldexp(1, -(int)clip(exponent, DBL_MIN_EXP, DBL_MAX_EXP - 2));
}

static bool is_finite(range r) { return !r.has_nan && r.min > -INFINITY && r.max < INFINITY; }

static bool bounds_cross(const problem *p, range lower, range upper) {
    if (lower.has_nan || upper.has_nan || lower.max == INFINITY || upper.min == -INFINITY)
        return true;
    if (lower.max <= upper.min) return false;
    for (size_t i = 0; i + 1 < p->n; i++)
        if (at(p->lower, i) > at(p->upper, i)) return true;
    return false;
}

static bool weights_span_too_much(const problem *p, range weight) {
    if (weight.min * WEIGHT_RANGE >= weight.max * (double)p->n) return false;
    double least = INFINITY, total = 0;
    for (size_t i = 0; i < p->n; i++) {
        if (at(p->weight, i) > 0) least = lesser(least, weight_at(p, i));
        total += weight_at(p, i);
    }
    return total > least * WEIGHT_RANGE;
}

/* The first point that cannot lie in [y_min, y_max], or n. Only the box's width matters: a path
 * fails where the rise or fall forced since some earlier point exceeds it. */
static size_t first_unreachable(const problem *p) {
    two_double width = exact_sum(clip(p->y_max * p->value_scale, -FAR, FAR),
                                 -clip(p->y_min * p->value_scale, -FAR, FAR));
    two_double none = {0, 0}, rise = none, fall = none;
    for (size_t i = 0; i + 1 < p->n; i++) {
        rise = tidy(plus(rise, greater(lower_at(p, i), -WIDE)));
        fall = tidy(plus(fall, greater(-upper_at(p, i), -WIDE)));
        if (rise.high < 0) rise = none;
        if (fall.high < 0) fall = none;
        if (difference(rise, width) > 0 || difference(fall, width) > 0) return i + 1;
    }
    return p->n;
}

static bool all_equal(range r, double value) { return r.min >= value && r.max <= value; }

/* Solve without y_min and y_max, which can be screened, and again with them only if they bind. */
static size_t box_last(const problem *p, bool box_is_idle, double *v, arena space) {
    problem unboxed = *p;
    unboxed.y_min = -INFINITY, unboxed.y_max = INFINITY;
    size_t work = screened_program(&unboxed, v, space);
    if (box_is_idle || fits_box(p, range_of((series){v, 1}, p->n), 0)) return work;
    return work + dynamic_program(p, NULL, v, space);
}

/* Back to the problem's units. Returns whether every value is finite. */
WITH_AVX2 static bool unscale(const problem *p, double *v) {
    double unit = 1 / p->value_scale, y_min = p->y_min, y_max = p->y_max;
    /* The clip only undoes rounding, so that the bounds hold exactly. */
    for (size_t i = 0; i < p->n; i++) v[i] = clip(v[i] * unit, y_min, y_max);
    return unit < DBL_MAX / FAR || is_finite(range_of((series){v, 1}, p->n));
}

omni_outcome solve(problem p, double *v, arena space) {
    range y = range_of((series){p.y, 1}, p.n), weight = range_of(p.weight, p.n);
    range lower = range_of(p.lower, p.n - 1), upper = range_of(p.upper, p.n - 1);
    if (!is_finite(y) || !is_finite(weight) || weight.min < 0 || bounds_cross(&p, lower, upper))
        return (omni_outcome){.status = OMNI_BAD_INPUT};

    /* No fit is much smaller than the increments and values that the bounds force on it. */
    double forced_step = greater(0, greater(lower.max, -upper.min));
    double forced = greater(forced_step, greater(p.y_min, -p.y_max));
    p.value_scale = scale_for(greater(forced, greater(y.max, -y.min)), 4);
    p.weight_scale = scale_for(weight.max, 0x1p40);

    bool rises = all_equal(lower, 0) && all_equal(upper, INFINITY);
    bool falls = all_equal(upper, 0) && all_equal(lower, -INFINITY);
    if ((rises || falls) && weight.min * POOLING_WEIGHT_RANGE > weight.max)
        return (omni_outcome){.work = pool_violators(&p, rises ? 1 : -1, v, space)};

    if (p.check_weights && weights_span_too_much(&p, weight))
        return (omni_outcome){.status = OMNI_WEIGHT_RANGE};
    if (p.check_box && forced_step > 0 && is_boxed(&p)) {
        size_t position = first_unreachable(&p);
        if (position < p.n) return (omni_outcome){.status = OMNI_INFEASIBLE, .position = position};
    }
    /* Unless a bound forces it to climb or fall, the fit stays within the targets' range. */
    bool box_is_idle = forced_step == 0 && p.y_min <= y.min && y.max <= p.y_max;
    size_t work = lower.min >= 0 && !box_is_idle ? screened_program(&p, v, space)
                                                 : box_last(&p, box_is_idle, v, space);
    return (omni_outcome){.status = unscale(&p, v) ? OMNI_OK : OMNI_OVERFLOW, .work = work};
}

omni_outcome omni_solve(size_t n, const double *y, const double *weight, const double *lower,
                        double all_lower, const double *upper, double all_upper, double y_min,
                        double y_max, double *v, void *workspace) {
    if (!(y_min <= y_max && y_min < INFINITY && y_max > -INFINITY) ||
        (!lower && !(all_lower < INFINITY)) || (!upper && !(all_upper > -INFINITY)) ||
        (!lower && !upper && all_lower > all_upper))
        return (omni_outcome){.status = OMNI_BAD_INPUT};
    if (n == 0) return (omni_outcome){.status = OMNI_OK};
    problem p = {.n = n, .y = y, .weight = weights_or_ones(weight), .y_min = y_min, .y_max = y_max};
    p.lower = array_or(lower, &all_lower);
    p.upper = array_or(upper, &all_upper);
    p.check_weights = p.check_box = true;
    return solve(p, v, (arena){workspace});
}
