cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES, Atom
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.base.buffer cimport Buffer


cdef struct Cell:
    double value
    int32_t column
    int32_t n_later  # in its feature's list


# One table's weights. A feature's head is its row of `matrix`, or ~k if its list starts at cell k.
cdef struct Lookup:
    const int32_t* heads
    const double* matrix
    const Cell* cells


cdef inline int64_t least_for_row(int64_t width) noexcept nogil:
    """Return the weights from which on a feature has a row, as that is quicker than its list."""
    return (width + 5) // 6


@cython.final
cdef class SparseWeights:
    cdef Lookup lookups[MAX_TABLES]
    cdef list arrays
    cdef tuple shapes
    cdef int64_t n_tabled
    cdef readonly object tail

    cdef Lookup index(
        self, const Table* table, const int64_t[::1] places, const double[::1] values
    ) except *


cdef class SparseOracle(Oracle):
    cdef SparseWeights sparse
    cdef Buffer sorted_features

    cdef int score_table(
        self, int table, int64_t first, int64_t count, const double* w, double* out
    ) except -1 nogil
    cdef const double* single(self, const double* w, int64_t place) noexcept nogil
    cdef double score_atom(self, const Atom* atom, const double* w) noexcept nogil
