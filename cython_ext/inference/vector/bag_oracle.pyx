"""Bags of rows, of which the best gives the bag its score (MI-SVM; Andrews et al. 2002)."""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Rule
from svmstruct_py.cython_ext.api.rows cimport FeatureRows
from svmstruct_py.cython_ext.api.rows import check_offsets
from svmstruct_py.cython_ext.inference.vector.scalar_oracle cimport ScalarOracle


cdef class BagOracle(ScalarOracle):
    """Bag i has the rows starts[i] to starts[i + 1], and a wrong label has the loss `unit`.

    A negative bag asks that its best row score -1 or less. A positive one asks that its witness
    score 1 or more, or with the witness -1 that its rows do so on average. Neither is above the
    best row's score, so the slack is never too low.
    """

    cdef tuple arguments
    cdef const int64_t[::1] starts, witnesses
    cdef const double[::1] signs
    cdef double unit

    def __init__(
        self, FeatureRows rows not None, starts, signs, witnesses, double unit, double bias, rule
    ):
        check_offsets(starts, rows.n_rows)
        sizes = np.diff(starts)
        if not len(signs) == len(witnesses) == len(sizes) or not sizes.all():
            raise ValueError("need a row, a sign and a witness for each bag")
        if not ((witnesses >= -1) & (witnesses < sizes)).all():
            raise ValueError("a witness must be a place in its bag, or -1")
        self.arguments = (rows, starts, signs, witnesses, unit, bias, rule)
        self.starts, self.signs, self.witnesses = starts, signs, witnesses
        self.bind(rows, bias, len(sizes))
        self.unit, self.rule = unit, Rule(rule.rescale_slack, rule.squared)

    def fork(self):
        return BagOracle(*self.arguments)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t row, first = self.starts[example], end = self.starts[example + 1]
        cdef double score = 0, own, sign = self.signs[example]
        if sign < 0:
            score = self.score(first, w)
            for row in range(first + 1, end):
                own = self.score(row, w)
                if own > score:
                    first, score = row, own
            end = first + 1
        else:
            if self.witnesses[example] >= 0:
                first += self.witnesses[example]
                end = first + 1
            for row in range(first, end):
                score += self.score(row, w) / (end - first)
        self.open_cut(self.unit, -self.unit * sign * score)
        if self.cut.violation <= 0:
            self.open_cut(0, 0)
            return 0
        for row in range(first, end):
            self.add_part(0, row, 0, self.unit * sign / (end - first))
        return self.add_bias(self.unit * sign)
