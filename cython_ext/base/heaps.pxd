cimport cython
from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer


cdef enum:
    EMPTY = -1


cdef struct Entry:
    double score
    int64_t child
    int64_t sibling


@cython.final
cdef class Heaps:
    cdef Buffer storage
    cdef Entry* entries
    cdef int64_t size

    cdef int64_t add(self, double score) except -1 nogil
    cdef int64_t meld(self, int64_t a, int64_t b) noexcept nogil
    cdef int64_t without_top(self, int64_t heap) noexcept nogil
