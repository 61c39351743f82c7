"""The multiclass SVM's search (Crammer and Singer 2001). w is (n_features, n_classes)."""

from libc.stdint cimport int32_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Rule, violation_of
from svmstruct_py.cython_ext.api.rows cimport FeatureRows
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.api.sparse_weights cimport SparseOracle


cdef class MulticlassOracle(SparseOracle):
    """`losses` is (true class, predicted class). Ties take the truth, then the lowest class."""

    cdef tuple arguments
    cdef const int32_t[::1] truth
    cdef const double[:, ::1] losses
    cdef double[::1] scores
    cdef readonly int32_t found
    cdef bint with_rival  # the second best class is a piece too, if it is violated

    def __init__(self, FeatureRows rows not None, truth, losses, rule):
        self.arguments = (rows, truth, losses, rule)
        self.truth, self.losses = truth, losses
        n_classes = len(losses)
        check_range(truth, n_classes)
        if len(truth) != rows.n_rows or self.losses.shape[1] != n_classes:
            raise ValueError("need one class a row, and a square matrix of losses")
        self.n_examples = rows.n_rows
        self.size_psi = rows.n_features * n_classes
        self.rule = Rule(rule.rescale_slack, rule.squared)
        self.tables[0] = rows.place(0, n_classes)
        self.scores = np.empty(n_classes)

    def fork(self):
        return MulticlassOracle(*self.arguments)

    def for_working_sets(self):
        """Pieces share the cut's factor, which slack rescaling takes from the loss."""
        cdef MulticlassOracle other = self.fork()
        other.with_rival = not self.rule.rescale_slack
        return other

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef double* scores = &self.scores[0]
        cdef int32_t label, truth = self.truth[example], found = truth, rival = truth
        cdef const double* losses = &self.losses[truth, 0]
        cdef double violation, largest = 0, second = 0
        self.score_table(0, example, 1, w, scores)
        for label in range(self.scores.shape[0]):
            violation = violation_of(self.rule, losses[label], scores[label] - scores[truth])
            if violation > second:
                rival, second = label, violation
                if second > largest:
                    found, largest, rival, second = rival, second, found, largest
        self.found = found
        self.open_cut(losses[found], scores[found] - scores[truth])
        if found != truth:
            self.add_part(0, example, truth, 1)
            self.add_part(0, example, found, -1)
        if self.with_rival and rival != truth:
            self.close_piece(0, 1, self.cut.bound)
            self.add_part(0, example, truth, 1)
            self.add_part(0, example, rival, -1)
            self.close_piece(0, 1, violation_of(self.rule, losses[rival], 0))
        return 0


cdef class WestonWatkinsOracle(MulticlassOracle):
    """Each wrong class has a slack, and the example's is their sum (Weston and Watkins 1999).

    The cut is the sum of the violated constraints. Each is a piece, so it has an α of its own.
    """

    def fork(self):
        return WestonWatkinsOracle(*self.arguments)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef double* scores = &self.scores[0]
        cdef int32_t label, truth = self.truth[example]
        cdef double loss, violation, factor
        self.score_table(0, example, 1, w, scores)
        self.open_cut(0, 0)
        self.cut.factor = 1
        for label in range(self.scores.shape[0]):
            loss = self.losses[truth, label]
            violation = violation_of(self.rule, loss, scores[label] - scores[truth])
            if violation > 0:
                factor = loss if self.rule.rescale_slack else 1
                self.add_part(0, example, truth, factor)
                self.add_part(0, example, label, -factor)
                self.close_piece(label, label + 1, loss)
                self.cut.bound += loss
                self.cut.violation += violation
        return 0
