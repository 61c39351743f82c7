/* The vector loops of the CRF's dual ascent. They give the same bits with and without AVX2. */
#ifndef SVMSTRUCT_MARGINAL_SWEEP_H
#define SVMSTRUCT_MARGINAL_SWEEP_H

#include "solvers/soft.h"

/* The sum of a[k] * b[k], with eight running results so that no step waits for the one before. */
PLAIN void multiply_plain(const double *a, const double *b, int64_t count, double *product) {
    double sums[8] = {0};
    int64_t k = 0;
    for (; k + 8 <= count; k += 8)
        for (int j = 0; j < 8; j++) sums[j] += a[k + j] * b[k + j];
    double total = 0;
    for (; k < count; k++) total += a[k] * b[k];
    for (int j = 0; j < 4; j++) sums[j] += sums[j + 4];
    *product = total + ((sums[0] + sums[2]) + (sums[1] + sums[3]));
}
DISPATCH(multiply, (const double *a, const double *b, int64_t count, double *product),
         a, b, count, product)

static inline double inner_product(const double *a, const double *b, int64_t count) {
    double product;
    multiply(a, b, count, &product);
    return product;
}

/* Add `step` times `change` to `held`, and leave that times `factor` in `change`. */
PLAIN void take_step_plain(double *change, double *held, double step, double factor,
                           int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        const double moved = step * change[k];
        held[k] += moved;
        change[k] = factor * moved;
    }
}
DISPATCH(take_step, (double *change, double *held, double step, double factor, int64_t count),
         change, held, step, factor, count)

/* Move `centre` by `share` of the way to the weights. x is carried along, so that v stays. */
PLAIN void pull_plain(double *x, double *centre, const double *steps, double l1, double l2,
                      double share, int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        const double moved = share * (soft(x[k], l1 * steps[k]) - centre[k]);
        centre[k] += moved;
        x[k] += (1 - l2 * steps[k]) * moved;
    }
}
DISPATCH(pull, (double *x, double *centre, const double *steps, double l1, double l2, double share,
                int64_t count), x, centre, steps, l1, l2, share, count)

#endif
