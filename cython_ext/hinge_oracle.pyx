"""The classification SVM as a structured problem, with and without a free bias."""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.buffer cimport Buffer
from svmstruct_py.cython_ext.oracle cimport Rule
from svmstruct_py.cython_ext.rows cimport FeatureRows
from svmstruct_py.cython_ext.scalar_oracle cimport ScalarOracle
from svmstruct_py.cython_ext.sorting cimport Item, sort_first


cdef class HingeOracle(ScalarOracle):
    """A row is an example. The wrong sign has the loss `unit`, and Ψ = unit/2 * sign * x."""

    cdef tuple arguments
    cdef const double[::1] signs
    cdef double unit

    def __init__(self, FeatureRows rows not None, signs, double unit, double bias, rule):
        if len(signs) != rows.n_rows:
            raise ValueError("need one sign a row")
        self.arguments = (rows, signs, unit, bias, rule)
        self.bind(rows, bias, rows.n_rows)
        self.signs, self.unit, self.rule = signs, unit, Rule(rule.rescale_slack, rule.squared)

    def fork(self):
        return HingeOracle(*self.arguments)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef double coefficient = self.unit * self.signs[example]
        self.open_cut(self.unit, -coefficient * self.score(example, w))
        if self.cut.violation <= 0:
            self.open_cut(0, 0)
            return 0
        self.add_part(0, example, 0, coefficient)
        return self.add_bias(coefficient)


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
