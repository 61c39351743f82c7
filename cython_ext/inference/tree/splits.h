/* The inner loops of CKY, which run over the ends of spans, four at a time.
 *
 * Rows are indexed by a span's last word, and must reach the multiples of 4 on both sides.
 */
#ifndef SVMSTRUCT_SPLITS_H
#define SVMSTRUCT_SPLITS_H

#include "base/simd.h"

/* What a rule has at one start: its parent's row, its left child's, and its own scores. */
typedef struct {
    double *parent;
    const double *left, *own;
} AtStart;

/* What it has at one split: its right child's row, and its score there. */
typedef struct {
    const double *right;
    double score;
} AtSplit;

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

/* out[j] = first + last[j] + length[j], for from <= j < to. */
PLAIN void add_roles_plain(double *out, double first, const double *last, const double *length,
                           int64_t from, int64_t to) {
    for (int64_t j = from & ~(int64_t)3; j < to; j += 4) {
        double sums[4];
        for (int v = 0; v < 4; v++) sums[v] = first + last[j + v] + length[j + v];
        for (int v = 0; v < 4; v++) out[j + v] = sums[v];
    }
}
DISPATCH(add_roles, (double *out, double first, const double *last, const double *length,
                     int64_t from, int64_t to),
         out, first, last, length, from, to)

#ifdef SVMSTRUCT_AVX2
AVX2_INLINE void split_strip(const int n, int64_t at, const AtStart *starts,
                             const AtSplit *splits, const int32_t *places, int64_t count,
                             int64_t split) {
    for (int64_t k = 0; k < count; k++) {
        const AtStart a = starts[places[k]];
        const AtSplit b = splits[places[k]];
        const Lanes left = in_all_lanes(a.left[split - 1] + b.score);
        EACH_REGISTER(v) {
            const int64_t j = at + 4 * v;
            const Lanes score = left + load_lanes(b.right + j) + load_lanes(a.own + j);
            store_lanes(a.parent + j, __builtin_ia32_maxpd256(score, load_lanes(a.parent + j)));
        }
    }
}

AVX2 void apply_splits_avx2(const AtStart *starts, const AtSplit *splits, const int32_t *places,
                            int64_t count, int64_t split, int64_t end) {
    for (int64_t at = split & ~(int64_t)3; at < end; at += 24) {
        switch ((end - at + 3) / 4) {
        case 1: split_strip(1, at, starts, splits, places, count, split); break;
        case 2: split_strip(2, at, starts, splits, places, count, split); break;
        case 3: split_strip(3, at, starts, splits, places, count, split); break;
        case 4: split_strip(4, at, starts, splits, places, count, split); break;
        case 5: split_strip(5, at, starts, splits, places, count, split); break;
        default: split_strip(6, at, starts, splits, places, count, split);
        }
    }
}
#endif

/* For the rules at some places, parent[j] = max(parent[j], the rule's score with its children's),
 * for split <= j < end. Around those, `right` holds -inf. */
static inline void apply_splits(const AtStart *starts, const AtSplit *splits,
                                const int32_t *places, int64_t count, int64_t split, int64_t end) {
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) {
        apply_splits_avx2(starts, splits, places, count, split, end);
        return;
    }
#endif
    for (int64_t k = 0; k < count; k++) {
        const AtStart a = starts[places[k]];
        const AtSplit b = splits[places[k]];
        const double left = a.left[split - 1] + b.score;
        for (int64_t j = split; j < end; j++) {
            const double score = left + b.right[j] + a.own[j];
            a.parent[j] = score > a.parent[j] ? score : a.parent[j];
        }
    }
}

#endif
