"""Approximate chain decoding that keeps the best few states at each token.

A state is the last `order` labels and the level. Paths that reach the same state
are merged before pruning, so a beam as wide as the state space is exact.
O(n_tokens * width * n_labels) time, whatever the order.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport (
    MAX_ORDER, Chain, Decoder, power, transitions_at
)
from svmstruct_py.cython_ext.base.hashing cimport mix


cdef struct Hypothesis:
    double score
    int64_t history  # the last labels, the oldest as the highest digit
    int64_t parent
    int32_t level
    int32_t label


cdef inline bint better(const Hypothesis* a, const Hypothesis* b) noexcept nogil:
    if a.score != b.score:
        return a.score > b.score
    return a.history < b.history or (a.history == b.history and a.level < b.level)


cdef void select_best(Hypothesis* items, int64_t count, int64_t wanted) noexcept nogil:
    """Move the `wanted` best to the front (Hoare's quickselect)."""
    cdef int64_t low = 0, high = count - 1, i, j
    cdef Hypothesis pivot
    while low < high:
        pivot = items[(low + high) // 2]
        i, j = low, high
        while i <= j:
            while better(items + i, &pivot):
                i += 1
            while better(&pivot, items + j):
                j -= 1
            if i <= j:
                items[i], items[j] = items[j], items[i]
                i += 1
                j -= 1
        if wanted <= j:
            high = j
        elif wanted >= i:
            low = i
        else:
            return


cdef class Beam(Decoder):
    cdef int64_t width
    cdef Buffer kept, candidates, slots
    cdef int64_t first, end  # the newest token's hypotheses in `kept`

    def __init__(self, int64_t width):
        if width < 1:
            raise ValueError("a beam holds at least one state")
        self.width = width
        self.kept, self.candidates, self.slots = Buffer(), Buffer(), Buffer()

    cdef int64_t expand(self, const Chain* chain, int64_t t) except -1 nogil:
        """Fill `candidates` with the distinct states after token t; return their number."""
        cdef int64_t n_labels = chain.n_labels, most = (self.end - self.first) * n_labels
        cdef int64_t n_slots = 4, count = 0, parent, slot, stem
        cdef int order, top = <int>min(t, chain.order)
        cdef const double* transitions[MAX_ORDER + 1]
        cdef Hypothesis* source
        cdef Hypothesis new
        while n_slots < 2 * most:
            n_slots *= 2
        cdef Hypothesis* candidates = <Hypothesis*>self.candidates.reserve(
            most * sizeof(Hypothesis)
        )
        cdef int64_t* slots = <int64_t*>self.slots.reserve(n_slots * sizeof(int64_t))
        memset(slots, 255, n_slots * sizeof(int64_t))

        for parent in range(self.first, self.end):
            source = <Hypothesis*>self.kept.data + parent
            for order in range(1, top + 1):
                transitions[order] = (
                    transitions_at(chain, order, t)
                    + source.history % power(n_labels, order) * n_labels
                )
            stem = source.history % power(n_labels, chain.order - 1) * n_labels
            new.parent = parent
            for new.label in range(n_labels):
                new.score = source.score + chain.unary[t * n_labels + new.label]
                for order in range(1, top + 1):
                    new.score += transitions[order][new.label]
                if not new.score > -INFINITY:
                    continue
                new.history = stem + new.label if chain.order else 0
                new.level = source.level
                if chain.steps != NULL:
                    new.level += chain.steps[chain.truth[t] * n_labels + new.label]
                    new.level = <int32_t>min(new.level, chain.n_levels - 1)
                elif new.level < chain.n_levels - 1 and new.label != chain.truth[t]:
                    new.level += 1
                slot = mix(mix(0, new.history), new.level) & (n_slots - 1)
                while slots[slot] >= 0 and (
                    candidates[slots[slot]].history != new.history
                    or candidates[slots[slot]].level != new.level
                ):
                    slot = (slot + 1) & (n_slots - 1)
                if slots[slot] < 0:
                    slots[slot] = count
                    candidates[count] = new
                    count += 1
                elif new.score > candidates[slots[slot]].score:
                    candidates[slots[slot]] = new
        return count

    cdef int forward(self, const Chain* chain, double* best_by_level) except -1 nogil:
        cdef int64_t t, count, level
        cdef Hypothesis* last
        cdef Hypothesis* kept = <Hypothesis*>self.kept.reserve(sizeof(Hypothesis))
        kept[0] = Hypothesis(0, 0, -1, 0, 0)
        self.first, self.end = 0, 1
        for t in range(chain.n_tokens):
            count = self.expand(chain, t)
            if count > self.width and t < chain.n_tokens - 1:
                select_best(<Hypothesis*>self.candidates.data, count, self.width)
                count = self.width
            kept = <Hypothesis*>self.kept.reserve((self.end + count) * sizeof(Hypothesis))
            memcpy(kept + self.end, self.candidates.data, count * sizeof(Hypothesis))
            self.first, self.end = self.end, self.end + count
        for level in range(chain.n_levels):
            best_by_level[level] = -INFINITY
        for last in kept[self.first:self.end]:
            best_by_level[last.level] = max(best_by_level[last.level], last.score)
        return 0

    cdef void trace(self, const Chain* chain, int64_t level, int32_t* path) noexcept nogil:
        cdef Hypothesis* kept = <Hypothesis*>self.kept.data
        cdef Hypothesis* best = NULL
        cdef Hypothesis* last
        cdef int64_t t
        for last in kept[self.first:self.end]:
            if last.level == level and (best == NULL or better(last, best)):
                best = last
        for t in range(chain.n_tokens - 1, -1, -1):
            path[t] = best.label
            best = kept + best.parent
