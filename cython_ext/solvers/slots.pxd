cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.api.sparse_weights cimport SparseWeights
from svmstruct_py.cython_ext.solvers.block cimport Block


# Part of the oracle's copy: `n` values, `stride` numbers apart, and the slot of each.
cdef struct Shelf:
    double* values
    int32_t* slots
    int64_t n
    int64_t capacity
    int64_t stride


@cython.final
cdef class Slots:
    cdef Table tables[MAX_TABLES]
    cdef int64_t size, n_tabled, most
    cdef readonly SparseWeights sparse
    cdef readonly object tail
    cdef Shelf shelves[2 * MAX_TABLES + 1]  # each table's rows, each table's cells, the tail
    cdef list shelved
    cdef int64_t n
    cdef double[::1] weights, totals
    cdef int64_t[::1] positions
    cdef Py_ssize_t[::1] homes  # the address of each weight's copy

    cdef int grow(self) except -1
    cdef int enlarge(self, int number, int64_t capacity) except -1
    cdef int64_t take(self, int number, int64_t count) except -1 nogil
    cdef void shelve(self, Shelf* shelf, int64_t at, int32_t slot) noexcept nogil
    cdef int32_t add(self, int number, int64_t at, int64_t place) except -1 nogil
    cdef int32_t add_sparse(self, int table, int32_t feature, int64_t column) except -1 nogil
    cdef int64_t make_room(self, Block** link) except -1 nogil
    cdef void look_up(self, Block* block) noexcept nogil
    cdef int complete(self, Block* block) except -1 nogil
    cdef void publish_block(self, const Block* block) noexcept nogil
