/* `max_plus` and `best_source`, with the same results, from the few rows that can matter.
 *
 * ceilings[i * step] is the largest entry of row i. A row is skipped if its score plus its ceiling
 * is no more than the least output so far. Rounding is monotone, so that is exact to the bit.
 */
#ifndef SVMSTRUCT_PRUNING_H
#define SVMSTRUCT_PRUNING_H

#include "base/simd.h"

#define ROWS_A_PASS 4

#ifdef SVMSTRUCT_AVX2
AVX2 double largest_avx2(const double *values, int64_t count) {
    const int n = 4;
    Lanes best[4];
    EACH_REGISTER(v) best[v] = load_lanes(values + count - 16 + 4 * v);
    for (int64_t at = 0; at + 16 < count; at += 16)
        EACH_REGISTER(v) best[v] = __builtin_ia32_maxpd256(load_lanes(values + at + 4 * v), best[v]);
    double top = -INFINITY;
    EACH_REGISTER(v) best[0] = __builtin_ia32_maxpd256(best[v], best[0]);
    EACH_REGISTER(v) top = best[0][v] > top ? best[0][v] : top;
    return top;
}

AVX2_INLINE void raise_strip(const int n, int64_t strip, double *out, int64_t at,
                             const double *scores, const double *const *rows, int count,
                             Lanes *least) {
    Lanes best[8];
    EACH_REGISTER(v) best[v] = load_lanes(out + at + LANE(v));
    for (int k = 0; k < count; k++) {
        const Lanes score = in_all_lanes(scores[k]);
        EACH_REGISTER(v) best[v] = __builtin_ia32_maxpd256(
            score + load_lanes(rows[k] + at + LANE(v)), best[v]);
    }
    EACH_REGISTER(v) store_lanes(out + at + LANE(v), best[v]);
    EACH_REGISTER(v) least[v % 2] = __builtin_ia32_minpd256(best[v], least[v % 2]);
}

AVX2 double raise_avx2(double *out, int64_t width, const double *scores, const double *const *rows,
                       int count) {
    Lanes least[2] = {in_all_lanes(INFINITY), in_all_lanes(INFINITY)};
    EACH_STRIP(raise_strip, out, at, scores, rows, count, least)
    const Lanes both = __builtin_ia32_minpd256(least[0], least[1]);
    double lowest = INFINITY;
    for (int lane = 0; lane < 4; lane++) lowest = both[lane] < lowest ? both[lane] : lowest;
    return lowest;
}
#endif

/* The largest of values[i * step], for i < count. */
static inline double largest(const double *values, int64_t count, int64_t step) {
#ifdef SVMSTRUCT_AVX2
    if (step == 1 && count >= 16 && __builtin_cpu_supports("avx2"))
        return largest_avx2(values, count);
#endif
    double top = -INFINITY;
    for (int64_t i = 0; i < count; i++) top = values[i * step] > top ? values[i * step] : top;
    return top;
}

/* The first i at which values[i * step] is largest. */
static inline int64_t leader(const double *values, int64_t count, int64_t step) {
    const double top = largest(values, count, step);
    int64_t i = 0;
    while (i < count - 1 && values[i * step] != top) i++;
    return i;
}

/* Raise each out[j] to scores[k] + rows[k][j], for k < count. Return the least of them. */
static inline double raise_by_rows(double *out, int64_t width, const double *scores,
                                   const double *const *rows, int count) {
#ifdef SVMSTRUCT_AVX2
    if (width >= 4 && __builtin_cpu_supports("avx2"))
        return raise_avx2(out, width, scores, rows, count);
#endif
    double lowest = INFINITY;
    for (int k = 0; k < count; k++)
        for (int64_t j = 0; j < width; j++) {
            const double candidate = scores[k] + rows[k][j];
            out[j] = candidate > out[j] ? candidate : out[j];
        }
    for (int64_t j = 0; j < width; j++) lowest = out[j] < lowest ? out[j] : lowest;
    return lowest;
}

static inline void pruned_max_plus(double *out, const double *from, const double *matrix,
                                   const double *ceilings, int64_t width, int64_t step) {
    const int64_t first = leader(from, width, step);
    double scores[ROWS_A_PASS] = {from[first * step]};
    const double *rows[ROWS_A_PASS] = {matrix + first * step * width};
    for (int64_t j = 0; j < width; j++) out[j] = -INFINITY;
    double lowest = raise_by_rows(out, width, scores, rows, 1);
    int count = 0;
    for (int64_t i = 0; i < width; i++) {
        if (from[i * step] + ceilings[i * step] <= lowest || i == first) continue;
        scores[count] = from[i * step];
        rows[count++] = matrix + i * step * width;
        if (count == ROWS_A_PASS) {
            lowest = raise_by_rows(out, width, scores, rows, count);
            count = 0;
        }
    }
    if (count) raise_by_rows(out, width, scores, rows, count);
}

static inline int64_t pruned_best_source(const double *from, const double *column,
                                         const double *ceilings, int64_t width, int64_t step) {
    int64_t winner = leader(from, width, step);
    double best = from[winner * step] + column[winner * step * width];
    for (int64_t i = 0; i < width; i++) {
        if (from[i * step] + ceilings[i * step] < best) continue;
        const double score = from[i * step] + column[i * step * width];
        if (score > best || (score == best && i < winner)) {
            best = score;
            winner = i;
        }
    }
    return winner;
}

#endif
