"""Graphs with features: scores from weights, Ψ, and prediction.

w is laid out as  (node features, labels)  (edge features, columns).  A basis says how much of
each column a pair of labels has.
"""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.graph.field cimport (
    FRACTIONAL, Cell, Field, best_of, fold_leaves, unary_of, unfold_leaves
)
from svmstruct_py.cython_ext.inference.graph.min_cut cimport MinCut
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.base.probabilities cimport total_of
from svmstruct_py.cython_ext.inference.graph.relaxation cimport Relaxation
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table, add_row, score_rows
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.inference.graph.topology cimport Topology


cdef enum:
    # With at most this many rows of edge features, the pairs share their tables.
    FEW_ROWS = 2
    # A prediction may update so many pairs, and each of them so many times more.
    WORK = 200_000
    WORK_A_PAIR = 100


cdef class Graphs(Oracle):
    """Edge e has the features `edges[edge_rows[e]]`.

    An edge from the label a to b has `factors[a, b, k]` of them in the column `columns[a, b, k]`.
    """

    def __init__(
        self,
        Topology topology not None,
        FeatureRows nodes not None,
        FeatureRows edges not None,
        edge_rows,
        columns,
        factors,
    ):
        self.arguments = (topology, nodes, edges, edge_rows, columns, factors)
        self.n_labels, n_others, self.n_terms = columns.shape
        if not 0 < self.n_labels == n_others < 1 << 15 or factors.shape != columns.shape:
            raise ValueError("need a column and a factor for each pair of labels")
        if (nodes.n_rows, len(edge_rows)) != (topology.n_nodes, topology.n_edges):
            raise ValueError("need a row for each node and edge")
        check_range(edge_rows, edges.n_rows)
        check_range(columns, columns.size)
        self.topology, self.edge_rows, self.n_examples = topology, edge_rows, topology.n_graphs
        self.columns = np.stack([columns, columns.swapaxes(0, 1)]).ravel()
        self.factors = np.stack([factors, factors.swapaxes(0, 1)]).ravel()
        self.tables[0] = nodes.place(0, self.n_labels)
        self.tables[1] = edges.place(nodes.n_features * self.n_labels, columns.max() + 1)
        self.size_psi = self.tables[1].base + edges.n_features * self.tables[1].width
        self.by_column = np.zeros(self.tables[1].width)
        self.scores, self.pair_scores = Buffer(), Buffer()
        self.min_cut, self.relaxation = MinCut(), Relaxation()

    def fork(self):
        return Graphs(*self.arguments)

    def psi(self, Py_ssize_t graph, const int32_t[::1] labels not None):
        """Return Ψ as indices and values."""
        check_range([graph], self.n_examples)
        check_range(labels, self.n_labels)
        self.topology.outline(graph, &self.field)
        if labels.shape[0] != self.field.n_nodes:
            raise ValueError("need a label for each node")
        self.open_cut(1, 0)
        self.add_labels(graph, &labels[0])
        return self.flatten()

    def predict(
        self,
        const int64_t[::1] graphs not None,
        const double[::1] w not None,
        int32_t[::1] out not None,
        const double[:, ::1] added=None,
    ):
        """Write the best labels of some graphs among those of all nodes.

        `added` has further scores, by node and label.
        """
        cdef int64_t k, first, node, label
        cdef Field* field = &self.field
        check_range(graphs, self.n_examples)
        self.check(0, w)
        if out.shape[0] != self.topology.n_nodes or (
            added is not None and (added.shape[0], added.shape[1]) != (len(out), self.n_labels)
        ):
            raise ValueError("need a row for each node")
        with nogil:
            for k in range(graphs.shape[0]):
                self.score(graphs[k], &w[0])
                first = self.topology.node_starts[graphs[k]]
                for node in range(0 if added is None else field.n_nodes):
                    for label in range(self.n_labels):
                        unary_of(field, node)[label] += added[first + node, label]
                fold_leaves(field)
                self.label_core(WORK + WORK_A_PAIR * <int64_t>field.n_pairs)
                unfold_leaves(field)
                for node in range(field.n_nodes):
                    out[first + node] = field.labels[node]

    cdef int score(self, int64_t graph, const double* w) except -1 nogil:
        """Make the field that of this graph."""
        cdef Field* field = &self.field
        self.topology.outline(graph, field)
        cdef int64_t n = self.n_labels, size = n * field.n_nodes, pair, edge, kind
        field.n_labels, field.supports = self.n_labels, NULL
        field.unary = <double*>self.scores.reserve(
            (2 * size + 4 * n) * sizeof(double)
            + 4 * n * sizeof(Cell)
            + field.n_pairs * sizeof(double*)
            + field.n_nodes * sizeof(int32_t)
        )
        field.shares, field.scratch = field.unary + size, field.unary + 2 * size
        field.coupling = <Cell*>(field.scratch + 4 * n)
        field.tables = <const double**>(field.coupling + 4 * n)
        field.labels = <int32_t*>(field.tables + field.n_pairs)
        score_rows(&self.tables[0], self.topology.node_starts[graph], field.n_nodes, w, field.unary)
        cdef double total = total_of(field.unary, size)

        cdef const int64_t* firsts = &self.topology.first_edges[self.topology.pair_starts[graph]]
        cdef int64_t n_shared = 2 * self.tables[1].n_rows, n_own = field.n_pairs
        if self.tables[1].n_rows <= FEW_ROWS and n_own:
            n_own = min(n_own, firsts[n_own] - firsts[0] - n_own)  # those with several edges
        else:
            n_shared = 0
        cdef double* shared = <double*>self.pair_scores.reserve(
            (n_shared + n_own) * n * n * sizeof(double)
        )
        cdef double* own = shared + n_shared * n * n
        for kind in range(n_shared):
            total += self.score_edge(kind >> 1, kind & 1, w, shared + kind * n * n, False)
        for pair in range(field.n_pairs):
            edge = firsts[pair]
            if n_shared and firsts[pair + 1] == edge + 1:
                kind = 2 * self.edge_rows[edge] + self.topology.is_reversed[edge]
                field.tables[pair] = shared + kind * n * n
                continue
            for edge in range(firsts[pair], firsts[pair + 1]):
                total += self.score_edge(
                    self.edge_rows[edge], self.topology.is_reversed[edge], w, own,
                    edge > firsts[pair],
                )
            field.tables[pair], own = own, own + n * n
        if not isfinite(total):
            with gil:
                raise OverflowError("a score overflowed")
        return 0

    cdef double score_edge(
        self, int64_t row, bint is_reversed, const double* w, double* table, bint adds
    ) noexcept nogil:
        """Write an edge's scores to its pair's table, or add them. Return a sum of some."""
        cdef int64_t n_cells = self.n_labels * self.n_labels, n_terms = self.n_terms, cell, k
        cdef const int32_t* columns = &self.columns[is_reversed * n_cells * n_terms]
        cdef const double* factors = &self.factors[is_reversed * n_cells * n_terms]
        cdef double* by_column = &self.by_column[0]
        cdef double score, total = 0
        score_rows(&self.tables[1], row, 1, w, by_column)
        if n_terms == 1 and not adds:
            for cell in range(n_cells):
                table[cell] = factors[cell] * by_column[columns[cell]]
            return total_of(table, n_cells)
        for cell in range(n_cells):
            score = table[cell] if adds else 0
            for k in range(cell * n_terms, (cell + 1) * n_terms):
                score += factors[k] * by_column[columns[k]]
            table[cell], total = score, total + score
        return total

    cdef int label_core(self, int64_t work) except -1 nogil:
        """Give whole labels to the nodes that are not peeled: the best, if `work` suffices."""
        cdef Field* field = &self.field
        cdef int32_t node
        if field.n_peeled == field.n_pairs or field.n_labels == 1:
            for node in range(field.n_nodes):
                field.labels[node] = best_of(unary_of(field, node), field.n_labels)
            return 0
        if field.n_labels == 2:
            if not self.min_cut.solve(field, NULL):
                return 0
            for node in range(field.n_nodes):
                if not field.is_peeled[node] and field.labels[node] != FRACTIONAL:
                    unary_of(field, node)[1 - field.labels[node]] = -INFINITY
        return self.relaxation.label(field, work)

    cdef int add(self, int32_t table, int64_t row, int64_t column, double factor) except -1 nogil:
        cdef const Table* rows = &self.tables[table]
        if self.totals == NULL:
            return self.add_part(table, row, column, factor)
        add_row(rows, row, factor, self.totals + rows.base + column, rows.width)
        return 0

    cdef int add_pair(
        self, int64_t pair, int32_t first, int32_t second, double factor
    ) except -1 nogil:
        """Add the parts of a pair's edges under two labels. `pair` counts through all graphs."""
        cdef int64_t edge, at, k, n = self.n_labels
        for edge in range(self.topology.first_edges[pair], self.topology.first_edges[pair + 1]):
            at = ((self.topology.is_reversed[edge] * n + first) * n + second) * self.n_terms
            for k in range(at, at + self.n_terms):
                if self.factors[k]:
                    self.add(1, self.edge_rows[edge], self.columns[k], factor * self.factors[k])
        return 0

    cdef int add_labels(self, int64_t graph, const int32_t* labels) except -1 nogil:
        cdef int64_t first = self.topology.node_starts[graph], node, pair
        cdef const int32_t* ends = &self.topology.ends[0]
        for node in range(first, self.topology.node_starts[graph + 1]):
            self.add(0, node, labels[node - first], 1)
        for pair in range(self.topology.pair_starts[graph], self.topology.pair_starts[graph + 1]):
            self.add_pair(pair, labels[ends[2 * pair]], labels[ends[2 * pair + 1]], 1)
        return 0
