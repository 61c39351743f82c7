cimport cython


@cython.final
cdef class Buffer:
    cdef void* data
    cdef size_t capacity

    cdef void* reserve(self, size_t n_bytes) except NULL nogil
