"""The greedy search over partitions. Ψ is the sum of the rows of the pairs within clusters."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.inference.partition.merging cimport Merger
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.inference.partition.pair_graph cimport PairGraph
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table, add_row, dot_row
from svmstruct_py.cython_ext.api.rows import check_range


cdef class MergeOracle(Oracle):
    """`truth` is the first item of each item's cluster, counted within its set.

    The loss is the number of wrong pairs, or with `muc` 1 - F1 of the MUC score. If the
    search ends below the truth, the truth is its answer.
    """

    cdef tuple arguments
    cdef PairGraph graph
    cdef Merger merger
    cdef Table pairs
    cdef const int32_t[::1] truth
    cdef bint muc
    cdef double[::1] scores, total
    cdef int32_t[::1] found
    cdef int64_t[::1] wrong

    def __init__(self, FeatureRows rows not None, PairGraph graph not None, truth, bint muc):
        self.arguments = (rows, graph, truth, muc)
        self.graph, self.truth, self.muc = graph, truth, muc
        if rows.n_rows != graph.n_pairs or len(truth) != graph.n_items or not rows.n_features:
            raise ValueError("need one row a pair, one cluster an item, and a feature")
        sets = graph.arrays()[0]
        firsts = truth + np.repeat(sets[:graph.n_sets], np.diff(sets))
        check_range(truth, graph.most_items)
        if (firsts > np.arange(graph.n_items)).any() or (firsts[firsts] != firsts).any():
            raise ValueError("a cluster must be named by its first item")
        self.n_examples, self.size_psi = graph.n_sets, rows.n_features
        self.pairs, self.merger = rows.place(0, 1), Merger(graph)
        self.scores, self.total = np.empty(graph.most_pairs), np.zeros(rows.n_features)
        self.found = np.empty(graph.most_items, np.int32)
        self.wrong = np.empty(graph.most_pairs, np.int64)

    def fork(self):
        return MergeOracle(*self.arguments)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t first = self.graph.sets[example], end = self.graph.sets[example + 1]
        cdef const int64_t* starts = &self.graph.starts[0]
        cdef int64_t item, other, k, n_wrong = 0
        cdef double* scores = &self.scores[0]
        cdef double change = 0 if self.muc else 1, gain = 0
        cdef bint same
        for item in range(first, end):
            for k in range(starts[item], starts[item + 1]):
                same = self.truth[self.graph.partners[k]] == self.truth[item]
                scores[k - starts[first]] = dot_row(&self.pairs, k, w, 1) + (1 - 2 * same) * change
        self.merger.load(example, scores)
        if self.muc:
            self.merger.add_muc(&self.truth[first])
        self.merger.run(&self.found[0])

        for item in range(first, end):
            for k in range(starts[item], starts[item + 1]):
                other = self.graph.partners[k]
                same = self.truth[other] == self.truth[item]
                if same != (self.found[other - first] == self.found[item - first]):
                    gain += (1 - 2 * same) * scores[k - starts[first]] - change
                    add_row(&self.pairs, k, 2 * same - 1, &self.total[0], 1)
                    self.wrong[n_wrong] = k
                    n_wrong += 1
        self.open_cut(self.merger.muc_loss() if self.muc else n_wrong, gain)
        self.drain(n_wrong)
        if self.cut.violation <= 0:
            self.open_cut(0, 0)
        return 0

    cdef int drain(self, int64_t n_wrong) except -1 nogil:
        """Move `total` into the cut. Thousands of wrong pairs share far fewer features."""
        cdef int64_t row, k
        cdef int32_t feature
        for row in (&self.wrong[0])[:n_wrong]:
            for k in range(self.pairs.indptr[row], self.pairs.indptr[row + 1]):
                feature = self.pairs.indices[k]
                if self.total[feature] != 0:
                    self.add_part(SINGLE, 0, feature, self.total[feature])
                    self.total[feature] = 0
        return 0
