from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.base.buffer cimport Buffer


cdef class TokenRows:
    cdef readonly int64_t n_features
    cdef Buffer ends, numbers, values
    cdef int64_t n_rows, n_entries, n_own
    cdef bint is_marked, has_constant
    cdef double constant

    cdef int start(self) except -1
    cdef int add_sequence(self, tokens) except -1
    cdef bint is_typical(self) except -1
    cdef int reserve(self, int64_t count) except -1
    cdef int end_row(self, bint is_first, bint is_last) except -1
    cdef int show_in(self, Table* table) except -1

    cdef inline void put(self, int64_t number, double value) noexcept:
        (<int32_t*>self.numbers.data)[self.n_entries] = <int32_t>number
        (<double*>self.values.data)[self.n_entries] = value
        self.n_entries += 1


cdef inline int require(bint condition) except -1:
    if not condition:
        raise ValueError("a number is out of range")
    return 0
