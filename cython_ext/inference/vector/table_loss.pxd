from libc.stdint cimport int64_t


# The numbers of false positives that go with one number of true positives.
cdef struct Choices:
    int64_t fewest
    int64_t most
    bint concave  # over them, the loss is concave and never falls


cdef struct Range:
    int64_t first
    int64_t last


cdef class TableLoss:
    cdef readonly int64_t n_positives, n_negatives

    cdef Choices choices(self, int64_t tp) noexcept nogil
    cdef double at(self, int64_t tp, int64_t fp) noexcept nogil


cdef class Quantification(TableLoss):
    cdef int kind
    cdef bint counts_only  # the loss depends on fp - fn alone
    cdef double beta_squared

    cdef double of(self, double fn, double fp, double excess) noexcept nogil
    cdef double most(self, Range fn, Range fp) noexcept nogil
