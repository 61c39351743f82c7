"""What every inference on a graph shares: its trees, its score, and local moves.

Max-product (Pearl 1988) folds each tree into the node that it hangs from, which is exact, for the
relaxation too. A forest is then solved, and any other graph has a smaller core left.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from svmstruct_py.cython_ext.base.simd cimport max_plus


cdef enum:
    MOST_CLIMBS = 10


cdef inline int32_t best_reply(const Field* field, int32_t arc, int32_t other) noexcept nogil:
    """Return a leaf's best label, given its parent's."""
    cdef const double* unary = unary_of(field, field.ends[arc])
    cdef int32_t own, best = 0
    cdef double score, top = unary[0] + arc_score(field, arc, 0, other)
    for own in range(1, field.n_labels):
        score = unary[own] + arc_score(field, arc, own, other)
        if score > top:
            best, top = own, score
    return best


cdef void fold_leaves(Field* field) noexcept nogil:
    """Add to each parent's scores the most that its leaves can make of each label."""
    cdef int32_t k, arc, label, own, n = field.n_labels
    cdef double* leaf
    cdef double* parent
    for k in range(field.n_peeled):
        arc = field.peeled[k]
        leaf, parent = unary_of(field, field.ends[arc]), unary_of(field, field.ends[arc ^ 1])
        if arc & 1:
            for label in range(n):
                own = best_reply(field, arc, label)
                field.scratch[label] = leaf[own] + arc_score(field, arc, own, label)
        else:
            max_plus(field.scratch, leaf, field.tables[arc >> 1], n, 1)
        for label in range(n):
            parent[label] += field.scratch[label]


cdef void unfold_leaves(Field* field) noexcept nogil:
    """Label the peeled nodes, once the others are."""
    cdef int32_t k, arc, leaf, parent, label
    cdef double* shares
    for k in range(field.n_peeled - 1, -1, -1):
        arc = field.peeled[k]
        leaf, parent = field.ends[arc], field.ends[arc ^ 1]
        if field.labels[parent] != FRACTIONAL:
            field.labels[leaf] = best_reply(field, arc, field.labels[parent])
            continue
        field.labels[leaf] = FRACTIONAL
        shares = <double*>memset(shares_of(field, leaf), 0, field.n_labels * sizeof(double))
        for label in range(field.n_labels):
            if shares_of(field, parent)[label]:
                shares[best_reply(field, arc, label)] += shares_of(field, parent)[label]
        if shares[best_of(shares, field.n_labels)] > 1 - 1e-15:
            field.labels[leaf] = best_of(shares, field.n_labels)


cdef int32_t couple(const Field* field, int32_t pair) noexcept nogil:
    """Write to `coupling` a pair's marginal that fits those of its nodes; return its size."""
    cdef int32_t first = field.labels[field.ends[2 * pair]]
    cdef int32_t second = field.labels[field.ends[2 * pair + 1]]
    cdef int32_t side = field.leaf_sides[pair], label, own, count = 0
    cdef const double* shares
    if first != FRACTIONAL and second != FRACTIONAL:
        field.coupling[0] = Cell(first, second, 1)
        return 1
    if first == second and side == CORE:
        return transport(field, pair)
    # The label on one side is fixed, or follows from that on the other.
    if first != second:
        side = first == FRACTIONAL
    shares, own = shares_of(field, field.ends[2 * pair + 1 - side]), max(first, second)
    for label in range(field.n_labels):
        if shares[label]:
            if first == second:
                own = best_reply(field, 2 * pair + side, label)
            field.coupling[count] = Cell(label if side else own, own if side else label, 0)
            field.coupling[count].mass = shares[label]
            count += 1
    return count


cdef int32_t transport(const Field* field, int32_t pair) noexcept nogil:
    """Keep what fits of the pair's support, and place the rest greedily.

    With two labels, the diagonal that scores more is filled first, which is optimal.
    """
    cdef int32_t n = field.n_labels, count = 0, a, b, k
    cdef const double* table = field.tables[pair]
    cdef double* rows = field.scratch
    cdef double* columns = rows + n
    cdef Cell* support
    cdef Cell best
    cdef double top = 0
    memcpy(rows, shares_of(field, field.ends[2 * pair]), n * sizeof(double))
    memcpy(columns, shares_of(field, field.ends[2 * pair + 1]), n * sizeof(double))
    if n == 2:
        b = table[0] + table[3] < table[1] + table[2]
        count += place(Cell(0, b, 1), rows, columns, field.coupling + count)
        count += place(Cell(1, 1 - b, 1), rows, columns, field.coupling + count)
    else:
        support = field.supports + <int64_t>pair * 2 * n
        for k in range(field.support_sizes[pair]):
            count += place(support[k], rows, columns, field.coupling + count)
    for a in range(n):
        while rows[a] > 0:  # each turn empties the row or a column
            best = Cell(a, -1, 1)
            for b in range(n):
                if columns[b] > 0 and (best.second < 0 or table[a * n + b] > top):
                    best.second, top = b, table[a * n + b]
            if best.second < 0:
                return count
            count += place(best, rows, columns, field.coupling + count)
    return count


cdef inline bint place(Cell cell, double* rows, double* columns, Cell* out) noexcept nogil:
    cell.mass = min(cell.mass, rows[cell.first], columns[cell.second])
    rows[cell.first] -= cell.mass
    columns[cell.second] -= cell.mass
    out[0] = cell
    return cell.mass > 0


cdef double core_score(const Field* field) noexcept nogil:
    """Return the score of the labels and shares, with the leaves folded in."""
    cdef int32_t n = field.n_labels, node, pair, label, other, k
    cdef double total = 0
    cdef Cell cell
    for node in range(field.n_nodes):
        if field.is_peeled[node]:
            continue
        if field.labels[node] != FRACTIONAL:
            total += unary_of(field, node)[field.labels[node]]
            continue
        for label in range(n):
            if shares_of(field, node)[label]:
                total += shares_of(field, node)[label] * unary_of(field, node)[label]
    for pair in range(field.n_pairs):
        if field.leaf_sides[pair] != CORE:
            continue
        label, other = field.labels[field.ends[2 * pair]], field.labels[field.ends[2 * pair + 1]]
        if label != FRACTIONAL and other != FRACTIONAL:
            total += field.tables[pair][label * n + other]
            continue
        for k in range(couple(field, pair)):
            cell = field.coupling[k]
            total += cell.mass * field.tables[pair][cell.first * n + cell.second]
    return total


cdef void climb(Field* field) noexcept nogil:
    """Round the shares, and change one node at a time while that gains (Besag 1986)."""
    cdef int32_t n = field.n_labels, node, arc, label, other
    cdef int64_t k
    cdef bint has_moved
    cdef double* scores = field.scratch
    for node in range(field.n_nodes):
        if not field.is_peeled[node] and field.labels[node] == FRACTIONAL:
            field.labels[node] = best_of(shares_of(field, node), n)
    for _ in range(<int>MOST_CLIMBS):
        has_moved = False
        for node in range(field.n_nodes):
            if field.is_peeled[node]:
                continue
            memcpy(scores, unary_of(field, node), n * sizeof(double))
            for k in range(field.first_arcs[node], field.first_arcs[node + 1]):
                arc = field.arcs[k]
                other = field.labels[field.ends[arc ^ 1]]
                for label in range(n):
                    scores[label] += arc_score(field, arc, label, other)
            label = best_of(scores, n)
            if scores[label] > scores[field.labels[node]]:
                field.labels[node], has_moved = label, True
        if not has_moved:
            return
