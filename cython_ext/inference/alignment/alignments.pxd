from libc.stdint cimport int32_t, int64_t, uint8_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.alignment.gotoh cimport FIRST, SECOND, Gotoh, Grid
from svmstruct_py.cython_ext.api.oracle cimport Oracle


cdef struct Sequence:
    const int32_t* letters
    int64_t length


# A place on a path: a column, and how many letters of each sequence come before it.
cdef struct Cursor:
    const uint8_t* move
    int64_t i, j


cdef inline void advance(Cursor* at) noexcept nogil:
    at.i += at.move[0] != SECOND
    at.j += at.move[0] != FIRST
    at.move += 1


cdef class Alignments(Oracle):
    cdef tuple arguments
    cdef const int32_t[::1] letters
    cdef const int64_t[::1] starts
    cdef const double[::1] odds
    cdef int64_t n_letters, context, matrix_base, flank_base
    cdef Sequence sequences[2]  # of the selected pair
    cdef Grid grid
    cdef Gotoh decoder
    cdef Buffer profiles, terms, gap_scores, path, touched
    cdef int32_t[::1] slots  # each letter's profile
    cdef double[::1] sums  # by weight; 0 but for the first `n_touched` of `touched`
    cdef int64_t n_touched

    cdef int check_paths(self, paths, columns, Py_ssize_t first) except -1
    cdef void select(self, Py_ssize_t example) noexcept nogil
    cdef int score(self, Py_ssize_t example, const double* w) except -1 nogil
    cdef int64_t trace(self, int64_t level) except -1 nogil
    cdef object copy_path(self, const void* path, int64_t length)
    cdef int tally_whole(self, const uint8_t* path, int64_t length) except -1 nogil
    cdef int tally_stretch(self, Cursor at, Cursor end, double sign) except -1 nogil
    cdef int add_tallies(self) except -1 nogil
