"""Viterbi for many labels, which works out few of the states (Esposito and Radicioni 2009).

A state starts with an upper bound, from the best state of the token before and the runner-up:

    max(best + A[its label, y],  runner-up + max over i of A[i, y]) + unary[t, y]

It is *opened*, which makes it exact, only if that bound wins a maximisation. Opening takes one
maximisation over the token before, which may open states there. Rounding is monotone, so the
score, the path and its ties are Viterbi's to the bit.

O(n_labels) time for each state opened: a few a token as a rule, and all of them at worst.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain
from svmstruct_py.cython_ext.inference.chain.viterbi cimport Viterbi, first_best, is_simple

cdef extern from "inference/chain/maxima.h" nogil:
    void raise_to(double* out, const double* values, int64_t count)
    void add_to_larger(
        double* out, double a, const double* a_row, double b, const double* b_row,
        const double* added, int64_t count,
    )


@cython.final
cdef class LazyViterbi(Viterbi):
    """Higher orders, levels and features on label pairs take the plain search."""

    cdef Buffer ceiling_storage, token_storage
    cdef double* ceilings  # of the transitions' columns
    cdef int32_t* waiting  # by token: the label that is being opened
    cdef uint8_t* is_open  # by state
    cdef int32_t* sources  # by open state: the label before it
    cdef int64_t last_label

    def __cinit__(self):
        self.ceiling_storage, self.token_storage = Buffer(), Buffer()

    cdef int find_ceilings(self, int64_t n) except -1 nogil:
        cdef int64_t row
        self.ceilings = <double*>self.ceiling_storage.reserve(n * sizeof(double))
        memcpy(self.ceilings, self.transitions, n * sizeof(double))
        for row in range(1, n):
            raise_to(self.ceilings, self.transitions + row * n, n)
        return 0

    cdef void open(self, const Chain* chain, int64_t token, int64_t label) noexcept nogil:
        cdef int64_t n = chain.n_labels, t = token, source, state
        cdef double* scores = <double*>self.lattice.data
        cdef const double* column
        self.waiting[t] = <int32_t>label
        while t <= token:
            column = self.column(self.waiting[t], n)
            source = first_best(scores + (t - 1) * n, column, n)
            if not self.is_open[(t - 1) * n + source]:
                t -= 1
                self.waiting[t] = <int32_t>source
                continue
            state = t * n + self.waiting[t]
            scores[state] = scores[(t - 1) * n + source] + column[source] + chain.unary[state]
            self.is_open[state], self.sources[state] = True, <int32_t>source
            t += 1

    cdef int forward(self, const Chain* chain, double* best_by_level) except -1 nogil:
        if not is_simple(chain):
            return Viterbi.forward(self, chain, best_by_level)
        cdef int64_t n = chain.n_labels, n_states = chain.n_tokens * n, t, leader = 0, rival
        cdef double* scores = <double*>self.lattice.reserve(n_states * sizeof(double))
        cdef double best = 0, second = 0
        if self.take_transitions(chain):
            self.find_ceilings(n)
        self.sources = <int32_t*>self.token_storage.reserve(
            (n_states + chain.n_tokens) * sizeof(int32_t) + n_states
        )
        self.waiting = self.sources + n_states
        self.is_open = <uint8_t*>memset(self.waiting + chain.n_tokens, 0, n_states)
        memset(self.is_open, 1, n)
        memcpy(scores, chain.unary, n * sizeof(double))
        for t in range(chain.n_tokens):
            if t:
                scores += n
                add_to_larger(
                    scores, best, self.transitions + leader * n, second, self.ceilings,
                    chain.unary + t * n, n,
                )
            rival = first_best(scores, NULL, n)
            while True:
                leader = rival
                if not self.is_open[t * n + leader]:
                    self.open(chain, t, leader)
                best, scores[leader] = scores[leader], -INFINITY
                rival = first_best(scores, NULL, n)
                second, scores[leader] = scores[rival], best
                if not (second > best or (second == best and rival < leader)):
                    break
        best_by_level[0], self.last_label = best, leader
        return 0

    cdef void trace(self, const Chain* chain, int64_t level, int32_t* path) noexcept nogil:
        cdef int64_t t
        if not is_simple(chain):
            Viterbi.trace(self, chain, level, path)
            return
        path[chain.n_tokens - 1] = <int32_t>self.last_label
        for t in range(chain.n_tokens - 1, 0, -1):
            path[t - 1] = self.sources[t * chain.n_labels + path[t]]
