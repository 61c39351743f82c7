"""Exact chain decoding of any order, optionally by the number or the cost of errors.

A state is the last max(order, 1) labels, coded with the oldest as the highest
digit. Writing a state as (rest, y) and its predecessors as (oldest, rest):

    best[t, rest, y] = max over oldest of (best[t-1, oldest, rest] + A[oldest, rest, y])
                       + lower-order transitions + unary[t, y]

The lattice holds one such table for each level. No back-pointers are kept:
`trace` repeats the one maximisation that it needs at each token.

O(n_tokens * n_levels * n_labels^(order + 1)) time. Ties take the lowest label,
last token first.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, Decoder, power, transitions_at
from svmstruct_py.cython_ext.base.simd cimport add_scaled, best_source, max_plus


cdef inline int64_t n_reached(const Chain* chain, int64_t n_tokens) noexcept nogil:
    """Count the levels that so many tokens can reach."""
    return min(n_tokens * chain.largest_step + 1, chain.n_levels)


cdef void advance(const Chain* chain, int64_t t, const double* before, double* out) noexcept nogil:
    """Extend one level's states by token t >= 1."""
    cdef int64_t n_labels = chain.n_labels, rest, y, span
    cdef int64_t n_rests = power(n_labels, min(t, chain.order - 1))
    cdef const double* unary = chain.unary + t * n_labels
    cdef const double* lower
    cdef double carried
    cdef int order
    for rest in range(n_rests):
        if 0 < chain.order <= t:
            max_plus(
                out, before + rest, transitions_at(chain, chain.order, t) + rest * n_labels,
                n_labels, n_rests,
            )
        else:
            carried = before[rest if chain.order else first_best(before, NULL, n_labels)]
            for y in range(n_labels):
                out[y] = carried
        span = 1
        for order in range(1, min(t, chain.order - 1) + 1):
            span *= n_labels
            lower = transitions_at(chain, order, t) + rest % span * n_labels
            for y in range(n_labels):
                out[y] += lower[y]
        for y in range(n_labels):
            out[y] += unary[y]
        out += n_labels


cdef void advance_simply(const Chain* chain, double* states) noexcept nogil:
    """Go from the first token's states to the last's."""
    cdef int64_t n = chain.n_labels, t
    for t in range(1, chain.n_tokens):
        max_plus(states + t * n, states + (t - 1) * n, chain.transitions[1], n, 1)
        add_scaled(states + t * n, 1, chain.unary + t * n, n)


cdef void count_error(
    const Chain* chain, int64_t t, double* levels, int64_t n_states
) noexcept nogil:
    """Move every state whose newest label is wrong up a level."""
    cdef int64_t n_labels = chain.n_labels, top = chain.n_levels - 1, level, rest, y
    cdef int64_t n_rests = power(n_labels, min(t, chain.order - 1))
    cdef int32_t truth = chain.truth[t]
    cdef double* row
    cdef double right
    for level in range(min(t + 1, top), -1, -1):
        for rest in range(n_rests):
            row = levels + level * n_states + rest * n_labels
            right = row[truth] if level <= t else -INFINITY
            if level == 0:
                for y in range(n_labels):
                    row[y] = -INFINITY
            elif level == top and level <= t:
                for y in range(n_labels):
                    row[y] = max(row[y], row[y - n_states])
            else:
                for y in range(n_labels):
                    row[y] = row[y - n_states]
            row[truth] = right


cdef void count_cost(
    const Chain* chain, int64_t t, double* levels, int64_t n_states
) noexcept nogil:
    """Move every state up by the steps of its newest label."""
    cdef int64_t n_labels = chain.n_labels, n_before = n_reached(chain, t), level, rest, y
    cdef int64_t n_rests = power(n_labels, min(t, chain.order - 1))
    cdef const int32_t* steps = chain.steps + chain.truth[t] * n_labels
    cdef double* row
    for level in range(n_reached(chain, t + 1) - 1, -1, -1):
        for rest in range(n_rests):
            row = levels + level * n_states + rest * n_labels
            for y in range(n_labels):
                if 0 <= level - steps[y] < n_before:
                    row[y] = row[y - steps[y] * n_states]
                else:
                    row[y] = -INFINITY


cdef class Viterbi(Decoder):
    def __cinit__(self):
        self.lattice, self.column_storage = Buffer(), Buffer()

    cdef void hold(self, bint is_held) noexcept nogil:
        self.is_held, self.transitions = is_held, NULL

    cdef int take_transitions(self, const Chain* chain) except -1 nogil:
        """Prepare for `column`. Return whether the transitions may be new."""
        cdef int64_t n = chain.n_labels
        if self.is_held and self.transitions == chain.transitions[1]:
            return False
        self.columns = <double*>self.column_storage.reserve(n * n * sizeof(double) + n)
        self.has_column = <uint8_t*>memset(self.columns + n * n, 0, n)
        self.transitions = chain.transitions[1]
        return True

    cdef int64_t best_last_state(self, const Chain* chain, int64_t level) noexcept nogil:
        cdef int64_t n_labels = chain.n_labels, length = max(min(chain.n_tokens, chain.order), 1)
        cdef const double* scores = self.states(chain, chain.n_tokens - 1, level)
        cdef int64_t state, best = 0, a, b
        for state in range(1, power(n_labels, length)):
            if scores[state] > scores[best]:
                best = state
            elif scores[state] == scores[best] and length > 1:
                a, b = state, best
                while a % n_labels == b % n_labels:
                    a, b = a // n_labels, b // n_labels
                if a % n_labels < b % n_labels:
                    best = state
        return best

    cdef int forward(self, const Chain* chain, double* best_by_level) except -1 nogil:
        cdef int64_t t, level, y
        self.n_states = power(chain.n_labels, max(chain.order, 1))
        self.lattice.reserve(chain.n_tokens * chain.n_levels * self.n_states * sizeof(double))
        for y in range(chain.n_labels):
            self.states(chain, 0, 0)[y] = chain.unary[y]
        if is_simple(chain):
            self.take_transitions(chain)
            advance_simply(chain, self.states(chain, 0, 0))
        for t in range(0 if is_simple(chain) else chain.n_tokens):
            for level in range(n_reached(chain, t) if t else 0):
                advance(chain, t, self.states(chain, t - 1, level), self.states(chain, t, level))
            if chain.steps != NULL:
                count_cost(chain, t, self.states(chain, t, 0), self.n_states)
            elif chain.n_levels > 1:
                count_error(chain, t, self.states(chain, t, 0), self.n_states)
        for level in range(chain.n_levels):
            best_by_level[level] = -INFINITY
            if level < n_reached(chain, chain.n_tokens):
                best_by_level[level] = self.states(chain, chain.n_tokens - 1, level)[
                    self.best_last_state(chain, level)
                ]
        return 0

    cdef void trace(self, const Chain* chain, int64_t level, int32_t* path) noexcept nogil:
        cdef int64_t n_labels = chain.n_labels, n_rests = self.n_states // n_labels
        cdef int64_t state = self.best_last_state(chain, level)
        cdef int64_t t, rest, source, lowest, highest, oldest, chosen
        cdef const double* before
        cdef const double* column
        cdef double score, best
        if is_simple(chain):
            for t in range(chain.n_tokens - 1, 0, -1):
                path[t] = <int32_t>state
                before = self.states(chain, t - 1, 0)
                state = first_best(before, self.column(state, n_labels), n_labels)
            path[0] = <int32_t>state
            return
        for t in range(chain.n_tokens - 1, 0, -1):
            rest = state // n_labels if chain.order > 1 else 0
            path[t] = <int32_t>(state - rest * n_labels)
            lowest = highest = level
            if chain.steps != NULL:
                lowest = highest = level - chain.steps[chain.truth[t] * n_labels + path[t]]
            elif chain.n_levels > 1 and path[t] != chain.truth[t]:
                lowest = level - 1
                if level < chain.n_levels - 1 or level > t:
                    highest = lowest
            best, chosen, level = -INFINITY, 0, lowest
            for source in range(lowest, highest + 1):
                before = self.states(chain, t - 1, source) + rest
                if 0 < chain.order <= t:
                    column = transitions_at(chain, chain.order, t) + state
                    oldest = best_source(before, column, n_labels, n_rests)
                    score = before[oldest * n_rests] + column[oldest * self.n_states]
                else:
                    oldest = 0 if chain.order else first_best(before, NULL, n_labels)
                    score = before[oldest]
                if score > best:
                    best, chosen, level = score, oldest, source
            state = chosen * n_rests + rest
        path[0] = <int32_t>state
