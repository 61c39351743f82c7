cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from svmstruct_py.cython_ext.buffer cimport Buffer
from svmstruct_py.cython_ext.oracle cimport Cut
from svmstruct_py.cython_ext.parts cimport Atom, Part
from svmstruct_py.cython_ext.rows cimport Table


cdef struct Member:
    double bound
    double marked_alpha  # α when the ray was last measured
    uint64_t fingerprint
    int32_t end  # of its entries; they start where the previous member's end
    int32_t idle  # searches since its α was last positive


# One example's working set, in a single allocation that starts with this header.
# Its constraints mostly share atoms, so each atom is stored and scored once.
cdef struct Block:
    int64_t n_bytes
    int32_t n_members
    int32_t n_atoms
    Atom* atoms  # in the order of `precedes`
    Member* members
    double* alpha
    double* gram  # (n_members, n_members)
    double* coefficients  # by entry
    int32_t* entry_atoms  # by entry


cdef inline void sum_entries(
    const Block* block, const double* by_atom, double* by_member
) noexcept nogil:
    """Turn a vector's products with the atoms into its products with the members."""
    cdef int32_t member, entry, start = 0
    cdef double total
    for member in range(block.n_members):
        total = 0
        for entry in range(start, block.members[member].end):
            total += block.coefficients[entry] * by_atom[block.entry_atoms[entry]]
        by_member[member] = total
        start = block.members[member].end


@cython.final
cdef class BlockEditor:
    cdef const Table* tables
    cdef double[::1] column
    cdef Buffer kept, renumbered, positions, merged, products

    cdef int bind(self, const Table* tables) except -1
    cdef int update(self, Block** slot, Cut* cut, int max_idle) except -1 nogil
    cdef Block* rebuild(
        self, const Block* old, int32_t n_kept, const Part* parts, Py_ssize_t n_parts, bint adding
    ) except NULL nogil
    cdef int fill_gram_row(self, Block* block) except -1 nogil
