"""Losses over the contingency table, scaled as in SVM-perf (Joachims 2005).

A labelling takes part only if its loss is above 0.
"""

from libc.stdint cimport int64_t

import numpy as np


cdef class TableLoss:
    def __init__(self, int64_t n_positives, int64_t n_negatives):
        self.n_positives, self.n_negatives = n_positives, n_negatives

    cdef Choices choices(self, int64_t tp) noexcept nogil:
        return Choices(tp == self.n_positives, self.n_negatives, True)

    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil:
        return 0


cdef class ZeroOne(TableLoss):
    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil:
        return 1


cdef class ErrorRate(TableLoss):
    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil:
        return 100.0 * (self.n_positives - tp + fp) / (self.n_positives + self.n_negatives)


cdef class FScore(TableLoss):
    cdef double recall_weight

    def __init__(self, n_positives, n_negatives, double beta):
        TableLoss.__init__(self, n_positives, n_negatives)
        self.recall_weight = beta * beta

    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil:
        cdef double wrong = self.recall_weight * (self.n_positives - tp) + fp
        return 100 * wrong / ((1 + self.recall_weight) * tp + wrong) if tp else 100


cdef class Precision(TableLoss):
    """Among the labellings with at least `fewest` positives."""

    cdef int64_t fewest

    def __init__(self, n_positives, n_negatives, int64_t fewest):
        TableLoss.__init__(self, n_positives, n_negatives)
        self.fewest = fewest

    cdef Choices choices(self, int64_t tp) noexcept nogil:
        return Choices(max(self.fewest - tp, 1), self.n_negatives, True)

    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil:
        return 100.0 * fp / (tp + fp)


cdef class Recall(TableLoss):
    """Among the labellings with `fewest` to `most` positives."""

    cdef int64_t fewest, most

    def __init__(self, n_positives, n_negatives, int64_t fewest, int64_t most):
        TableLoss.__init__(self, n_positives, n_negatives)
        self.fewest, self.most = fewest, most

    cdef Choices choices(self, int64_t tp) noexcept nogil:
        cdef int64_t most = min(self.most - tp, self.n_negatives) if tp < self.n_positives else -1
        return Choices(max(self.fewest - tp, 0), most, True)

    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil:
        return 100.0 * (self.n_positives - tp) / self.n_positives


cdef class Listed(TableLoss):
    """Any loss, as a matrix by true and false positives."""

    cdef const double[:, ::1] losses
    cdef int64_t[:, ::1] ranges

    def __init__(self, losses):
        self.losses = losses
        TableLoss.__init__(self, self.losses.shape[0] - 1, self.losses.shape[1] - 1)
        self.ranges = ranges = np.tile(np.array([0, -1, True], np.int64), (len(losses), 1))
        for tp, row in enumerate(losses):
            allowed = np.flatnonzero(row > 0)
            if len(allowed):
                fewest, most = allowed.min(), allowed.max()
                steps, rounding = np.diff(row[fewest:most + 1]), 1e-14 * row.max()
                concave = (steps >= 0).all() and (np.diff(steps) <= rounding).all()
                ranges[tp] = fewest, most, concave

    cdef Choices choices(self, int64_t tp) noexcept nogil:
        return Choices(self.ranges[tp, 0], self.ranges[tp, 1], self.ranges[tp, 2])

    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil:
        return self.losses[tp, fp]
