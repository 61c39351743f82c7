"""The weights that the working sets use, side by side, and the copy that the oracle reads.

Under many sparse features a visit waits on memory: for each of its rows, and for weights that lie
far apart. So a weight gets a *slot* when a constraint first has it, and a block ends with the slots
of its atoms. Slot 0 stands for none, and holds 0.

The oracle's copy is a dense array, or `SparseWeights` that grow. Each value there has its slot
beside it, which is how a slot is found. Threads may look slots up, while one alone may add them.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.stdlib cimport realloc
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES, SINGLE, Atom
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.api.sparse_weights cimport Cell, SparseWeights, least_for_row
from svmstruct_py.cython_ext.base.simd cimport prefetch
from svmstruct_py.cython_ext.solvers.block cimport (
    Block, ends_of, lay_out_block, slots_of, start_of
)

# Only the pages that are written take memory, so the arrays start large.
FIRST_CAPACITY = 1 << 22


cdef enum:
    CELLS = MAX_TABLES
    TAIL = 2 * MAX_TABLES


cdef inline int32_t find(Slots self, int table, int32_t feature, int64_t column) noexcept nogil:
    cdef int32_t head
    cdef const Cell* cell
    if not self.n_tabled:
        column += self.tables[table].base + feature * self.tables[table].width
        return self.shelves[<int>TAIL].slots[column]
    head = self.sparse.lookups[table].heads[feature]
    if head >= 0:
        return self.shelves[table].slots[head * self.tables[table].width + column]
    cell = self.sparse.lookups[table].cells + ~head
    while cell.column != column and cell.n_later:
        cell += 1
    if cell.column != column:
        return 0
    return self.shelves[CELLS + table].slots[cell - self.sparse.lookups[table].cells]


cdef inline int32_t tail_slot(Slots self, int64_t place) except -1 nogil:
    """Return the slot, which may be a new one. So does the next."""
    cdef int64_t at = place - self.n_tabled
    return self.shelves[<int>TAIL].slots[at] or self.add(TAIL, at, place)


cdef inline int32_t table_slot(
    Slots self, int table, int32_t feature, int64_t column
) except -1 nogil:
    cdef const Table* own = self.tables + table
    if not self.n_tabled:
        return tail_slot(self, own.base + feature * own.width + column)
    return find(self, table, feature, column) or self.add_sparse(table, feature, column)


cdef inline int64_t length_of(const Table* tables, const Atom* atom) noexcept nogil:
    if atom.table == SINGLE:
        return 1
    return tables[atom.table].indptr[atom.row + 1] - tables[atom.table].indptr[atom.row]


cdef object longer(array, Py_ssize_t n_kept, Py_ssize_t length):
    result = np.empty(length, array.dtype)
    result[:n_kept] = array[:n_kept]
    return result


@cython.final
cdef class Slots:
    """`w` and `sums` are vectors by slot, until one is added. The oracle takes `tail` as its w.

    That is `dense`, if given, and must be 0 where there is no slot. The blocks may list `most`.
    """

    def __init__(self, Oracle oracle not None, double[::1] dense, int64_t most):
        cdef int table
        cdef int64_t size
        self.tables, self.size, self.most = oracle.tables, oracle.size_psi, min(most, INT32_MAX)
        self.weights, self.totals = np.zeros((2, 1))
        self.positions, self.homes, self.n = np.zeros(1, np.int64), np.zeros(1, np.intp), 1
        self.grow()
        self.shelved = [(np.zeros(0), np.zeros(0, np.int32))] * (TAIL + 1)
        if dense is not None:
            oracle.check(0, dense)
        else:
            self.sparse = SparseWeights(oracle, np.zeros(0, np.int64), np.zeros(0))
            self.n_tabled = self.sparse.n_tabled
            for table in range(<int>MAX_TABLES):
                size = min(self.tables[table].n_features * self.tables[table].width, FIRST_CAPACITY)
                self.shelves[table].stride = 1
                self.shelves[CELLS + table].stride = sizeof(Cell) // sizeof(double)
                self.enlarge(table, size)
                self.enlarge(CELLS + table, size)
                self.take(CELLS + table, 1)  # the list of a feature that has no weight
        size = self.size - self.n_tabled
        cdef double[::1] tail = np.zeros(size) if dense is None else dense
        cdef int32_t[::1] slots = np.zeros(size, np.int32)
        self.tail, self.shelved[TAIL] = tail.base, slots
        self.shelves[<int>TAIL] = Shelf(&tail[0], &slots[0], size, size, 1)

    @property
    def w(self):
        return self.weights.base[:self.n]

    @property
    def sums(self):
        return self.totals.base[:self.n]

    @property
    def places(self):
        """Where the slots from 1 on lie in the oracle's w."""
        return self.positions.base[1:self.n]

    def spread(self, vector):
        """Return a vector by slot as the oracle would have it."""
        result = np.zeros(self.size)
        result[self.places] = vector[1:]
        return result

    def numbers(self, const int64_t[::1] places not None):
        """Return the slots of some weights, which may be new ones."""
        cdef int64_t[::1] result = np.empty(places.shape[0], np.int64)
        cdef int64_t k, at
        cdef int table
        cdef const Table* own
        check_range(places, self.size)
        for k in range(places.shape[0]):
            if places[k] >= self.n_tabled:
                result[k] = tail_slot(self, places[k])
                continue
            table = 0
            while places[k] >= self.tables[table].base + (
                self.tables[table].n_features * self.tables[table].width
            ):
                table += 1
            own, at = self.tables + table, places[k] - self.tables[table].base
            result[k] = table_slot(self, table, <int32_t>(at // own.width), at % own.width)
        return result.base

    def publish(self, int64_t first, int64_t end):
        """Bring the oracle's copy of some slots up to date."""
        cdef double** homes = <double**>&self.homes[0]
        cdef int64_t slot, last = min(end, self.n) - 1
        with nogil:
            for slot in range(max(first, 1), last + 1):
                prefetch(homes[min(slot + 32, last)])
                homes[slot][0] = self.weights[slot]

    cdef void publish_block(self, const Block* block) noexcept nogil:
        cdef double** homes = <double**>&self.homes[0]
        cdef int32_t slot
        for slot in slots_of(block)[:block.n_slots]:
            prefetch(homes[slot])
        for slot in slots_of(block)[:block.n_slots]:
            homes[slot][0] = self.weights[slot]

    cdef int64_t make_room(self, Block** link) except -1 nogil:
        """Return the length of a block's slots. Unless that is over `most`, it then has them."""
        cdef Block* block = link[0]
        if block.n_slots >= 0:
            return block.n_slots
        cdef int64_t count = 0, k, n_entries = start_of(block, block.n_members)
        for k in range(block.n_atoms):
            count += length_of(self.tables, block.atoms + k)
        if count > self.most:
            return count
        block = <Block*>realloc(block, block.n_bytes + (block.n_atoms + count) * sizeof(int32_t))
        if block == NULL:
            with gil:
                raise MemoryError
        lay_out_block(block, n_entries)
        link[0], block.n_slots, block.lacks_slots, count = block, <int32_t>count, True, 0
        for k in range(block.n_atoms):
            count += length_of(self.tables, block.atoms + k)
            ends_of(block)[k] = <int32_t>count
        memset(slots_of(block), 0, count * sizeof(int32_t))
        return count

    cdef void look_up(self, Block* block) noexcept nogil:
        """Fill in the slots that there are, for the atoms that have inherited none."""
        cdef int32_t* slots = slots_of(block)
        cdef const Atom* atom
        cdef const Table* table
        cdef const int32_t* features
        cdef int32_t k, at, first, end = 0, n_missing = 0
        for k in range(block.n_atoms):
            atom, first, end = block.atoms + k, end, ends_of(block)[k]
            if first == end or slots[first]:
                continue
            if atom.table == SINGLE:
                slots[first] = self.shelves[<int>TAIL].slots[atom.offset - self.n_tabled]
                continue
            table = self.tables + atom.table
            features = table.indices + table.indptr[atom.row]
            for at in range(end - first):
                slots[first + at] = find(self, atom.table, features[at], atom.offset - table.base)
        for at in range(end):
            n_missing += slots[at] == 0
        block.lacks_slots = n_missing > 0

    cdef int complete(self, Block* block) except -1 nogil:
        """Add the slots that `look_up` did not find."""
        cdef int32_t* slots = slots_of(block)
        cdef const Atom* atom = block.atoms
        cdef const int32_t* end = ends_of(block)
        cdef const Table* table
        cdef int32_t at, feature
        self.look_up(block)  # without branches, which fetches all that follows at once
        for at in range(block.n_slots):
            if slots[at]:
                continue
            while end[0] <= at:
                atom, end = atom + 1, end + 1
            if atom.table == SINGLE:
                slots[at] = tail_slot(self, atom.offset)
            else:
                table = self.tables + atom.table
                feature = table.indices[table.indptr[atom.row + 1] - (end[0] - at)]
                slots[at] = table_slot(self, atom.table, feature, atom.offset - table.base)
        block.lacks_slots = False
        return 0

    cdef int32_t add(self, int number, int64_t at, int64_t place) except -1 nogil:
        """Return a new slot for a value on a shelf."""
        if self.n == self.weights.shape[0]:
            with gil:
                self.grow()
        cdef int32_t slot = <int32_t>self.n
        self.weights[slot] = self.totals[slot] = 0
        self.positions[slot], self.n = place, self.n + 1
        self.shelve(self.shelves + number, at, slot)
        return slot

    cdef int32_t add_sparse(self, int table, int32_t feature, int64_t column) except -1 nogil:
        """A list has room up to the next power of two. It then moves, or becomes a row."""
        cdef int32_t* head = <int32_t*>self.sparse.lookups[table].heads + feature
        cdef int64_t width = self.tables[table].width, first = ~head[0], n = 0, start, k, at
        cdef int64_t place = self.tables[table].base + feature * width + column
        cdef Shelf* lists = self.shelves + CELLS + table
        if head[0] >= 0:
            return self.add(table, head[0] * width + column, place)
        if first:
            n = (<Cell*>lists.values)[first].n_later + 1
        cdef bint is_row = n + 1 >= least_for_row(width)
        cdef int number = table if is_row else CELLS + table
        start = first
        if is_row or (n != 1 and n & (n - 1) == 0):
            start = self.take(number, width if is_row else max(2 * n, 2))
            head[0] = <int32_t>(start // width) if is_row else ~<int32_t>start
        cdef Cell* cells = <Cell*>lists.values
        for k in range(first, first + n):
            cells[k].n_later += 1
            if is_row:
                at = start + cells[k].column
                self.shelves[table].values[at] = cells[k].value
            else:
                at = start + k - first
                cells[at] = cells[k]
            if is_row or at != k:
                self.shelve(self.shelves + number, at, lists.slots[k])
                lists.slots[k] = 0
        if is_row:
            return self.add(number, start + column, place)
        cells[start + n].column = <int32_t>column
        return self.add(number, start + n, place)

    cdef void shelve(self, Shelf* shelf, int64_t at, int32_t slot) noexcept nogil:
        shelf.slots[at], self.homes[slot] = slot, <Py_ssize_t>(shelf.values + at * shelf.stride)

    cdef int64_t take(self, int number, int64_t count) except -1 nogil:
        """Return the first of `count` new values on a shelf, which are 0."""
        cdef Shelf* shelf = self.shelves + number
        cdef int64_t first = shelf.n
        if first + count > shelf.capacity:
            with gil:
                self.enlarge(number, 2 * (first + count))
        memset(shelf.values + first * shelf.stride, 0, count * shelf.stride * sizeof(double))
        memset(shelf.slots + first, 0, count * sizeof(int32_t))
        shelf.n += count
        return first

    cdef int enlarge(self, int number, int64_t capacity) except -1:
        cdef Shelf* shelf = self.shelves + number
        cdef int64_t at
        if capacity > INT32_MAX:
            raise MemoryError
        old = self.shelved[number]
        cdef double[::1] values = longer(old[0], shelf.n * shelf.stride, capacity * shelf.stride)
        cdef int32_t[::1] slots = longer(old[1], shelf.n, capacity)
        self.shelved[number] = values.base, slots.base
        shelf.values, shelf.slots, shelf.capacity = &values[0], &slots[0], capacity
        for at in range(shelf.n):
            self.shelve(shelf, at, shelf.slots[at])
        if number < CELLS:
            self.sparse.lookups[number].matrix = shelf.values
        else:
            self.sparse.lookups[number - CELLS].cells = <Cell*>shelf.values
        return 0

    cdef int grow(self) except -1:
        capacity = max(2 * self.n, min(self.size + 1, FIRST_CAPACITY))
        if capacity > INT32_MAX:
            raise MemoryError
        self.weights, self.totals, self.positions, self.homes = [
            longer(each, self.n, capacity)
            for each in (self.weights.base, self.totals.base, self.positions.base, self.homes.base)
        ]
        return 0
