from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_ORDER = 3


# The part scores of one sequence. -inf forbids a choice; NaN and +inf must not occur.
cdef struct Chain:
    int64_t n_tokens  # at least 1
    int64_t n_labels
    int order
    const double* unary  # (n_tokens, n_labels)
    # transitions[m] has m + 1 axes of n_labels, oldest label first; 1 <= m <= order.
    const double* transitions[MAX_ORDER + 1]
    int64_t pair_stride  # how far transitions[1] moves a token; 0 when it is shared
    # A path's level is its number of errors, held at n_levels - 1 once it gets there.
    int64_t n_levels
    const int32_t* truth  # read only if n_levels > 1
    # Unless NULL, an error adds steps[true label, label] to the level, at most `largest_step`.
    # A decoder may then drop the paths that go past the top.
    const int32_t* steps
    int64_t largest_step


cdef inline const double* transitions_at(const Chain* chain, int order, int64_t t) noexcept nogil:
    return chain.transitions[order] + (t * chain.pair_stride if order == 1 else 0)


cdef inline int64_t power(int64_t base, int64_t exponent) noexcept nogil:
    cdef int64_t result = 1
    for _ in range(exponent):
        result *= base
    return result


cdef inline double score_path(const Chain* chain, const int32_t* path) noexcept nogil:
    cdef double score = 0
    cdef int64_t t, code, span
    cdef int order
    for t in range(chain.n_tokens):
        code, span = path[t], 1
        score += chain.unary[t * chain.n_labels + code]
        for order in range(1, min(t, chain.order) + 1):
            span *= chain.n_labels
            code += span * path[t - order]
            score += transitions_at(chain, order, t)[code]
    return score


cdef class Decoder:
    cdef void hold(self, bint is_held) noexcept nogil
    cdef int forward(self, const Chain* chain, double* best_by_level) except -1 nogil
    cdef void trace(self, const Chain* chain, int64_t level, int32_t* path) noexcept nogil
