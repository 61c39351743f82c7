cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.likelihood cimport Likelihood
from svmstruct_py.cython_ext.api.rows cimport Table


# A weight of a rare feature, and the row and column of an example that it adds to.
cdef struct Link:
    int32_t place
    int32_t cell


# A weight is its entry of x, moved towards 0 by l1 times its step. A rare feature's step is 1.
cdef struct Thresholds:
    double l1
    const double* feature_steps
    const double* single_steps


@cython.final
cdef class SplitRows:
    cdef readonly int64_t width, stride, n_singles, dense_base, rare_base, size
    cdef readonly object dense, places, holes
    cdef Likelihood likelihood
    cdef Table table
    cdef const int64_t[::1] starts
    # By feature: its dense row or else ~(the place of its first weight), and then how many it has.
    cdef const int32_t[:, ::1] codes
    cdef const int32_t[::1] rare_columns
    cdef int32_t[::1] indices
    cdef int64_t[::1] ends, link_starts
    cdef double[::1] values, link_values
    cdef int32_t[:, ::1] links

    cdef void split_example(
        self, int64_t example, const double* metric, double* norms
    ) noexcept nogil
    cdef void score(
        self, int64_t example, const double* x, Thresholds thresholds, double* out
    ) noexcept nogil
    cdef void add_dense(
        self, int64_t example, const double* by_cell, const double* steps,
        int32_t first, int32_t end, double* x,
    ) noexcept nogil
    cdef void add_rare(self, int64_t example, const double* by_cell, double* x) noexcept nogil
