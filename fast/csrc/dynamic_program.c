/* Let F(v) be the least cost of the points so far when the last of them has the value v. Its
 * derivative is piecewise linear and increasing. A new point opens a flat piece at the root, as
 * wide as the increment's bounds allow, then adds weight * (v - y). The forward pass keeps the
 * cursor at the root and records it; the backward pass moves each root into reach of the next
 * value.
 *
 * Hu, Tian and Yang use a segment tree, for O(n log^2 n). This version uses a B-tree, for
 * O(n log n), and adds weights, bounds of any sign, and walls at y_min and y_max. */
#include "pieces.h"
#include "solver.h"

/* The longest run of held increments that is summed in plain doubles, at an error of 2^-45. */
enum { LONGEST_RUN = 256 };

typedef struct {
    pieces pieces;
    two_double root;
    two_double wall[2]; /* the values that the last point can take; pieces beyond are never read */
} derivative;

static inline void push(derivative *d, side s, two_double width, uint32_t birth) {
    if (width.high > 0) pieces_push(&d->pieces, 0, s, make_piece(width, birth));
}

/* A wall holds the root where the derivative is still `rise` short of zero. */
static void push_jump(derivative *d, side wall, double rise) {
    push(d, opposite(wall), (two_double){rise / STEEP, 0}, JUMP);
}

static double room_before(const derivative *d, side wall) {
    return difference(d->wall[wall], d->root) * direction(wall);
}

static void move_root(derivative *d, side toward, two_double width) {
    d->root =
        total(d->root, (two_double){width.high * direction(toward), width.low * direction(toward)});
}

static void shorten(piece *p, double part) {
    two_double rest = tidy(plus((two_double){p->width, p->width_low}, -part));
    *p = make_piece(rest.high > 0 ? rest : (two_double){0, 0}, p->birth);
}

/* Come back from beyond a wall. Returns the change in the derivative. */
static double retreat(derivative *d, side wall) {
    side ahead = opposite(wall);
    double distance = -room_before(d, wall);
    if (distance <= 0) return 0;
    span crossed = pieces_cross(&d->pieces, ahead, distance, INFINITY);
    piece *last = pieces_next(&d->pieces, ahead);
    double part = distance - crossed.width.high;
    shorten(last, part);
    move_root(d, ahead, plus(crossed.width, part));
    return (crossed.rise + part * slope_of(&d->pieces, *last)) * direction(ahead);
}

/* Move the cursor from where the derivative is `value` to its root, or to the wall before it. */
static inline void find_root(derivative *d, double value, double least_slope) {
    side ahead = value < 0 ? RIGHT : LEFT;
    double room = room_before(d, ahead);
    span crossed = pieces_cross(&d->pieces, ahead, room, fabs(value));
    piece *last = pieces_next(&d->pieces, ahead);
    uint32_t birth = last->birth;
    double slope = greater(slope_of(&d->pieces, *last), least_slope);
    double rise = fabs(value) - crossed.rise;
    double part = rise / slope;
    room = greater(room - crossed.width.high, 0);
    if (part <= room) {
        part = lesser(part, last->width);
        shorten(last, part);
        push(d, opposite(ahead), (two_double){part, 0}, birth);
    } else {
        part = birth == JUMP ? 0 : room;
        if (birth != JUMP) pieces_pop(&d->pieces, ahead); /* its far part is beyond the wall */
        push(d, opposite(ahead), (two_double){part, 0}, birth);
        push_jump(d, ahead, rise - part * slope);
    }
    move_root(d, ahead, plus(crossed.width, part));
}

/* Follow the walls across an edge, to a point that has a rigid `rise` after it. */
static void move_walls(derivative *d, const problem *p, double lower, double upper,
                       two_double rise) {
    two_double floor = {greater(p->y_min * p->value_scale, -FAR), 0};
    two_double ceiling =
        tidy(plus((two_double){-rise.high, -rise.low}, lesser(p->y_max * p->value_scale, FAR)));
    two_double lowest = tidy(plus(d->wall[LEFT], lower)),
               highest = tidy(plus(d->wall[RIGHT], upper));
    d->wall[LEFT] = difference(lowest, floor) > 0 ? lowest : floor;
    d->wall[RIGHT] = difference(highest, ceiling) < 0 ? highest : ceiling;
}

