from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "base/simd.h" nogil:
    void prefetch(const void* address)
    void add_scaled(double* out, double factor, const double* values, int64_t count)
    void count_marks(uint8_t* out, const uint8_t* marks, const int32_t* rows, int64_t count)
    void sum_rows(
        double* out, const double* matrix, int64_t width,
        const int32_t* rows, const double* values, int64_t count, int64_t known,
    )
    int64_t best_source(const double* source, const double* column, int64_t width, int64_t step)
    void max_plus(
        double* out, const double* source, const double* matrix, int64_t width, int64_t step
    )
