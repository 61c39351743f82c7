cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer


cdef struct Symbol:
    const char* text
    int64_t length
    uint64_t hash


cdef inline bint is_blank(char c) noexcept nogil:
    """ASCII white space, other than a line end."""
    return c <= c' ' and (c == c' ' or c == c'\t' or c == c'\v' or c == c'\f')


@cython.final
cdef class Symbols:
    cdef Buffer entries, slots
    cdef int64_t count, n_slots

    cdef int32_t* slot_of(self, const char* text, int64_t length, uint64_t code) noexcept nogil
    cdef int32_t find(self, const char* text, int64_t length) noexcept nogil
    cdef int32_t intern(self, const char* text, int64_t length) except -1 nogil
    cdef int grow(self) except -1 nogil
    cdef list strings(self)
