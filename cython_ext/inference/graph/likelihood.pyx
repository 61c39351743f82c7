"""A CRF on forests, by sum-product (Pearl 1988)."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.graph.field cimport Field, arc_score, unary_of
from svmstruct_py.cython_ext.inference.graph.graphs cimport Graphs
from svmstruct_py.cython_ext.api.likelihood cimport Likelihood, Sums, add_rows
from svmstruct_py.cython_ext.base.probabilities cimport softmax
from svmstruct_py.cython_ext.api.rows import check_range


cdef class ForestLikelihood(Likelihood):
    cdef Graphs graphs
    cdef const int32_t[::1] truth
    cdef Buffer storage
    cdef double* joints  # by pair: (the parent's label, the leaf's)

    def __init__(self, Graphs graphs not None, truth):
        check_range(truth, graphs.n_labels)
        if len(truth) != graphs.topology.n_nodes or graphs.topology.cyclic.any():
            raise ValueError("need forests, and a label for each node")
        self.outputs = self.graphs = Graphs(*graphs.arguments)
        self.truth, self.storage = truth, Buffer()

    def fork(self):
        return ForestLikelihood(self.graphs, np.asarray(self.truth))

    def marginals(self, const double[::1] w not None):
        """Return how likely each label of each node is."""
        cdef double[:, ::1] out = np.zeros((self.graphs.topology.n_nodes, self.graphs.n_labels))
        cdef Field* field = &self.graphs.field
        cdef int64_t graph
        self.graphs.check(0, w)
        with nogil:
            for graph in range(self.graphs.n_examples):
                self.sum_product(graph, &w[0])
                memcpy(
                    &out[self.graphs.topology.node_starts[graph], 0],
                    field.unary,
                    sizeof(double) * field.n_nodes * field.n_labels,
                )
        return np.asarray(out)

    cdef int observe(self, Py_ssize_t example) except -1 nogil:
        cdef int64_t first = self.graphs.topology.node_starts[example]
        return self.graphs.add_labels(example, &self.truth[first])

    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil:
        cdef double log_partition = self.sum_product(example, w)
        cdef Field* field = &self.graphs.field
        cdef int64_t base = self.graphs.topology.pair_starts[example], pair, edge, k
        cdef int64_t n_cells = field.n_labels * field.n_labels, n_terms = self.graphs.n_terms, at
        cdef const int64_t* firsts = &self.graphs.topology.first_edges[base]
        cdef double* by_column = &self.graphs.by_column[0]
        for pair in range(field.n_pairs):
            for edge in range(firsts[pair], firsts[pair + 1]):
                # The basis for a reversed edge is the one for an edge that starts at the leaf.
                at = self.graphs.topology.is_reversed[edge] == field.leaf_sides[pair]
                at *= n_cells * n_terms
                memset(by_column, 0, self.graphs.by_column.shape[0] * sizeof(double))
                for k in range(n_cells * n_terms):
                    by_column[self.graphs.columns[at + k]] += (
                        self.graphs.factors[at + k] * self.joints[pair * n_cells + k // n_terms]
                    )
                add_rows(sums, 1, self.graphs.edge_rows[edge], 1, by_column, factor)
        add_rows(
            sums, 0, self.graphs.topology.node_starts[example], field.n_nodes, field.unary, factor
        )
        return log_partition

    cdef double sum_product(self, int64_t graph, const double* w) except? -1 nogil:
        """Return log Z. The field's unary scores become marginals, and `joints` the pairs'."""
        self.graphs.score(graph, w)
        cdef Field* field = &self.graphs.field
        cdef int64_t n = field.n_labels
        cdef int32_t k, arc, own, other
        cdef double* leaf
        cdef double* parent
        cdef double* given
        cdef double log_partition = 0
        self.joints = <double*>self.storage.reserve(field.n_pairs * n * n * sizeof(double))
        for k in range(field.n_peeled):
            arc = field.peeled[k]
            leaf, parent = unary_of(field, field.ends[arc]), unary_of(field, field.ends[arc ^ 1])
            for other in range(field.n_labels):
                given = self.joints + ((arc >> 1) * n + other) * n
                for own in range(field.n_labels):
                    given[own] = leaf[own] + arc_score(field, arc, own, other)
                parent[other] += softmax(given, n)
        for k in range(field.n_nodes):
            if not field.is_peeled[k]:
                log_partition += softmax(unary_of(field, k), n)
        for k in range(field.n_peeled - 1, -1, -1):
            arc = field.peeled[k]
            leaf, parent = unary_of(field, field.ends[arc]), unary_of(field, field.ends[arc ^ 1])
            memset(leaf, 0, n * sizeof(double))
            for other in range(field.n_labels):
                given = self.joints + ((arc >> 1) * n + other) * n
                for own in range(field.n_labels):
                    given[own] *= parent[other]
                    leaf[own] += given[own]
        return log_partition
