/* The inner loops of sums over outputs. They give the same bits with and without AVX2. */
#ifndef SVMSTRUCT_PROBABILITIES_H
#define SVMSTRUCT_PROBABILITIES_H

#include "kernels/functions.h"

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

#ifdef SVMSTRUCT_AVX2
/* Overlapping registers store the same sums, since all are loaded first. */
AVX2_INLINE void spread_strip(const int n, int64_t strip, double *out, const double *row,
                              const int64_t *places, const double *factors, int64_t count) {
    Lanes own[8], sum[8];
    EACH_REGISTER(v) own[v] = load_lanes(row + LANE(v));
    for (int64_t k = 0; k < count; k++) {
        double *target = out + places[k];
        const Lanes factor = in_all_lanes(factors[k]);
        EACH_REGISTER(v) sum[v] = load_lanes(target + LANE(v)) + factor * own[v];
        EACH_REGISTER(v) store_lanes(target + LANE(v), sum[v]);
    }
}

AVX2 void spread_avx2(double *out, const double *row, int64_t width, const int64_t *places,
                      const double *factors, int64_t count) {
    EACH_STRIP(spread_strip, out + at, row + at, places, factors, count)
}
#endif

/* out[places[k] + j] += factors[k] * row[j], for k < count and j < width. */
static inline void spread(double *out, const double *row, int64_t width, const int64_t *places,
                          const double *factors, int64_t count) {
#ifdef SVMSTRUCT_AVX2
    if (width >= 4 && __builtin_cpu_supports("avx2")) {
        spread_avx2(out, row, width, places, factors, count);
        return;
    }
#endif
    for (int64_t k = 0; k < count; k++)
        for (int64_t j = 0; j < width; j++) out[places[k] + j] += factors[k] * row[j];
}

#define FEATURES_A_ROUND 64

/* For each feature of a row, add its value times `by_column` to the columns that it keeps.
 * Feature f keeps columns[starts[f]] to columns[starts[f + 1] - 1], whose sums lie at the
 * same places of `out`. `known` features, which may pass `count`, guide prefetching.
 * Whether a feature keeps all columns is unpredictable, so they are sorted without a branch. */
static inline void spread_row(double *out, const int64_t *starts, const int32_t *columns,
                              const double *by_column, int64_t width, const int32_t *features,
                              const double *values, int64_t count, int64_t known) {
    int64_t places[FEATURES_A_ROUND], others[FEATURES_A_ROUND];
    double factors[FEATURES_A_ROUND];
    for (int64_t k = 0; k < count;) {
        const int64_t end = k + FEATURES_A_ROUND < count ? k + FEATURES_A_ROUND : count;
        int64_t n_whole = 0, n_others = 0;
        for (; k < end; k++) {
            if (k + 2 * FEATURES_A_ROUND < known) {
                const int64_t later = starts[features[k + FEATURES_A_ROUND / 2]];
                prefetch(starts + features[k + 2 * FEATURES_A_ROUND]);
                prefetch(out + later);
                prefetch(out + later + 8);
                prefetch(out + later + 16);
                prefetch(columns + later);
            }
            const int64_t first = starts[features[k]];
            const int is_whole = starts[features[k] + 1] - first == width;
            places[n_whole] = first;
            factors[n_whole] = values ? values[k] : 1.0;
            others[n_others] = k;
            n_whole += is_whole;
            n_others += !is_whole;
        }
        spread(out, by_column, width, places, factors, n_whole);
        for (int64_t i = 0; i < n_others; i++) {
            const int64_t *own = starts + features[others[i]];
            const double value = values ? values[others[i]] : 1.0;
            for (int64_t j = own[0]; j < own[1]; j++) out[j] += value * by_column[columns[j]];
        }
    }
}

#endif
