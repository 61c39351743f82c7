cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef enum:
    BLOCK = 64


# One span of a derivation. A word has no split, and its `rule` is its place among the candidates.
cdef struct Node:
    int32_t start
    int32_t end
    int32_t split
    int32_t rule
    int32_t chain


cdef inline int64_t place_of(const Node* node) noexcept nogil:
    """Words and the splits between them take turns. A derivation has one node at each place."""
    return 2 * node.split - 1 if node.split else 2 * node.start


cdef inline uint64_t tag_bit(int64_t tag) noexcept nogil:
    """Tags may share a bit, so a set of them can only rule a tag out."""
    return <uint64_t>1 << (tag & 63)


@cython.final
cdef class Grammar:
    cdef readonly int64_t n_symbols, n_rules, n_chains, n_real_chains, n_labels
    cdef int32_t root
    cdef const int32_t[:, ::1] rules  # (parent, left, right)
    cdef const int32_t[::1] by_parent
    cdef const int64_t[::1] rule_starts
    # A rule is wide unless its right child is a tag. These have (parent, left, right, rule).
    cdef const int32_t[:, ::1] wide  # those with one left child side by side
    cdef const int32_t[:, ::1] narrow  # by right child
    cdef const int64_t[::1] narrow_starts
    # By symbol, the wide rules that have it: (a block of `wide`, a bit for each place).
    cdef const uint64_t[:, ::1] as_parent, as_left, as_right
    cdef const int64_t[::1] parent_starts, left_starts, right_starts
    cdef int64_t n_blocks
    cdef const uint64_t[::1] last_tags  # by symbol, the bits of those that can end its spans
    cdef const int32_t[:, ::1] chains  # (top, bottom); those with no label above come last
    cdef const int32_t[::1] by_top, by_bottom  # the chains
    cdef const int64_t[::1] top_starts, bottom_starts
    # By symbol: whether it is no tag, and its one chain, as top or bottom, makes no bracket.
    cdef const uint8_t[::1] is_bare
    cdef const int32_t[::1] classes  # by symbol: its column of label scores, or -1 for a tag
    # By chain: the labels above its bottom, and all the brackets that it makes, in order.
    cdef const int64_t[::1] upper_starts, bracket_starts
    cdef const int32_t[::1] uppers, brackets

    cdef inline int64_t n_brackets(self, int64_t chain) noexcept nogil:
        return 0 if chain < 0 else self.bracket_starts[chain + 1] - self.bracket_starts[chain]

    cdef inline Node child(self, const Node* node, bint is_right) noexcept nogil:
        """Return a node that is still to be chosen, with its top symbol in place of a chain."""
        if is_right:
            return Node(node.split, node.end, 0, 0, self.rules[node.rule, 2])
        return Node(node.start, node.split, 0, 0, self.rules[node.rule, 1])

    cdef int64_t n_shared(self, int64_t chain, int64_t other) noexcept nogil
