cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES
from svmstruct_py.cython_ext.api.rows cimport Table


@cython.final
cdef class Support:
    cdef readonly object indices
    cdef int64_t size_psi, n_dropped
    cdef int64_t widths[MAX_TABLES]
    cdef int64_t heights[MAX_TABLES]
    cdef const int64_t* starts[MAX_TABLES]
    cdef const int32_t* columns
    cdef list arrays


# A vector over a support, to which expectations are added.
cdef struct Sums:
    double* values
    int64_t n_dropped  # by how much a single weight's place is below its index in w
    const Table* tables
    const int64_t** starts
    const int32_t* columns


cdef inline double* singles(const Sums* sums, int64_t index) noexcept nogil:
    return sums.values + (index - sums.n_dropped)


cdef void add_rows(
    const Sums* sums, int table, int64_t first, int64_t count, double* by_column, double factor
) noexcept nogil


cdef class Likelihood:
    cdef readonly Oracle outputs
    cdef readonly object row_starts

    cdef int observe(self, Py_ssize_t example) except -1 nogil
    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil
    cdef double infer(
        self, int64_t n_rows, const double* scores, double* marginals
    ) except? -1 nogil
