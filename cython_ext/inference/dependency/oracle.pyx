"""Labelled trees over candidate arcs: parsing, loss-augmented inference and the likelihood."""

cimport cython
from libc.math cimport exp, log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.api.likelihood cimport Likelihood, Sums
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table, add_row
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.dependency.first_order cimport ArcScores
from svmstruct_py.cython_ext.inference.dependency.forest cimport Arc, Forest
from svmstruct_py.cython_ext.inference.dependency.second_order cimport best_projective, climb


@cython.final
cdef class Parser:
    """One thread's searches of a forest. Outside it, a tree is a candidate's row for each word."""

    cdef Forest forest
    cdef ArcScores matrix
    cdef Buffer chart, features, storage
    cdef int32_t* tree

    def __init__(self, Forest forest not None):
        self.forest, self.matrix = forest, ArcScores()
        self.chart, self.features, self.storage = Buffer(), Buffer(), Buffer()

    def parse(
        self, const double[::1] w not None, const double[::1] priors not None, bint summing=False
    ):
        """Return the best trees, and with `summing` each candidate's probability.

        `priors` add to the candidates' scores.
        """
        cdef Forest forest = self.forest
        cdef int64_t[::1] trees = np.empty(forest.offsets.shape[0] - 1, np.int64)
        cdef double[::1] shares = np.empty(forest.table.shape[0] * summing)
        cdef int64_t sentence, k
        cdef int64_t* indptr
        cdef int32_t* indices
        cdef double* scores
        if w.shape[0] != forest.size_psi or priors.shape[0] != forest.table.shape[0]:
            raise ValueError("the weights or the priors do not fit the forest")
        if not (np.abs(priors) < 1e290).all() or (summing and forest.order == 2):
            raise ValueError("priors must be finite, and only the first order has probabilities")
        with nogil:
            for sentence in range(forest.n_sentences):
                forest.open(sentence)
                indptr = forest.measure()
                indices = <int32_t*>self.features.reserve(
                    indptr[2 * forest.n_parts] * sizeof(int32_t)
                )
                forest.hash_parts(indptr, indices)
                forest.score(indptr, indices, &w[0])
                scores = forest.scores
                for k in range(forest.n_arcs):
                    scores[forest.arcs[k].first_part] += priors[forest.first_arc + k]
                self.search()
                for k in range(forest.n_words):
                    trees[forest.first_word + k] = forest.first_arc + self.tree[k + 1]
                if summing:
                    self.sum_trees()
                    for k in range(forest.n_arcs):
                        shares[forest.first_arc + k] = scores[k]
        return np.asarray(trees), np.asarray(shares)

    cdef int search(self) except -1 nogil:
        """Write the best tree under the forest's scores to `tree`."""
        cdef int64_t n = self.forest.n_words, d, a, best
        cdef const double* scores = self.forest.scores
        self.tree = <int32_t*>self.storage.reserve((n + 1) * sizeof(int32_t))
        if self.forest.order == 2:
            best_projective(self.forest, self.chart, self.tree)
            if not self.forest.projective:
                climb(self.forest, self.tree)
            return 0
        self.spread()
        self.matrix.best_tree(self.forest.projective)
        for d in range(1, n + 1):
            best = -1
            for a in range(self.forest.into[d], self.forest.into[d + 1]):
                if self.forest.arcs[a].head == self.matrix.heads[d]:
                    best = a if best < 0 or scores[a] > scores[best] else best
            if best < 0:
                with gil:
                    raise ValueError("the candidates allow no tree")
            self.tree[d] = <int32_t>best
        return 0

    cdef inline double* cell_of(self, int64_t a) noexcept nogil:
        cdef const Arc* arc = self.forest.arcs + a
        return self.matrix.scores + arc.dependent * self.matrix.size + arc.head

    cdef int spread(self) except -1 nogil:
        """Give each pair of words the score of its best relation."""
        cdef int64_t a
        self.matrix.open(self.forest.n_words)
        for a in range(self.forest.n_arcs):
            self.cell_of(a)[0] = max(self.cell_of(a)[0], self.forest.scores[a])
        return 0

    cdef double sum_trees(self) except? -1 nogil:
        """Return log Z, and replace the first order's scores by the arcs' probabilities."""
        cdef int64_t n_arcs = self.forest.n_arcs, a
        cdef const Arc* arcs = self.forest.arcs
        cdef double* scores = self.forest.scores
        cdef double* sums = <double*>self.chart.reserve(n_arcs * sizeof(double))
        memset(sums, 0, n_arcs * sizeof(double))
        self.spread()
        for a in range(n_arcs):
            scores[a] = exp(scores[a] - self.cell_of(a)[0])
            sums[arcs[a].lead] += scores[a]
        for a in range(n_arcs):
            if arcs[a].lead == a:
                self.cell_of(a)[0] += log(sums[a])
        cdef double total = self.matrix.matrix_tree()
        for a in range(n_arcs):
            scores[a] *= self.cell_of(a)[0] / sums[arcs[a].lead]
        return total


