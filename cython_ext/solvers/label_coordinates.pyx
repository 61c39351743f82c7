"""The duals of a few SVMs that differ only in their rows' signs, solved side by side.

    minimise  ½‖w‖² + Σ price * max(0, 1 - sign * score)^p,   with p = 1 or 2
"""

cimport cython
from libc.math cimport INFINITY, ldexp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table
from svmstruct_py.cython_ext.base.hashing cimport mix


cdef extern from "solvers/label_lanes.h" nogil:
    enum: LANES

    ctypedef struct RowTerms:
        double quadratic

    ctypedef struct LaneDual:
        const int64_t* indptr
        const int32_t* indices
        const double* values
        const RowTerms* terms
        double* beta
        double* w
        double* bias_w
        double bias
        bint is_large

    void combine_lanes(const LaneDual* dual, int64_t n_rows)
    void visit_lanes(
        const LaneDual* dual, int32_t* order, int64_t* size, double* gaps, double* primals
    )

MOST_LABELS = LANES

cdef enum:
    CACHED_FEATURES = 8192
    OCTAVES = 48  # below the budget, in which the costs of dropping a weight are summed


cdef inline int64_t octave(double share) noexcept nogil:
    """Return the k for which 2^-k is just above a number from 0 to 1."""
    cdef uint64_t bits
    memcpy(&bits, &share, sizeof(bits))
    return max(1022 - <int64_t>(bits >> 52), 0)


cdef object aligned_zeros(int64_t n_rows):
    """Return rows of LANES that start on cache lines."""
    room = np.zeros(n_rows * LANES + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start:start + n_rows * LANES].reshape(n_rows, LANES)


@cython.final
cdef class LabelCoordinates:
    """Dual coordinate ascent (Hsieh et al. 2008). `w` and `beta` have a column for each label.

    β is α with its sign, and w = Σ β x ends with the biases' row. `primals` are estimates.
    """

    cdef FeatureRows rows
    cdef Table table
    cdef LaneDual dual
    cdef double[:, ::1] terms, weights, values
    cdef int32_t[::1] order
    cdef int64_t width
    cdef uint64_t state
    cdef readonly object w, beta, primals

    def __init__(self, FeatureRows rows not None, truth, prices, double bias, bint squared, seed):
        n, self.width = truth.shape
        if not n == rows.n_rows == len(prices) or not 0 < self.width <= LANES:
            raise ValueError(f"need a price and up to {LANES} flags a row")
        self.rows, self.table, self.state = rows, rows.place(0, LANES), seed
        self.order, none = np.flatnonzero(prices).astype(np.int32), np.zeros(n)
        ridges = np.divide(0.5 * squared, prices, np.zeros(n), where=prices > 0)
        reaches = 1 / np.maximum(rows.squared_norms() + bias * bias + ridges, 1e-300)
        terms = (none, prices, none + INFINITY) if squared else (prices, none, prices)
        self.terms = np.column_stack([*terms, ridges, reaches])
        self.weights, self.values = aligned_zeros(rows.n_features + 1), aligned_zeros(n)
        self.w = np.asarray(self.weights)[:, :self.width]
        self.beta = np.asarray(self.values)[:, :self.width]
        np.negative(self.beta, self.beta, where=~truth)
        self.primals = np.zeros(self.width)
        self.dual = LaneDual(
            self.table.indptr, self.table.indices, self.table.values,
            <const RowTerms*>&self.terms[0, 0], &self.values[0, 0], &self.weights[0, 0],
            &self.weights[rows.n_features, 0], bias, rows.n_features > CACHED_FEATURES,
        )

    def combine(self):
        """Set w from β."""
        with nogil:
            self.weights[:, :] = 0
            combine_lanes(&self.dual, self.table.n_rows)

    def run(self, int64_t most_passes, double share):
        """Make passes until each label's gap seems to be within a share of its primal.

        If under half of the rows move in a pass, those get as much work again.
        """
        cdef double[:, ::1] sums = np.zeros((4, LANES))
        cdef int64_t size, spare, label, n = self.order.shape[0]
        cdef bint is_met = False
        with nogil:
            while most_passes and not is_met:
                most_passes, size, spare, is_met = most_passes - 1, n, n, True
                sums[:, :] = 0
                self.visit(&size, &sums[0, 0], &sums[1, 0])
                while 0 < 2 * size <= spare:
                    spare -= size
                    self.visit(&size, &sums[2, 0], &sums[3, 0])
                for label in range(self.width):
                    is_met &= sums[0, label] <= share * sums[1, label]
        self.primals = np.asarray(sums)[1, :self.width]

    cdef void visit(self, int64_t* size, double* gaps, double* primals) noexcept nogil:
        cdef int32_t* order = &self.order[0]
        cdef int64_t k, other
        for k in range(size[0] - 1, 0, -1):
            self.state += 1
            other = (mix(mix(0, self.state), 0) >> 32) * (k + 1) >> 32
            order[k], order[other] = order[other], order[k]
        visit_lanes(&self.dual, order, size, gaps, primals)

    def pruned(self, const double[::1] budgets not None):
        """Return w less the weights that matter least, at about this cost to each label's primal.

        The slacks must be squared. A weight's cost is then ½ w² times the primal's curvature.
        """
        if budgets.shape[0] != self.width:
            raise ValueError("need a budget for each label")
        cdef double[::1] curvatures = np.ones(self.table.n_features)
        cdef double[:, ::1] out = np.zeros((self.table.n_features + 1, self.width))
        cdef double[:, ::1] costs = np.zeros((self.width, OCTAVES))
        cdef double[::1] limits = np.zeros(self.width)
        cdef double cost, total, weight
        cdef int64_t row, k, feature, label
        with nogil:
            for row in range(self.table.n_rows):
                for k in range(self.table.indptr[row], self.table.indptr[row + 1]):
                    weight = self.table.values[k] if self.table.values != NULL else 1
                    curvatures[self.table.indices[k]] += (
                        2 * self.dual.terms[row].quadratic * weight * weight
                    )
            for feature in range(self.table.n_features):
                for label in range(self.width):
                    weight = self.weights[feature, label]
                    cost = curvatures[feature] * weight * weight / 2
                    if 0 < cost < budgets[label]:
                        costs[label, min(octave(cost / budgets[label]), OCTAVES - 1)] += cost
            for label in range(self.width):
                total = 0
                for k in range(OCTAVES - 1, -1, -1):
                    total += costs[label, k]
                    if total <= budgets[label]:
                        limits[label] = ldexp(budgets[label], -k)
            for feature in range(self.table.n_features):
                for label in range(self.width):
                    weight = self.weights[feature, label]
                    cost = curvatures[feature] * weight * weight / 2
                    out[feature, label] = weight if cost >= limits[label] else 0
            out[self.table.n_features] = self.weights[self.table.n_features, :self.width]
        return np.asarray(out)
