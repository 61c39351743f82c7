"""Arithmetic on long vectors, without BLAS's threads and in a fixed order."""

from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.api.rows import check_range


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


def move_centre(
    double[::1] w not None,
    double[::1] centre not None,
    double[::1] mean not None,
    double damping,
    double weight,
):
    """Move `centre` to w and `mean` by `weight` towards it; return how far `centre` went, squared.

    w is carried along, so that damping * w - (damping - 1) * centre stays as it was.
    """
    cdef int64_t k
    cdef double step, pull = (damping - 1) / damping, total = 0
    if not w.shape[0] == centre.shape[0] == mean.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for k in range(w.shape[0]):
            step, centre[k] = w[k] - centre[k], w[k]
            mean[k] = (1 - weight) * mean[k] + weight * w[k]
            w[k] += pull * step
            total += step * step
    return total


def carry_over(
    const int64_t[::1] old not None,
    const double[::1] values not None,
    const int64_t[::1] new not None,
    double[::1] out not None,
    double[::1] w not None,
):
    """Write a vector with `values` at the places `old` to `out`, which has the places `new`.

    Both lists ascend. w becomes 0 at the places that are only old.
    """
    cdef int64_t i, j = 0
    if old.shape[0] != values.shape[0] or new.shape[0] != out.shape[0]:
        raise ValueError("need one value a place")
    check_range(old, w.shape[0])
    out[:] = 0
    with nogil:
        for i in range(old.shape[0]):
            while j < new.shape[0] and new[j] < old[i]:
                j += 1
            if j < new.shape[0] and new[j] == old[i]:
                out[j], j = values[i], j + 1
            else:
                w[old[i]] = 0
