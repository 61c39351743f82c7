cimport cython
from libc.stdint cimport int32_t, int64_t


cdef inline int32_t root_of(int32_t* parents, int32_t item) noexcept nogil:
    """Find an item's group in a union-find forest, and halve the path to it."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@cython.final
cdef class PairGraph:
    cdef const int64_t[::1] sets, starts
    cdef const int32_t[::1] partners
    cdef readonly int64_t n_sets, n_items, n_pairs
    cdef readonly int64_t most_items, most_pairs  # in one set
