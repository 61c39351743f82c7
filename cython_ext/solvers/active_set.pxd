cimport cython
from libc.stdint cimport int64_t


cdef struct Dual:
    Py_ssize_t size
    Py_ssize_t stride  # of the rows of `gram`
    const double* gram
    const double* bounds
    double* alpha
    double cap


@cython.final
cdef class ActiveSet:
    cdef Py_ssize_t count
    cdef int64_t[::1] members
    cdef double[:, ::1] factor  # upper triangular R, with RᵀR the members' G and the ridge
    cdef double[::1] gradient, slopes, step, ones

    cdef int allocate(self, Py_ssize_t capacity) except -1
    cdef int prepare(self, Py_ssize_t size, Py_ssize_t most) except -1
    cdef bint improve(self, const Dual* dual, double tolerance) noexcept nogil
    cdef bint follow(self, const Dual* dual) noexcept nogil
    cdef bint ascend(self, const Dual* dual, double tolerance) noexcept nogil
    cdef bint climb(self, const Dual* dual, double level) noexcept nogil
    cdef double room(self, const Dual* dual) noexcept nogil
    cdef bint insert(self, const Dual* dual, Py_ssize_t constraint) noexcept nogil
    cdef void drop_idle(self, const Dual* dual) noexcept nogil
    cdef void remove(self, Py_ssize_t place) noexcept nogil
    cdef void solve_lower(self, double* x) noexcept nogil
    cdef void solve_upper(self, double* x) noexcept nogil
