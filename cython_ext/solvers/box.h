/* The loops over all coordinates that one step of a `Box` takes.
 *
 * `ceiling` is 0 where a coordinate can rise and else -inf; `floor` is 0 where it can fall and
 * else inf. That spares the loops a branch.
 */
#ifndef SVMSTRUCT_BOX_H
#define SVMSTRUCT_BOX_H

#include "base/simd.h"

#ifdef SVMSTRUCT_AVX2
/* Returns a place at or shortly before the first largest value, and sets `top` to that value. */
AVX2 int64_t near_largest(const double *values, int64_t count, double *top) {
    const int n = 4;
    Lanes best[4];
    int64_t k = 0;
    EACH_REGISTER(v) best[v] = in_all_lanes(-INFINITY);
    for (; k + 16 <= count; k += 16)
        EACH_REGISTER(v) best[v] = __builtin_ia32_maxpd256(load_lanes(values + k + 4 * v), best[v]);
    EACH_REGISTER(v) best[0] = __builtin_ia32_maxpd256(best[v], best[0]);
    double most = -INFINITY;
    EACH_REGISTER(v) most = best[0][v] > most ? best[0][v] : most;
    for (; k < count; k++) most = values[k] > most ? values[k] : most;
    const Lanes wanted = in_all_lanes(*top = most);
    for (k = 0; k + 8 <= count; k += 8) {
        const Lanes found = (Lanes)((load_lanes(values + k) == wanted) |
                                    (load_lanes(values + k + 4) == wanted));
        if (__builtin_ia32_movmskpd256(found)) break;
    }
    return k;
}
#endif

/* The first place of the largest of one value or more. */
static inline int64_t first_largest(const double *values, int64_t count) {
    double top = -INFINITY;
    int64_t k = 0;
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) k = near_largest(values, count, &top);
    else
#endif
        for (int64_t j = 0; j < count; j++) top = values[j] > top ? values[j] : top;
    while (k < count - 1 && values[k] != top) k++;
    return k;
}

/* Move the gradient by a step between two rows, and write each coordinate's slope as it rises. */
PLAIN void move_pair_plain(double *__restrict slopes, double *__restrict gradient, double step,
                           const double *up, const double *down, const double *ceiling,
                           int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        gradient[k] += step * (down[k] - up[k]);
        slopes[k] = gradient[k] + ceiling[k];
    }
}
DISPATCH(move_pair,
         (double *slopes, double *gradient, double step, const double *up, const double *down,
          const double *ceiling, int64_t count),
         slopes, gradient, step, up, down, ceiling, count)

/* Move the gradient by a step along one row, and write each coordinate's slope either way. */
PLAIN void move_one_plain(double *__restrict slopes, double *__restrict gradient, double step,
                          const double *row, const double *ceiling, const double *floor,
                          int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        gradient[k] -= step * row[k];
        const double up = gradient[k] + ceiling[k], down = -(gradient[k] + floor[k]);
        slopes[k] = up > down ? up : down;
    }
}
DISPATCH(move_one,
         (double *slopes, double *gradient, double step, const double *row, const double *ceiling,
          const double *floor, int64_t count),
         slopes, gradient, step, row, ceiling, floor, count)

/* What each coordinate promises by falling, as one with this gradient, row and diagonal rises. */
PLAIN void pair_gains_plain(double *__restrict gains, const double *gradient, const double *floor,
                            const double *diagonal, double top, const double *row, double own,
                            int64_t count) {
    const double least = 1e-12 * fabs(own) + 1e-150;
    for (int64_t k = 0; k < count; k++) {
        const double slope = top - (gradient[k] + floor[k]);
        gains[k] = slope * fabs(slope) / (fabs(own + diagonal[k] - 2 * row[k]) + least);
    }
}
DISPATCH(pair_gains,
         (double *gains, const double *gradient, const double *floor, const double *diagonal,
          double top, const double *row, double own, int64_t count),
         gains, gradient, floor, diagonal, top, row, own, count)

#endif
