"""The n-slack dual: one block of constraints for each example, and w = Σ α ΔΨ.

Blocks are optimised one at a time, with w updated at once. Searching and adding
constraints touches only the example's own block, so threads can share that work
while w stands still.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

import numpy as np

from svmstruct_py.cython_ext.block cimport Block, BlockEditor, sum_entries
from svmstruct_py.cython_ext.block_qp cimport BlockQP, ascend
from svmstruct_py.cython_ext.buffer cimport Buffer
from svmstruct_py.cython_ext.oracle cimport Oracle
from svmstruct_py.cython_ext.parts cimport SINGLE, Atom, add_atom, dot_atom
from svmstruct_py.cython_ext.rows cimport Table
from svmstruct_py.cython_ext.rows import check_range
from svmstruct_py.cython_ext.simd cimport prefetch
from svmstruct_py.cython_ext.sweep cimport Sweep

# The other blocks move w again before the next visit, so solving one exactly is wasted.
cdef double ENOUGH_PROGRESS = 0.3
# A constraint is dropped once this many searches in a row, and one more, have found its α at 0.
cdef int MAX_IDLE = 1


cdef void evaluate(
    const Block* block, const Table* tables, const double* w, double* by_atom, double* violations
) noexcept nogil:
    cdef int32_t k
    for k in range(block.n_atoms):
        by_atom[k] = dot_atom(tables, block.atoms + k, w)
    sum_entries(block, by_atom, violations)
    for k in range(block.n_members):
        violations[k] = block.members[k].bound - violations[k]


cdef void add_members(
    const Block* block, const Table* tables, const double* factors, double* by_atom, double* w
) noexcept nogil:
    """w += Σ factors[k] * member k."""
    cdef int32_t k, entry, start = 0
    memset(by_atom, 0, block.n_atoms * sizeof(double))
    for k in range(block.n_members):
        if factors[k] != 0:
            for entry in range(start, block.members[k].end):
                by_atom[block.entry_atoms[entry]] += factors[k] * block.coefficients[entry]
        start = block.members[k].end
    for k in range(block.n_atoms):
        if by_atom[k] != 0:
            add_atom(tables, block.atoms + k, by_atom[k], w)


@cython.final
cdef class WorkingSets:
    """`prices[i]` multiplies example i's slack, or its square, in the primal.

    `gaps[i]` is block i's share of the gap on the working sets, as of its last visit.
    """

    cdef Oracle oracle
    cdef Block** blocks
    cdef Py_ssize_t n_blocks
    cdef const double[::1] prices
    cdef bint squared
    cdef double[::1] weights, block_gaps
    cdef Buffer scratch
    cdef readonly object w, gaps
    cdef readonly double squared_norm  # of w, kept up by each step

    def __init__(self, Oracle oracle not None, const double[::1] prices not None, bint squared):
        if prices.shape[0] != oracle.n_examples:
            raise ValueError("need one price an example")
        self.oracle, self.prices, self.squared = oracle, prices, squared
        self.weights = self.w = np.zeros(oracle.size_psi)
        self.block_gaps = self.gaps = np.zeros(oracle.n_examples)
        self.scratch = Buffer()
        self.blocks = <Block**>calloc(oracle.n_examples + 1, sizeof(Block*))
        if self.blocks == NULL:
            raise MemoryError
        self.n_blocks = oracle.n_examples

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.n_blocks):
            free(self.blocks[i])
        free(self.blocks)

    def optimise(self, const int64_t[::1] examples not None):
        """Visit the blocks of `examples`, in that order."""
        cdef Py_ssize_t k, count = examples.shape[0]
        check_range(examples, self.n_blocks)
        with nogil:
            for k in range(count):
                if k + 3 < count:
                    prefetch(self.blocks[examples[k + 3]])
                    self.prefetch_block(self.blocks[examples[k + 2]])
                    self.prefetch_rows(self.blocks[examples[k + 1]])
                self.visit(examples[k])

    def sizes(self):
        """Return each block's number of constraints."""
        sizes = np.zeros(self.n_blocks, np.int64)
        cdef int64_t[::1] out = sizes
        cdef Py_ssize_t i
        for i in range(self.n_blocks):
            if self.blocks[i] != NULL:
                out[i] = self.blocks[i].n_members
        return sizes

    def dual_without_norm(self):
        """Return the dual plus ½‖w‖²."""
        cdef double total = 0, mass
        cdef Py_ssize_t i, k
        cdef Block* block
        for i in range(self.n_blocks):
            block, mass = self.blocks[i], 0
            if block == NULL:
                continue
            for k in range(block.n_members):
                total += block.alpha[k] * block.members[k].bound
                mass += block.alpha[k]
            if self.squared and mass > 0:
                total -= mass * mass / (4 * self.prices[i])
        return total

    def ray(self):
        """Return Σ β bound and Σ β ΔΨ, for β the growth of each α since the last call."""
        direction = np.zeros(self.oracle.size_psi)
        cdef double[::1] out = direction
        cdef double total = 0
        cdef double* growth
        cdef Py_ssize_t i, k
        cdef Block* block
        for i in range(self.n_blocks):
            block = self.blocks[i]
            if block == NULL:
                continue
            growth = <double*>self.scratch.reserve(
                (block.n_members + block.n_atoms) * sizeof(double)
            )
            for k in range(block.n_members):
                growth[k] = max(block.alpha[k] - block.members[k].marked_alpha, 0)
                total += growth[k] * block.members[k].bound
                block.members[k].marked_alpha = block.alpha[k]
            add_members(block, self.oracle.tables, growth, growth + block.n_members, &out[0])
        return total, direction

    cdef inline void prefetch_block(self, const Block* block) noexcept nogil:
        cdef int64_t at
        if block != NULL:
            for at in range(64, min(block.n_bytes, 2048), 64):
                prefetch(<const char*>block + at)

    cdef inline void prefetch_rows(self, const Block* block) noexcept nogil:
        cdef const Table* table
        cdef const Atom* atom
        cdef const int32_t* indices
        cdef int32_t k
        if block == NULL:
            return
        for k in range(min(block.n_atoms, 32)):
            atom = block.atoms + k
            if atom.table != SINGLE:
                table = self.oracle.tables + atom.table
                indices = table.indices + table.indptr[atom.row]
                prefetch(indices)
                prefetch(indices + 16)
                prefetch(indices + 32)

    cdef int visit(self, Py_ssize_t example) except -1 nogil:
        cdef Block* block = self.blocks[example]
        self.block_gaps[example] = 0
        if block == NULL:
            return 0
        cdef Py_ssize_t n = block.n_members, k, j
        cdef double price = self.prices[example]
        cdef double* violations = <double*>self.scratch.reserve(
            (3 * n + block.n_atoms) * sizeof(double)
        )
        cdef double* gradient = violations + n
        cdef double* change = gradient + n
        cdef double* by_atom = change + n
        cdef double mass = 0, slack = 0, earned = 0, product
        cdef BlockQP qp = BlockQP(n, block.gram, block.alpha, gradient, price, 0)
        if self.squared:
            qp.cap, qp.coupling = INFINITY, 0.5 / price

        evaluate(block, self.oracle.tables, &self.weights[0], by_atom, violations)
        for k in range(n):
            mass += block.alpha[k]
            earned += block.alpha[k] * violations[k]
            slack = max(slack, violations[k])
        self.block_gaps[example] = (
            price * slack * slack + 0.5 * qp.coupling * mass * mass
            if self.squared else price * slack
        ) - earned
        for k in range(n):
            gradient[k] = violations[k] - qp.coupling * mass
        memcpy(change, block.alpha, n * sizeof(double))
        ascend(&qp, 0, ENOUGH_PROGRESS, n + 1)

        for k in range(n):
            change[k] = block.alpha[k] - change[k]
        # ‖w + δ‖² = ‖w‖² + δ·(2w + δ), from products that are already known.
        for k in range(n):
            if change[k] != 0:
                product = 2 * (block.members[k].bound - violations[k])
                for j in range(n):
                    product += block.gram[k * n + j] * change[j]
                self.squared_norm += change[k] * product
        add_members(block, self.oracle.tables, change, by_atom, &self.weights[0])
        return 0


@cython.final
cdef class BlockSweep(Sweep):
    """Adds what the search finds to the working sets.

    While `online`, each block is also optimised at once, which only one thread may do.
    An inexact search can miss a constraint that the block already holds; with
    `recheck`, `known[i]` receives the largest violation among those.
    """

    cdef WorkingSets sets
    cdef BlockEditor editor
    cdef Buffer scratch
    cdef double[::1] known
    cdef public bint online

    def __init__(self, Oracle oracle not None, WorkingSets sets not None, double[::1] known):
        if oracle.n_examples != sets.n_blocks or oracle.size_psi != sets.oracle.size_psi:
            raise ValueError("the oracle does not fit the working sets")
        if known is not None and known.shape[0] != sets.n_blocks:
            raise ValueError("need room for one violation an example")
        self.oracle, self.sets, self.known = oracle, sets, known
        self.editor, self.scratch = BlockEditor(), Buffer()
        self.editor.bind(oracle.tables)

    cdef int keep(self, Py_ssize_t example, const double* w) except -1 nogil:
        self.editor.update(self.sets.blocks + example, &self.oracle.cut, MAX_IDLE)
        if self.known is not None:
            self.known[example] = self.largest_violation(self.sets.blocks[example], w)
        if self.online:
            self.sets.visit(example)
        return 0

    cdef double largest_violation(self, const Block* block, const double* w) except -1 nogil:
        cdef double largest = 0
        cdef int32_t k
        if block == NULL:
            return 0
        cdef double* violations = <double*>self.scratch.reserve(
            (block.n_members + block.n_atoms) * sizeof(double)
        )
        evaluate(block, self.oracle.tables, w, violations + block.n_members, violations)
        for k in range(block.n_members):
            largest = max(largest, violations[k])
        return largest
