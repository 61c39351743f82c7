"""Sets of labels: part scores from weights, the loss-augmented search, and prediction.

With L labels, w is laid out as  (features, L)   L biases   one weight an edge.
"""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.inference.label_set.decoder cimport LabelSearch, SetScores
from svmstruct_py.cython_ext.api.oracle cimport Oracle, Rule, violation_of
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, score_rows
from svmstruct_py.cython_ext.api.rows import as_flags, check_range


cdef class LabelSets(Oracle):
    """Ψ has the row and `bias` for each label that is on, and 1 for each edge with both on."""

    def __init__(self, FeatureRows rows not None, double bias, LabelSearch search not None):
        self.arguments = (rows, bias, search)
        self.searcher, self.bias, self.n_labels = search.fork(), bias, search.n_labels
        self.n_examples, self.bias_base = rows.n_rows, rows.n_features * self.n_labels
        self.size_psi = self.bias_base + self.n_labels + len(search.edges)
        self.tables[0], self.unary = rows.place(0, self.n_labels), np.zeros(self.n_labels)

    def fork(self):
        return LabelSets(*self.arguments)

    def psi(self, Py_ssize_t example, on):
        """Return Ψ as indices and values."""
        cdef const uint8_t[::1] chosen = as_flags(on), none = np.zeros(len(on), np.uint8)
        check_range([example], self.n_examples)
        if len(on) != self.n_labels:
            raise ValueError("need a flag for each label")
        self.open_cut(1, 0)
        self.add_differences(example, &chosen[0], &none[0])
        return self.flatten()

    def predict(self, const double[::1] w not None):
        """Return each row's best set, and what each label adds to the rest of that set."""
        cdef uint8_t[:, ::1] on = np.zeros((self.n_examples, self.n_labels), np.uint8)
        cdef double[:, ::1] added = np.zeros((self.n_examples, self.n_labels))
        cdef SetScores scores
        cdef int64_t example, e, a, b
        if self.n_examples:
            self.check(0, w)
        with nogil:
            for example in range(self.n_examples):
                self.score(example, &w[0], &scores)
                self.searcher.best(scores, &on[example, 0])
                memcpy(&added[example, 0], scores.unary, self.n_labels * sizeof(double))
                for e in range(self.searcher.ends.shape[0]):
                    a, b = self.searcher.ends[e, 0], self.searcher.ends[e, 1]
                    added[example, a] += on[example, b] * scores.pairs[e]
                    added[example, b] += on[example, a] * scores.pairs[e]
        return np.asarray(on).view(bool), np.asarray(added)

    cdef int score(self, int64_t example, const double* w, SetScores* scores) except -1 nogil:
        cdef int64_t label
        cdef double total = 0
        score_rows(&self.tables[0], example, 1, w, &self.unary[0])
        for label in range(self.n_labels):
            self.unary[label] += self.bias * w[self.bias_base + label]
            total += self.unary[label]
        if not isfinite(total):
            with gil:
                raise OverflowError("a score overflowed")
        scores[0] = SetScores(&self.unary[0], w + self.bias_base + self.n_labels)
        return 0

    cdef int add_differences(
        self, int64_t example, const uint8_t* truth, const uint8_t* found
    ) except -1 nogil:
        cdef int64_t k
        cdef double sign
        for k in range(self.n_labels):
            sign = <int>truth[k] - <int>found[k]
            if sign:
                self.add_part(0, example, k, sign)
                if self.bias:
                    self.add_part(SINGLE, 0, self.bias_base + k, sign * self.bias)
        for k in range(self.searcher.ends.shape[0]):
            sign = self.both(truth, k) - self.both(found, k)
            if sign:
                self.add_part(SINGLE, 0, self.bias_base + self.n_labels + k, sign)
        return 0


cdef class LabelSetOracle(LabelSets):
    """The loss is the number of wrong labels, or 1 - F1. Ties with the truth go to the truth.

    The first adds to the labels' scores under a rescaled margin. Every other case is a
    function of the score and two counts, and picks among the best sets for each.
    """

    cdef tuple training_arguments
    cdef const uint8_t[:, ::1] truth
    cdef uint8_t[::1] found
    cdef bint f1

    def __init__(self, LabelSets sets not None, truth, bint f1, rule):
        LabelSets.__init__(self, *sets.arguments)
        if truth.shape != (self.n_examples, self.n_labels):
            raise ValueError("need a flag for each row and label")
        self.training_arguments = (sets, truth, f1, rule)
        self.truth, self.found = as_flags(truth), np.zeros(self.n_labels, np.uint8)
        self.f1, self.rule = f1, Rule(rule.rescale_slack, rule.squared)

    def fork(self):
        return LabelSetOracle(*self.training_arguments)

    def find(self, Py_ssize_t example, const double[::1] w not None):
        """Return the most violating set."""
        self.check(example, w)
        self.search(example, &w[0])
        return np.array(self.found, bool)

    cdef double total(self, SetScores scores, const uint8_t* on) noexcept nogil:
        cdef int64_t k
        cdef double total = 0
        for k in range(self.n_labels):
            if on[k]:
                total += scores.unary[k]
        for k in range(self.searcher.ends.shape[0]):
            if self.both(on, k):
                total += scores.pairs[k]
        return total

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef const uint8_t* truth = &self.truth[example, 0]
        cdef SetScores scores
        self.score(example, w, &scores)
        self.open_cut(0, 0)
        if self.f1 or self.rule.rescale_slack or self.rule.squared:
            self.search_by_counts(scores, truth)
        else:
            self.search_augmented(scores, truth)
        if self.cut.violation > 0:
            return self.add_differences(example, truth, &self.found[0])
        memcpy(&self.found[0], truth, self.n_labels)
        return 0

    cdef int search_augmented(self, SetScores scores, const uint8_t* truth) except -1 nogil:
        cdef int64_t label, errors = 0
        for label in range(self.n_labels):
            self.unary[label] += -1 if truth[label] else 1
        self.searcher.best(scores, &self.found[0])
        for label in range(self.n_labels):
            errors += self.found[label] != truth[label]
        cdef double violation = self.total(scores, &self.found[0]) - self.total(scores, truth)
        if violation > 0:
            self.open_cut(errors, violation - errors)
        return 0

    cdef int search_by_counts(self, SetScores scores, const uint8_t* truth) except -1 nogil:
        cdef int64_t label, tp, fp, best_tp = 0, best_fp = 0, n_true = 0
        cdef double loss, gain, true_score = self.total(scores, truth)
        for label in range(self.n_labels):
            n_true += truth[label]
        cdef const double* best = self.searcher.best_by_counts(scores, truth, n_true)
        for tp in range(n_true + 1):
            for fp in range(tp == n_true, self.n_labels - n_true + 1):
                loss = n_true - tp + fp
                if self.f1:
                    loss /= n_true + tp + fp
                gain = best[tp * (self.n_labels - n_true + 1) + fp] - true_score
                if violation_of(self.rule, loss, gain) > self.cut.violation:
                    self.open_cut(loss, gain)
                    best_tp, best_fp = tp, fp
        if self.cut.violation > 0:
            self.searcher.trace(scores, best_tp, best_fp, &self.found[0])
        return 0
