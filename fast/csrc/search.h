/* Binary searches without branches, side by side, so that they wait for memory together. */
#ifndef OMNITRON_SEARCH_H
#define OMNITRON_SEARCH_H

#include "support.h"

enum { BATCH = 8 };

/* How many of the ascending `edges` are at or below each of count <= BATCH values. */
SPECIALISED void rank_batch(size_t count, const double *values, size_t n_edges, const double *edges,
                            size_t *ranks) {
    size_t found[BATCH] = {0};
    for (size_t left = n_edges + 1; left > 1; left -= left / 2)
        for (size_t k = 0; k < count; k++)
            found[k] += (left / 2) & -(size_t)(edges[found[k] + left / 2 - 1] <= values[k]);
    for (size_t k = 0; k < count; k++) ranks[k] = found[k];
}

#endif
