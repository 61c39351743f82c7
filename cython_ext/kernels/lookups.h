/* Kernel values that are looked up by a whole number, for a panel of 256 columns. */
#ifndef SVMSTRUCT_KERNEL_LOOKUPS_H
#define SVMSTRUCT_KERNEL_LOOKUPS_H

#include "base/simd.h"

/* places[k] = own + others[k] + factor * counts[k]. */
PLAIN void find_places_plain(uint16_t *__restrict places, const uint8_t *counts, int16_t factor,
                             int16_t own, const int16_t *others) {
    for (int k = 0; k < 256; k++) places[k] = (uint16_t)(own + others[k] + factor * counts[k]);
}
DISPATCH(find_places,
         (uint16_t *places, const uint8_t *counts, int16_t factor, int16_t own,
          const int16_t *others),
         places, counts, factor, own, others)

/* Add four rows, each times its factor, in turn. Their values are never written to memory.
 * Each place is loaded alone: taking a vector of them apart would cost more. */
static inline void add_four_rows(double *out, const double *lookup, const volatile uint16_t *places,
                                 const double *factors, int64_t size) {
    const double a = factors[0], b = factors[1], c = factors[2], d = factors[3];
    for (int64_t k = 0; k < size; k++)
        out[k] = out[k] + a * lookup[places[k]] + b * lookup[places[k + 256]] +
                 c * lookup[places[k + 512]] + d * lookup[places[k + 768]];
}

#endif
