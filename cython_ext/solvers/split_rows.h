/* Adding to dense rows that lie outside the cache, or in another core's. */
#ifndef SVMSTRUCT_SPLIT_ROWS_H
#define SVMSTRUCT_SPLIT_ROWS_H

#include "base/probabilities.h"

#ifdef SVMSTRUCT_AVX2
#define claim(address) __asm__("prefetchw %0" : : "m"(*(const char *)(address)))
#else
#define claim(address) prefetch(address)
#endif

typedef struct {
    int64_t places[FEATURES_A_ROUND], count;
    double factors[FEATURES_A_ROUND];
    const double *by_column;
} Round;

/* Row r has the entries up to ends[r], the first row from `at`. For each entry whose index is from
 * `first` to `end`, add its value times its step times row r of `by_cell` to that row of `out`.
 * A round's rows are claimed while the round before is added. */
static inline void spread_rows(double *out, int64_t stride, const double *steps, int32_t first,
                               int32_t end, const double *by_cell, int64_t width,
                               const int32_t *indices, const double *values, int64_t at,
                               const int64_t *ends, int64_t n_rows) {
    Round rounds[2], *next = rounds, *ready = rounds + 1;
    const int64_t middle = width > 16 ? 8 : 0, last = (width < 24 ? width : 24) - 1;
    ready->count = 0, ready->by_column = by_cell;
    for (int64_t row = 0; row < n_rows; row++)
        while (at < ends[row]) {
            const int64_t most = at + FEATURES_A_ROUND, stop = ends[row] < most ? ends[row] : most;
            int64_t count = 0;
            for (; at < stop; at++) {
                next->places[count] = at;
                count += (uint32_t)(indices[at] - first) < (uint32_t)(end - first);
            }
            for (int64_t k = 0; k < count; k++) {
                const int64_t entry = next->places[k], place = indices[entry] * stride;
                next->factors[k] = steps[indices[entry]] * (values ? values[entry] : 1.0);
                next->places[k] = place;
                claim(out + place);
                claim(out + place + middle);
                claim(out + place + last);
            }
            next->count = count, next->by_column = by_cell + row * width;
            spread(out, ready->by_column, width, ready->places, ready->factors, ready->count);
            Round *spent = ready;
            ready = next, next = spent;
        }
    spread(out, ready->by_column, width, ready->places, ready->factors, ready->count);
}

#endif
