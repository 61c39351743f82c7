"""A CRF over sets of labels (Ghamrawi and McCallum 2005). One label is logistic regression."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np

from svmstruct_py.cython_ext.inference.label_set.decoder cimport SetScores
from svmstruct_py.cython_ext.inference.label_set.oracle cimport LabelSets
from svmstruct_py.cython_ext.api.likelihood cimport Likelihood, Sums, add_rows, singles
from svmstruct_py.cython_ext.api.rows import as_flags
from svmstruct_py.cython_ext.base.simd cimport add_scaled


cdef class LabelSetLikelihood(Likelihood):
    cdef LabelSets sets
    cdef const uint8_t[:, ::1] truth
    cdef const uint8_t[::1] none
    cdef double[::1] found  # the labels' marginals, and then the edges'

    def __init__(self, LabelSets sets not None, truth):
        if truth.shape != (sets.n_examples, sets.n_labels):
            raise ValueError("need a flag for each row and label")
        self.outputs = self.sets = sets.fork()
        self.truth, self.none = as_flags(truth), np.zeros(sets.n_labels, np.uint8)
        self.found = np.zeros(sets.size_psi - sets.bias_base)
        self.row_starts = np.arange(sets.n_examples + 1)

    def fork(self):
        return LabelSetLikelihood(self.sets, np.asarray(self.truth))

    cdef int observe(self, Py_ssize_t example) except -1 nogil:
        return self.sets.add_differences(example, &self.truth[example, 0], &self.none[0])

    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil:
        cdef int64_t n = self.sets.n_labels
        cdef double* unary = &self.found[0]
        cdef double* biases = singles(sums, self.sets.bias_base)
        cdef SetScores scores
        self.sets.score(example, w, &scores)
        cdef double log_partition = self.sets.searcher.marginals(scores, unary, unary + n)
        add_scaled(biases, factor * self.sets.bias, unary, n)
        add_scaled(biases + n, factor, unary + n, self.found.shape[0] - n)
        add_rows(sums, 0, example, 1, unary, factor)
        return log_partition

    cdef double infer(
        self, int64_t n_rows, const double* scores, double* marginals
    ) except? -1 nogil:
        cdef int64_t n = self.sets.n_labels, label
        cdef double* unary = &self.sets.unary[0]
        cdef double* found = &self.found[0] if marginals == NULL else marginals + n
        for label in range(n):
            unary[label] = scores[label] + self.sets.bias * scores[n + label]
        cdef double log_partition = self.sets.searcher.marginals(
            SetScores(unary, scores + 2 * n), found, found + n
        )
        for label in range(n if marginals != NULL else 0):
            marginals[label], found[label] = found[label], self.sets.bias * found[label]
        return log_partition


def label_marginals(LabelSets sets not None, const double[::1] w not None):
    """Return how likely each label of each row is to be on."""
    cdef double[:, ::1] out = np.zeros((sets.n_examples, sets.n_labels))
    cdef double[::1] pairs = np.zeros(len(sets.searcher.edges) + 1)
    cdef SetScores scores
    cdef int64_t example
    if sets.n_examples:
        sets.check(0, w)
    with nogil:
        for example in range(sets.n_examples):
            sets.score(example, &w[0], &scores)
            sets.searcher.marginals(scores, &out[example, 0], &pairs[0])
    return np.asarray(out)
