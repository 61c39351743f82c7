"""Labels with no weights for pairs, each with a hinge loss of its own against the rest."""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, score_rows


cdef class OneVsRestOracle(Oracle):
    """A slack is the sum over the labels of  max(0, 1 - sign * score),  or of its square.

    The first is Hamming loss with a rescaled margin. The cut of the second is its tangent.
    `truth` has each example's labels as features. w is (features, labels), and then the biases.
    """

    cdef FeatureRows rows, truth
    cdef double bias
    cdef bint squared
    cdef double[::1] scores, signs

    def __init__(self, FeatureRows rows not None, FeatureRows truth not None, bias, squared):
        if truth.n_rows != rows.n_rows:
            raise ValueError("need a set of labels for each row")
        self.rows, self.truth, self.bias, self.squared = rows, truth, bias, squared
        self.n_examples, self.size_psi = rows.n_rows, (rows.n_features + 1) * truth.n_features
        self.tables[0] = rows.place(0, truth.n_features)
        self.scores, self.signs = np.zeros((2, truth.n_features))

    def fork(self):
        return OneVsRestOracle(self.rows, self.truth, self.bias, self.squared)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t k, n_labels = self.truth.n_features, biases = self.size_psi - n_labels
        cdef double miss, slope, bound = 0, slack = 0
        score_rows(&self.tables[0], example, 1, w, &self.scores[0])
        self.signs[:] = -1
        for k in range(self.truth.indptr[example], self.truth.indptr[example + 1]):
            self.signs[self.truth.indices[k]] = 1
        self.open_cut(0, 0)
        for k in range(n_labels):
            miss = 1 - self.signs[k] * (self.scores[k] + self.bias * w[biases + k])
            if miss <= 0:
                continue
            slope = 2 * miss if self.squared else 1
            slack += miss * miss if self.squared else miss
            bound += slope - miss * miss if self.squared else 1
            self.add_part(0, example, k, slope * self.signs[k])
            if self.bias:
                self.add_part(SINGLE, 0, biases + k, slope * self.signs[k] * self.bias)
        self.cut.bound, self.cut.violation = bound, slack
        return 0
