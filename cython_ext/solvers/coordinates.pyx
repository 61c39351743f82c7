"""The dual of an SVM with one constraint a row, by steps in one coordinate:

    maximise  targets·β - ½ βᵀKβ   subject to  lower <= β <= upper

β is α with its row's sign, so w = Σ β x. A free bias adds the condition Σβ = 0.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

from svmstruct_py.cython_ext.base.hashing cimport mix
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table, add_row, dot_row
from svmstruct_py.cython_ext.base.simd cimport prefetch

# Stands in for a curvature of 0 or less, so that the step runs to a bound.
cdef double FLAT = 1e-300


cdef enum:
    WINDOW_ROWS = 8192
    FEW_WINDOWS = 6
    RUN_ROWS = 64


cdef inline int64_t below(uint64_t seed, uint64_t key, uint64_t limit) noexcept nogil:
    """Return a number from 0 to limit - 1 that looks random."""
    return (mix(mix(seed, key), 0) >> 32) * limit >> 32


cdef struct Coordinate:
    double target
    double lower
    double upper
    double curvature


@cython.final
cdef class LinearCoordinates:
    """Dual coordinate ascent with shrinking (Hsieh et al. 2008). w ends with the bias's weight.

    A `free` bias is met by the method of multipliers: each pass penalises the bias only
    for leaving its value after the last pass, which drives Σβ to 0.
    """

    cdef FeatureRows rows
    cdef Table table
    cdef double[:, ::1] coordinates
    cdef double[::1] weights, values
    cdef int32_t[::1] order, spare
    cdef int64_t[::1] ends
    cdef double bias, total, centre
    cdef bint free
    cdef uint64_t state
    cdef readonly object w, beta

    def __init__(
        self, FeatureRows rows not None, targets, lower, upper, double bias, bint free, seed
    ):
        if not np.shape(targets) == np.shape(lower) == np.shape(upper) == (rows.n_rows,):
            raise ValueError("need one target and two bounds a row")
        self.rows, self.table, self.bias, self.free = rows, rows.place(0, 1), bias, free
        curvature = np.maximum(rows.squared_norms() + bias * bias, FLAT)
        self.coordinates = np.column_stack([targets, lower, upper, curvature])
        self.weights = self.w = np.zeros(rows.n_features + 1)
        self.values = self.beta = np.zeros(rows.n_rows)
        self.order, self.state = np.flatnonzero(lower < upper).astype(np.int32), seed
        self.spare = np.empty(self.order.shape[0], np.int32)
        self.ends = np.empty(self.order.shape[0] // WINDOW_ROWS + 1, np.int64)

    def start(self, beta, double intercept):
        """Go on from `beta`, and from this value of a free bias."""
        self.beta[:], self.total = beta, np.sum(beta)
        self.w[:self.table.n_features] = self.rows.combine(self.beta)
        self.centre = intercept / self.bias if self.free else 0

    def run(self, double n_passes):
        """Do the work of so many full passes. Rows that rest at a bound drop out meanwhile."""
        cdef int64_t size = self.order.shape[0]
        cdef double work = n_passes * size, threshold = INFINITY
        with nogil:
            while work > 0 and size and threshold > 0:
                work -= size
                self.shuffle(size)
                size = self.visit(size, &threshold)
                if self.free:
                    self.centre += self.bias * self.total

    cdef void shuffle(self, int64_t size) noexcept nogil:
        """Many rows are visited a window at a time, which the cache can hold.

        Each pass deals runs of adjacent rows to the windows anew, so a sorted file is still mixed.
        """
        cdef int64_t k, window, n_windows = size // WINDOW_ROWS, start = 0
        cdef int64_t* ends = &self.ends[0]
        cdef uint64_t deal = mix(0, self.state)
        if size < FEW_WINDOWS * WINDOW_ROWS:
            self.shuffle_within(0, size)
            return
        self.ends[:] = 0
        for k in range(size):
            self.spare[k] = self.order[k]
            ends[below(deal, self.order[k] // RUN_ROWS, n_windows) + 1] += 1
        for window in range(n_windows):
            ends[window + 1] += ends[window]
        for k in range(size):
            window = below(deal, self.spare[k] // RUN_ROWS, n_windows)
            self.order[ends[window]] = self.spare[k]
            ends[window] += 1
        for window in range(n_windows):
            self.shuffle_within(start, ends[window] - start)
            start = ends[window]

    cdef void shuffle_within(self, int64_t start, int64_t size) noexcept nogil:
        cdef int32_t* order = &self.order[0] + start
        cdef int64_t k, other
        for k in range(size - 1, 0, -1):
            self.state += 1
            other = below(0, self.state, k + 1)
            order[k], order[other] = order[other], order[k]

    cdef int64_t visit(self, int64_t size, double* threshold) noexcept nogil:
        """Make one pass; return how many rows stay, which come first.

        A row goes if its gradient presses it to its bound by more than `threshold`,
        which then becomes the largest gradient that moved a row.
        """
        cdef const Coordinate* coordinates = <const Coordinate*>&self.coordinates[0, 0]
        cdef const Coordinate* own
        cdef double* w = &self.weights[0]
        cdef double* beta = &self.values[0]
        cdef int32_t* order = &self.order[0]
        cdef int64_t k, row, kept = 0, last = self.table.n_features
        cdef double gradient, value, largest = 0
        for k in range(size):
            if k + 8 < size:
                prefetch(self.table.indptr + order[k + 8])
                prefetch(coordinates + order[k + 8])
                prefetch(beta + order[k + 8])
                prefetch(self.table.indices + self.table.indptr[order[k + 4]])
                if self.table.values != NULL:
                    prefetch(self.table.values + self.table.indptr[order[k + 4]])
            row, own = order[k], coordinates + order[k]
            w[last] = self.centre + self.bias * self.total
            gradient = own.target - dot_row(&self.table, row, w, 1) - self.bias * w[last]
            value = min(max(beta[row] + gradient / own.curvature, own.lower), own.upper)
            if value != beta[row]:
                largest = max(largest, fabs(gradient))
                add_row(&self.table, row, value - beta[row], w, 1)
                self.total += value - beta[row]
                beta[row] = value
            elif fabs(gradient) > threshold[0]:
                continue
            order[k], order[kept] = order[kept], <int32_t>row
            kept += 1
        w[last], threshold[0] = self.centre + self.bias * self.total, largest
        return kept
