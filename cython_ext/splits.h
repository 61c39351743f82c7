/* The inner loop of CKY: one rule at all the spans of one length, four spans at a time. */
#ifndef SVMSTRUCT_SPLITS_H
#define SVMSTRUCT_SPLITS_H

#include "simd.h"

/* `left` and `right` are the children's charts, with a row of `stride` starts for each length.
 * `split`, `first` and `last` are scores by word. Rows can be read 3 places past their ends. */
typedef struct {
    const double *left, *right, *split, *first, *last;
    double constant;
    int64_t shortest, longest; /* of the left child */
    int64_t length, count, stride;
} Splits;

#ifdef SVMSTRUCT_AVX2
#include <immintrin.h>

AVX2 void best_splits_avx2(double *out, const Splits *s) {
    for (int64_t i = 0; i < s->count; i += 4) {
        __m256d best = _mm256_set1_pd(-INFINITY);
        for (int64_t a = s->shortest; a <= s->longest; a++) {
            const __m256d left = _mm256_loadu_pd(s->left + a * s->stride + i);
            const __m256d right = _mm256_loadu_pd(s->right + (s->length - a) * s->stride + i + a);
            best = _mm256_max_pd(
                _mm256_add_pd(_mm256_add_pd(left, right), _mm256_loadu_pd(s->split + i + a)), best);
        }
        const __m256d ends = _mm256_add_pd(_mm256_loadu_pd(s->first + i),
                                           _mm256_loadu_pd(s->last + i + s->length - 1));
        best = _mm256_add_pd(best, _mm256_add_pd(ends, _mm256_set1_pd(s->constant)));
        _mm256_storeu_pd(out + i, _mm256_max_pd(best, _mm256_loadu_pd(out + i)));
    }
}
#endif

/* out[i] = max(out[i], the rule's best score over the span of `length` words from i). */
static inline void best_splits(double *out, const Splits *s) {
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) {
        best_splits_avx2(out, s);
        return;
    }
#endif
    for (int64_t i = 0; i < s->count; i++) {
        double best = -INFINITY;
        for (int64_t a = s->shortest; a <= s->longest; a++) {
            const double score = s->left[a * s->stride + i] +
                                 s->right[(s->length - a) * s->stride + i + a] + s->split[i + a];
            best = score > best ? score : best;
        }
        best += (s->first[i] + s->last[i + s->length - 1]) + s->constant;
        out[i] = best > out[i] ? best : out[i];
    }
}

#endif
