/* The inner loops of scoring and decoding.
 *
 * A vector loop has a plain form and an AVX2 form, chosen at run time. Both do the
 * same operations in the same order for each output, so their results are identical.
 * Define SVMSTRUCT_NO_AVX2 to build the plain forms alone.
 */
#ifndef SVMSTRUCT_SIMD_H
#define SVMSTRUCT_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__)
/* Without the empty statement, GCC drops the calls to a function that only prefetches. */
#define prefetch(address) do { __builtin_prefetch(address); __asm__(""); } while (0)
#else
#define prefetch(address) ((void)(address))
#endif

/* GCC for Windows does not align the stack for AVX2's registers. */
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32) && !defined(SVMSTRUCT_NO_AVX2)
#define SVMSTRUCT_AVX2 1

#define AVX2 static __attribute__((target("avx2"), unused))
#define AVX2_INLINE static inline __attribute__((target("avx2"), always_inline))
#define ROWS_AHEAD 12

/* Most modules include this file, and <immintrin.h> would add half a second to the compilation
 * of each. The compiler's own vectors give the same instructions. */
typedef double Lanes __attribute__((vector_size(32)));
typedef double LanesInMemory __attribute__((vector_size(32), may_alias, aligned(1)));
typedef uint8_t Bytes __attribute__((vector_size(32)));
typedef uint8_t BytesInMemory __attribute__((vector_size(32), may_alias, aligned(1)));

AVX2_INLINE Lanes load_lanes(const double *from) { return *(const LanesInMemory *)from; }
AVX2_INLINE void store_lanes(double *to, Lanes lanes) { *(LanesInMemory *)to = lanes; }
AVX2_INLINE Lanes in_all_lanes(double value) { return (Lanes){value, value, value, value}; }

/* A strip is 4 to 32 outputs, held in n registers. The last register overlaps
 * its neighbour instead of reading past the end, so rows need no padding. */
#define LANE(v) ((v) + 1 < n ? 4 * (v) : strip - 4)
#define EACH_REGISTER(v) _Pragma("GCC unroll 8") for (int v = 0; v < n; v++)
#define EACH_STRIP(kernel, ...)                                  \
    for (int64_t at = 0, strip; at < width; at += strip) {       \
        const int64_t left = width - at;                         \
        strip = left <= 32 ? left : left < 36 ? 16 : 32;         \
        switch ((strip + 3) / 4) {                               \
        case 1: kernel(1, strip, __VA_ARGS__); break;            \
        case 2: kernel(2, strip, __VA_ARGS__); break;            \
        case 3: kernel(3, strip, __VA_ARGS__); break;            \
        case 4: kernel(4, strip, __VA_ARGS__); break;            \
        case 5: kernel(5, strip, __VA_ARGS__); break;            \
        case 6: kernel(6, strip, __VA_ARGS__); break;            \
        case 7: kernel(7, strip, __VA_ARGS__); break;            \
        default: kernel(8, strip, __VA_ARGS__);                  \
        }                                                        \
    }

AVX2_INLINE void sum_strip(const int n, int64_t strip, double *out, const double *matrix,
                           int64_t stride, const int32_t *rows, const double *values,
                           int64_t count, int64_t known) {
    Lanes sum[8];
    EACH_REGISTER(v) sum[v] = in_all_lanes(0);
    for (int64_t k = 0; k < count; k++) {
        const double *row = matrix + rows[k] * stride;
        if (k + ROWS_AHEAD < known) {
            const double *later = matrix + rows[k + ROWS_AHEAD] * stride;
            EACH_REGISTER(v) if (v % 2 == 0) prefetch(later + 4 * v);
            prefetch(later + strip - 1);
        }
        if (values) {
            const Lanes value = in_all_lanes(values[k]);
            EACH_REGISTER(v) sum[v] += value * load_lanes(row + LANE(v));
        } else {
            EACH_REGISTER(v) sum[v] += load_lanes(row + LANE(v));
        }
    }
    EACH_REGISTER(v) store_lanes(out + LANE(v), sum[v]);
}

AVX2 void sum_rows_avx2(double *out, const double *matrix, int64_t width, const int32_t *rows,
                        const double *values, int64_t count, int64_t known) {
    EACH_STRIP(sum_strip, out + at, matrix + at, width, rows, values, count, known)
}

AVX2_INLINE void max_strip(const int n, int64_t strip, double *out, const double *from,
                           int64_t step, const double *matrix, int64_t stride, int64_t count) {
    Lanes best[8];
    EACH_REGISTER(v) best[v] = in_all_lanes(-INFINITY);
    for (int64_t i = 0; i < count; i++) {
        const Lanes score = in_all_lanes(from[i * step]);
        const double *row = matrix + i * stride;
        EACH_REGISTER(v) best[v] = __builtin_ia32_maxpd256(
            score + load_lanes(row + LANE(v)), best[v]);
    }
    EACH_REGISTER(v) store_lanes(out + LANE(v), best[v]);
}

