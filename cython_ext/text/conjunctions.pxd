cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer


cdef inline int32_t value_at(
    const int32_t* values, int64_t at, int64_t first, int64_t end
) noexcept nogil:
    """The sentence runs from `first` to `end`."""
    if at < first:
        return <int32_t>(2 * (at - first))
    return <int32_t>(2 * (end - at) - 3) if at >= end else values[at]


@cython.final
cdef class TupleIndex:
    cdef Buffer stored, slots
    cdef int64_t arity, n_slots
    cdef readonly int64_t size

    cdef int fill(self, const int32_t* keys, int64_t size, int64_t arity) except -1
    cdef int32_t find(self, const int32_t* key) noexcept nogil
    cdef uint64_t hash_of(self, const int32_t* key) noexcept nogil
    cdef int32_t* slot_of(self, const int32_t* key, uint64_t slot) noexcept nogil
    cdef int32_t number(self, const int32_t* key, uint64_t code, bint grow) except -2 nogil
    cdef int rehash(self) except -1 nogil
