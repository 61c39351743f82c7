"""What a worker does to whole vectors in each round of consensus, in one pass over memory each."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

import numpy as np


def take_change(
    const double[::1] end not None,
    const int64_t[::1] numbers not None,
    const double[::1] start not None,
    double step,
    double[::1] change not None,
):
    """change = (end[numbers] - start) / step"""
    cdef int64_t k
    if not numbers.shape[0] == start.shape[0] == change.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for k in range(numbers.shape[0]):
            if <uint64_t>numbers[k] >= <uint64_t>end.shape[0]:
                with gil:
                    raise IndexError("a number is out of range")
            change[k] = (end[numbers[k]] - start[k]) / step


def move_weights(
    double[::1] w not None,
    const double[::1] v not None,
    const double[::1] change not None,
    const double[::1] movers not None,
    double step,
):
    """w = (n w + step (v + change)) / (n + step), where n is `movers` but at least 1."""
    cdef int64_t k
    cdef double n
    if not w.shape[0] == v.shape[0] == change.shape[0] == movers.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for k in range(w.shape[0]):
            n = max(movers[k], 1.0)
            w[k] = (n * w[k] + step * (v[k] + change[k])) / (n + step)


def way_products(
    const double[::1] start not None, const double[::1] end not None, const double[::1] by not None
):
    """Return the products of the way from `start` to `end` with `by`, and with itself."""
    cdef int64_t k
    cdef double way, product = 0, square = 0
    if not start.shape[0] == end.shape[0] == by.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for k in range(start.shape[0]):
            way = end[k] - start[k]
            product += by[k] * way
            square += way * way
    return product, square


def blend(double[::1] start not None, const double[::1] end not None, double share):
    """Move `start` by a share of the way to `end`."""
    cdef int64_t k
    if start.shape[0] != end.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for k in range(start.shape[0]):
            start[k] = (1 - share) * start[k] + share * end[k]


def without_zeros(const double[::1] vector not None):
    """This and the next have no branch, which a mask of a third of the entries would defeat."""
    cdef double[::1] values = np.empty(vector.shape[0] + 1)
    cdef int64_t k, n = 0
    with nogil:
        for k in range(vector.shape[0]):
            values[n] = vector[k]
            n += vector[k] != 0
    return values.base[:n]


def with_zeros(const uint8_t[::1] mask not None, values):
    """Return a vector that has the values where the mask is set."""
    if np.count_nonzero(mask) != len(values):
        raise ValueError("the mask does not fit the values")
    cdef const uint64_t[::1] bits = np.append(values, 0.0).view(np.uint64)
    cdef uint64_t[::1] vector = np.empty(mask.shape[0], np.uint64)
    cdef int64_t k, n = 0
    with nogil:
        for k in range(mask.shape[0]):
            vector[k] = bits[n] & -<uint64_t>(mask[k] != 0)
            n += mask[k] != 0
    return vector.base.view(np.float64)
