cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer


# A path has one move for each column of the alignment.
cdef enum:
    PAIR = 0
    FIRST = 1  # a letter of the first sequence against a gap
    SECOND = 2


# Arrays of scores along the second sequence are read this far past its end.
cdef enum:
    OVERRUN = 3


# The scores of a gap in one sequence, by the number of its letters that come before.
cdef struct Gaps:
    double* open  # of the gap's first column
    double* extend  # of each further one


# The part scores of two sequences, of n and m letters.
cdef struct Grid:
    int64_t n, m
    # Letters i and j, from 0, score the sum of terms[i * n_terms + k][j + 1]. NULL adds nothing.
    const double** terms
    int64_t n_terms
    Gaps gaps[2]
    bint local
    # If not NULL, pairing letter i with partners[i] is a hit, which scores `bonus` more.
    const int32_t* partners
    double bonus
    int64_t n_levels  # 1, or one more than the number of partners, to keep each count of hits apart


cdef struct End:
    double score
    int64_t i, j


@cython.final
cdef class Gotoh:
    cdef Buffer rows, flags, end_storage
    cdef End* ends  # of the best path on each level

    cdef int forward(self, const Grid* grid) except -1 nogil
    cdef int64_t trace(self, const Grid* grid, int64_t level, uint8_t* path) noexcept nogil
