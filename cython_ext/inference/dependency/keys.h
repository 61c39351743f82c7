/* The inner loop of hashing a part's features. */
#ifndef SVMSTRUCT_DEPENDENCY_KEYS_H
#define SVMSTRUCT_DEPENDENCY_KEYS_H

#include "base/simd.h"

/* keys[t] = a[t] + b[t] + c[t] + sum over v of factors[v, t] * values[used[v]], modulo 2^32.
 * `width` is a multiple of 8. */
PLAIN void sum_keys_plain(uint32_t *__restrict keys, int64_t width, const uint32_t *a,
                          const uint32_t *b, const uint32_t *c, const uint32_t *factors,
                          const uint32_t *values, const int32_t *used, int64_t n_used) {
    for (int64_t at = 0; at < width; at += 8) {
        uint32_t sums[8];
        for (int t = 0; t < 8; t++) sums[t] = a[at + t] + b[at + t] + c[at + t];
        for (int64_t v = 0; v < n_used; v++) {
            const uint32_t value = values[used[v]], *row = factors + v * width + at;
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 1 /* unrolled, it is vectorised over v instead */
#endif
            for (int t = 0; t < 8; t++) sums[t] += row[t] * value;
        }
        for (int t = 0; t < 8; t++) keys[at + t] = sums[t];
    }
}
DISPATCH(sum_keys,
         (uint32_t *keys, int64_t width, const uint32_t *a, const uint32_t *b, const uint32_t *c,
          const uint32_t *factors, const uint32_t *values, const int32_t *used, int64_t n_used),
         keys, width, a, b, c, factors, values, used, n_used)

#endif
