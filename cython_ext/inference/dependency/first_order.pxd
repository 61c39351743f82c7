cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer


@cython.final
cdef class ArcScores:
    cdef int64_t size
    cdef double* scores
    cdef int32_t* heads
    cdef Buffer storage, scratch

    cdef int open(self, int64_t n_words) except -1 nogil
    cdef int best_tree(self, bint projective) except -1 nogil
    cdef double eisner(self) except? -1 nogil
    cdef void follow(self, int64_t head, int64_t end) noexcept nogil
    cdef const double* max_marginals(self) noexcept nogil
    cdef int chu_liu_edmonds(self) except -1 nogil
    cdef double matrix_tree(self) except? -1 nogil