SPECIALISED void add_point(derivative *d, bool boxed, double lower, double upper, double y,
                           double weight) {
    uint32_t birth = pieces_tick(&d->pieces, weight);
    double goal = clip(y, d->wall[LEFT].high, d->wall[RIGHT].high);
    /* Entering the flat piece near the goal, not at an end, keeps huge bounds out of the root. */
    double entry = clip(difference((two_double){goal, 0}, d->root), lower, upper);
    bool reached = lower < entry && entry < upper;
    d->root = plus(d->root, entry);
    if (!(reached && y < goal)) push(d, LEFT, exact_sum(entry, -lower), birth);
    if (!(reached && y > goal)) push(d, RIGHT, exact_sum(upper, -entry), birth);
    if (reached) {
        push_jump(d, y < goal ? LEFT : RIGHT, weight * fabs(y - goal));
    } else {
        double value = weight * difference(d->root, (two_double){y, 0});
        if (boxed) value += retreat(d, LEFT);
        if (boxed) value += retreat(d, RIGHT);
        if (value != 0) find_root(d, value, weight);
    }
}

SPECIALISED size_t forward(const problem *p, const edge_state *edges, double *roots, arena space) {
    derivative d = {pieces_start(p->n, space), {0, 0}, {{-FAR, 0}, {FAR, 0}}};
    const bool boxed = is_boxed(p);
    for (size_t i = 0; i < p->n; i++) {
        double lower = i > 0 ? greater(lower_at(p, i - 1), -WIDE) : -WIDE;
        double upper = i > 0 ? lesser(upper_at(p, i - 1), WIDE) : WIDE;

        /* Points joined by held increments move as one: a single point, then a shift. */
        double y = target_at(p, i), weight = weight_at(p, i), excess = 0;
        two_double shift = {0, 0};
        size_t first = i, last = edges ? fewer(i + LONGEST_RUN, p->n) - 1 : i;
        for (; i < last && edges[i] != OPEN; i++) {
            shift = plus(shift, edges[i] == AT_UPPER ? upper_at(p, i) : lower_at(p, i));
            roots[i] = edges[i] == AT_UPPER ? -INFINITY : INFINITY;
            weight += weight_at(p, i + 1);
            excess += weight_at(p, i + 1) * (target_at(p, i + 1) - y - shift.high);
        }
        if (boxed) move_walls(&d, p, lower, upper, shift);
        add_point(&d, boxed, lower, upper, excess == 0 ? y : y + excess / weight, weight);
        if (i > first) {
            d.root = total(d.root, shift);
            for (side s = LEFT; boxed && s <= RIGHT; s++) d.wall[s] = total(d.wall[s], shift);
        }
        d.root = tidy(d.root);
        roots[i] = d.root.high;
    }
    return d.pieces.work;
}

/* Replace each root by the fitted value. An increment of zero repeats the very same double. */
SPECIALISED void backward(const problem *p, double *v) {
    two_double next = {v[p->n - 1], 0};
    for (size_t i = p->n - 1; i-- > 0;) {
        double value = rounded(next), lower = lower_at(p, i), upper = upper_at(p, i);
        if (v[i] >= value - lower) next = plus(next, -lower);
        else if (v[i] <= value - upper) next = plus(next, -upper);
        else next = (two_double){v[i], 0};
        v[i] = rounded(next);
    }
}

size_t dynamic_program(const problem *p, const edge_state *edges, double *v, arena space) {
    size_t work = ON_PROBLEM(forward, p, edges, v, space);
    ON_PROBLEM(backward, p, v);
    return work + 2 * p->n;
}
