cimport cython
from libc.stdint cimport int32_t, int64_t


@cython.final
cdef class Numbering:
    cdef readonly object ids
    cdef const int64_t[:] known
    cdef int32_t[::1] table  # by id, with -1 at its end; empty if the ids are far apart

    cdef int32_t search(self, int64_t id_) noexcept nogil
    cdef int32_t number(self, int64_t id_) noexcept nogil
