"""Scratch memory that can grow without the GIL."""

cimport cython
from libc.stdlib cimport free, realloc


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
            moved = realloc(self.data, capacity)
            if moved == NULL:
                with gil:
                    raise MemoryError
            self.data = moved
            self.capacity = capacity
        return self.data
