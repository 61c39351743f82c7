"""The loss-augmented search on a graph, under a loss that adds up over the nodes."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.inference.graph.field cimport (
    FRACTIONAL, Cell, Field, core_score, couple, fold_leaves, shares_of, unary_of, unfold_leaves
)
from svmstruct_py.cython_ext.inference.graph.graphs cimport Graphs
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.inference.graph.relaxation cimport state_words
from svmstruct_py.cython_ext.api.rows import check_range


cdef enum:
    # Early weights soon change, so a graph's first searches sweep its LP only a few times.
    FIRST_SWEEPS = 4
    SEARCHES_A_SWEEP = 6
    MOST_SWEEPS = 200
    # A search for whole labels may update so many pairs, and each of them so many times more.
    WORK = 10_000
    WORK_A_PAIR = 10
    # Up to this many, the weights are few.
    WEIGHTS_A_NODE = 4


cdef class GraphOracle(Graphs):
    """`losses` is by true and found label.

    Unless it is `relaxed`, it finds whole labels, which in a large core may not be the best.
    Otherwise a cut is a point of the local polytope, and its violation a bound for all of them.
    Each search of a graph then goes on from the last, so the two close in as w settles.
    """

    cdef Graphs graphs
    cdef const int32_t[::1] truth
    cdef const double[:, ::1] losses
    cdef bint relaxed
    cdef double[::1] dense
    # Shared with the forks: what each pair keeps between searches, and each graph's count of those.
    cdef double[:, ::1] states
    cdef int64_t[::1] n_searches

    def __init__(self, Graphs graphs not None, truth, losses, bint relaxed, GraphOracle twin=None):
        Graphs.__init__(self, *graphs.arguments)
        check_range(truth, self.n_labels)
        if len(truth) != self.topology.n_nodes or losses.shape != (self.n_labels, self.n_labels):
            raise ValueError("need a label for each node, and a loss for each pair of labels")
        self.graphs, self.truth, self.losses, self.relaxed = graphs, truth, losses, relaxed
        self.dense = np.zeros(min(self.size_psi, WEIGHTS_A_NODE * self.topology.n_nodes))
        if twin is not None:
            if twin.graphs is not graphs or twin.relaxed != relaxed:
                raise ValueError("the twin is for another search")
            self.states, self.n_searches = twin.states, twin.n_searches
            return
        n_pairs = self.topology.n_pairs if relaxed and self.topology.cyclic.any() else 0
        self.states = np.zeros((n_pairs, state_words(self.n_labels) if self.n_labels > 2 else 1))
        self.n_searches = np.zeros(self.n_examples, np.int64)

    def fork(self):
        truth, losses = np.asarray(self.truth), np.asarray(self.losses)
        return GraphOracle(self.graphs, truth, losses, self.relaxed, self)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef Field* field = &self.field
        cdef const int32_t* truth = &self.truth[self.topology.node_starts[example]]
        cdef int32_t n = self.n_labels, node, pair, label
        cdef double true_score = 0, score, bound
        self.score(example, w)
        for node in range(field.n_nodes):
            true_score += unary_of(field, node)[truth[node]]
            for label in range(n):
                unary_of(field, node)[label] += self.losses[truth[node], label]
        for pair in range(field.n_pairs):
            label = truth[field.ends[2 * pair]]
            true_score += field.tables[pair][label * n + truth[field.ends[2 * pair + 1]]]
        fold_leaves(field)
        bound = self.search_core(example, &score)

        self.open_cut(0, 0)
        if score > true_score:
            unfold_leaves(field)
            self.add_difference(example, truth)
        if not (self.cut.n_parts or self.cut.bound):  # the truth is as good, but for rounding
            true_score = max(true_score, score)
        self.cut.violation = max(bound - true_score, 0)
        return 0

    cdef double search_core(self, int64_t graph, double* score) except? -1 nogil:
        """Write the score of what is found, and return a bound on the best."""
        cdef Field* field = &self.field
        cdef double* state
        cdef int64_t n_sweeps
        if not self.relaxed or field.n_peeled == field.n_pairs or field.n_labels == 1:
            self.label_core(WORK + WORK_A_PAIR * <int64_t>field.n_pairs)
        else:
            state = &self.states[self.topology.pair_starts[graph], 0]
            if field.n_labels > 2:
                n_sweeps = FIRST_SWEEPS + self.n_searches[graph] // SEARCHES_A_SWEEP
                self.n_searches[graph] += 1
                n_sweeps = min(n_sweeps, MOST_SWEEPS)
                return self.relaxation.tighten(field, state, <int32_t>n_sweeps, score)
            self.min_cut.solve(field, state)
        score[0] = core_score(field)
        return score[0]

    cdef int add_difference(self, int64_t graph, const int32_t* truth) except -1 nogil:
        """Add Ψ of the truth less that of the field's point, and the loss.

        With few weights, a cut is shortest as one dense vector. Otherwise it comes in pieces:
        mistakes share no term if no pair that they touch spans the gap between them.
        """
        cdef Field* field = &self.field
        cdef bint is_dense = self.size_psi <= WEIGHTS_A_NODE * <int64_t>field.n_nodes
        cdef int32_t node, other, pair = 0, first = 0, reach = 0
        cdef int64_t k, first_pair = self.topology.pair_starts[graph]
        cdef double loss = 0
        self.totals = &self.dense[0] if is_dense else NULL
        for node in range(field.n_nodes):
            if field.labels[node] != truth[node]:
                loss += self.add_node(self.topology.node_starts[graph], node, truth[node])
                reach = max(reach, node + 1)
            while pair < field.n_pairs and field.ends[2 * pair] == node:
                other = field.ends[2 * pair + 1]
                if field.labels[node] != truth[node] or field.labels[other] != truth[other]:
                    self.add_edges(first_pair, pair, truth[node], truth[other])
                    reach = max(reach, other + 1)
                pair += 1
            if reach == node + 1:
                if not is_dense:
                    self.close_piece(first, reach, loss)
                self.cut.bound, loss = self.cut.bound + loss, 0
            if reach <= node + 1:
                first = node + 1
        self.totals = NULL
        for k in range(self.size_psi if is_dense else 0):
            if self.dense[k]:
                self.add_part(SINGLE, 0, k, self.dense[k])
                self.dense[k] = 0
        return 0

    cdef double add_node(self, int64_t base, int32_t node, int32_t true) except? -1 nogil:
        """Return the loss."""
        cdef int32_t label, found = self.field.labels[node]
        cdef double share, missed = 0, loss = 0
        for label in range(self.n_labels):
            share = shares_of(&self.field, node)[label] if found == FRACTIONAL else label == found
            if share and label != true:
                self.add(0, base + node, label, -share)
                missed, loss = missed + share, loss + share * self.losses[true, label]
        self.add(0, base + node, true, missed)
        return loss

    cdef int add_edges(
        self, int64_t base, int32_t pair, int32_t first, int32_t second
    ) except -1 nogil:
        """`first` and `second` are the true labels."""
        cdef int32_t k
        cdef double missed = 0
        cdef Cell cell
        for k in range(couple(&self.field, pair)):
            cell = self.field.coupling[k]
            if cell.first != first or cell.second != second:
                self.add_pair(base + pair, cell.first, cell.second, -cell.mass)
                missed += cell.mass
        return self.add_pair(base + pair, first, second, missed)
