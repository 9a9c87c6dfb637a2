/* The rest of the step, once the link is fitted. */
#include "support.h"

void omni_residuals(size_t n, const double *fit, const uint32_t *pool_of_row, const double *y,
                    const double *weight, double *residual) {
    series weights = weights_or_ones(weight);
    for (size_t i = 0; i < n; i++) residual[i] = at(weights, i) * (fit[pool_of_row[i]] - y[i]);
}

omni_moments omni_residual_moments(const omni_pools *pools, const double *fit) {
    omni_moments moments = {0, 0};
    double middle = pools->keys[pools->count / 2]; /* an offset in the keys would cancel badly */
    for (size_t i = 0; i < pools->count; i++) {
        double residual = pools->weights[i] * fit[i] - pools->sums[i];
        moments.with_key += residual * (pools->keys[i] - middle);
        moments.with_fit += residual * fit[i];
    }
    return moments;
}

void omni_descend(size_t d, double *w, const double *gradient, double step, double radius) {
    double largest = 0, squares = 0;
    for (size_t j = 0; j < d; j++) {
        w[j] -= step * gradient[j];
        largest = greater(largest, fabs(w[j]));
    }
    if (largest == 0) return;
    for (size_t j = 0; j < d; j++) squares += (w[j] / largest) * (w[j] / largest);
    double allowed = radius / sqrt(squares); /* the largest entry that this direction may have */
    if (largest <= allowed) return;
    for (size_t j = 0; j < d; j++) w[j] = w[j] / largest * allowed;
}
