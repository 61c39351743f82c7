"""Two labels, by a maximum flow.

If every pair is attractive, the best labels are a minimum cut (Greig, Porteous and Seheult 1989).
Otherwise a cut of the doubled graph solves the LP relaxation, with shares of 0, ½ and 1 (Hammer,
Hansen and Simeone 1984), and some best labelling agrees with all the whole ones.

The flow is Boykov and Kolmogorov's (2004): trees grow from the source and the sink until they
touch, and are mended after each augmentation. It can start from the flow under earlier scores,
since what a node then lacks or has over just goes to its terminal (Kohli and Torr 2005).
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.graph.field cimport (
    CORE, FRACTIONAL, Field, shares_of, unary_of
)


# In place of a parent.
cdef enum:
    TERMINAL = -1
    ORPHAN = -2
    FREE = -3


cdef inline void push(Queue* queue, int32_t item) noexcept nogil:
    cdef int32_t place = queue.first + queue.size
    queue.items[place - queue.capacity if place >= queue.capacity else place] = item
    queue.size += 1


cdef inline int32_t pop(Queue* queue) noexcept nogil:
    cdef int32_t item = queue.items[queue.first]
    queue.first = 0 if queue.first + 1 == queue.capacity else queue.first + 1
    queue.size -= 1
    return item


cdef inline void activate(MinCut cut, int32_t number) noexcept nogil:
    if not cut.nodes[number].is_active:
        cut.nodes[number].is_active = True
        push(&cut.active, number)


cdef inline void orphan(MinCut cut, int32_t number) noexcept nogil:
    cut.nodes[number].parent = ORPHAN
    push(&cut.orphans, number)


cdef inline Arc* outward(Arc* arcs, int32_t arc, bint in_sink_tree) noexcept nogil:
    """Return the arc that flow takes if a tree goes along this one, away from its terminal."""
    return arcs + (arcs[arc].sister if in_sink_tree else arc)


cdef inline double attraction(const double* table) noexcept nogil:
    """Return what a pair loses if its labels differ, and 0 if that is only rounding."""
    cdef double twice = (table[0] + table[3]) - (table[1] + table[2])
    cdef double size = fabs(table[0]) + fabs(table[1]) + fabs(table[2]) + fabs(table[3])
    return twice / 2 if fabs(twice) > 1e-15 * size else 0


@cython.final
cdef class MinCut:
    """One thread's scratch."""

    def __cinit__(self):
        self.storage = Buffer()

    cdef int solve(self, Field* field, double* flows) except -1 nogil:
        """Label the core, and return how many nodes are fractional. The source's side has label 1.

        `flows`, by pair, are started from and updated, unless they are NULL.
        """
        cdef int32_t n = field.n_nodes, n_copies = 1, pair, node, arc, other, copy, n_fractional = 0
        cdef int64_t origin = field.first_arcs[0]
        cdef int32_t n_arcs = <int32_t>(field.first_arcs[n] - origin)
        cdef const double* table
        cdef double strength, flow
        cdef bint repels, is_on
        for pair in range(field.n_pairs):
            if field.leaf_sides[pair] == CORE and attraction(field.tables[pair]) < 0:
                n_copies = 2
                break

        cdef int32_t size = n_copies * n
        cdef Node* nodes = <Node*>self.storage.reserve(
            (size + 1) * sizeof(Node)
            + n_copies * n_arcs * sizeof(Arc)
            + 2 * (<size_t>size + field.n_pairs) * sizeof(int32_t)
        )
        cdef Arc* arcs = <Arc*>(nodes + size + 1)
        cdef int32_t* places = <int32_t*>(arcs + n_copies * n_arcs)  # of the field's arcs
        self.nodes, self.arcs = nodes, arcs
        self.active = Queue(places + 2 * field.n_pairs, size, 0, 0)
        self.orphans = Queue(self.active.items + size, size, 0, 0)
        for arc in range(n_arcs):
            places[field.arcs[origin + arc]] = arc
        for node in range(n):
            nodes[node].first = <int32_t>(field.first_arcs[node] - origin)
            nodes[node].excess = unary_of(field, node)[1] - unary_of(field, node)[0]

        # The second copy has the opposite labels, and a pair that repels joins the two copies.
        for pair in range(field.n_pairs):
            if field.leaf_sides[pair] != CORE:
                continue
            table, node, other = field.tables[pair], field.ends[2 * pair], field.ends[2 * pair + 1]
            strength = attraction(table)
            repels, strength = strength < 0, fabs(strength)
            flow = 0 if flows == NULL else max(min(flows[pair], strength), -strength)
            nodes[node].excess += ((table[2] - table[0]) + (table[3] - table[1])) / 2 - flow
            nodes[other].excess += ((table[1] - table[0]) + (table[3] - table[2])) / 2
            nodes[other].excess += -flow if repels else flow
            for copy in range(n_copies):
                arc = places[2 * pair] + copy * n_arcs
                arcs[arc].sister = places[2 * pair + 1] + (copy ^ repels) * n_arcs
                arcs[arc].head, arcs[arc].room = other + (copy ^ repels) * n, strength - flow
                arcs[arcs[arc].sister] = Arc(node + copy * n, arc, strength + flow)
                flow = -flow
        for node in range(size - n):
            nodes[n + node].first = nodes[node].first + n_arcs
            nodes[n + node].excess = -nodes[node].excess
        nodes[size].first = n_copies * n_arcs

        self.maximise_flow(size)
        for pair in range(field.n_pairs if flows != NULL else 0):
            if field.leaf_sides[pair] == CORE:
                arc = places[2 * pair]
                flows[pair] = (arcs[arcs[arc].sister].room - arcs[arc].room) / 2
        for node in range(n):
            field.labels[node] = is_on = has_source(nodes + node)
            if n_copies == 2 and is_on == has_source(nodes + n + node):
                field.labels[node] = FRACTIONAL
                shares_of(field, node)[0] = shares_of(field, node)[1] = 0.5
                n_fractional += not field.is_peeled[node]
        return n_fractional

    cdef void maximise_flow(self, int32_t n_nodes) noexcept nogil:
        cdef int32_t number, bridge
        cdef Node* node
        self.clock = 0
        for number in range(n_nodes):
            node = self.nodes + number
            node.parent, node.in_sink_tree = TERMINAL if node.excess else FREE, node.excess < 0
            node.stamp, node.depth, node.is_active = 0, 1, False
            if node.excess:
                activate(self, number)
        while self.active.size:
            number = pop(&self.active)
            self.nodes[number].is_active = False
            while self.nodes[number].parent != FREE:
                bridge = self.grow(number)
                if bridge < 0:
                    break
                self.clock += 1
                self.augment(bridge)
                while self.orphans.size:
                    self.adopt(pop(&self.orphans))

    cdef int32_t grow(self, int32_t number) noexcept nogil:
        """Take in free neighbours. Return an arc from the source's tree to the sink's, or -1."""
        cdef Node* node = self.nodes + number
        cdef Node* other
        cdef int32_t arc
        for arc in range(node.first, node[1].first):
            if not outward(self.arcs, arc, node.in_sink_tree).room > 0:
                continue
            other = self.nodes + self.arcs[arc].head
            if other.parent == FREE:
                other.in_sink_tree = node.in_sink_tree
                activate(self, self.arcs[arc].head)
            elif other.in_sink_tree != node.in_sink_tree:
                return self.arcs[arc].sister if node.in_sink_tree else arc
            elif other.stamp > node.stamp or other.depth <= node.depth:
                continue
            other.parent = self.arcs[arc].sister
            other.stamp, other.depth = node.stamp, node.depth + 1
        return -1

    cdef void augment(self, int32_t bridge) noexcept nogil:
        """Send as much as the path takes. A node whose way to its terminal is full is orphaned."""
        cdef Arc* arcs = self.arcs
        cdef Arc* step
        cdef Node* nodes = self.nodes
        cdef double flow = arcs[bridge].room
        cdef int32_t number, parent, in_sink_tree
        for in_sink_tree in range(2):
            number = outward(arcs, bridge, not in_sink_tree).head
            while nodes[number].parent != TERMINAL:
                flow = min(flow, outward(arcs, nodes[number].parent, not in_sink_tree).room)
                number = arcs[nodes[number].parent].head
            flow = min(flow, fabs(nodes[number].excess))
        arcs[bridge].room -= flow
        arcs[arcs[bridge].sister].room += flow
        for in_sink_tree in range(2):
            number = outward(arcs, bridge, not in_sink_tree).head
            while nodes[number].parent != TERMINAL:
                parent = nodes[number].parent
                step = outward(arcs, parent, not in_sink_tree)
                step.room -= flow
                arcs[step.sister].room += flow
                if not step.room:
                    orphan(self, number)
                number = arcs[parent].head
            nodes[number].excess += flow if in_sink_tree else -flow
            if not nodes[number].excess:
                orphan(self, number)

    cdef void adopt(self, int32_t number) noexcept nogil:
        """Give an orphan the nearest parent that reaches the terminal, or else set it free."""
        cdef Node* node = self.nodes + number
        cdef Node* other
        cdef int32_t arc, depth, least = INT32_MAX, best = FREE
        for arc in range(node.first, node[1].first):
            other = self.nodes + self.arcs[arc].head
            if (
                other.parent != FREE
                and other.in_sink_tree == node.in_sink_tree
                and outward(self.arcs, arc, not node.in_sink_tree).room > 0
            ):
                depth = self.depth_of(self.arcs[arc].head)
                if depth < least:
                    least, best = depth, arc
        node.parent = best
        if best != FREE:
            node.stamp, node.depth = self.clock, least + 1
            return
        for arc in range(node.first, node[1].first):
            other = self.nodes + self.arcs[arc].head
            if other.parent != FREE and other.in_sink_tree == node.in_sink_tree:
                if outward(self.arcs, arc, not node.in_sink_tree).room > 0:
                    activate(self, self.arcs[arc].head)
                if other.parent == self.arcs[arc].sister:
                    orphan(self, self.arcs[arc].head)

    cdef int32_t depth_of(self, int32_t number) noexcept nogil:
        """Return the distance to the terminal, and stamp the way; or INT32_MAX below an orphan."""
        cdef Node* node = self.nodes + number
        cdef int32_t steps = 0, depth
        while node.stamp != self.clock and node.parent >= 0:
            node, steps = self.nodes + self.arcs[node.parent].head, steps + 1
        if node.parent == ORPHAN:
            return INT32_MAX
        if node.parent == TERMINAL:
            node.stamp, node.depth = self.clock, 1
        node, depth = self.nodes + number, node.depth + steps
        for steps in range(steps):
            node.stamp, node.depth = self.clock, depth - steps
            node = self.nodes + self.arcs[node.parent].head
        return depth


cdef inline bint has_source(const Node* node) noexcept nogil:
    return node.parent != FREE and not node.in_sink_tree
