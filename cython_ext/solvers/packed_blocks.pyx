"""The working sets, copied into the form that a pass reads fastest.

Under many sparse features a visit waits on memory: for the block, for each of its rows, and
for weights that lie far apart. Here a block and its rows are one run of bytes, and the few
weights that any block uses are numbered afresh, side by side. The arithmetic is the same.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

import builtins
from functools import reduce

import numpy as np

from svmstruct_py.cython_ext.solvers.block cimport Block, lay_out_block, start_of
from svmstruct_py.cython_ext.api.parts cimport SINGLE, Atom
from svmstruct_py.cython_ext.api.rows cimport Table

# Threads share the copying in parts of at least this many words. Each part has marks of its own.
LEAST_WORDS, MOST_PARTS = 100_000, 8


cdef inline uint32_t count_bits(uint32_t x) noexcept nogil:
    x -= (x >> 1) & 0x55555555U
    x = (x & 0x33333333U) + ((x >> 2) & 0x33333333U)
    return <uint32_t>(((x + (x >> 4)) & 0x0F0F0F0FU) * 0x01010101U) >> 24


# A word of `marks` stands for 32 weights. Its low half says which of them are used, and its
# high half counts the used weights before them.
cdef inline void mark(uint64_t* marks, int64_t place) noexcept nogil:
    marks[place >> 5] |= (<uint64_t>1) << (place & 31)


cdef inline int32_t rank(const uint64_t* marks, int64_t place) noexcept nogil:
    cdef uint64_t word = marks[place >> 5]
    return <int32_t>(word >> 32) + count_bits(<uint32_t>word & ((1U << (place & 31)) - 1))


cdef number_marks(uint64_t[::1] marks):
    """Fill in the high halves, and return the marked places."""
    cdef uint64_t n_used = 0
    cdef uint32_t bits
    cdef Py_ssize_t k, at = 0
    for k in range(marks.shape[0]):
        marks[k] |= n_used << 32
        n_used += count_bits(<uint32_t>marks[k])
    cdef int64_t[::1] places = np.empty(n_used, np.int64)
    for k in range(marks.shape[0]):
        bits = <uint32_t>marks[k]
        while bits:
            places[at] = 32 * k + count_bits(~bits & (bits - 1))
            bits, at = bits & (bits - 1), at + 1
    return places.base


cdef inline int64_t words(int64_t n_bytes) noexcept nogil:
    return (n_bytes + 7) // 8


cdef inline int64_t count_entries(
    const Block* block, const Table* tables, bint* has_values
) noexcept nogil:
    cdef const Atom* atom
    cdef int64_t total = 0
    has_values[0] = False
    for atom in block.atoms[:block.n_atoms]:
        if atom.table != SINGLE:
            total += tables[atom.table].indptr[atom.row + 1] - tables[atom.table].indptr[atom.row]
            has_values[0] |= tables[atom.table].values != NULL
    return total


@cython.final
cdef class PackedBlocks:
    """`w` holds the weights at `places`, which ascend. There are fewer than 2³¹ in all."""

    def __cinit__(self):
        self.arena = None

    cdef int64_t plan(self, Block** blocks, Py_ssize_t count, const Table* tables) except -1:
        """Return the bytes that `fill` would take."""
        cdef Py_ssize_t number
        cdef int64_t n_entries
        cdef bint has_values
        self.originals, self.n_blocks, self.tables = blocks, 0, tables
        self.starts = np.zeros(count + 1, np.int64)
        with nogil:
            for number in range(count):
                n_entries = count_entries(blocks[number], tables, &has_values)
                self.starts[number + 1] = (
                    self.starts[number]
                    + words(sizeof(Record) + blocks[number].n_bytes)
                    + blocks[number].n_atoms + 1
                    + n_entries * has_values
                    + words(n_entries * sizeof(int32_t))
                )
        return 8 * self.starts[count]

    cdef int fill(self, prices, w, map, n_threads) except -1:
        """`prices` is by block. The arena is kept for the next copy, as fresh pages are slow."""
        count, n_words = len(prices), self.starts[len(prices)] + 1
        if self.arena is None or self.arena.shape[0] < n_words:
            self.arena = None
            self.arena = np.empty(n_words + n_words // 4, np.int64)
        n_parts = min(n_threads, MOST_PARTS, n_words // LEAST_WORDS + 1)
        cuts = [count * k // n_parts for k in range(n_parts + 1)]
        parts = list(zip(cuts, cuts[1:]))
        spread = map if n_parts > 1 else builtins.map
        marked = spread(lambda part: self.copy_blocks(prices, part[0], part[1], len(w)), parts)
        marks = reduce(np.bitwise_or, marked)
        self.places = number_marks(marks)
        list(spread(lambda part: self.renumber(marks, part[0], part[1]), parts))
        self.weights = self.w = w.take(self.places)
        self.n_blocks = count
        return 0

    cdef copy_blocks(self, const double[::1] prices, Py_ssize_t first, Py_ssize_t end, size):
        """Return the marks of the weights that these blocks use, out of `size`."""
        cdef uint64_t[::1] marks = np.zeros(size // 32 + 1, np.uint64)
        cdef Py_ssize_t number
        with nogil:
            for number in range(first, end):
                self.copy_block(number, prices[number], &marks[0])
        return marks.base

    cdef renumber(self, const uint64_t[::1] marks, Py_ssize_t first, Py_ssize_t end):
        cdef Py_ssize_t number, k
        cdef Record* record
        cdef Atom* atom
        with nogil:
            for number in range(first, end):
                record = record_at(self, number)
                for k in range(record.indptr[block_of(record).n_atoms]):
                    (<int32_t*>record.indices)[k] = rank(&marks[0], record.indices[k])
                for atom in block_of(record).atoms[:block_of(record).n_atoms]:
                    if atom.table == SINGLE:
                        atom.offset = rank(&marks[0], atom.offset)

    cdef void copy_block(self, Py_ssize_t number, double price, uint64_t* marks) noexcept nogil:
        """Write the record with the weights' places in w, and mark those."""
        cdef const Block* original = self.originals[number]
        cdef Record* record = record_at(self, number)
        cdef Block* block = <Block*>memcpy(block_of(record), original, original.n_bytes)
        cdef bint has_values
        cdef int64_t n_entries = count_entries(original, self.tables, &has_values)
        cdef int64_t* indptr = <int64_t*>record + words(sizeof(Record) + original.n_bytes)
        cdef double* values = <double*>(indptr + block.n_atoms + 1)
        cdef int32_t* indices = <int32_t*>(values + n_entries * has_values)
        cdef const Table* table
        cdef int64_t k, first, end, place, at = 0
        cdef int32_t row
        cdef Atom atom
        lay_out_block(block, start_of(original, original.n_members))
        record.price, record.indptr, record.indices = price, indptr, indices
        record.values = values if has_values else NULL
        for row in range(block.n_atoms):
            atom, indptr[row] = block.atoms[row], at
            if atom.table == SINGLE:
                mark(marks, atom.offset)
                continue
            block.atoms[row], table = Atom(0, 0, row), self.tables + atom.table
            first, end = table.indptr[atom.row], table.indptr[atom.row + 1]
            if has_values:
                for k in range(first, end):
                    values[at + k - first] = 1 if table.values == NULL else table.values[k]
            for k in range(first, end):
                place = atom.offset + table.indices[k] * table.width
                mark(marks, place)
                indices[at + k - first] = <int32_t>place
            at += end - first
        indptr[block.n_atoms] = at

    cdef void return_alphas(self) noexcept:
        """Give the copies' α to the blocks that they were made from."""
        cdef Py_ssize_t number
        cdef const Block* block
        for number in range(self.n_blocks):
            block = block_of(record_at(self, number))
            memcpy(self.originals[number].alpha, block.alpha, block.n_members * sizeof(double))
        self.n_blocks = 0
