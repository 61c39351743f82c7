/* exp over an array, in plain arithmetic that the compiler vectorises.
 *
 * The C library's exp is scalar, and its last bit differs between platforms. This one
 * is within 2 units in the last place, and gives the same bits with and without AVX2.
 */
#ifndef SVMSTRUCT_EXPONENTIAL_H
#define SVMSTRUCT_EXPONENTIAL_H

#include <string.h>

#include "simd.h"

/* Arguments are held to this size, so that products of results are never subnormal. */
#define EXP_LIMIT 300.0

#ifdef SVMSTRUCT_AVX2
__attribute__((always_inline))
#endif
static inline void exp_plain(double *values, int64_t count) {
    /* Adding this rounds to a whole number, and leaves that number in the low bits. */
    const double shifter = 6755399441055744.0;
    for (int64_t k = 0; k < count; k++) values[k] = values[k] < -EXP_LIMIT ? -EXP_LIMIT : values[k];
    for (int64_t k = 0; k < count; k++) values[k] = values[k] > EXP_LIMIT ? EXP_LIMIT : values[k];
    for (int64_t k = 0; k < count; k++) {
        /* x = n ln 2 + r, with ln 2 in two parts; then Taylor's series by Estrin's scheme. */
        const double shifted = values[k] * 1.4426950408889634 + shifter, n = shifted - shifter;
        const double r = (values[k] - n * 6.93147180369123816490e-01) - n * 1.90821492927058770002e-10;
        const double r2 = r * r, r4 = r2 * r2;
        const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
        const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
        const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
        uint64_t bits;
        double power;
        memcpy(&bits, &shifted, sizeof bits);
        bits = (bits + 1023) << 52;
        memcpy(&power, &bits, sizeof power);
        values[k] = (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) * power;
    }
}

#ifdef SVMSTRUCT_AVX2
AVX2 void exp_avx2(double *values, int64_t count) { exp_plain(values, count); }
#endif

static inline void exp_in_place(double *values, int64_t count) {
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) {
        exp_avx2(values, count);
        return;
    }
#endif
    exp_plain(values, count);
}

#endif
