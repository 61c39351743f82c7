"""Losses over the contingency table, scaled as in SVM-perf (Joachims 2005).

A labelling takes part only if its loss is above 0.
"""

from libc.math cimport fabs, isnan, log, sqrt, tanh
from libc.stdint cimport int64_t

import numpy as np

QUANTIFYING = (
    "kld", "nkld", "mae", "mrae", "nae", "error-product", "gm", "q", "qacc", "qf1", "qgm"
)

cdef enum:  # in that order
    KLD, NKLD, MAE, MRAE, NAE, ERROR_PRODUCT, GM, Q, QACC, QF1, QGM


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


cdef class Quantification(TableLoss):
    """The losses that QuaPy trains for, which mind how many rows are predicted positive."""

    def __init__(self, n_positives, n_negatives, name, double beta):
        TableLoss.__init__(self, n_positives, n_negatives)
        self.kind, self.beta_squared = QUANTIFYING.index(name), beta * beta
        self.counts_only = self.kind <= NAE

    def value(self, int64_t fn, int64_t fp):
        """Return the loss of a table. Where Q is 0/0, that is 100."""
        return self.most(Range(fn, fn), Range(fp, fp))

    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil:
        """Where Q is 0/0 this is NaN, which is not above 0."""
        return self.of(self.n_positives - tp, fp, fp + tp - self.n_positives)

    cdef double of(self, double fn, double fp, double excess) noexcept nogil:
        """`excess` is fp - fn. Taken apart, the loss never falls as any of them moves from 0."""
        cdef double p = self.n_positives, n = self.n_negatives, error = fabs(excess), divergence
        cdef double tp = p - fn, balance = 1 - error / max(p, n), share = tp / max(p, 1)
        if self.kind == KLD or self.kind == NKLD:
            divergence = (p + 0.5) * log((p + 0.5) / (p + 0.5 + excess))
            divergence += (n + 0.5) * log((n + 0.5) / (n + 0.5 - excess))
            divergence /= p + n + 1
            return divergence if self.kind == KLD else 100 * tanh(divergence / 2)
        if self.kind == MAE:
            return 100 * error / (p + n)
        if self.kind == MRAE:
            return 50 * error * (1 / (p + 0.5) + 1 / (n + 0.5))
        if self.kind == NAE:
            return 100 * (1 - balance)
        if self.kind == ERROR_PRODUCT:
            return 100 * (fp + fn) * error
        if self.kind == GM or self.kind == QGM:
            share = sqrt(share * (n - fp) / max(n, 1))
        elif self.kind == QACC:
            share = 1 - (fn + fp) / (p + n)
        elif self.kind == QF1:
            share = 2 * tp / max(2 * tp + fn + fp, 1)
        if self.kind != GM and (share < 1 or balance < 1):
            share *= (1 + self.beta_squared) * balance / (self.beta_squared * share + balance)
        return 100 * (1 - share)

    cdef double most(self, Range fn, Range fp) noexcept nogil:
        """Return a bound on the losses of all these tables."""
        cdef double over = self.of(fn.last, fp.last, fp.last - fn.first)
        cdef double under = self.of(fn.last, fp.last, fp.first - fn.last)
        return 100 if isnan(over + under) else max(over, under)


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
