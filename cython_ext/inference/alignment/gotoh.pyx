"""The best global or local alignment under affine gaps, from part scores.

The recurrence is in gotoh_row.h. A search takes O(n * m * n_levels) time, and ¾ as many bytes.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memmove, memset

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.simd cimport add_scaled


cdef extern from "inference/alignment/gotoh_row.h" nogil:
    enum:
        F_OVER_P, S_OVER_P, S_OVER_F, F_EXTENDS, S_GOES_ON, AT_FLOOR, GROUP, GROUP_BYTES

    ctypedef struct Row:
        double* best
        double* not_first
        double* first
        double* paired
        const double* pair
        const double* open
        const double* extend
        double own_open, own_extend, floor
        int64_t n_groups

    int flags_of(const uint8_t* row, int64_t j)
    void next_row(Row row, uint8_t* flags)


cdef enum:
    OUTSIDE = 3  # the state before a local alignment starts


def table_bytes(n, m, n_levels):
    """Return the memory that a search needs. The arguments may be arrays."""
    n_groups = m // <int>GROUP + 2
    return n_levels * n_groups * (<int>GROUP_BYTES * (n + 1) + 3 * <int>GROUP * sizeof(double))


@cython.final
cdef class Gotoh:
    """One thread's tables.

    A local alignment starts and ends with a pair, or is empty. Ties take a pair, then a
    letter of the first sequence, last column first; a local alignment ends as soon as it can.
    """

    def __cinit__(self):
        self.rows, self.flags, self.end_storage = Buffer(), Buffer(), Buffer()

    cdef int forward(self, const Grid* grid) except -1 nogil:
        """Fill in `ends`. A level that no path reaches scores -inf."""
        cdef Row row
        row.n_groups = grid.m // GROUP + 1
        row.open, row.extend = grid.gaps[1].open, grid.gaps[1].extend
        cdef int64_t stride = GROUP * (row.n_groups + 1), size = (2 + 3 * grid.n_levels) * stride
        cdef int64_t row_bytes = GROUP_BYTES * row.n_groups, plane = (grid.n + 1) * row_bytes
        cdef int64_t i, level, n_reached = 1
        cdef double* sums = <double*>self.rows.reserve(size * sizeof(double))
        cdef double* levels = sums + 2 * stride
        cdef double* origin = levels - 1
        cdef uint8_t* flags = <uint8_t*>self.flags.reserve(grid.n_levels * plane)
        self.ends = <End*>self.end_storage.reserve(grid.n_levels * sizeof(End))
        for i in range(size):
            sums[i] = 0 if i < stride else -INFINITY
        for level in range(grid.n_levels):
            self.ends[level] = End(0 if grid.local and level == 0 else -INFINITY, 0, 0)
        row.pair, row.paired = sums, sums + stride

        for i in range(grid.n + 1):
            row.own_open, row.own_extend = grid.gaps[0].open[i], grid.gaps[0].extend[i]
            # A global path starts as if after a pair, in cell (0, 0).
            origin[0] = 0 if i == 0 and not grid.local else -INFINITY
            if i > 0:
                row.pair = pair_scores(grid, i - 1, sums)
                if grid.partners != NULL and grid.partners[i - 1] >= 0:
                    n_reached += n_reached < grid.n_levels
                    count_hit(grid, levels + grid.partners[i - 1], 3 * stride, n_reached)
            for level in range(n_reached):
                row.best = levels + 3 * stride * level
                row.not_first, row.first = row.best + stride, row.best + 2 * stride
                row.floor = 0 if grid.local and level == 0 else -INFINITY
                next_row(row, flags + level * plane + i * row_bytes)
                if grid.local:
                    keep_best(self.ends + level, row.paired, i, grid.m + 1)
                else:
                    self.ends[level] = End(row.best[grid.m], i, grid.m)
        return 0

    cdef int64_t trace(self, const Grid* grid, int64_t level, uint8_t* path) noexcept nogil:
        """Write the path of a level with a finite score, and return its length, at most n + m.

        It covers both sequences whole: what a local alignment leaves out is set against gaps.
        """
        cdef int64_t i = self.ends[level].i, j = self.ends[level].j
        cdef int64_t row_bytes = GROUP_BYTES * (grid.m // GROUP + 1)
        cdef int64_t plane = (grid.n + 1) * row_bytes
        cdef const uint8_t* flags = <uint8_t*>self.flags.data
        cdef uint8_t* end = path + grid.n + grid.m
        cdef uint8_t* at = put_gaps(end, grid.n - i, grid.m - j)
        cdef int before, cell = flags_of(flags + level * plane + i * row_bytes, j)
        cdef int state = PAIR if grid.local else best_state(cell)
        while i > 0 and j > 0 and state != OUTSIDE:
            at -= 1
            at[0] = state
            if state == PAIR and level > 0 and grid.partners[i - 1] == j - 1:
                level -= 1
            i, j = i - (state != SECOND), j - (state != FIRST)
            before = flags_of(flags + level * plane + i * row_bytes, j)
            state, cell = state_before(state, cell, before), before
        at = put_gaps(at, i, j)
        memmove(path, at, end - at)
        return end - at


cdef inline const double* pair_scores(const Grid* grid, int64_t i, double* sums) noexcept nogil:
    cdef const double** terms = grid.terms + i * grid.n_terms
    cdef int64_t k
    if grid.n_terms == 1:
        return terms[0]
    memcpy(sums, terms[0], (grid.m + 1) * sizeof(double))
    for k in range(1, grid.n_terms):
        if terms[k] != NULL:
            add_scaled(sums, 1, terms[k], grid.m + 1)
    return sums


cdef inline void count_hit(
    const Grid* grid, double* best, int64_t stride, int64_t n_reached
) noexcept nogil:
    """Change the one entry of the last row that only the hit reads: add the bonus, or go up."""
    cdef int64_t level
    if grid.n_levels == 1:
        best[0] += grid.bonus
        return
    for level in range(n_reached - 1, 0, -1):
        best[level * stride] = best[(level - 1) * stride]
    best[0] = -INFINITY


cdef inline void keep_best(End* end, const double* paired, int64_t i, int64_t width) noexcept nogil:
    cdef double best = end.score
    cdef int64_t j
    for j in range(1, width):
        if paired[j] > best:
            best = paired[j]
            end[0] = End(best, i, j)


cdef inline int best_state(int cell) noexcept nogil:
    if cell & AT_FLOOR:
        return OUTSIDE
    if cell & F_OVER_P:
        return SECOND if cell & S_OVER_F else FIRST
    return SECOND if cell & S_OVER_P else PAIR


cdef inline int state_before(int state, int cell, int before) noexcept nogil:
    if state == PAIR:
        return best_state(before)
    if state == FIRST:
        return FIRST if cell & F_EXTENDS else SECOND if before & S_OVER_P else PAIR
    return SECOND if before & S_GOES_ON else FIRST if before & F_OVER_P else PAIR


cdef inline uint8_t* put_gaps(uint8_t* end, int64_t n_first, int64_t n_second) noexcept nogil:
    """Write unpaired letters before `end`, and return where they start."""
    memset(end - n_second, SECOND, n_second)
    return <uint8_t*>memset(end - n_second - n_first, FIRST, n_first)
