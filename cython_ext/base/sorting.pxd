from libc.stdint cimport int64_t


cdef struct Item:
    double key
    int64_t row


cdef void sort_first(Item* items, int64_t size, int64_t count) noexcept nogil
