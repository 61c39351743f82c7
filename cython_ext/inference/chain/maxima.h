/* Finding the largest of a row of scores. As in simd.h, the two forms give the same results. */
#ifndef SVMSTRUCT_MAXIMA_H
#define SVMSTRUCT_MAXIMA_H

#include "base/simd.h"

#ifdef SVMSTRUCT_AVX2
AVX2_INLINE Lanes lanes_of_sum(const double *first, const double *second, int64_t at) {
    return second ? load_lanes(first + at) + load_lanes(second + at) : load_lanes(first + at);
}

AVX2_INLINE uint32_t places_of(const Lanes *sixteen, Lanes value) {
    const int n = 4;
    uint32_t found = 0;
    EACH_REGISTER(v) found |= __builtin_ia32_movmskpd256((Lanes)(sixteen[v] == value)) << 4 * v;
    return found;
}

/* The maxima are kept by place modulo 16, and for the last 16 places, so few are read again. */
AVX2_INLINE int64_t first_best_lanes(const double *first, const double *second, int64_t count) {
    const int n = 4;
    const int64_t end = count & ~(int64_t)15;
    Lanes best[4], last[4], both[4];
    EACH_REGISTER(v) best[v] = lanes_of_sum(first, second, 4 * v);
    EACH_REGISTER(v) last[v] = lanes_of_sum(first, second, count - 16 + 4 * v);
    for (int64_t at = 16; at < end; at += 16)
        EACH_REGISTER(v) best[v] = __builtin_ia32_maxpd256(
            lanes_of_sum(first, second, at + 4 * v), best[v]);
    EACH_REGISTER(v) both[v] = __builtin_ia32_maxpd256(best[v], last[v]);
    Lanes top = __builtin_ia32_maxpd256(
        __builtin_ia32_maxpd256(both[0], both[1]), __builtin_ia32_maxpd256(both[2], both[3]));
    top = __builtin_ia32_maxpd256(top, __builtin_ia32_vperm2f128_pd256(top, top, 1));
    top = __builtin_ia32_maxpd256(top, __builtin_ia32_vpermilpd256(top, 5));

    uint32_t found = places_of(best, top);
    const uint32_t late = places_of(last, top);
    if (end == 16 || !found) {
        const uint64_t all = end == 16 ? found | (uint64_t)late << (count - 16) : late;
        return all ? (end == 16 ? 0 : count - 16) + __builtin_ctzll(all) : 0;
    }
    /* The winner's place is unpredictable, so the inner loop compiles without a branch. */
    int64_t winner = count;
    for (; found; found &= found - 1) {
        int64_t own = count;
        for (int64_t at = end - 16 + __builtin_ctz(found); at >= 0; at -= 16)
            own = (second ? first[at] + second[at] : first[at]) >= top[0] ? at : own;
        winner = own < winner ? own : winner;
    }
    return winner < count ? winner : 0;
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
