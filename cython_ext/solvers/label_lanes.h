/* Dual coordinate steps for LANES labels at once, each an SVM of its own over the same rows.
 *
 * A feature's weights for all the labels lie side by side, so a row is read once for them all.
 */
#ifndef SVMSTRUCT_LABEL_LANES_H
#define SVMSTRUCT_LABEL_LANES_H

#include "base/simd.h"

#define LANES 16
#ifdef __GNUC__
/* Left to itself, GCC unrolls all the lanes first, and then fails to vectorise them. */
#define EACH_LANE _Pragma("GCC unroll 4") for (int lane = 0; lane < LANES; lane++)
#else
#define EACH_LANE for (int lane = 0; lane < LANES; lane++)
#endif

typedef struct {
    double linear, quadratic; /* the prices of a slack and of its square; one is 0 */
    double cap, ridge;        /* in the dual: α <= cap, and α costs ridge α² / 2 */
    double reach;             /* 1 / the dual's curvature */
} RowTerms;

typedef struct {
    const int64_t *indptr;
    const int32_t *indices;
    const double *values; /* NULL when every value is 1 */
    const RowTerms *terms;
    double *beta; /* (rows, LANES): α with the label's sign, which a 0 keeps too */
    double *w;    /* (features, LANES) */
    double *bias_w; /* the row that follows them */
    double bias;
    int is_large; /* w does not stay in the cache */
} LaneDual;

PLAIN void score_lanes(const LaneDual *dual, int64_t row, double *__restrict scores) {
    const int64_t start = dual->indptr[row], count = dual->indptr[row + 1] - start;
    sum_rows(scores, dual->w, LANES, dual->indices + start,
             dual->values ? dual->values + start : NULL, count, 0);
    EACH_LANE scores[lane] += dual->bias * dual->bias_w[lane];
}

PLAIN void prefetch_weights(const LaneDual *dual, int64_t row) {
    for (int64_t k = dual->indptr[row]; k < dual->indptr[row + 1]; k++) {
        prefetch(dual->w + (int64_t)dual->indices[k] * LANES);
        prefetch(dual->w + (int64_t)dual->indices[k] * LANES + LANES / 2);
    }
}

PLAIN void add_to_lanes(const LaneDual *dual, int64_t row, const double *__restrict steps) {
    double *__restrict bias_w = dual->bias_w;
    EACH_LANE bias_w[lane] += dual->bias * steps[lane];
    for (int64_t k = dual->indptr[row]; k < dual->indptr[row + 1]; k++) {
        double *__restrict w = dual->w + (int64_t)dual->indices[k] * LANES;
        const double value = dual->values ? dual->values[k] : 1.0;
        EACH_LANE w[lane] += value * steps[lane];
    }
}

/* w += Σ β x. */
PLAIN void combine_lanes_plain(const LaneDual *shared, int64_t n_rows) {
    const LaneDual dual = *shared;
    for (int64_t row = 0; row < n_rows; row++) {
        double beta[LANES];
        memcpy(beta, dual.beta + row * LANES, sizeof beta);
        add_to_lanes(&dual, row, beta);
    }
}
DISPATCH(combine_lanes, (const LaneDual *dual, int64_t n_rows), dual, n_rows)

/* Take a step on each row in `order`, and put first the *size rows in which some α has moved.
 *
 * The duality gap is a sum over the rows. `gaps` and `primals` get, by lane, each row's share of
 * it and of the primal as the row is met, so they are estimates that lag by half a pass. */
PLAIN void visit_lanes_plain(const LaneDual *shared, int32_t *order, int64_t *size,
                             double *__restrict gaps, double *__restrict primals) {
    const LaneDual dual = *shared;
    int64_t kept = 0;
    for (int64_t k = 0; k < *size; k++) {
        if (k + 4 < *size) {
            prefetch(dual.indptr + order[k + 4]);
            prefetch(dual.terms + order[k + 2]);
            prefetch(dual.beta + (int64_t)order[k + 2] * LANES);
            prefetch(dual.beta + (int64_t)order[k + 2] * LANES + LANES / 2);
            prefetch(dual.indices + dual.indptr[order[k + 2]]);
            if (dual.values) prefetch(dual.values + dual.indptr[order[k + 2]]);
        }
        if (dual.is_large && k + 1 < *size) prefetch_weights(&dual, order[k + 1]);
        const int32_t row = order[k];
        const RowTerms own = dual.terms[row];
        double *__restrict beta = dual.beta + (int64_t)row * LANES;
        double scores[LANES], steps[LANES];
        int64_t has_moved = 0;
        score_lanes(&dual, row, scores);
        EACH_LANE {
            const double sign = copysign(1.0, beta[lane]), alpha = fabs(beta[lane]);
            const double miss = 1 - sign * scores[lane], slack = (miss + fabs(miss)) / 2;
            const double cost = slack * (own.linear + own.quadratic * slack);
            double next = alpha + (miss - own.ridge * alpha) * own.reach;
            next = next > 0 ? next : 0;
            next = next < own.cap ? next : own.cap;
            gaps[lane] += cost + alpha * (own.ridge * alpha / 2 - miss);
            primals[lane] += cost + alpha * (1 - miss) / 2;
            steps[lane] = sign * (next - alpha);
            beta[lane] = copysign(next, sign);
            has_moved |= next != alpha;
        }
        if (has_moved) {
            add_to_lanes(&dual, row, steps);
            order[k] = order[kept];
            order[kept++] = row;
        }
    }
    *size = kept;
}
DISPATCH(visit_lanes,
         (const LaneDual *dual, int32_t *order, int64_t *size, double *gaps, double *primals), dual,
         order, size, gaps, primals)

#endif
