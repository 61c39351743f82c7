from libc.stdint cimport int32_t, int64_t, uint8_t


cdef enum:
    FRACTIONAL = -1  # in place of a label
    CORE = 2  # in place of the side of a pair that is the leaf


# The mass that a pair's marginal has on the labels (first, second).
cdef struct Cell:
    int32_t first
    int32_t second
    double mass


# One graph with its scores, and a point of its local polytope.
#
# A pair is two nodes that have edges between them, the lower first. Arc 2p + s leads from
# side s of pair p to the other. Peeling leaves off, as long as there are any, leaves the core.
cdef struct Field:
    int32_t n_nodes
    int32_t n_pairs
    int32_t n_labels
    int32_t n_peeled
    const int32_t* ends  # by arc: the node that it starts from
    const uint8_t* leaf_sides  # by pair
    const int32_t* peeled  # the arcs from leaves to their parents, in the order of peeling
    const uint8_t* is_peeled  # by node
    const int64_t* first_arcs  # by node: where its arcs within the core start in `arcs`
    const int32_t* arcs
    double* unary  # (nodes, labels)
    const double** tables  # by pair: (first label, second label)
    int32_t* labels  # by node
    double* shares  # (nodes, labels): the marginals, at least of the fractional nodes
    Cell* supports  # (pairs, 2 * labels): marginals that may not quite fit the nodes', or NULL
    int32_t* support_sizes
    double* scratch  # 4 * labels
    Cell* coupling  # 4 * labels


cdef inline double* unary_of(const Field* field, int64_t node) noexcept nogil:
    return field.unary + node * field.n_labels


cdef inline double* shares_of(const Field* field, int64_t node) noexcept nogil:
    return field.shares + node * field.n_labels


cdef inline double arc_score(
    const Field* field, int32_t arc, int32_t own, int32_t other
) noexcept nogil:
    if arc & 1:
        own, other = other, own
    return field.tables[arc >> 1][own * field.n_labels + other]


cdef inline int32_t best_of(const double* scores, int32_t count) noexcept nogil:
    """Ties take the lowest."""
    cdef int32_t k, best = 0
    for k in range(1, count):
        if scores[k] > scores[best]:
            best = k
    return best


cdef void fold_leaves(Field* field) noexcept nogil
cdef void unfold_leaves(Field* field) noexcept nogil
cdef int32_t couple(const Field* field, int32_t pair) noexcept nogil
cdef double core_score(const Field* field) noexcept nogil
cdef void climb(Field* field) noexcept nogil
