"""The CRF over derivations (Finkel et al. 2008): from expected counts back to the weights."""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Node
from svmstruct_py.cython_ext.inference.tree.inside_outside cimport InsideOutside, SentenceCounts
from svmstruct_py.cython_ext.api.likelihood cimport Likelihood, Sums, add_rows, singles
from svmstruct_py.cython_ext.inference.tree.parses cimport LABELS, RULES, Parses
from svmstruct_py.cython_ext.base.probabilities cimport fill
from svmstruct_py.cython_ext.base.simd cimport add_scaled


cdef class ParseMarginals(Likelihood):
    """Sums over the derivations of sentences that need have no trees."""

    cdef Parses parses
    cdef InsideOutside chart
    cdef SentenceCounts counts
    cdef Buffer storage

    def __init__(self, Parses parses not None):
        self.outputs = self.parses = parses.fork()
        self.chart, self.storage = InsideOutside(parses.grammar), Buffer()

    def fork(self):
        return ParseMarginals(self.parses)

    def chains(self, Py_ssize_t example, const double[::1] w not None):
        """Return the probability of each chain at each span, by length and then by start.

        Return None if there is no derivation.
        """
        self.parses.check(example, w)
        cdef int64_t n = (self.parses.n_nodes(example) + 1) // 2
        cdef double[:, ::1] out = np.zeros((n * (n + 1) // 2, self.parses.grammar.n_chains))
        cdef double log_partition
        with nogil:
            log_partition = self.count(example, &w[0], &out[0, 0])
        if log_partition != -INFINITY and not isfinite(log_partition):
            raise OverflowError("a score overflowed")
        return np.asarray(out) if isfinite(log_partition) else None

    cdef double count(self, Py_ssize_t example, const double* w, double* chains) except? -1 nogil:
        """Fill `counts`, and return log Z."""
        self.parses.score(example, w)
        self.parses.tabulate(example, w)
        cdef const int64_t* candidates = self.parses.scores.candidate_starts
        cdef int64_t n = self.parses.scores.n_words, n_tags = candidates[n] - candidates[0]
        cdef int64_t n_rules = self.parses.lexical_base - self.parses.rule_base
        cdef int64_t wide = n * self.width(RULES), narrow = n * self.width(LABELS)
        cdef int64_t size = n_tags + n_rules + 4 * wide + narrow * (n + 7) // 2
        cdef SentenceCounts* counts = &self.counts
        counts.tags = <double*>self.storage.reserve(size * sizeof(double))
        fill(counts.tags, size, 0)
        counts.rules, counts.chains = counts.tags + n_tags, chains
        counts.first_word = counts.rules + n_rules
        counts.last_word, counts.split_word = counts.first_word + wide, counts.first_word + 2 * wide
        counts.length = counts.first_word + 3 * wide
        # Room is left for the labels by first word and by last word.
        counts.split_labels = counts.length + wide + 2 * narrow
        counts.span_labels = counts.split_labels + narrow
        cdef double log_partition = self.chart.inside(&self.parses.scores)
        if isfinite(log_partition):
            self.chart.outside(counts)
        return log_partition

    cdef int64_t width(self, int table) noexcept nogil:
        return self.parses.tables[table].width if self.parses.tables[table].n_features else 0

    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil:
        cdef double log_partition = self.count(example, w, NULL)
        cdef SentenceCounts* counts = &self.counts
        cdef const int64_t* candidates = self.parses.scores.candidate_starts
        cdef int64_t first = self.parses.starts[example], n = self.parses.scores.n_words, k, role
        cdef int64_t narrow = self.width(LABELS), n_words = self.parses.n_words, length
        cdef double* by_label = counts.split_labels - 2 * n * narrow
        cdef double* span = counts.span_labels
        cdef double* lexical = singles(sums, self.parses.lexical_base)
        for k in range(candidates[0], candidates[n]):
            lexical[self.parses.lexical_rules[k]] += factor * counts.tags[k - candidates[0]]
        k = self.parses.lexical_base - self.parses.rule_base
        add_scaled(singles(sums, self.parses.rule_base), factor, counts.rules, k)
        for role in range(4):
            k = role * n_words + (first if role < 3 else 0)
            add_rows(sums, RULES, k, n, counts.first_word + role * n * self.width(RULES), factor)
        for length in range(1, n + 1):
            k = (n - length + 1) * narrow
            add_scaled(by_label, 1, span, k)
            add_scaled(by_label + (n + length - 1) * narrow, 1, span, k)
            span += k
        for role in range(3):
            add_rows(sums, LABELS, role * n_words + first, n, by_label + role * n * narrow, factor)
        k = self.parses.span_starts[example]
        add_rows(sums, LABELS, k, n * (n + 1) // 2, counts.span_labels, factor)
        return log_partition


cdef class ParseLikelihood(ParseMarginals):
    """`truth` has all the sentences' nodes."""

    cdef const int32_t[:, ::1] truth

    def __init__(self, Parses parses not None, truth):
        ParseMarginals.__init__(self, parses)
        parses.check_nodes(truth, 0, parses.n_examples)
        self.truth = truth

    def fork(self):
        return ParseLikelihood(self.parses, np.asarray(self.truth))

    cdef int observe(self, Py_ssize_t example) except -1 nogil:
        cdef int64_t first = 2 * self.parses.starts[example] - example, k
        for k in range(self.parses.n_nodes(example)):
            self.parses.add_node(example, (<const Node*>&self.truth[first, 0])[k], True, True, 1)
        return 0
