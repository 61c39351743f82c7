/* Finding the largest of a row of scores. As in simd.h, the two forms give the same results. */
#ifndef SVMSTRUCT_MAXIMA_H
#define SVMSTRUCT_MAXIMA_H

#include "base/simd.h"

#ifdef SVMSTRUCT_AVX2
AVX2_INLINE Lanes lanes_of_sum(const double *first, const double *second, int64_t at) {
    return second ? load_lanes(first + at) + load_lanes(second + at) : load_lanes(first + at);
}

AVX2_INLINE int64_t first_best_lanes(const double *first, const double *second, int64_t count) {
    const int n = 4;
    Lanes best[4];
    EACH_REGISTER(v) best[v] = lanes_of_sum(first, second, count - 16 + 4 * v);
    for (int64_t at = 0; at + 16 < count; at += 16)
        EACH_REGISTER(v) best[v] = __builtin_ia32_maxpd256(
            lanes_of_sum(first, second, at + 4 * v), best[v]);
    Lanes top = __builtin_ia32_maxpd256(
        __builtin_ia32_maxpd256(best[0], best[1]), __builtin_ia32_maxpd256(best[2], best[3]));
    top = __builtin_ia32_maxpd256(top, __builtin_ia32_vperm2f128_pd256(top, top, 1));
    top = __builtin_ia32_maxpd256(top, __builtin_ia32_vpermilpd256(top, 5));
    /* The winner's place is unpredictable, so 32 places are tested for each branch. */
    for (int64_t start = 0; start < count; start += 32) {
        uint64_t found = 0;
        _Pragma("GCC unroll 8") for (int v = 0; v < 8; v++) {
            const int64_t at = start + 4 * v < count - 4 ? start + 4 * v : count - 4;
            const Lanes equal = (Lanes)(lanes_of_sum(first, second, at) == top);
            found |= (uint64_t)__builtin_ia32_movmskpd256(equal) << (at + 4 - start);
        }
        if (found) return start - 4 + __builtin_ctzll(found);
    }
    return 0;
}

AVX2 int64_t first_best_avx2(const double *first, const double *second, int64_t count) {
    return second ? first_best_lanes(first, second, count) : first_best_lanes(first, NULL, count);
}
#endif

/* The first i < count at which first[i] + second[i] is largest. `second` may be NULL. */
static inline int64_t first_best(const double *first, const double *second, int64_t count) {
#ifdef SVMSTRUCT_AVX2
    if (count >= 16 && __builtin_cpu_supports("avx2")) return first_best_avx2(first, second, count);
#endif
    double top = -INFINITY;
    int64_t winner = 0;
    for (int64_t i = 0; i < count; i++) {
        const double score = second ? first[i] + second[i] : first[i];
        if (score > top) top = score, winner = i;
    }
    return winner;
}

/* out[j] = max(out[j], values[j]), for j < count. */
PLAIN void raise_to_plain(double *out, const double *values, int64_t count) {
    for (int64_t j = 0; j < count; j++) out[j] = values[j] > out[j] ? values[j] : out[j];
}
DISPATCH(raise_to, (double *out, const double *values, int64_t count), out, values, count)

/* out[j] = max(a + as[j], b + bs[j]) + added[j], for j < count. */
PLAIN void add_to_larger_plain(double *__restrict out, double a, const double *as, double b,
                               const double *bs, const double *added, int64_t count) {
    for (int64_t j = 0; j < count; j++) {
        const double one = a + as[j], other = b + bs[j];
        out[j] = (one > other ? one : other) + added[j];
    }
}
DISPATCH(add_to_larger,
         (double *out, double a, const double *as, double b, const double *bs, const double *added,
          int64_t count),
         out, a, as, b, bs, added, count)

#endif
