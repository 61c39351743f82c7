from libc.stdint cimport int64_t


# The numbers of false positives that go with one number of true positives.
cdef struct Choices:
    int64_t fewest
    int64_t most
    bint concave  # over them, the loss is concave and never falls


cdef class TableLoss:
    cdef readonly int64_t n_positives, n_negatives

    cdef Choices choices(self, int64_t tp) noexcept nogil
    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil
