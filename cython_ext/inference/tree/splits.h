/* The inner loop of CKY: the rules that extend one span to the right, four ends at a time. */
#ifndef SVMSTRUCT_SPLITS_H
#define SVMSTRUCT_SPLITS_H

#include "base/simd.h"

/* One rule, with its left child's score. The rows are by the end of the parent's span. */
typedef struct {
    double *parent;
    const double *right;
    double left, rule;
    /* Only with features. `rule` is then the score at the first word, and `length` has the rest. */
    const double *last, *length;
    double split;
    int64_t number;
} Split;

/* The place of the lowest bit that is set. There must be one. */
static inline int lowest_bit(uint64_t bits) {
#ifdef __GNUC__
    return __builtin_ctzll(bits);
#else
    int place = 0;
    while (!(bits >> place & 1)) place++;
    return place;
#endif
}

#ifdef SVMSTRUCT_AVX2
AVX2_INLINE void raise_lanes(double *to, Lanes scores) {
    store_lanes(to, __builtin_ia32_maxpd256(scores, load_lanes(to)));
}

AVX2 void apply_splits_avx2(const Split *splits, int64_t count, int64_t from, int64_t to,
                            int has_features) {
    for (int64_t k = 0; k < count; k++) {
        const Split *s = splits + k;
        const Lanes left = in_all_lanes(s->left), rule = in_all_lanes(s->rule);
        double *parent = s->parent;
        const double *right = s->right;
        if (!has_features) {
            for (int64_t j = from; j < to; j += 4)
                raise_lanes(parent + j, left + load_lanes(right + j) + rule);
            continue;
        }
        const Lanes split = in_all_lanes(s->split);
        const double *last = s->last, *length = s->length;
        for (int64_t j = from; j < to; j += 4)
            raise_lanes(parent + j, left + load_lanes(right + j) + split +
                                        (rule + load_lanes(last + j) + load_lanes(length + j)));
    }
}
#endif

/* parent[j] = max(parent[j], the rule's score with its children's), for from <= j < to.
 * The rows must reach the multiples of 4 on both sides, where `right` holds -inf. */
static inline void apply_splits(const Split *splits, int64_t count, int64_t from, int64_t to,
                                int has_features) {
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) {
        apply_splits_avx2(splits, count, from & ~(int64_t)3, to, has_features);
        return;
    }
#endif
    for (int64_t k = 0; k < count; k++) {
        const Split s = splits[k];
        for (int64_t j = from; j < to; j++) {
            const double children = s.left + s.right[j];
            const double score = has_features
                                     ? children + s.split + (s.rule + s.last[j] + s.length[j])
                                     : children + s.rule;
            s.parent[j] = score > s.parent[j] ? score : s.parent[j];
        }
    }
}

#endif
