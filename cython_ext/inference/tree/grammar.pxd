cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    BLOCK = 64


# One span of a derivation. A word has no split, and its `rule` is its place among the candidates.
cdef struct Node:
    int32_t start
    int32_t end
    int32_t split
    int32_t rule
    int32_t chain


@cython.final
cdef class Grammar:
    cdef readonly int64_t n_symbols, n_rules, n_chains, n_real_chains, n_labels
    cdef int32_t root
    cdef const int32_t[:, ::1] rules  # (parent, left, right), by parent
    cdef const int64_t[::1] rule_starts  # by parent
    cdef const int32_t[:, ::1] by_left  # (rule, parent, right), by left child
    # By symbol, the rules that have it as a child: (a block of by_left, a bit for each place).
    cdef const uint64_t[:, ::1] as_left, as_right
    cdef const int64_t[::1] left_starts, right_starts
    cdef int64_t n_blocks
    cdef const int32_t[:, ::1] chains  # (top, bottom); those with no label above come last
    cdef const int32_t[::1] by_top, by_bottom  # the chains
    cdef const int64_t[::1] top_starts, bottom_starts
    cdef const int32_t[::1] classes  # by symbol: its column of label scores, or -1 for a tag
    # By chain: the labels above its bottom, and all the brackets that it makes, in order.
    cdef const int64_t[::1] upper_starts, bracket_starts
    cdef const int32_t[::1] uppers, brackets

    cdef inline int64_t n_brackets(self, int64_t chain) noexcept nogil:
        return 0 if chain < 0 else self.bracket_starts[chain + 1] - self.bracket_starts[chain]

    cdef int64_t n_shared(self, int64_t chain, int64_t other) noexcept nogil
