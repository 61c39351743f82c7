"""From scores to probabilities, without overflow."""

from libc.math cimport exp, fabs, log, log1p
from libc.stdint cimport int32_t, int64_t


cdef extern from "base/probabilities.h" nogil:
    void exponentiate(double* values, int64_t count)
    double total_of(const double* values, int64_t count)
    double lower_to_zero(double* values, int64_t count)
    void spread_row(
        double* out, const int64_t* starts, const int32_t* columns, const double* by_column,
        int64_t width, const int32_t* features, const double* values, int64_t count, int64_t known,
    )


cdef inline void fill(double* values, int64_t count, double value) noexcept nogil:
    cdef int64_t k
    for k in range(count):
        values[k] = value


cdef inline void scale(double* values, int64_t count, double factor) noexcept nogil:
    cdef int64_t k
    for k in range(count):
        values[k] *= factor


cdef inline double softmax(double* scores, int64_t count) noexcept nogil:
    """Turn scores into probabilities, and return log Σ exp(score)."""
    cdef double largest = lower_to_zero(scores, count)
    exponentiate(scores, count)
    cdef double total = total_of(scores, count)
    scale(scores, count, 1 / total)
    return largest + log(total)


cdef inline double softplus(double x) noexcept nogil:
    """Return log(1 + exp(x))."""
    return max(x, 0) + log1p(exp(-fabs(x)))


cdef inline double logistic(double x) noexcept nogil:
    return 1 / (1 + exp(-x))
