cimport cython
from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer


cdef struct Entries:
    const int64_t* indices
    const double* values
    Py_ssize_t count


@cython.final
cdef class SparseCut:
    cdef object indices, values
    cdef Entries view
    cdef Py_ssize_t size

    cdef int hold(self, indices, values, Py_ssize_t size) except -1


cdef Entries* views_of(list vectors, Py_ssize_t size, Buffer storage) except NULL


cdef inline double multiply(Entries vector, const double* dense) noexcept nogil:
    """Four sums, so that no addition waits for the last."""
    cdef const int64_t* at = vector.indices
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t k
    for k in range(0, vector.count - 3, 4):
        a += vector.values[k] * dense[at[k]]
        b += vector.values[k + 1] * dense[at[k + 1]]
        c += vector.values[k + 2] * dense[at[k + 2]]
        d += vector.values[k + 3] * dense[at[k + 3]]
    for k in range(vector.count - vector.count % 4, vector.count):
        a += vector.values[k] * dense[at[k]]
    return (a + b) + (c + d)


cdef inline void add(Entries vector, double factor, double* dense) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(vector.count):
        dense[vector.indices[k]] += factor * vector.values[k]
