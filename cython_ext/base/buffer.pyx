"""Scratch memory that can grow without the GIL."""

cimport cython
from libc.stdlib cimport free, realloc

# A sanitized build leaves no spare room after a small buffer, so that it sees every overrun.
cdef extern from *:
    """
    #ifndef SVMSTRUCT_EXACT_BELOW
    #define SVMSTRUCT_EXACT_BELOW 0
    #endif
    """
    const size_t SVMSTRUCT_EXACT_BELOW


@cython.final
cdef class Buffer:
    """The one owner of a block of memory."""

    def __dealloc__(self):
        free(self.data)

    cdef void* reserve(self, size_t n_bytes) except NULL nogil:
        """Return at least `n_bytes`. The contents are kept, but may move."""
        cdef size_t capacity
        cdef void* moved
        if n_bytes > self.capacity or self.data == NULL:
            capacity = max(n_bytes, self.capacity + self.capacity // 2, <size_t>256)
            if n_bytes < SVMSTRUCT_EXACT_BELOW:
                capacity = max(n_bytes, <size_t>1)
            moved = realloc(self.data, capacity)
            if moved == NULL:
                with gil:
                    raise MemoryError
            self.data = moved
            self.capacity = capacity
        return self.data