AVX2 void max_plus_avx2(double *out, const double *from, const double *matrix, int64_t width,
                        int64_t step) {
    EACH_STRIP(max_strip, out + at, from, step, matrix + at, step * width, width)
}

AVX2 void count_marks_avx2(uint8_t *out, const uint8_t *marks, const int32_t *rows, int64_t count) {
    const int n = 8;
    Bytes sum[8];
    EACH_REGISTER(v) sum[v] = (Bytes){0};
    for (int64_t k = 0; k < count; k++) {
        const BytesInMemory *row = (const BytesInMemory *)(marks + (int64_t)rows[k] * 256);
        EACH_REGISTER(v) sum[v] += row[v];
    }
    EACH_REGISTER(v) ((BytesInMemory *)out)[v] = sum[v];
}

/* Defines `name` from `name_plain`, a loop that the compiler vectorises for both processors. */
#define PLAIN static inline __attribute__((always_inline))
#define DISPATCH(name, parameters, ...)                               \
    AVX2 void name##_avx2 parameters { name##_plain(__VA_ARGS__); }   \
    static inline void name parameters {                              \
        if (__builtin_cpu_supports("avx2")) name##_avx2(__VA_ARGS__); \
        else name##_plain(__VA_ARGS__);                               \
    }
#else
#define PLAIN static inline
#define DISPATCH(name, parameters, ...) \
    static inline void name parameters { name##_plain(__VA_ARGS__); }
#endif

/* out[j] += factor * values[j], for j < count. */
PLAIN void add_scaled_plain(double *out, double factor, const double *values, int64_t count) {
    for (int64_t j = 0; j < count; j++) out[j] += factor * values[j];
}
DISPATCH(add_scaled, (double *out, double factor, const double *values, int64_t count),
         out, factor, values, count)

/* out[j] = sum over k < count of marks[rows[k], j], for 256 columns of bytes. */
static inline void count_marks(uint8_t *out, const uint8_t *marks, const int32_t *rows,
                               int64_t count) {
#ifdef SVMSTRUCT_AVX2
    if (__builtin_cpu_supports("avx2")) {
        count_marks_avx2(out, marks, rows, count);
        return;
    }
#endif
    memset(out, 0, 256);
    for (int64_t k = 0; k < count; k++) {
        const uint8_t *row = marks + (int64_t)rows[k] * 256;
        for (int j = 0; j < 256; j++) out[j] += row[j];
    }
}

/* out[j] = sum over k < count of values[k] * matrix[rows[k], j]. NULL values are ones.
 * The first `known` entries of `rows`, which may pass `count`, guide prefetching. */
static inline void sum_rows(double *out, const double *matrix, int64_t width,
                            const int32_t *rows, const double *values, int64_t count,
                            int64_t known) {
#ifdef SVMSTRUCT_AVX2
    if (width >= 4 && __builtin_cpu_supports("avx2")) {
        sum_rows_avx2(out, matrix, width, rows, values, count, known);
        return;
    }
#endif
    (void)known;
    for (int64_t j = 0; j < width; j++) out[j] = 0.0;
    for (int64_t k = 0; k < count; k++) {
        const double *row = matrix + rows[k] * width;
        const double value = values ? values[k] : 1.0;
        for (int64_t j = 0; j < width; j++) out[j] += value * row[j];
    }
}

/* out[j] = max over i of from[i * step] + matrix[i * step * width + j], for i, j < width. */
static inline void max_plus(double *out, const double *from, const double *matrix,
                            int64_t width, int64_t step) {
#ifdef SVMSTRUCT_AVX2
    if (width >= 4 && __builtin_cpu_supports("avx2")) {
        max_plus_avx2(out, from, matrix, width, step);
        return;
    }
#endif
    for (int64_t j = 0; j < width; j++) out[j] = -INFINITY;
    for (int64_t i = 0; i < width; i++) {
        const double score = from[i * step], *row = matrix + i * step * width;
        for (int64_t j = 0; j < width; j++) {
            const double candidate = score + row[j];
            out[j] = candidate > out[j] ? candidate : out[j];
        }
    }
}

/* The first i that attains max_plus's maximum in one column. The winner is
 * unpredictable, so the loop is written to compile without a branch. */
static inline int64_t best_source(const double *from, const double *column, int64_t width,
                                  int64_t step) {
    double best = -INFINITY;
    int64_t winner = 0;
    for (int64_t i = 0; i < width; i++) {
        const double score = from[i * step] + column[i * step * width];
        winner += (i - winner) & -(int64_t)(score > best);
        best = score > best ? score : best;
    }
    return winner;
}

#endif
