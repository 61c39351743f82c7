"""The best tree of a forest, where siblings and grandparents score too."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.dependency.forest cimport (
    NONE, OUTERMOST, Arc, Forest, fan_of, grandparent_part, sibling_part
)

# A smaller gain may be rounding, and taking it might never end.
cdef double LEAST_GAIN = 1e-10


cdef struct Chart:
    const Arc* arcs
    const double* scores
    int64_t size
    double* complete  # by (arc, word)
    int32_t* outermost  # its last arc
    double* linked  # by part
    int32_t* choices  # by part: the inner sibling, or where two siblings' subtrees meet
    int32_t* tree


cdef int best_projective(Forest forest, Buffer scratch, int32_t* tree) except -1 nogil:
    """Write the best tree in which no arcs cross (Koo and Collins 2010, over candidates).

    Each span is indexed by the arc u into its head h, in place of a grandparent:

        complete[u, e] = max over a from h of  linked[u, a] + outermost(a) + complete[a, e]
        linked[u, a] = arc(a) + grandparent(u, a) + max over b of  linked[u, b] + between[b, a]
        between[b, a] = sibling(b, a) + max over r of  complete[b, r] + complete[a, r ± 1]

    b is a's inner sibling; with none, a's subtree reaches h. Ties take the shorter arc, and the
    first candidate. O(n * parts) time.
    """
    cdef int64_t n = forest.n_words, size = n + 1, n_cells = forest.n_arcs * size
    cdef int64_t width, head, end, fan, k, a, u, best = NONE
    cdef const Arc* arcs = forest.arcs
    cdef double total, top = -INFINITY
    cdef Chart chart
    chart.arcs, chart.scores, chart.size, chart.tree = arcs, forest.scores, size, tree
    chart.complete = <double*>scratch.reserve(
        (n_cells + forest.n_parts) * (sizeof(double) + sizeof(int32_t))
    )
    chart.linked = chart.complete + n_cells
    chart.outermost = <int32_t*>(chart.linked + forest.n_parts)
    chart.choices = chart.outermost + n_cells
    for k in range(n_cells):
        chart.complete[k] = -INFINITY
    for a in range(forest.n_arcs):
        chart.complete[a * size + arcs[a].dependent] = 0
    for width in range(1, n):
        for fan in range(2, 2 * size):
            head = fan // 2
            end = head + width if fan % 2 else head - width
            if not 0 < end <= n:
                continue
            for k in range(forest.fan_starts[fan], forest.fan_starts[fan + 1]):
                a = forest.fans[k]
                if arcs[a].dependent == end:
                    link(forest, &chart, a)
                elif (arcs[a].dependent > end) == (end > head):
                    break
                total = chart.complete[a * size + end]
                if total == -INFINITY:
                    continue
                total += chart.scores[arcs[a].first_part + OUTERMOST]
                for u in range(forest.into[head], forest.into[head + 1]):
                    top = total + chart.linked[grandparent_part(arcs, u, a)]
                    if top > chart.complete[u * size + end]:
                        chart.complete[u * size + end] = top
                        chart.outermost[u * size + end] = <int32_t>a
    top = -INFINITY
    for k in range(forest.fan_starts[1], forest.fan_starts[2]):
        a = forest.fans[k]
        total = chart.complete[a * size + 1] + chart.complete[a * size + n]
        total += chart.scores[arcs[a].first_part] + chart.scores[arcs[a].first_part + OUTERMOST]
        total += chart.scores[sibling_part(arcs, NONE, a)]
        if total > top:
            top, best = total, a
    if best == NONE:
        with gil:
            raise ValueError("the candidates allow no projective tree")
    tree[arcs[best].dependent] = <int32_t>best
    follow(&chart, best, 1)
    follow(&chart, best, n)
    return 0


cdef void link(Forest forest, Chart* chart, int64_t a) noexcept nogil:
    """Fill in `between` and `linked` for an arc. Both lie at the places of their parts."""
    cdef const Arc* arcs = chart.arcs
    cdef const Arc* arc = arcs + a
    cdef const int32_t* fan = forest.fans + forest.fan_starts[fan_of(arc)]
    cdef const double* own = chart.complete + a * chart.size
    cdef int64_t step = 1 if arc.head < arc.dependent else -1, k, b, r, u, part
    cdef double top, total
    for k in range(arc.n_inner):
        b, top = fan[k], -INFINITY
        r, part = arcs[b].dependent, sibling_part(arcs, b, a)
        while r != arc.dependent:
            total = chart.complete[b * chart.size + r] + own[r + step]
            if total > top:
                top, chart.choices[part] = total, <int32_t>r
            r += step
        chart.linked[part] = top + chart.scores[part]
    for u in range(forest.into[arc.head], forest.into[arc.head + 1]):
        part = grandparent_part(arcs, u, a)
        top = own[arc.head + step] + chart.scores[sibling_part(arcs, NONE, a)]
        chart.choices[part] = NONE
        for k in range(arc.n_inner):
            total = chart.linked[grandparent_part(arcs, u, fan[k])]
            total += chart.linked[sibling_part(arcs, fan[k], a)]
            if total > top:
                top, chart.choices[part] = total, fan[k]
        chart.linked[part] = top + chart.scores[part] + chart.scores[arc.first_part]


cdef void follow(const Chart* chart, int64_t u, int64_t end) noexcept nogil:
    """Write the arcs within complete[u, end]."""
    cdef const Arc* arcs = chart.arcs
    cdef int64_t head = arcs[u].dependent, step = 1 if head < end else -1, a, inner, r
    a = NONE if head == end else chart.outermost[u * chart.size + end]
    while a != NONE:
        chart.tree[arcs[a].dependent] = <int32_t>a
        inner = chart.choices[grandparent_part(arcs, u, a)]
        r = head if inner == NONE else chart.choices[sibling_part(arcs, inner, a)]
        follow(chart, a, end)
        follow(chart, a, r + step)
        a, end = inner, r


cdef void climb(Forest forest, int32_t* tree) noexcept nogil:
    """Change one word's arc at a time, the best change first, for as long as the score rises.

    Arcs may come to cross, where the best tree is NP-hard (McDonald and Pereira 2006).
    """
    cdef const Arc* arcs = forest.arcs
    cdef int64_t d, a, best = 0, above
    cdef double present, gain, top
    while best != NONE:
        best, top = NONE, 0
        for d in range(1, forest.n_words + 1):
            if forest.into[d + 1] - forest.into[d] == 1:
                continue
            present = worth(forest, tree, tree[d])
            for a in range(forest.into[d], forest.into[d + 1]):
                if a == tree[d] or (arcs[a].head == 0) != (arcs[tree[d]].head == 0):
                    continue
                above = arcs[a].head
                while above and above != d:
                    above = arcs[tree[above]].head
                gain = 0 if above else worth(forest, tree, a) - present
                if gain > top and gain > LEAST_GAIN * (1 + fabs(present)):
                    best, top = a, gain
        if best != NONE:
            tree[arcs[best].dependent] = <int32_t>best


cdef double worth(Forest forest, const int32_t* tree, int64_t a) noexcept nogil:
    """Return what an arc adds to a tree from which its dependent's own arc is taken."""
    cdef const Arc* arcs = forest.arcs
    cdef const double* scores = forest.scores
    cdef int64_t d = arcs[a].dependent, fan = fan_of(arcs + a), inner = NONE, outer = NONE, k, b
    cdef double total = scores[arcs[a].first_part]
    if arcs[a].head:
        total += scores[grandparent_part(arcs, tree[arcs[a].head], a)]
    for k in range(forest.fan_starts[2 * d], forest.fan_starts[2 * d + 2]):
        b = forest.fans[k]
        if tree[arcs[b].dependent] == b:
            total += scores[grandparent_part(arcs, a, b)]
    for k in range(forest.fan_starts[fan], forest.fan_starts[fan + 1]):
        b = forest.fans[k]
        if tree[arcs[b].dependent] == b and arcs[b].dependent != d:
            if arcs[b].place > arcs[a].place:
                outer = b
                break
            inner = b
    total += scores[sibling_part(arcs, inner, a)]
    if outer != NONE:
        total += scores[sibling_part(arcs, a, outer)]
        return total - scores[sibling_part(arcs, inner, outer)]
    total += scores[arcs[a].first_part + OUTERMOST]
    return total if inner == NONE else total - scores[arcs[inner].first_part + OUTERMOST]
