/* The inner loop of alignment with affine gaps (Gotoh 1982): one row of the table.
 *
 * Cell (i, j) has used i letters of the first sequence and j of the second. It has three
 * scores, by the last column: P for a pair, F for a letter of the first against a gap, and
 * S for a letter of the second against a gap.
 *
 *   P[i, j] = max(P, F, S, floor)[i-1, j-1] + pair[j]
 *   F[i, j] = max(max(P, S)[i-1, j] + open[j], F[i-1, j] + extend[j])
 *   S[i, j] = max over k < j of max(P, F)[i, k] + own_open + (j - 1 - k) * own_extend
 *
 * With k * own_extend taken out, S is a running maximum, which four cells can find at once.
 * A gap never opens from its own state, so opening may score more than extending.
 */
#ifndef SVMSTRUCT_GOTOH_ROW_H
#define SVMSTRUCT_GOTOH_ROW_H

#include "base/simd.h"

/* A cell's comparisons are all that tracing back needs. A group of 4 cells keeps them in
 * 3 bytes, of which each has two flags of each cell. */
enum { F_OVER_P = 1, S_OVER_P = 2, S_OVER_F = 4, F_EXTENDS = 8, S_GOES_ON = 16, AT_FLOOR = 32 };
enum { GROUP = 4, GROUP_BYTES = 3 };

static inline int flags_of(const uint8_t *row, int64_t j) {
    const uint8_t *group = row + j / GROUP * GROUP_BYTES;
    const int shift = 2 * (int)(j % GROUP);
    return (group[0] >> shift & 3) | (group[1] >> shift & 3) << 2 | (group[2] >> shift & 3) << 4;
}

/* Arrays have whole groups. `best` also has an entry before those, and a group after them. */
typedef struct {
    double *best, *not_first, *first; /* max(P, F, S, floor), max(P, S) and F; updated in place */
    double *paired;                   /* out: P */
    const double *pair, *open, *extend;
    double own_open, own_extend, floor;
    int64_t n_groups;
} Row;

#ifdef SVMSTRUCT_AVX2
#include <immintrin.h>

AVX2_INLINE uint8_t two_flags(__m256d low, __m256d high) {
    return (uint8_t)_mm256_movemask_ps(
        _mm256_blend_ps(_mm256_castpd_ps(low), _mm256_castpd_ps(high), 0xAA));
}
#define OVER(a, b) _mm256_cmp_pd(a, b, _CMP_GT_OQ)

AVX2 void next_row_avx2(const Row row, uint8_t *flags) {
    const __m256d slope = _mm256_set1_pd(row.own_extend), floor = _mm256_set1_pd(row.floor);
    const __m256d opening = _mm256_set1_pd(row.own_open - row.own_extend);
    __m256d place = _mm256_setr_pd(0, 1, 2, 3), carried = _mm256_set1_pd(-INFINITY);
    __m256d diagonal = _mm256_loadu_pd(row.best - 1);
    for (int64_t j = 0; j < GROUP * row.n_groups; j += GROUP, flags += GROUP_BYTES) {
        const __m256d p = _mm256_add_pd(diagonal, _mm256_loadu_pd(row.pair + j));
        const __m256d fresh =
            _mm256_add_pd(_mm256_loadu_pd(row.not_first + j), _mm256_loadu_pd(row.open + j));
        const __m256d longer =
            _mm256_add_pd(_mm256_loadu_pd(row.first + j), _mm256_loadu_pd(row.extend + j));
        const __m256d f = _mm256_max_pd(longer, fresh), ramp = _mm256_mul_pd(place, slope);
        const __m256d level = _mm256_sub_pd(_mm256_max_pd(f, p), ramp);

        __m256d running = _mm256_max_pd(level, _mm256_movedup_pd(level));
        running = _mm256_max_pd(running, _mm256_permute4x64_pd(running, 0x54));
        running = _mm256_max_pd(running, carried);
        const __m256d before = _mm256_blend_pd(_mm256_permute4x64_pd(running, 0x90), carried, 1);
        carried = _mm256_permute4x64_pd(running, 0xFF);

        const __m256d s = _mm256_add_pd(before, _mm256_add_pd(ramp, opening));
        const __m256d other = _mm256_max_pd(s, p), top = _mm256_max_pd(f, other);
        diagonal = _mm256_loadu_pd(row.best + j + GROUP - 1);
        _mm256_storeu_pd(row.best + j, _mm256_max_pd(top, floor));
        _mm256_storeu_pd(row.not_first + j, other);
        _mm256_storeu_pd(row.first + j, f);
        _mm256_storeu_pd(row.paired + j, p);
        flags[0] = two_flags(OVER(f, p), OVER(s, p));
        flags[1] = two_flags(OVER(s, f), OVER(longer, fresh));
        flags[2] = two_flags(OVER(before, level), _mm256_cmp_pd(top, floor, _CMP_NGT_UQ));
        place = _mm256_add_pd(place, _mm256_set1_pd(GROUP));
    }
}
#endif

static inline double larger(double a, double b) { return a > b ? a : b; }

/* Turn row i - 1 into row i, and write its flags. */
static inline void next_row(const Row row, uint8_t *flags) {
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) {
        next_row_avx2(row, flags);
        return;
    }
#endif
    const double opening = row.own_open - row.own_extend;
    double diagonal = row.best[-1], before = -INFINITY;
    for (int64_t j = 0; j < GROUP * row.n_groups; flags += GROUP_BYTES) {
        int bytes[GROUP_BYTES] = {0};
        for (int shift = 0; shift < 2 * GROUP; shift += 2, j++) {
            const double p = diagonal + row.pair[j];
            const double fresh = row.not_first[j] + row.open[j];
            const double longer = row.first[j] + row.extend[j];
            const double f = larger(longer, fresh), ramp = (double)j * row.own_extend;
            const double level = larger(f, p) - ramp, s = before + (ramp + opening);
            const double other = larger(s, p), top = larger(f, other);
            diagonal = row.best[j];
            row.best[j] = larger(top, row.floor);
            row.not_first[j] = other;
            row.first[j] = f;
            row.paired[j] = p;
            bytes[0] |= ((f > p) | (s > p) << 1) << shift;
            bytes[1] |= ((s > f) | (longer > fresh) << 1) << shift;
            bytes[2] |= ((before > level) | !(top > row.floor) << 1) << shift;
            before = larger(level, before);
        }
        for (int k = 0; k < GROUP_BYTES; k++) flags[k] = (uint8_t)bytes[k];
    }
}

#endif
