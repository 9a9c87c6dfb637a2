/* The derivative of the dynamic program's cost: linear pieces on either side of a cursor.
 *
 * Every point adds its weight to the slope of every piece, so a piece stores only when it was born,
 * and its slope is the weight added since. Pieces lie in the leaves of a B-tree, and an inner entry
 * is itself a piece, with the total width and mean slope of its subtree. A short move of the cursor
 * stays within one leaf; a move of any length visits O(log n) entries. Widths and rises are only
 * ever summed outward from the cursor, so nothing cancels. */
#ifndef OMNITRON_PIECES_H
#define OMNITRON_PIECES_H

#include "support.h"

/* No root travels FAR, so none crosses a WIDE piece, which stands in for an infinite one. */
#define FAR 0x1p60
#define WIDE 0x1p100
/* A jump in the derivative is a very narrow piece with this slope, born at time JUMP. */
#define STEEP 0x1p500
enum { JUMP = 0 };

enum { FANOUT = 24, MAX_LEVELS = 10 };

typedef enum { LEFT, RIGHT } side;
static inline side opposite(side s) { return s == LEFT ? RIGHT : LEFT; }
static inline int direction(side s) { return 2 * (int)s - 1; }

typedef struct {
    double width;
    float width_low; /* what rounding left out: without it, far pieces drift */
    uint32_t birth;  /* an index into the clock, which for an inner entry also names its child */
} piece;

/* Two stacks that grow toward each other, with the cursor in the gap between their tops. */
typedef struct {
    int top[2];
    piece slot[FANOUT];
} node;

typedef struct {
    node *nodes;
    size_t node_count;
    node
        *path[MAX_LEVELS]; /* from the cursor's leaf up; each is missing from its parent's stacks */
    int levels;
    two_double *clock; /* total weight at each birth; from `first_node` on, the nodes' means */
    two_double now;
    uint32_t births, first_node;
    size_t work;
} pieces;

typedef struct {
    two_double width;
    double rise;
} span;

/* Each of the `steps` may tick once and leave two more pieces than it found. */
size_t pieces_workspace(size_t steps);
pieces pieces_start(size_t steps, arena space);

/* Add `weight` to every slope. Returns the birth of a piece that was flat until now. */
static inline uint32_t pieces_tick(pieces *p, double weight) {
    p->clock[p->births] = p->now;
    p->now = tidy(plus(p->now, weight));
    return p->births++;
}

static inline double slope_of(const pieces *p, piece entry) {
    return difference(p->now, p->clock[entry.birth]);
}

static inline piece make_piece(two_double width, uint32_t birth) {
    return (piece){width.high, (float)width.low, birth};
}

/* Move the far end of a full node's taller stack into a new sibling. */
void pieces_split(pieces *p, int level);

/* Put an entry next to the cursor. Pieces proper go at level 0. */
static inline void pieces_push(pieces *p, int level, side s, piece entry) {
    node *n = p->path[level];
    if (n->top[LEFT] + 1 == n->top[RIGHT]) pieces_split(p, level);
    n->top[s] -= direction(s);
    n->slot[n->top[s]] = entry;
}

/* Move the cursor over whole pieces while the total stays below both limits. */
span pieces_cross(pieces *p, side ahead, double max_width, double max_rise);

/* The piece that stopped the last `pieces_cross`, and its removal. */
static inline piece *pieces_next(pieces *p, side s) {
    return &p->path[0]->slot[p->path[0]->top[s]];
}
static inline void pieces_pop(pieces *p, side s) { p->path[0]->top[s] += direction(s); }

#endif
