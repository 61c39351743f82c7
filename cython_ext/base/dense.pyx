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


def open_run(double[::1] w not None, double[::1] sums not None, double damping):
    """Given the centre in `w` and v in `sums`, put the damped w there and the centre here."""
    cdef int64_t k
    if w.shape[0] != sums.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for k in range(w.shape[0]):
            w[k], sums[k] = (sums[k] + (damping - 1) * w[k]) / damping, w[k]


def close_run(
    double[::1] w not None,
    double[::1] sums not None,
    const double[::1] centre not None,
    double damping,
):
    """Undo `open_run`, but with a new centre, which may be the one in `sums`."""
    cdef int64_t k
    if not w.shape[0] == sums.shape[0] == centre.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for k in range(w.shape[0]):
            w[k], sums[k] = centre[k], (1 - damping) * sums[k] + damping * w[k]
