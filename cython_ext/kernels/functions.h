/* Kernel functions over arrays, in plain arithmetic that the compiler vectorises.
 *
 * The C library's exp is scalar, and its last bit differs between platforms. This one
 * is right to 15 digits, and gives the same bits with and without AVX2.
 */
#ifndef SVMSTRUCT_KERNEL_FUNCTIONS_H
#define SVMSTRUCT_KERNEL_FUNCTIONS_H

#include "base/simd.h"

/* Arguments of exp are held to this size, so that products of results are never subnormal. */
#define EXP_LIMIT 300.0

PLAIN double exponential(double x) {
    /* Adding this rounds to a whole number, and leaves that number in the low bits. */
    const double shifter = 6755399441055744.0;
    /* x = n ln 2 + r, with ln 2 in two parts; then Taylor's series by Estrin's scheme. */
    const double shifted = x * 1.4426950408889634 + shifter, n = shifted - shifter;
    const double r = (x - n * 6.93147180369123816490e-01) - n * 1.90821492927058770002e-10;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
    uint64_t bits;
    double power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof power);
    return (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) * power;
}

/* A loop that also holds arithmetic on the result is not vectorised. */
PLAIN void clamp(double *values, int64_t count, double low, double high) {
    for (int64_t k = 0; k < count; k++) values[k] = values[k] < low ? low : values[k];
    for (int64_t k = 0; k < count; k++) values[k] = values[k] > high ? high : values[k];
}

/* From x.z to exp(-gamma |x - z|^2), given |x|^2 and each |z|^2. */
PLAIN void gaussian_plain(double *products, int64_t count, double gamma, double own,
                          const double *others) {
    for (int64_t k = 0; k < count; k++) products[k] = gamma * (2 * products[k] - (others[k] + own));
    clamp(products, count, -EXP_LIMIT, 0);
    for (int64_t k = 0; k < count; k++) products[k] = exponential(products[k]);
}
DISPATCH(gaussian,
         (double *products, int64_t count, double gamma, double own, const double *others),
         products, count, gamma, own, others)

/* From x.z to tanh(gamma x.z + coef0). */
PLAIN void hyperbolic_tangent_plain(double *products, int64_t count, double gamma, double coef0) {
    for (int64_t k = 0; k < count; k++) products[k] = 2 * (gamma * products[k] + coef0);
    clamp(products, count, -EXP_LIMIT, EXP_LIMIT);
    for (int64_t k = 0; k < count; k++) {
        const double power = exponential(products[k]);
        products[k] = (power - 1) / (power + 1);
    }
}
DISPATCH(hyperbolic_tangent, (double *products, int64_t count, double gamma, double coef0),
         products, count, gamma, coef0)

PLAIN void raise_to_plain(double *values, int64_t count, int64_t degree) {
    double base[64];
    for (; count > 0; values += 64, count -= 64) {
        const int64_t size = count < 64 ? count : 64;
        memcpy(base, values, size * sizeof(double));
        for (int64_t power = 1; power < degree; power++)
            for (int64_t k = 0; k < size; k++) values[k] *= base[k];
    }
}
DISPATCH(raise_to, (double *values, int64_t count, int64_t degree), values, count, degree)

#endif
