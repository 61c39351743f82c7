"""Two kinds of coordinate descent on the LP's multipliers.

Tree-reweighted message passing (Kolmogorov 2006) goes through the nodes in order. Each takes all
that it can from the pairs behind it, and shares that out among those ahead, so one pass carries
news across the whole graph. Levelling (Tourani et al. 2018) reaches only as far as a pair's nodes,
but favours no direction, and so leaves multipliers that alternating directions can go on from.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from svmstruct_py.cython_ext.inference.graph.field cimport CORE, Field, arc_score, best_of, unary_of
from svmstruct_py.cython_ext.base.simd cimport max_plus


cdef inline double pass_messages(
    const Field* field, double* multipliers, int32_t n_turns
) noexcept nogil:
    """Go forth and back so many times, at least once. Return the bound."""
    cdef int32_t node
    cdef double bound = 0
    for _ in range(n_turns):
        for node in range(field.n_nodes):
            if not field.is_peeled[node]:
                pass_on(field, multipliers, node, 1)
        bound = 0
        for node in range(field.n_nodes - 1, -1, -1):
            if not field.is_peeled[node]:
                bound += pass_on(field, multipliers, node, 0)
    return bound


cdef inline double pass_on(
    const Field* field, double* multipliers, int32_t node, int32_t behind
) noexcept nogil:
    """Return the node's part of the bound. The pairs in which it is the side `behind` have none."""
    cdef int64_t first = field.first_arcs[node], end = field.first_arcs[node + 1]
    cdef int64_t n = field.n_labels, k, a, b, n_ahead = 0
    cdef int32_t arc
    cdef double* rest = <double*>memcpy(field.scratch, unary_of(field, node), n * sizeof(double))
    cdef double* own
    cdef const double* table
    cdef double top
    for k in range(first, end):
        arc = field.arcs[k]
        own, table = multipliers + arc * n, field.tables[arc >> 1]
        if arc & 1 != behind:
            n_ahead += 1
        elif behind:
            max_plus(own, own - n, table, n, 1)
            for a in range(n):
                own[a] = -own[a]
        else:
            for a in range(n):
                top = -INFINITY
                for b in range(n):
                    top = max(top, table[a * n + b] + own[n + b])
                own[a] = -top
        for a in range(n):
            rest[a] -= own[a]
    top = rest[best_of(rest, field.n_labels)]
    cdef double share = 1.0 / max(n_ahead, end - first - n_ahead, 1)
    for k in range(first, end):
        if field.arcs[k] & 1 != behind:
            own = multipliers + field.arcs[k] * n
            for a in range(n):
                own[a] += share * (rest[a] - top)
    return top


cdef inline void follow_messages(Field* field, const double* multipliers) noexcept nogil:
    """Label each node by the labels before it and the messages from after it."""
    cdef int64_t n = field.n_labels, k
    cdef int32_t node, arc, label
    cdef double* scores = field.scratch
    for node in range(field.n_nodes):
        memcpy(scores, unary_of(field, node), n * sizeof(double))
        for k in range(field.first_arcs[node], field.first_arcs[node + 1]):
            arc = field.arcs[k]
            for label in range(field.n_labels):
                if arc & 1:
                    scores[label] += arc_score(field, arc, label, field.labels[field.ends[arc ^ 1]])
                else:
                    scores[label] -= multipliers[arc * n + label]
        field.labels[node] = best_of(scores, field.n_labels)


cdef inline double level_pairs(
    const Field* field, double* multipliers, double* rests, int32_t n_passes
) noexcept nogil:
    """Go to and fro over the core's pairs. Return the bound.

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
    """Hand all that a pair can to its two nodes, so that its own maximum is 0."""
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
