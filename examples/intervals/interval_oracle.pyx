"""A compiled oracle that marks one interval of a sequence, such as the answer in a passage.

An input is a run of rows. Ψ sums the rows in the interval, which may be empty, and the
loss counts the rows on its wrong side. The search is Kadane's, for the largest sum.
"""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle, Rule
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, score_rows


cdef class IntervalOracle(Oracle):
    """Example i has the rows from starts[i] to starts[i + 1]. `inside` is 1 in its interval."""

    cdef tuple arguments  # keeps the rows alive
    cdef const int64_t[::1] starts, inside

    def __init__(self, FeatureRows rows not None, starts, inside):
        # The search checks no index, so this must.
        if starts[0] != 0 or min(np.diff(starts)) < 0:
            raise ValueError("the starts must rise from 0")
        if not starts[len(starts) - 1] == len(inside) == rows.n_rows:
            raise ValueError("the starts and the marks must cover the rows")
        self.arguments = (rows, starts, inside)
        self.starts, self.inside = starts, inside
        self.n_examples, self.size_psi = len(starts) - 1, rows.n_features
        self.rule = Rule(rescale_slack=False, squared=False)
        self.tables[0] = rows.place(0, 1)  # from w[0] on, with one weight a feature

    def fork(self):
        return IntervalOracle(*self.arguments)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t row, sign, start = self.starts[example], first = 0, end = 0
        cdef double score, run = 0, best = 0, loss = 0, gain = 0
        for row in range(self.starts[example], self.starts[example + 1]):
            if run <= 0:
                start, run = row, 0
            score_rows(&self.tables[0], row, 1, w, &score)
            run += score + (-1 if self.inside[row] else 1)
            if run > best:
                first, end, best = start, row + 1, run
            if self.inside[row]:
                gain -= score
                loss += 1
        # So far the loss and the gain are the empty interval's.
        for row in range(first, end):
            score_rows(&self.tables[0], row, 1, w, &score)
            gain += score
            loss += -1 if self.inside[row] else 1

        self.open_cut(loss, gain)
        for row in range(self.starts[example], self.starts[example + 1]):
            sign = (self.inside[row] != 0) - (first <= row < end)
            if sign:
                self.add_part(0, row, 0, sign)  # Ψ(x, truth) - Ψ(x, found)
        return 0
