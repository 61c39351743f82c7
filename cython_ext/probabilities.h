/* The inner loops of sums over outputs. They give the same bits with and without AVX2. */
#ifndef SVMSTRUCT_PROBABILITIES_H
#define SVMSTRUCT_PROBABILITIES_H

#include "kernel_functions.h"

/* From values up to 0 to their exponentials. */
PLAIN void exponentiate_plain(double *values, int64_t count) {
    clamp(values, count, -EXP_LIMIT, 0);
    for (int64_t k = 0; k < count; k++) values[k] = exponential(values[k]);
}
DISPATCH(exponentiate, (double *values, int64_t count), values, count)

/* Four running results, so that no step waits for the one before. */
static inline double total_of(const double *values, int64_t count) {
    double sums[4] = {0, 0, 0, 0};
    int64_t k = 0;
    for (; k + 4 <= count; k += 4)
        for (int j = 0; j < 4; j++) sums[j] += values[k + j];
    for (; k < count; k++) sums[0] += values[k];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Subtract the largest value from all, and return it. */
static inline double lower_to_zero(double *values, int64_t count) {
    double even = values[0], odd = values[count - 1];
    for (int64_t k = 0; k + 2 <= count; k += 2) {
        even = values[k] > even ? values[k] : even;
        odd = values[k + 1] > odd ? values[k + 1] : odd;
    }
    const double largest = even > odd ? even : odd;
    for (int64_t k = 0; k < count; k++) values[k] -= largest;
    return largest;
}

/* For each feature of a row, add its value times `by_column` to the columns that it keeps.
 * Feature f keeps columns[starts[f]] to columns[starts[f + 1] - 1], whose sums lie at the
 * same places of `out`. `known` features, which may pass `count`, guide prefetching. */
PLAIN void spread_row_plain(double *__restrict out, const int64_t *starts, const int32_t *columns,
                            const double *__restrict by_column, int64_t width,
                            const int32_t *features, const double *values, int64_t count,
                            int64_t known) {
    for (int64_t k = 0; k < count; k++) {
        if (k + 16 < known) {
            prefetch(starts + features[k + 16]);
            prefetch(out + starts[features[k + 8]]);
            prefetch(columns + starts[features[k + 8]]);
        }
        const int64_t first = starts[features[k]], end = starts[features[k] + 1];
        const double value = values ? values[k] : 1.0;
        if (end - first == width)
            for (int64_t j = 0; j < width; j++) out[first + j] += value * by_column[j];
        else
            for (int64_t j = first; j < end; j++) out[j] += value * by_column[columns[j]];
    }
}
DISPATCH(spread_row,
         (double *out, const int64_t *starts, const int32_t *columns, const double *by_column,
          int64_t width, const int32_t *features, const double *values, int64_t count,
          int64_t known),
         out, starts, columns, by_column, width, features, values, count, known)

#endif
