/* The loops of joining.pyx. They take short stretches, so that each step of theirs is vectorised. */
#ifndef SVMSTRUCT_JOINING_H
#define SVMSTRUCT_JOINING_H

#include "base/simd.h"

enum { STRETCH = 64 };

/* `copies` has `n_copies` rows, `stride` numbers apart. */
typedef struct {
    double *centre, *sums, *mean, *copies;
    float *shares;
    int64_t size, n_copies, stride;
    double damping;
} Vectors;

PLAIN void find_starts(const Vectors *all, int64_t at, int64_t n, double *__restrict out) {
    const double *centre = all->centre + at, *sums = all->sums + at, pull = 1 / all->damping;
    const float *shares = all->shares + at;
    for (int64_t k = 0; k < n; k++) out[k] = centre[k] + (sums[k] - centre[k]) * shares[k] * pull;
}

PLAIN void fill_copies(const Vectors *all, int64_t at, int64_t n) {
    double starts[STRETCH];
    find_starts(all, at, n, starts);
    for (int64_t copy = 0; copy < all->n_copies; copy++)
        for (int64_t k = 0; k < n; k++) all->copies[copy * all->stride + at + k] = starts[k];
}

PLAIN void open_copies_plain(const Vectors *all, double noise) {
    const float least = 1.0f / all->n_copies;
    for (int64_t at = 0; at < all->size; at += STRETCH) {
        const int64_t n = all->size - at < STRETCH ? all->size - at : STRETCH;
        double *__restrict centre = all->centre + at, *__restrict sums = all->sums + at;
        float *shares = all->shares + at;
        for (int64_t k = 0; k < n; k++) {
            const double kept = fabs(sums[k]) >= noise;
            centre[k] *= kept, sums[k] *= kept;
        }
        for (int64_t k = 0; k < n; k++) shares[k] = shares[k] > least ? shares[k] : least;
        fill_copies(all, at, n);
    }
}
DISPATCH(open_copies, (const Vectors *all, double noise), all, noise)

PLAIN void join_copies_plain(const Vectors *all, double weight, double *lag) {
    double starts[STRETCH], changes[STRETCH], movers[STRETCH], lags[STRETCH] = {0};
    const double damping = all->damping;
    for (int64_t at = 0; at < all->size; at += STRETCH) {
        const int64_t n = all->size - at < STRETCH ? all->size - at : STRETCH;
        double *__restrict centre = all->centre + at, *__restrict sums = all->sums + at;
        double *__restrict mean = all->mean + at;
        float *__restrict shares = all->shares + at;
        find_starts(all, at, n, starts);
        for (int64_t k = 0; k < n; k++) changes[k] = movers[k] = 0;
        for (int64_t copy = 0; copy < all->n_copies; copy++) {
            const double *moved = all->copies + copy * all->stride + at;
            for (int64_t k = 0; k < n; k++) {
                changes[k] += moved[k] - starts[k];
                movers[k] += moved[k] != starts[k] ? 1.0 : 0.0;
            }
        }
        for (int64_t k = 0; k < n; k++) {
            const float share = 1 / (float)movers[k];
            shares[k] = share < shares[k] ? share : shares[k];
        }
        for (int64_t k = 0; k < n; k++) {
            sums[k] += damping * changes[k];
            centre[k] = starts[k] + shares[k] * changes[k];
            mean[k] = (1 - weight) * mean[k] + weight * centre[k];
            lags[k] += (sums[k] - centre[k]) * (sums[k] - centre[k]);
        }
        fill_copies(all, at, n);
    }
    *lag = 0;
    for (int64_t k = 0; k < STRETCH; k++) *lag += lags[k] / 2;
}
DISPATCH(join_copies, (const Vectors *all, double weight, double *lag), all, weight, lag)

#endif
