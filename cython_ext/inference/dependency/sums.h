/* The inner loops of hashing a part's features, and of scoring classes by them.
 * They give the same bits with and without AVX2. */
#ifndef SVMSTRUCT_DEPENDENCY_SUMS_H
#define SVMSTRUCT_DEPENDENCY_SUMS_H

#include "base/simd.h"

#ifdef SVMSTRUCT_AVX2
typedef uint32_t Keys __attribute__((vector_size(32), may_alias, aligned(1)));

AVX2 void sum_keys_avx2(Keys *keys, int64_t width, const Keys *a, const Keys *b, const Keys *c,
                        const Keys *factors, const uint32_t *values, const int32_t *used,
                        int64_t n_used) {
    for (int64_t t = 0; t < width; t++) {
        Keys sum = a[t] + b[t] + c[t];
        for (int64_t v = 0; v < n_used; v++) sum += factors[v * width + t] * values[used[v]];
        keys[t] = sum;
    }
}

AVX2 void sum_runs_avx2(double *out, int64_t width, const double *w, const int32_t *starts,
                        int64_t count) {
    for (int64_t at = 0; at < width; at += 8) {
        Lanes low = in_all_lanes(0), high = low;
        for (int64_t k = 0; k < count; k++) {
            low += load_lanes(w + starts[k] + at);
            high += load_lanes(w + starts[k] + at + 4);
        }
        store_lanes(out + at, low);
        store_lanes(out + at + 4, high);
    }
}
#endif

/* keys[t] = a[t] + b[t] + c[t] + sum over v of factors[v, t] * values[used[v]], modulo 2^32.
 * `width` is a multiple of 8. */
static inline void sum_keys(uint32_t *keys, int64_t width, const uint32_t *a, const uint32_t *b,
                            const uint32_t *c, const uint32_t *factors, const uint32_t *values,
                            const int32_t *used, int64_t n_used) {
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) {
        sum_keys_avx2((Keys *)keys, width / 8, (const Keys *)a, (const Keys *)b, (const Keys *)c,
                      (const Keys *)factors, values, used, n_used);
        return;
    }
#endif
    for (int64_t t = 0; t < width; t++) keys[t] = a[t] + b[t] + c[t];
    for (int64_t v = 0; v < n_used; v++)
        for (int64_t t = 0; t < width; t++) keys[t] += factors[v * width + t] * values[used[v]];
}

/* out[j] = sum over k < count of w[starts[k] + j], for j < width and up to 7 more. */
static inline void sum_runs(double *out, int64_t width, const double *w, const int32_t *starts,
                            int64_t count) {
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) {
        sum_runs_avx2(out, width, w, starts, count);
        return;
    }
#endif
    for (int64_t j = 0; j < width; j++) out[j] = 0;
    for (int64_t k = 0; k < count; k++)
        for (int64_t j = 0; j < width; j++) out[j] += w[starts[k] + j];
}

#endif
