"""Every pair of labels has a weight, and every set is scored: about 3 * 2^n_labels steps."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from svmstruct_py.cython_ext.inference.label_set.decoder cimport LabelSearch, SetScores
from svmstruct_py.cython_ext.base.probabilities cimport softmax, total_of
from svmstruct_py.cython_ext.base.simd cimport add_scaled

MOST_LABELS = 22


cdef class Subsets(LabelSearch):
    """A set is a number, with bit j for label j."""

    cdef double[::1] totals, cells
    cdef int32_t[::1] places, winners
    cdef int64_t width

    def __init__(self, int64_t n_labels):
        if not 0 < n_labels <= MOST_LABELS:
            raise ValueError(f"need 1 to {MOST_LABELS} labels")
        self.n_labels = n_labels
        self.ends = self.edges = np.column_stack(np.tril_indices(n_labels, -1)).astype(np.int32)
        self.totals, self.places = np.zeros(1 << n_labels), np.zeros(1 << n_labels, np.int32)
        self.cells = np.zeros((n_labels + 1) ** 2)
        self.winners = np.zeros((n_labels + 1) ** 2, np.int32)

    def fork(self):
        return Subsets(self.n_labels)

    cdef void score_all(self, SetScores scores) noexcept nogil:
        """The sets whose highest label is j are the earlier ones, plus what j adds to each."""
        cdef double* totals = &self.totals[0]
        cdef double* added
        cdef double pair
        cdef int64_t i, j, s
        totals[0] = 0
        for j in range(self.n_labels):
            added = totals + (1 << j)
            added[0] = scores.unary[j]
            for i in range(j):
                pair = scores.pairs[j * (j - 1) // 2 + i]
                for s in range(1 << i):
                    added[(1 << i) + s] = added[s] + pair
            for s in range(1 << j):
                added[s] += totals[s]

    cdef void write(self, int64_t chosen, uint8_t* on) noexcept nogil:
        cdef int64_t j
        for j in range(self.n_labels):
            on[j] = chosen >> j & 1

    cdef int best(self, SetScores scores, uint8_t* on) except -1 nogil:
        cdef int64_t s, chosen = 0
        cdef double largest = 0
        cdef const double* totals = &self.totals[0]
        self.score_all(scores)
        for s in range(1 << self.n_labels):
            if totals[s] > largest:
                chosen, largest = s, totals[s]
        self.write(chosen, on)
        return 0

    cdef double marginals(self, SetScores scores, double* unary, double* pairs) noexcept nogil:
        """`score_all` in reverse: the sets' probabilities are folded, one label at a time."""
        cdef double* totals = &self.totals[0]
        cdef double* added
        cdef int64_t i, j
        self.score_all(scores)
        cdef double log_partition = softmax(totals, 1 << self.n_labels)
        for j in range(self.n_labels - 1, -1, -1):
            added = totals + (1 << j)
            add_scaled(totals, 1, added, 1 << j)
            for i in range(j - 1, -1, -1):
                pairs[j * (j - 1) // 2 + i] = total_of(added + (1 << i), 1 << i)
                add_scaled(added, 1, added + (1 << i), 1 << i)
            unary[j] = added[0]
        return log_partition

    cdef const double* best_by_counts(
        self, SetScores scores, const uint8_t* truth, int64_t n_true
    ) except NULL nogil:
        cdef int64_t j, s
        cdef int32_t step
        cdef int32_t* places = &self.places[0]
        self.width = self.n_labels - n_true + 1
        self.score_all(scores)
        for j in range(self.n_labels):
            step = self.width if truth[j] else 1
            for s in range(1 << j):
                places[(1 << j) + s] = places[s] + step
        self.cells[:] = -INFINITY
        for s in range(1 << self.n_labels):
            if self.totals[s] > self.cells[places[s]]:
                self.cells[places[s]], self.winners[places[s]] = self.totals[s], <int32_t>s
        return &self.cells[0]

    cdef void trace(self, SetScores scores, int64_t tp, int64_t fp, uint8_t* on) noexcept nogil:
        self.write(self.winners[tp * self.width + fp], on)
