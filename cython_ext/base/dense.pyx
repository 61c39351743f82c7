"""Arithmetic on long vectors, without BLAS's threads and in a fixed order."""

from libc.stdint cimport int64_t


def add_and_multiply(
    double[::1] out not None,
    double factor,
    const double[::1] values not None,
    const double[::1] other not None,
):
    """Add factor * values to `out`, and return the new out·other, in one pass."""
    cdef int64_t k, j, size = out.shape[0]
    cdef double[4] sums = [0, 0, 0, 0]
    if not size == values.shape[0] == other.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for k in range(0, size - 3, 4):
            for j in range(4):
                out[k + j] += factor * values[k + j]
                sums[j] += out[k + j] * other[k + j]
        for k in range(size - size % 4, size):
            out[k] += factor * values[k]
            sums[0] += out[k] * other[k]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])
