/* The smooth calibration error of Hu, Jambulapati, Tian and Yang, by way of the dual program.
 *
 * The keys span at most 1, so the best test u touches only one of its bounds: +1 if the total
 * S is positive, as it is after a change of sign. Let S[i] be the running sums. By duality the
 * maximum is S plus the least value of sum (keys[i+1] - keys[i]) |m[i] - S[i]| over non-decreasing
 * m in [0, S]. That is isotonic regression in absolute loss. Its dynamic program keeps a convex
 * piecewise-linear cost, whose kinks left of the minimum need only a heap. */
#include "support.h"

typedef struct {
    double position, bend;
} kink;

static void heap_push(kink *heap, size_t size, kink entry) {
    size_t k = size;
    for (; k > 0 && heap[(k - 1) / 2].position < entry.position; k = (k - 1) / 2)
        heap[k] = heap[(k - 1) / 2];
    heap[k] = entry;
}

/* Remove the top of a heap that has `size` entries without it. */
static void heap_pop(kink *heap, size_t size) {
    size_t k = 0;
    for (size_t child = 1; child < size; child = 2 * k + 1) {
        child += heap[child].position < heap[child + 1].position && child + 1 < size;
        heap[k] = heap[child];
        k = child;
    }
    heap_push(heap, k, heap[size]);
}

double omni_smooth_calibration(size_t n, const double *keys, const double *sums, void *workspace) {
    two_double running = {0, 0}, cost = {0, 0};
    for (size_t i = 0; i < n; i++) running = plus(running, sums[i]);
    double total = fabs(rounded(running)), sign = rounded(running) < 0 ? -1 : 1;

    kink *heap = workspace;
    size_t size = 0;
    running = (two_double){0, 0};
    for (size_t i = 0; i + 1 < n; i++) {
        running = plus(running, sign * sums[i]);
        double gap = keys[i + 1] - keys[i], target = clip(rounded(running), 0, total);
        double added = gap * fabs(rounded(running) - target), unspent = gap;
        /* The new term's slope right of the target flattens the rightmost kinks. */
        while (size > 0 && heap[0].position > target && unspent > 0) {
            double spent = lesser(unspent, heap[0].bend);
            added += spent * (heap[0].position - target);
            unspent -= spent;
            heap[0].bend -= spent;
            if (heap[0].bend == 0) heap_pop(heap, --size);
        }
        if (target > 0) heap_push(heap, size++, (kink){target, 2 * gap - unspent});
        cost = plus(cost, added);
    }
    return total + rounded(cost);
}
