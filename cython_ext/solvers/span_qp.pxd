from libc.stdint cimport int32_t

from svmstruct_py.cython_ext.solvers.block_qp cimport BlockQP
from svmstruct_py.cython_ext.api.parts cimport Span


cdef struct Route:
    double value
    int32_t last  # the edge that ends here: a member, or TRUTH


# Scratch, one for each place and one for the end.
cdef struct Place:
    Route routes[2]
    double room


cdef struct Network:
    const Span* spans  # by `first`
    Py_ssize_t size
    Span extent
    Place* places
    int32_t* cycle  # scratch for `size` members


cdef double best_combination(Network* network, const double* values) noexcept nogil
cdef void ascend_spans(
    BlockQP* qp, Network* network, double shrinkage, Py_ssize_t max_rounds
) noexcept nogil
