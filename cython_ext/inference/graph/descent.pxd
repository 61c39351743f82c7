"""Coordinate descent on the multipliers of the LP relaxation."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from svmstruct_py.cython_ext.inference.graph.field cimport CORE, Field, best_of
from svmstruct_py.cython_ext.base.simd cimport max_plus


cdef inline double descend(
    const Field* field, double* multipliers, double* rests, int32_t n_passes
) noexcept nogil:
    """Go to and fro over the core's pairs. Return the bound, if there was a pass.

    `rests` receives each node's scores less the multipliers of its arcs.
    """
    cdef int64_t n = field.n_labels, node, k, label
    cdef int32_t number, turn, pair
    cdef double bound = 0
    memcpy(rests, field.unary, n * field.n_nodes * sizeof(double))
    for node in range(field.n_nodes):
        for k in range(field.first_arcs[node], field.first_arcs[node + 1]):
            for label in range(n):
                rests[node * n + label] -= multipliers[field.arcs[k] * n + label]
    for number in range(n_passes):
        for turn in range(field.n_pairs):
            pair = field.n_pairs - 1 - turn if number & 1 else turn
            if field.leaf_sides[pair] == CORE:
                shake_hands(
                    field.tables[pair],
                    n,
                    multipliers + 2 * n * pair,
                    rests + n * field.ends[2 * pair],
                    rests + n * field.ends[2 * pair + 1],
                    field.scratch,
                )
    for node in range(field.n_nodes):
        if not field.is_peeled[node]:
            bound += rests[node * n + best_of(rests + node * n, field.n_labels)]
    return bound


cdef inline void shake_hands(
    const double* table, int64_t n, double* own, double* first, double* second, double* scratch
) noexcept nogil:
    """Hand all that a pair can to its two nodes, so its own maximum is 0 (Tourani et al. 2018)."""
    cdef int64_t a, b
    cdef double top
    for a in range(n):
        own[a] += first[a]
        own[n + a] += second[a]
    max_plus(scratch, own, table, n, 1)
    for b in range(n):
        second[b] = (own[n + b] + scratch[b]) / 2
        own[n + b] -= second[b]
    for a in range(n):
        top = -INFINITY
        for b in range(n):
            top = max(top, table[a * n + b] + own[n + b])
        first[a], own[a] = own[a] + top, -top
    max_plus(scratch, own, table, n, 1)
    for b in range(n):
        second[b] += own[n + b] + scratch[b]
        own[n + b] = -scratch[b]
