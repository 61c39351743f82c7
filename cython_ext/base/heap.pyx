"""The C library's heap, which belongs to the whole process."""

cdef extern from "base/heap.h":
    void reserve_heap(int size)


def reserve(int n_bytes):
    """Serve this much memory from huge pages, and use it again instead of giving it back."""
    reserve_heap(n_bytes)
