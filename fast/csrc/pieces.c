#include "pieces.h"

#include <string.h>

enum { HALF = FANOUT / 2 };

/* A new node takes HALF entries, so the levels shrink geometrically; each also has a first node. */
static size_t most_nodes(size_t steps) { return (2 * steps + 2) / (HALF - 1) + MAX_LEVELS; }

size_t pieces_workspace(size_t steps) {
    return most_nodes(steps) * (sizeof(node) + sizeof(two_double)) +
           (steps + 1) * sizeof(two_double);
}

static int bottom(side s) { return s == LEFT ? -1 : FANOUT; }
static int height(const node *n, side s) { return (bottom(s) - n->top[s]) * direction(s); }

static node *new_node(pieces *p) {
    node *fresh = &p->nodes[p->node_count++];
    fresh->top[LEFT] = bottom(LEFT);
    fresh->top[RIGHT] = bottom(RIGHT);
    return fresh;
}

pieces pieces_start(size_t steps, arena space) {
    pieces p = {.levels = 1, .births = JUMP + 1, .first_node = (uint32_t)steps + 1};
    p.clock = TAKE(space, p.first_node + most_nodes(steps), two_double);
    p.nodes = TAKE(space, most_nodes(steps), node);
    p.clock[JUMP] = (two_double){-STEEP, 0};
    p.path[0] = new_node(&p);
    /* Guards that nothing can cross keep the cursor in the tree. */
    pieces_push(&p, 0, LEFT, (piece){WIDE, 0, JUMP});
    pieces_push(&p, 0, RIGHT, (piece){WIDE, 0, JUMP});
    return p;
}

/* The entry that stands for a node whose own entries are all on side `s`. */
static piece summarise(pieces *p, const node *child, side s) {
    const piece *entries = child->slot + (s == LEFT ? 0 : child->top[RIGHT]);
    int count = height(child, s);
    two_double width = {0, 0};
    double rise = 0;
    for (int k = 0; k < count; k++) {
        width = plus(width, entries[k].width);
        width.low += entries[k].width_low;
        rise += entries[k].width * slope_of(p, entries[k]);
    }
    p->work += (size_t)count;
    width = tidy(width);
    uint32_t birth = p->first_node + (uint32_t)(child - p->nodes);
    p->clock[birth] = plus(p->now, width.high > 0 ? -rise / width.high : 0);
    return make_piece(width, birth);
}

/* Make `count` entries, given in left-to-right order, the whole of a node's stack on side `s`. */
static void set_stack(node *n, side s, const piece *entries, int count) {
    memmove(n->slot + (s == LEFT ? 0 : FANOUT - count), entries, (size_t)count * sizeof(piece));
    n->top[s] = bottom(s) - count * direction(s);
}

void pieces_split(pieces *p, int level) {
    node *full = p->path[level], *sibling = new_node(p);
    side s = height(full, LEFT) >= HALF ? LEFT : RIGHT;
    set_stack(sibling, s, full->slot + (s == LEFT ? 0 : HALF), HALF);
    set_stack(full, s, full->slot + (s == LEFT ? HALF : full->top[RIGHT]), height(full, s) - HALF);
    if (level + 1 == p->levels) p->path[p->levels++] = new_node(p);
    pieces_push(p, level + 1, s, summarise(p, sibling, s));
}

/* Open the child that is next at `level`, with the cursor at its near end. */
static void descend(pieces *p, int level, side ahead) {
    node *parent = p->path[level];
    node *child = &p->nodes[parent->slot[parent->top[ahead]].birth - p->first_node];
    parent->top[ahead] += direction(ahead);
    side behind = opposite(ahead);
    int count = height(child, behind);
    if (count > 0) {
        set_stack(child, ahead, child->slot + (behind == LEFT ? 0 : child->top[RIGHT]), count);
        child->top[behind] = bottom(behind);
    }
    p->path[level - 1] = child;
}

span pieces_cross(pieces *p, side ahead, double max_width, double max_rise) {
    const side behind = opposite(ahead);
    const int step = direction(ahead), end = bottom(ahead);
    const two_double now = p->now, *clock = p->clock;
    span crossed = {{0, 0}, 0};
    for (int level = 0;;) {
        node *n = p->path[level];
        int from = n->top[ahead], to = n->top[behind];
        for (; from != end; from += step) {
            piece entry = n->slot[from];
            double rise = crossed.rise + entry.width * difference(now, clock[entry.birth]);
            two_double width = plus(crossed.width, entry.width);
            if (!(rise < max_rise && width.high < max_width)) break;
            crossed = (span){{width.high, width.low + entry.width_low}, rise};
            to += step;
            n->slot[to] = entry;
        }
        p->work += (size_t)((from - n->top[ahead]) * step) + 1;
        n->top[ahead] = from;
        n->top[behind] = to;
        if (from == end) pieces_push(p, ++level, behind, summarise(p, n, behind));
        else if (level > 0) descend(p, level--, ahead);
        else return crossed;
    }
}