@cython.final
cdef class TreeOracle(Oracle):
    """The loss counts the words whose head or relation is wrong.

    `rows` and `row_starts` are those of the forest, and `truth` has its true trees.
    """

    cdef Forest forest
    cdef Parser parser
    cdef FeatureRows rows
    cdef const int64_t[::1] row_starts, truth
    cdef Buffer lists

    def __init__(self, Forest forest not None, FeatureRows rows not None, row_starts, truth):
        self.forest, self.parser, self.lists = forest, Parser(forest), Buffer()
        self.rows, self.row_starts, self.truth = rows, row_starts, truth
        self.tables[0] = rows.place(0, 1)
        self.n_examples, self.size_psi = forest.n_sentences, forest.size_psi
        offsets = np.asarray(forest.offsets)
        if not (
            np.array_equal(row_starts, forest.row_starts())
            and (rows.n_rows, rows.n_features) == (row_starts[self.n_examples], self.size_psi)
            and np.array_equal(np.searchsorted(offsets, truth, "right"), np.arange(1, len(offsets)))
        ):
            raise ValueError("the rows or the true trees do not fit the forest")

    def fork(self):
        arrays = np.asarray(self.row_starts), np.asarray(self.truth)
        return TreeOracle(self.forest.fork(), self.rows, *arrays)

    def psi(self, Py_ssize_t example):
        """Return the indices and values of the true tree's Ψ."""
        check_range([example], self.n_examples)
        self.open_cut(1, 0)
        self.observe(example)
        return self.flatten()

    cdef int32_t* open_truth(self, int64_t example) except NULL nogil:
        """Return the true tree. After it is room for two lists of parts, and a count a row."""
        self.forest.open(example)
        cdef int64_t n = self.forest.n_words, d
        cdef int32_t* tree = <int32_t*>self.lists.reserve(
            (9 * n + 1 + 2 * self.forest.n_parts) * sizeof(int32_t)
        )
        for d in range(n):
            tree[d + 1] = <int32_t>(self.truth[self.forest.first_word + d] - self.forest.first_arc)
        return tree

    cdef int score(self, int64_t example, const double* w) except -1 nogil:
        cdef const Table* table = self.tables
        return self.forest.score(table.indptr + self.row_starts[example], table.indices, w)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int32_t* truth = self.open_truth(example)
        cdef int64_t n = self.forest.n_words, k, half, row, n_true, n_all
        cdef int32_t* parts = truth + n + 1
        cdef int32_t* counts = parts + 8 * n
        cdef double loss = 0, violation = 0
        self.score(example, w)
        cdef const Arc* arcs = self.forest.arcs
        cdef double* scores = self.forest.scores
        for k in range(self.forest.n_arcs):
            scores[arcs[k].first_part] += truth[arcs[k].dependent] != k
        self.parser.search()
        for k in range(1, n + 1):
            loss += self.parser.tree[k] != truth[k]
        n_true = self.forest.list_parts(truth, parts)
        n_all = n_true + self.forest.list_parts(self.parser.tree, parts + n_true)
        memset(counts, 0, 2 * self.forest.n_parts * sizeof(int32_t))
        for k in range(n_all):
            counts[2 * self.forest.leads[parts[k]]] += 1 if k < n_true else -1
            counts[2 * parts[k] + 1] += 1 if k < n_true else -1
        for k in range(n_all):
            violation -= counts[2 * parts[k] + 1] * scores[parts[k]]
        self.open_cut(loss, violation - loss)
        for k in range(n_all):
            for half in range(2):
                row = 2 * parts[k] + 1 if half else 2 * self.forest.leads[parts[k]]
                if counts[row]:
                    self.add_part(0, self.row_starts[example] + row, 0, counts[row])
                    counts[row] = 0
        return 0

    cdef int observe(self, int64_t example) except -1 nogil:
        cdef int32_t* truth = self.open_truth(example)
        cdef int32_t* parts = truth + self.forest.n_words + 1
        cdef int64_t first = self.row_starts[example], k
        self.forest.list_leads()
        for k in range(self.forest.list_parts(truth, parts)):
            self.add_part(0, first + 2 * self.forest.leads[parts[k]], 0, 1)
            self.add_part(0, first + 2 * parts[k] + 1, 0, 1)
        return 0


@cython.final
cdef class TreeLikelihood(Likelihood):
    """Over all the trees of a first-order forest, with crossing arcs or without.

    Its support must be all of w.
    """

    cdef TreeOracle trees

    def __init__(self, TreeOracle trees not None):
        if trees.forest.order != 1:
            raise ValueError("only the first order has probabilities")
        self.outputs = self.trees = trees

    def fork(self):
        return TreeLikelihood(self.trees.fork())

    cdef int observe(self, Py_ssize_t example) except -1 nogil:
        return self.trees.observe(example)

    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil:
        if sums.n_dropped:
            with gil:
                raise ValueError("the support must be all of w")
        self.trees.forest.open(example)
        self.trees.score(example, w)
        cdef double total = self.trees.parser.sum_trees(), either = 0
        cdef const double* shares = self.trees.forest.scores
        cdef int64_t first = self.trees.row_starts[example], a
        for a in range(self.trees.forest.n_arcs - 1, -1, -1):
            add_row(sums.tables, first + 2 * a + 1, factor * shares[a], sums.values, 1)
            either += shares[a]
            if self.trees.forest.arcs[a].lead == a:
                add_row(sums.tables, first + 2 * a, factor * either, sums.values, 1)
                either = 0
        return total
