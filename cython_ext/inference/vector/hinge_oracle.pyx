"""Inequalities on the rows' scores as a structured problem, with and without a free bias."""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.oracle cimport Rule, violation_of
from svmstruct_py.cython_ext.api.rows cimport FeatureRows
from svmstruct_py.cython_ext.api.rows import check_offsets
from svmstruct_py.cython_ext.inference.vector.scalar_oracle cimport ScalarOracle
from svmstruct_py.cython_ext.base.sorting cimport Item, sort_first


cdef class HingeOracle(ScalarOracle):
    """A row asks that sign * score >= bound. Its loss is unit * bound, and ΔΨ = unit * sign * x.

    Rows starts[i] to starts[i + 1] are one example, and share a slack. By default each
    row is one, with the bound 1.
    """

    cdef tuple arguments
    cdef const double[::1] signs, bounds
    cdef const int64_t[::1] starts
    cdef double unit

    def __init__(
        self, FeatureRows rows not None, signs, double unit, double bias, rule, bounds=None,
        starts=None,
    ):
        self.signs, self.bounds = signs, np.ones(rows.n_rows) if bounds is None else bounds
        self.starts = np.arange(rows.n_rows + 1) if starts is None else starts
        check_offsets(self.starts, rows.n_rows)
        if not self.signs.shape[0] == self.bounds.shape[0] == rows.n_rows:
            raise ValueError("need one sign and bound a row")
        self.arguments = (rows, signs, unit, bias, rule, self.bounds, self.starts)
        self.bind(rows, bias, self.starts.shape[0] - 1)
        self.unit, self.rule = unit, Rule(rule.rescale_slack, rule.squared)

    def fork(self):
        return HingeOracle(*self.arguments)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t row, worst = 0
        cdef double loss, gain
        self.open_cut(0, 0)
        for row in range(self.starts[example], self.starts[example + 1]):
            loss = self.unit * self.bounds[row]
            gain = -self.unit * self.signs[row] * self.score(row, w)
            if violation_of(self.rule, loss, gain) > self.cut.violation:
                self.open_cut(loss, gain)
                worst = row
        if self.cut.violation > 0:
            self.add_part(0, worst, 0, self.unit * self.signs[worst])
            self.add_bias(self.unit * self.signs[worst])
        return 0


cdef class FreeBiasOracle(ScalarOracle):
    """All rows are one example, whose slack is the least over b of

        Σ weight * max(0, bound - sign * (score + b))

    That is convex in w. Its cut is the subgradient in which b cancels.
    `intercept` is the last search's b: the middle one, if several are as good.
    """

    cdef const double[::1] signs, bounds, weights
    cdef double positive_weight, rounding
    cdef Buffer items
    cdef readonly double intercept

    def __init__(self, FeatureRows rows not None, signs, bounds, weights):
        if not len(signs) == len(bounds) == len(weights) == rows.n_rows:
            raise ValueError("need one sign, bound and weight a row")
        self.bind(rows, 0, 1)
        self.signs, self.bounds, self.weights, self.items = signs, bounds, weights, Buffer()
        self.positive_weight = np.sum(weights, where=signs > 0)
        self.rounding = 1e-7 * np.min(weights, where=weights > 0, initial=np.sum(weights))

    def best_intercept(self, const double[::1] w not None):
        self.check(0, w)
        self.search(0, &w[0])
        return self.intercept

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef Item* items = <Item*>self.items.reserve(self.rows.n_rows * sizeof(Item))
        cdef int64_t row, k, kink = 0, size = 0
        cdef double share, bound = 0, slack = 0, left = self.positive_weight
        for row in range(self.rows.n_rows):
            if self.weights[row] > 0:  # the key is the b at which the row's term bends
                items[size] = Item(self.signs[row] * self.bounds[row] - self.score(row, w), row)
                size += 1
        self.open_cut(0, 0)
        if size == 0:
            return 0
        sort_first(items, size, size)

        # The slope in b starts at minus the positives' weight; each bend adds its row's.
        while kink < size - 1 and left >= self.weights[items[kink].row] - self.rounding:
            left -= self.weights[items[kink].row]
            kink += 1
        self.intercept = items[kink].key
        if left <= self.rounding:
            left = 0
            self.intercept = (items[max(kink - 1, 0)].key + items[kink].key) / 2
        for k in range(size):
            row = items[k].row
            share = self.weights[row] if k < kink else min(left, self.weights[row]) * (k == kink)
            if self.signs[row] > 0:
                share = self.weights[row] - share
            if share > self.rounding:
                self.add_part(0, row, 0, share * self.signs[row])
                bound += share * self.bounds[row]
                slack += share * self.signs[row] * (items[k].key - self.intercept)
        self.cut.bound, self.cut.violation = bound, slack
        return 0
