"""The n-slack dual: each example's blocks of constraints, and the w that their steps move.

Blocks are optimised one at a time, with w updated at once. Searching and adding
constraints touches only the example's own blocks, so threads can share that work
while w stands still.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.solvers.block cimport Block
from svmstruct_py.cython_ext.solvers.block_arrays cimport dump_blocks, load_blocks
from svmstruct_py.cython_ext.solvers.block_editor cimport BlockEditor
from svmstruct_py.cython_ext.solvers.block_products cimport (
    Access, Desk, add_change, evaluate, lay_out, mark_atoms, prefetch_block, prefetch_header,
    prefetch_rows, prefetch_weights,
)
from svmstruct_py.cython_ext.solvers.block_qp cimport BlockQP, ascend
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.kernels.points cimport Points
from svmstruct_py.cython_ext.api.oracle cimport LONG_SPAN, Cut, Oracle, Piece
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES, Atom
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.simd cimport prefetch
from svmstruct_py.cython_ext.solvers.slots cimport Slots
from svmstruct_py.cython_ext.solvers.span_qp cimport Place, ascend_spans
from svmstruct_py.cython_ext.solvers.sweep cimport Sweep

# The other blocks move w again before the next visit, so solving one exactly is wasted.
cdef double ENOUGH_PROGRESS = 0.3


@cython.final
cdef class WorkingSets:
    """`prices[i]` multiplies example i's slack, or its square, in the primal.

    With `points`, the oracle's first table is the identity, and w holds the rows' scores
    under that kernel. A step then moves only the scores that `focus` has named, and is
    recorded in `steps` for the caller to apply to the others.

    While there are `slots`, w is by slot. `sums` is a second such vector, for the caller to use.
    With `most_slots` there are slots from the start, and the oracle's copy of w is sparse.
    """

    cdef Oracle oracle
    cdef Block** heads
    cdef Py_ssize_t n_examples
    cdef const double[::1] prices
    cdef bint squared
    cdef double[::1] weights, recorded
    cdef object totals
    cdef Points points
    cdef FeatureRows near
    cdef Table effects[MAX_TABLES]  # what adding an atom adds to w
    cdef Buffer scratch, listed, owner_storage
    cdef Access access
    cdef readonly Slots slots
    cdef readonly int64_t n_slots  # in all blocks
    cdef int64_t[::1] slot_counts
    cdef int64_t* owners  # of the listed blocks
    cdef readonly int64_t n_listed  # 0 once a search may have replaced a listed block
    cdef readonly object steps
    cdef public double damping  # a step on α moves w this many times less
    cdef readonly int64_t n_constraints, n_bytes  # as of the last `list_blocks`

    def __init__(
        self,
        Oracle oracle not None,
        const double[::1] prices not None,
        bint squared,
        Points points,
        int64_t most_slots=0,
    ):
        cdef int table
        if prices.shape[0] != oracle.n_examples:
            raise ValueError("need one price an example")
        self.oracle, self.prices, self.squared = oracle, prices, squared
        self.damping, self.access = 1, Access(&oracle.tables[0], False, False)
        for table in range(<int>MAX_TABLES):
            self.access.has_values |= oracle.tables[table].values != NULL
        self.points, self.effects, self.slot_counts = points, oracle.tables, None
        if points is not None:
            if points.rows.n_rows != oracle.tables[0].n_features:
                raise ValueError("the points do not fit the oracle")
            self.recorded = self.steps = np.zeros(oracle.size_psi)
        self.scratch, self.listed, self.owner_storage = Buffer(), Buffer(), Buffer()
        self.heads = <Block**>calloc(oracle.n_examples + 1, sizeof(Block*))
        if self.heads == NULL:
            raise MemoryError
        self.n_examples = oracle.n_examples
        if most_slots:
            self.open_slots(None, most_slots)
        else:
            self.weights, self.totals = np.zeros(oracle.size_psi), np.zeros(oracle.size_psi)

    def __dealloc__(self):
        cdef Py_ssize_t i
        cdef Block* block
        for i in range(self.n_examples):
            while self.heads[i] != NULL:
                block = self.heads[i]
                self.heads[i] = block.next
                free(block)
        free(self.heads)

    @property
    def w(self):
        return self.weights.base if self.slots is None else self.slots.w

    @property
    def sums(self):
        return self.totals if self.slots is None else self.slots.sums

    cdef inline double* vector(self) noexcept nogil:
        return &self.slots.weights[0] if self.access.by_slot else &self.weights[0]

    def mark_weights(self, Py_ssize_t first, Py_ssize_t end, uint8_t[::1] used not None):
        """Flag the weights of some listed blocks, and count them. Threads may share the flags."""
        cdef Block** blocks = <Block**>self.listed.data
        cdef Py_ssize_t k, last = min(end, self.n_listed) - 1
        cdef int64_t count = 0
        if used.shape[0] != self.oracle.size_psi:
            raise ValueError("need one flag a weight")
        with nogil:
            for k in range(max(first, 0), last + 1):
                prefetch_header(blocks[min(k + 2, last)])
                count += mark_atoms(blocks[k], self.oracle.tables, &used[0])
        return count

    def enter_slots(self, int64_t most, places):
        """Keep only the weights that the blocks use, as long as they list at most so many.

        This can be done once. The oracle's copy is dense and 0, and the first slots are those
        of `places`. `list_blocks` must follow.
        """
        w, sums = self.w, self.sums
        self.open_slots(w, most)
        self.slots.numbers(places)
        self.w[1:], self.sums[1:] = w[places], sums[places]
        w[:] = 0

    cdef open_slots(self, dense, int64_t most):
        if self.points is not None or self.slot_counts is not None:
            raise ValueError("these working sets cannot have slots")
        self.slot_counts = np.zeros(self.n_examples, np.int64)
        self.slots = Slots(self.oracle, dense, most)
        self.access.by_slot, self.n_listed = True, 0
        self.weights = self.totals = None

    def find_slots(self, Py_ssize_t first, Py_ssize_t end):
        """Look up the slots of some examples' blocks. Threads may take different examples."""
        cdef Block** link
        cdef Py_ssize_t example
        if self.slots is None or self.n_listed:
            raise ValueError("need slots, and blocks that may move")
        with nogil:
            for example in range(max(first, 0), min(end, self.n_examples)):
                link = self.heads + example
                while link[0] != NULL:
                    if self.slots.make_room(link) <= self.slots.most:
                        self.slots.look_up(link[0])
                    link = &link[0].next

    def leave_slots(self):
        """Work on the oracle's own w from now on."""
        if self.slots is not None:
            self.weights, self.totals = self.slots.spread(self.w), self.slots.spread(self.sums)
            self.slots, self.access.by_slot = None, False

    cdef int give_slots(self, Py_ssize_t example) except -1 nogil:
        cdef Block** link = self.heads + example
        cdef int64_t count = 0
        while link[0] != NULL:
            count += self.slots.make_room(link)
            if self.n_slots - self.slot_counts[example] + count > self.slots.most:
                with gil:
                    self.leave_slots()
                return 0
            if link[0].lacks_slots:
                self.slots.complete(link[0])
            link = &link[0].next
        self.n_slots += count - self.slot_counts[example]
        self.slot_counts[example] = count
        return 0

    def list_blocks(self, const int64_t[::1] examples=None):
        """Number the blocks of all examples or of some, until the next search.

        Return each one's example.
        """
        cdef Py_ssize_t i, n
        cdef Block* block
        if examples is None:
            examples = np.arange(self.n_examples, dtype=np.int64)
        check_range(examples, self.n_examples)
        n = examples.shape[0]
        self.n_listed = self.n_constraints = self.n_bytes = 0
        for i in range(n):
            prefetch(self.heads[examples[min(i + 16, n - 1)]])
            if (block := self.heads[examples[min(i + 8, n - 1)]]) != NULL:
                prefetch(block.next)
            if self.access.by_slot:
                self.give_slots(examples[i])
            block = self.heads[examples[i]]
            while block != NULL:
                if self.n_listed * sizeof(Block*) + sizeof(Block*) > self.listed.capacity:
                    self.listed.reserve((self.n_listed + 1) * sizeof(Block*))
                    self.owners = <int64_t*>self.owner_storage.reserve(
                        self.listed.capacity // sizeof(Block*) * sizeof(int64_t)
                    )
                (<Block**>self.listed.data)[self.n_listed] = block
                self.owners[self.n_listed] = examples[i]
                self.n_listed += 1
                self.n_constraints += block.n_members
                self.n_bytes += block.n_bytes
                if not block.simplex:
                    self.n_bytes += (block.extent.end - block.extent.first) * sizeof(Place)
                block = block.next
        return np.array(<int64_t[:self.n_listed]>self.owners) if self.n_listed else np.arange(0)

    def optimise(
        self, const int64_t[::1] order not None, double[::1] gaps not None, double[::1] copy=None
    ):
        """Visit listed blocks. gaps[k] becomes block k's share of the gap, before its visit.

        The visits read and move `copy`, if given, in place of w. So threads can take other blocks.
        """
        cdef Py_ssize_t k, count = order.shape[0]
        cdef Block** blocks = <Block**>self.listed.data
        cdef double* w = self.vector() if copy is None else &copy[0]
        cdef Buffer scratch = Buffer()
        if copy is not None and copy.shape[0] != len(self.w):
            raise ValueError("the copy does not fit w")
        check_range(order, min(self.n_listed, gaps.shape[0]))
        with nogil:
            for k in range(count):
                if k + 7 < count:
                    prefetch(blocks + order[k + 7])
                    prefetch(&self.owners[order[k + 7]])
                    prefetch_header(blocks[order[k + 5]])
                    prefetch(&self.prices[self.owners[order[k + 3]]])
                    prefetch_block(blocks[order[k + 3]], &self.access)
                    if self.access.by_slot:
                        prefetch_weights(blocks[order[k + 1]], w)
                    else:
                        prefetch_rows(blocks[order[k + 2]], self.oracle.tables, True)
                        prefetch_rows(blocks[order[k + 1]], self.oracle.tables, False)
                gaps[order[k]] = self.visit(
                    blocks[order[k]], self.prices[self.owners[order[k]]], w, scratch
                )

    def publish_listed(self):
        """Bring the oracle's copy of the listed blocks' slots up to date."""
        cdef Block* block
        if self.slots is not None:
            for block in (<Block**>self.listed.data)[:self.n_listed]:
                self.slots.publish_block(block)

    def measure(self):
        """Return each listed block's share of the gap."""
        cdef double[::1] gaps = np.zeros(self.n_listed)
        cdef Py_ssize_t k
        cdef Desk desk
        with nogil:
            for k in range(self.n_listed):
                gaps[k] = self.assess(
                    (<Block**>self.listed.data)[k],
                    self.prices[self.owners[k]],
                    self.vector(),
                    &desk,
                    self.scratch,
                )
        return np.asarray(gaps)

    def rows_of(self, const int64_t[::1] numbers not None):
        """Return the rows of the first table that some listed blocks use, ascending."""
        if self.points is None:
            raise ValueError("only a kernel's rows can be listed")
        cdef unsigned char[::1] used = np.zeros(self.points.rows.n_rows, np.uint8)
        cdef Block* block
        cdef Atom* atom
        cdef Py_ssize_t k
        check_range(numbers, self.n_listed)
        for k in range(numbers.shape[0]):
            block = (<Block**>self.listed.data)[numbers[k]]
            for atom in block.atoms[:block.n_atoms]:
                if atom.table == 0:
                    used[atom.row] = True
        return np.flatnonzero(used)

    def focus(self, FeatureRows near not None):
        """Take part of the kernel matrix, as a square sparse one."""
        if not near.n_rows == near.n_features == self.oracle.tables[0].n_features:
            raise ValueError("the matrix does not fit the points")
        self.near, self.effects[0] = near, near.place(0, self.oracle.tables[0].width)

    def dual_without_norm(self):
        """Return the dual plus ½‖w‖², over the listed blocks."""
        cdef double total = 0, mass
        cdef Py_ssize_t number, k
        cdef Block* block
        cdef Block** blocks = <Block**>self.listed.data
        for number in range(self.n_listed):
            if number + 16 < self.n_listed:
                prefetch_header(blocks[number + 16])
                prefetch(blocks[number + 8].members)
                prefetch(blocks[number + 8].alpha)
            block, mass = blocks[number], 0
            for k in range(block.n_members):
                total += block.alpha[k] * block.members[k].bound
                mass += block.alpha[k]
            if self.squared:
                total -= mass * mass / (4 * self.prices[self.owners[number]])
        return total

    def members(self):
        """Return the α and the squared length of each constraint in the listed blocks."""
        cdef double[:, ::1] out = np.zeros((2, self.n_constraints if self.n_listed else 0))
        cdef Py_ssize_t number, k, at = 0
        cdef Block* block
        for number in range(self.n_listed):
            block = (<Block**>self.listed.data)[number]
            for k in range(block.n_members):
                out[0, at], out[1, at] = block.alpha[k], block.gram[k * (block.n_members + 1)]
                at += 1
        return tuple(np.asarray(out))

    def dump(self):
        """Return the constraints and their α, as named arrays."""
        return dump_blocks(self.heads, self.n_examples)

    def load(self, arrays):
        """Fill empty sets with what `dump` gave. Return Σ α ΔΨ, from which to set w."""
        if len(self.list_blocks()):
            raise ValueError("the working sets are not empty")
        load_blocks(self.heads, self.oracle, arrays)
        self.list_blocks()
        return self.ray()[1]

    def total(self):
        """Return Σ α ΔΨ over the listed blocks, and mark their α as `ray` does."""
        cdef Py_ssize_t number, k
        cdef Block* block
        for number in range(self.n_listed):
            block = (<Block**>self.listed.data)[number]
            for k in range(block.n_members):
                block.members[k].marked_alpha = 0
        return self.ray()[1]

    def ray(self):
        """Return Σ β bound and Σ β ΔΨ, for β the growth of each listed α since the last call."""
        direction = np.zeros(len(self.w))
        cdef double[::1] out = direction
        cdef double total = 0
        cdef Py_ssize_t number, k
        cdef Block* block
        cdef Desk desk
        for number in range(self.n_listed):
            block = (<Block**>self.listed.data)[number]
            lay_out(&desk, block, self.scratch)
            for k in range(block.n_members):
                desk.change[k] = max(block.alpha[k] - block.members[k].marked_alpha, 0)
                total += desk.change[k] * block.members[k].bound
                block.members[k].marked_alpha = block.alpha[k]
            add_change(block, &self.access, &desk, &out[0])
        return total, direction

    cdef inline double assess(
        self, Block* block, double price, const double* w, Desk* desk, Buffer scratch
    ) except? -1 nogil:
        """Fill in the block's violations and gradient; return its share of the gap."""
        cdef Py_ssize_t k
        lay_out(desk, block, scratch)
        cdef double slack = evaluate(block, &self.access, w, desk)
        cdef double mass = 0, gap = price * slack, coupling = 0
        if self.squared:
            coupling = 0.5 / price
            for k in range(block.n_members):
                mass += block.alpha[k]
            gap = price * slack * slack + 0.5 * coupling * mass * mass
        for k in range(block.n_members):
            gap -= block.alpha[k] * desk.violations[k]
            desk.gradient[k] = desk.violations[k] - coupling * mass
        return gap

    cdef double visit(self, Block* block, double price, double* w, Buffer scratch) except? -1 nogil:
        cdef Py_ssize_t n = block.n_members, k
        cdef Desk desk
        cdef double gap = self.assess(block, price, w, &desk, scratch)
        cdef bint moved = False
        cdef Access through_kernel = Access(&self.effects[0], False, False)
        cdef BlockQP qp = BlockQP(n, block.gram, block.alpha, desk.gradient, price, 0)
        if self.squared:
            qp.cap, qp.coupling = INFINITY, 0.5 * self.damping / price
        for k in range(n):
            desk.gradient[k] *= self.damping

        memcpy(desk.change, block.alpha, n * sizeof(double))
        if block.simplex:
            ascend(&qp, 0, ENOUGH_PROGRESS, n + (n > 1))
        else:
            ascend_spans(&qp, &desk.network, ENOUGH_PROGRESS, n)
        for k in range(n):
            desk.change[k] = (block.alpha[k] - desk.change[k]) / self.damping
            moved |= desk.change[k] != 0
        if moved and self.points is None:
            add_change(block, &self.access, &desk, w)
        elif moved:
            add_change(block, &through_kernel, &desk, w)
            add_change(block, &self.access, &desk, &self.recorded[0])
        return gap


