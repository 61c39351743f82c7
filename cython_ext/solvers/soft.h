/* Soft thresholding, which is how an L1 term acts on a weight. */
#ifndef SVMSTRUCT_SOFT_H
#define SVMSTRUCT_SOFT_H

#include "base/simd.h"

/* Move a value towards 0 by the threshold, but not past it. */
PLAIN double soft(double value, double threshold) {
    const double capped = value < threshold ? value : threshold;
    return value - (capped > -threshold ? capped : -threshold);
}

#ifdef SVMSTRUCT_AVX2
AVX2_INLINE void soft_strip(const int n, int64_t strip, double *out, const double *matrix,
                            int64_t stride, const int32_t *rows, const double *values,
                            int64_t count, int64_t known, double l1, const double *steps) {
    Lanes sum[8];
    EACH_REGISTER(v) sum[v] = in_all_lanes(0);
    for (int64_t k = 0; k < count; k++) {
        const double *row = matrix + rows[k] * stride;
        if (k + ROWS_AHEAD < known) {
            const double *later = matrix + rows[k + ROWS_AHEAD] * stride;
            EACH_REGISTER(v) if (v % 2 == 0) prefetch(later + 4 * v);
            prefetch(later + strip - 1);
        }
        const Lanes high = in_all_lanes(l1 * steps[rows[k]]), low = -high;
        const Lanes value = in_all_lanes(values ? values[k] : 1.0);
        EACH_REGISTER(v) {
            const Lanes own = load_lanes(row + LANE(v));
            const Lanes capped = __builtin_ia32_minpd256(own, high);
            sum[v] += value * (own - __builtin_ia32_maxpd256(capped, low));
        }
    }
    EACH_REGISTER(v) store_lanes(out + LANE(v), sum[v]);
}

AVX2 void sum_soft_rows_avx2(double *out, const double *matrix, int64_t width, const int32_t *rows,
                             const double *values, int64_t count, int64_t known, double l1,
                             const double *steps) {
    EACH_STRIP(soft_strip, out + at, matrix + at, width, rows, values, count, known, l1, steps)
}
#endif

/* As sum_rows, but row r is first thresholded by l1 * steps[r]. */
static inline void sum_soft_rows(double *out, const double *matrix, int64_t width,
                                 const int32_t *rows, const double *values, int64_t count,
                                 int64_t known, double l1, const double *steps) {
    if (!l1) {
        sum_rows(out, matrix, width, rows, values, count, known);
        return;
    }
#ifdef SVMSTRUCT_AVX2
    if (width >= 4 && __builtin_cpu_supports("avx2")) {
        sum_soft_rows_avx2(out, matrix, width, rows, values, count, known, l1, steps);
        return;
    }
#endif
    for (int64_t j = 0; j < width; j++) out[j] = 0.0;
    for (int64_t k = 0; k < count; k++) {
        const double *row = matrix + rows[k] * width, threshold = l1 * steps[rows[k]];
        const double value = values ? values[k] : 1.0;
        for (int64_t j = 0; j < width; j++) out[j] += value * soft(row[j], threshold);
    }
}

#endif
