"""Working sets as plain arrays, and back. Checkpoints hold these, so the names are for good."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.solvers.block cimport Block, Member, allocate
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES, SINGLE, Atom, Span
from svmstruct_py.cython_ext.api.rows cimport Table

# Each array's type, its columns, and what it has a row for.
LAYOUT = {
    "blocks": (np.int64, (4,), "blocks"),  # example, members, atoms, entries
    "atoms": (np.int64, (3,), "atoms"),  # offset, table, row
    "members": (np.int32, (4,), "members"),  # first place, end place, end entry, idle searches
    "fingerprints": (np.uint64, (), "members"),
    "bounds": (np.float64, (), "members"),
    "alphas": (np.float64, (), "members"),
    "grams": (np.float64, (), "products"),
    "coefficients": (np.float64, (), "entries"),
    "entry_atoms": (np.int32, (), "entries"),
}


cdef class Cursor:
    """A place in each of the arrays."""

    cdef int64_t[:, ::1] blocks, atoms
    cdef int32_t[:, ::1] members
    cdef uint64_t[::1] fingerprints
    cdef double[::1] bounds, alphas, grams, coefficients
    cdef int32_t[::1] entry_atoms
    cdef int64_t atom, member, product, entry

    def __init__(self, arrays):
        self.blocks, self.atoms, self.members = arrays["blocks"], arrays["atoms"], arrays["members"]
        self.fingerprints, self.bounds = arrays["fingerprints"], arrays["bounds"]
        self.alphas, self.grams = arrays["alphas"], arrays["grams"]
        self.coefficients, self.entry_atoms = arrays["coefficients"], arrays["entry_atoms"]

    cdef void write(self, const Block* block) noexcept:
        cdef int64_t k, n = block.n_members, at
        for k in range(block.n_atoms):
            at = self.atom + k
            self.atoms[at, 0], self.atoms[at, 1] = block.atoms[k].offset, block.atoms[k].table
            self.atoms[at, 2] = block.atoms[k].row
        for k in range(n):
            at = self.member + k
            self.members[at, 0], self.members[at, 1] = block.spans[k].first, block.spans[k].end
            self.members[at, 2], self.members[at, 3] = block.members[k].end, block.members[k].idle
            self.fingerprints[at] = block.members[k].fingerprint
            self.bounds[at], self.alphas[at] = block.members[k].bound, block.alpha[k]
        memcpy(&self.grams[self.product], block.gram, n * n * sizeof(double))
        for k in range(block.members[n - 1].end):
            self.coefficients[self.entry + k] = block.coefficients[k]
            self.entry_atoms[self.entry + k] = block.entry_atoms[k]
        self.advance(block)

    cdef bint read(self, Block* block, int64_t n_entries, Oracle oracle) noexcept:
        """Fill a block in. Return whether a solver can use it safely."""
        cdef int64_t k, n = block.n_members, at, end = 0
        cdef Span span
        for k in range(block.n_atoms):
            at = self.atom + k
            if not is_atom(self.atoms[at, 0], self.atoms[at, 1], self.atoms[at, 2], oracle):
                return False
            block.atoms[k] = Atom(
                self.atoms[at, 0], <int32_t>self.atoms[at, 1], <int32_t>self.atoms[at, 2]
            )
        block.extent, block.simplex = Span(self.members[self.member, 0], 0), True
        for k in range(n):
            at = self.member + k
            block.spans[k] = span = Span(self.members[at, 0], self.members[at, 1])
            if not (block.spans[k - 1].first if k else 0) <= span.first < span.end:
                return False
            if not (end <= self.members[at, 2] and self.alphas[at] >= 0):
                return False
            end, block.alpha[k] = self.members[at, 2], self.alphas[at]
            block.members[k] = Member(
                self.bounds[at], 0, self.fingerprints[at], <int32_t>end, self.members[at, 3] > 0
            )
            block.extent.end = max(block.extent.end, span.end)
            block.simplex &= span.end > self.members[self.member + n - 1, 0]
        memcpy(block.gram, &self.grams[self.product], n * n * sizeof(double))
        for k in range(n_entries):
            block.coefficients[k] = self.coefficients[self.entry + k]
            block.entry_atoms[k] = self.entry_atoms[self.entry + k]
            if not 0 <= block.entry_atoms[k] < block.n_atoms:
                return False
        self.advance(block)
        return end == n_entries

    cdef void advance(self, const Block* block) noexcept:
        self.atom += block.n_atoms
        self.member += block.n_members
        self.product += <int64_t>block.n_members * block.n_members
        self.entry += block.members[block.n_members - 1].end


cdef bint is_atom(int64_t offset, int64_t number, int64_t row, Oracle oracle) noexcept:
    if number == SINGLE:
        return 0 <= offset < oracle.size_psi
    if not 0 <= number < MAX_TABLES:
        return False
    cdef const Table* table = &oracle.tables[number]
    return 0 <= row < table.n_rows and table.base <= offset < table.base + table.width


cdef dict lengths_of(blocks):
    members, atoms, entries = blocks[:, 1:].T.astype(np.float64)
    sums = {"members": members, "atoms": atoms, "entries": entries, "products": members**2}
    return {"blocks": len(blocks)} | {name: int(each.sum()) for name, each in sums.items()}


cdef dict dump_blocks(Block** heads, Py_ssize_t n_examples):
    cdef Py_ssize_t example, count = 0
    cdef Block* block
    for example in range(n_examples):
        block = heads[example]
        while block != NULL:
            block, count = block.next, count + 1
    cdef int64_t[:, ::1] blocks = np.empty((count, 4), np.int64)
    count = 0
    for example in range(n_examples):
        block = heads[example]
        while block != NULL:
            blocks[count, 0], blocks[count, 1] = example, block.n_members
            blocks[count, 2] = block.n_atoms
            blocks[count, 3] = block.members[block.n_members - 1].end
            block, count = block.next, count + 1
    lengths = lengths_of(np.asarray(blocks))
    arrays = {
        name: np.empty((lengths[each], *columns), kind)
        for name, (kind, columns, each) in LAYOUT.items()
    } | {"blocks": np.asarray(blocks)}
    cdef Cursor cursor = Cursor(arrays)
    for example in range(n_examples):
        block = heads[example]
        while block != NULL:
            cursor.write(block)
            block = block.next
    return arrays


cdef int load_blocks(Block** heads, Oracle oracle, arrays) except -1:
    """`heads` must be empty. After a ValueError they are fit only to be freed."""
    cdef Cursor cursor = Cursor(arrays)
    blocks = arrays["blocks"]
    if blocks.shape[1] != 4 or (blocks < [0, 1, 0, 0]).any() or (blocks >= 2**31).any():
        raise ValueError("the working sets have wrong sizes")
    lengths = lengths_of(blocks)
    for name, (_, columns, each) in LAYOUT.items():
        if arrays[name].shape != (lengths[each], *columns):
            raise ValueError(f"the working sets' {name} have a wrong length")
    if (blocks[:, 0] >= oracle.n_examples).any():
        raise ValueError("the working sets are for other examples")
    cursor.members = members = arrays["members"].copy()
    is_whole = (members[:, 0] == 0) & (members[:, 1] == 1)
    members[is_whole, 1] = oracle.whole_ends()[np.repeat(blocks[:, 0], blocks[:, 1])[is_whole]]
    cdef Py_ssize_t k
    cdef int64_t example, last = -1
    cdef Block* block = NULL
    cdef Block** link
    cdef int32_t reach
    for k in range(cursor.blocks.shape[0]):
        example = cursor.blocks[k, 0]
        if example < last:
            raise ValueError("the working sets are for other examples")
        link = &block.next if example == last else heads + example
        reach, last = block.extent.end if example == last else 0, example
        link[0] = block = allocate(cursor.blocks[k, 1], cursor.blocks[k, 2], cursor.blocks[k, 3])
        if not cursor.read(block, cursor.blocks[k, 3], oracle) or block.extent.first < reach:
            raise ValueError("a constraint does not fit the data")
    return 0