@cython.final
cdef class BlockSweep(Sweep):
    """Adds what the search finds to the working sets.

    An inexact search can miss what the blocks already hold, so `known[i]`, if given,
    receives the slack that they need.
    """

    cdef WorkingSets sets
    cdef BlockEditor editor
    cdef Buffer scratch
    cdef double[::1] known
    cdef bint is_sparse, shortens

    def __init__(self, Oracle oracle not None, WorkingSets sets not None, double[::1] known):
        if oracle.n_examples != sets.n_examples or oracle.size_psi != sets.oracle.size_psi:
            raise ValueError("the oracle does not fit the working sets")
        if known is not None and known.shape[0] != sets.n_examples:
            raise ValueError("need room for one slack an example")
        self.oracle, self.sets, self.known = oracle.for_working_sets(), sets, known
        self.editor, self.scratch, self.shortens = BlockEditor(), Buffer(), self.oracle.shortens
        self.editor.builder.bind(oracle.tables, sets.points)

    def run(self, examples, w, slacks, bounds):
        """`w` may be the slots' `tail`, which stands for all that they have published."""
        cdef Slots slots = self.sets.slots
        self.is_sparse = slots is not None and slots.sparse is not None and w is slots.tail
        self.sets.n_listed, self.editor.slots = 0, slots
        if self.is_sparse:
            self.oracle.read_from(slots.sparse)
        try:
            Sweep.run(self, examples, w, slacks, bounds)
        finally:
            if self.is_sparse:
                self.oracle.read_from(None)

    cdef int keep(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef Cut* cut = &self.oracle.cut
        cdef Piece* piece
        cdef Block** link = self.sets.heads + example
        if example + 4 < self.sets.n_examples:
            prefetch_header(link[4])
            if link[2] != NULL:
                prefetch(link[2].members)
                prefetch(link[2].alpha)
        if link[0] == NULL and cut.n_pieces == 0 and cut.violation <= 0 and self.known is None:
            return 0
        if cut.n_pieces == 0 and cut.violation > 0:
            self.oracle.close_piece(0, 1, cut.bound)
        for piece in cut.pieces[:cut.n_pieces]:
            if self.shortens and piece.span.end - piece.span.first > LONG_SPAN:
                # Half of what the cut adds to the known slack is enough to converge.
                self.oracle.shorten((self.known_slack(example, w) + cut.violation) / 2)
                break
        self.editor.update(link, cut)
        if self.known is not None:
            self.known[example] = self.known_slack(example, w)
        return 0

    cdef double known_slack(self, Py_ssize_t example, const double* w) except? -1 nogil:
        cdef Block* block = self.sets.heads[example]
        cdef Desk desk
        cdef double slack = 0
        cdef Access access = self.sets.access
        access.by_slot = self.is_sparse
        if access.by_slot:
            w = self.sets.vector()
        while block != NULL:
            if not access.by_slot or block.n_slots >= 0:
                lay_out(&desk, block, self.scratch)
                slack += evaluate(block, &access, w, &desk)
            block = block.next
        return slack
