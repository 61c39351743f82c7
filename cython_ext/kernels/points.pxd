cimport cython
from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table


cdef enum Kind:
    POLYNOMIAL
    RBF
    SIGMOID
    LISTED


@cython.final
cdef class Points:
    cdef readonly FeatureRows rows
    cdef readonly bint definite
    cdef public int64_t n_evaluations
    cdef Table table
    cdef const double[::1] squared_norms
    cdef int64_t most_indicators  # in a row, or a huge number unless every value is 1
    cdef Kind kind
    cdef int64_t degree
    cdef double gamma, coef0

    cdef tabulate(self, int64_t size)
    cdef void apply(
        self, double* products, int64_t count, double own, const double* squared_norms
    ) noexcept nogil
