"""The shape of some graphs, worked out once: their pairs, their trees and their cores."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.inference.graph.field cimport CORE, Field
from svmstruct_py.cython_ext.api.rows import check_offsets


@cython.final
cdef class Topology:
    """Graph g has the nodes from `node_starts[g]` on. `cyclic` says which have a core.

    An edge is two of those numbers. The edges ascend by their lower node, and then by the higher.
    """

    def __init__(
        self, const int64_t[::1] node_starts not None, const int64_t[:, ::1] edges not None
    ):
        if not node_starts.shape[0] or edges.shape[1] != 2:
            raise ValueError("need the graphs' starts, and two nodes an edge")
        self.node_starts, self.n_graphs = node_starts, node_starts.shape[0] - 1
        self.n_nodes, self.n_edges = node_starts[self.n_graphs], edges.shape[0]
        check_offsets(node_starts, self.n_nodes)
        # A minimum cut may double the graph, and has two arcs an edge.
        if 4 * max(self.n_nodes, self.n_edges) > INT32_MAX:
            raise ValueError("more than 2^29 nodes or edges")
        self.find_pairs(edges)
        self.peel()
        self.cyclic = np.diff(self.pair_starts) > np.asarray(self.n_peeled)

    cdef int find_pairs(self, const int64_t[:, ::1] edges) except -1:
        cdef int64_t graph, first, end, low, high, key, last = -1, edge = 0, pair = 0
        self.pair_starts = np.zeros(self.n_graphs + 1, np.int64)
        self.first_edges = np.empty(self.n_edges + 1, np.int64)
        self.ends = np.empty(2 * self.n_edges, np.int32)
        self.is_reversed = np.empty(self.n_edges, np.uint8)
        for graph in range(self.n_graphs):
            first, end = self.node_starts[graph], self.node_starts[graph + 1]
            while edge < self.n_edges and min(edges[edge, 0], edges[edge, 1]) < end:
                low, high = min(edges[edge, 0], edges[edge, 1]), max(edges[edge, 0], edges[edge, 1])
                if not first <= low < high < end or low * self.n_nodes + high < last:
                    break
                key, self.is_reversed[edge] = low * self.n_nodes + high, edges[edge, 0] == high
                if key != last:
                    self.ends[2 * pair] = <int32_t>(low - first)
                    self.ends[2 * pair + 1] = <int32_t>(high - first)
                    self.first_edges[pair], last = edge, key
                    pair += 1
                edge += 1
            self.pair_starts[graph + 1] = pair
        if edge < self.n_edges:
            raise ValueError("the edges must ascend, and each join two nodes of one graph")
        self.n_pairs, self.first_edges[pair] = pair, edge
        return 0

    cdef int peel(self) except -1:
        """A leaf's one arc is the exclusive or of those that it has left."""
        cdef int64_t[::1] degrees = np.zeros(self.n_nodes + 1, np.int64)
        cdef int32_t[::1] left = np.zeros(self.n_nodes, np.int32)
        cdef int64_t graph, first, pairs, node, leaf, total = 0
        cdef int32_t arc, n_arcs
        cdef const int32_t* ends
        self.peeled = np.empty(self.n_nodes, np.int32)
        self.n_peeled = np.zeros(self.n_graphs, np.int32)
        self.leaf_sides = np.full(self.n_pairs, CORE, np.uint8)
        self.is_peeled = np.zeros(self.n_nodes, np.uint8)
        self.first_arcs, self.arcs = degrees, np.empty(2 * self.n_pairs, np.int32)
        for graph in range(self.n_graphs):
            first, pairs = self.node_starts[graph], self.pair_starts[graph]
            ends, n_arcs = &self.ends[2 * pairs], 2 * <int32_t>(self.pair_starts[graph + 1] - pairs)
            for arc in range(n_arcs):
                degrees[first + ends[arc]] += 1
                left[first + ends[arc]] ^= arc
            for node in range(first, self.node_starts[graph + 1]):
                leaf = node
                while degrees[leaf] == 1:
                    arc, degrees[leaf], self.is_peeled[leaf] = left[leaf], 0, True
                    self.peeled[first + self.n_peeled[graph]] = arc
                    self.n_peeled[graph] += 1
                    self.leaf_sides[pairs + (arc >> 1)] = arc & 1
                    leaf = first + ends[arc ^ 1]
                    degrees[leaf] -= 1
                    left[leaf] ^= arc ^ 1
            # Each degree becomes where the node's arcs end, and they are filled in from there.
            for node in range(first, self.node_starts[graph + 1]):
                total += degrees[node]
                self.first_arcs[node] = total
            for arc in range(n_arcs - 1, -1, -1):
                if self.leaf_sides[pairs + (arc >> 1)] == CORE:
                    self.first_arcs[first + ends[arc]] -= 1
                    self.arcs[self.first_arcs[first + ends[arc]]] = arc
        self.first_arcs[self.n_nodes] = total
        return 0

    cdef void outline(self, int64_t graph, Field* field) noexcept nogil:
        """Fill in all that does not depend on the scores."""
        cdef int64_t node = self.node_starts[graph], pair = self.pair_starts[graph]
        field.n_nodes = <int32_t>(self.node_starts[graph + 1] - node)
        field.n_pairs = <int32_t>(self.pair_starts[graph + 1] - pair)
        field.ends, field.leaf_sides = &self.ends[2 * pair], &self.leaf_sides[pair]
        field.n_peeled, field.peeled = self.n_peeled[graph], &self.peeled[node]
        field.is_peeled = &self.is_peeled[node]
        field.first_arcs, field.arcs = &self.first_arcs[node], &self.arcs[0]
