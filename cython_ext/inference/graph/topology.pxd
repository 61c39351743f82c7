cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from svmstruct_py.cython_ext.inference.graph.field cimport Field


@cython.final
cdef class Topology:
    cdef readonly int64_t n_graphs, n_nodes, n_edges, n_pairs
    cdef readonly object cyclic
    cdef const int64_t[::1] node_starts
    cdef int64_t[::1] pair_starts, first_edges, first_arcs
    cdef int32_t[::1] ends, peeled, n_peeled, arcs
    cdef uint8_t[::1] is_reversed, leaf_sides, is_peeled

    cdef int find_pairs(self, const int64_t[:, ::1] edges) except -1
    cdef int peel(self) except -1
    cdef void outline(self, int64_t graph, Field* field) noexcept nogil
