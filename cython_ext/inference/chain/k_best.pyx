"""K-best decoding of a chain: the next best paths, and the best one with each label.

Both are read off Viterbi's lattice. Traced from the end, a path makes a choice at each place:
at n_tokens its last state, and at a token t the label that the state of t has forgotten. A choice
falls short of the best one there by some amount, and a path's score is the best score less
the sum of those amounts (Eppstein 1998).
"""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.oracle cimport Chains
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, power, transitions_at
from svmstruct_py.cython_ext.base.heaps cimport EMPTY, Heaps
from svmstruct_py.cython_ext.api.rows import as_flags, check_offsets
from svmstruct_py.cython_ext.inference.chain.viterbi cimport Viterbi


# A path that ends like the one of rank `parent`, and makes only best choices before `place`.
cdef struct Detour:
    int64_t parent
    int64_t place
    int64_t choice


cdef class ChainKBest:
    """Serves one thread. `penalty` is as `Chains.predict` takes it. No beam is used."""

    cdef Chains chains
    cdef const double[::1] w
    cdef const double[:, ::1] penalty
    cdef Chain chain
    cdef int64_t memory  # the labels in a state
    cdef Viterbi viterbi
    cdef Heaps heaps
    cdef Buffer detours, paths, scores, value_storage
    cdef double* values  # by choice; then room for two tokens' states

    def __init__(
        self, Chains chains not None, const double[::1] w not None, const double[:, ::1] penalty
    ):
        if penalty is not None and not penalty.shape[0] == penalty.shape[1] == chains.n_labels + 1:
            raise ValueError("the penalties do not fit the labels")
        self.chains, self.w, self.penalty = chains.fork(), w, penalty
        self.viterbi, self.heaps = Viterbi(), Heaps()
        self.detours, self.paths, self.scores = Buffer(), Buffer(), Buffer()
        self.value_storage = Buffer()

    def n_best(self, Py_ssize_t example, int64_t count):
        """Return up to `count` paths, a row each, and their scores. The first is Viterbi's.

        After Viterbi, a path takes O(n_tokens * n_labels + states) time.
        """
        self.chains.check(example, self.w)
        cdef int64_t length = self.chains.starts[example + 1] - self.chains.starts[example]
        if count < 1:
            raise ValueError("ask for one path or more")
        if length == 0:
            return np.zeros((1, 0), np.int32), np.zeros(1)
        with nogil:
            count = self.list_paths(self.search(example), count)
        return (
            np.array(<int32_t[:count, :length]><int32_t*>self.paths.data),
            np.array(<double[:count]><double*>self.scores.data),
        )

    def write_shortfalls(self, Py_ssize_t example, double[:, ::1] out not None):
        """Write how far the best path with each label at each token is behind the best of all.

        That is inf if there is no such path. The sequence's rows are in their places in `out`.
        """
        self.chains.check(example, self.w)
        cdef const int64_t* starts = &self.chains.starts[0]
        if (out.shape[0], out.shape[1]) != (starts[self.chains.n_examples], self.chains.n_labels):
            raise ValueError("need room for each token and label")
        if starts[example] < starts[example + 1]:
            with nogil:
                self.hand_back(self.search(example), &out[starts[example], 0])

    cdef double search(self, Py_ssize_t example) except? -1 nogil:
        """Fill the lattice, and return the best score."""
        cdef double best = -INFINITY
        if self.penalty is not None:
            self.chains.score(example, &self.w[0], &self.chain)
            self.chains.penalise(&self.chain, &self.penalty[0, 0])
            self.viterbi.forward(&self.chain, &best)
        if best == -INFINITY:
            self.chains.score(example, &self.w[0], &self.chain)
            self.viterbi.forward(&self.chain, &best)
        if not isfinite(best):
            with gil:
                raise OverflowError("a score overflowed")
        self.memory = min(max(self.chain.order, 1), self.chain.n_tokens)
        self.values = <double*>self.value_storage.reserve(
            3 * self.viterbi.n_states * sizeof(double)
        )
        return best

    cdef void weigh_sources(self, int64_t t, int64_t state) noexcept nogil:
        """Write the value of each label that a state at token t >= `memory` has forgotten."""
        cdef int64_t n = self.chain.n_labels, n_states = self.viterbi.n_states, oldest
        cdef int64_t n_rests = n_states // n
        cdef const double* before = self.viterbi.states(&self.chain, t - 1, 0) + state // n
        cdef const double* column
        if self.chain.order == 0:
            memcpy(self.values, before, n * sizeof(double))
            return
        column = transitions_at(&self.chain, self.chain.order, t) + state
        for oldest in range(n):
            self.values[oldest] = before[oldest * n_rests] + column[oldest * n_states]

    cdef int64_t weigh(self, int64_t place, const int32_t* path) noexcept nogil:
        """Write the values of the choices, given the rest of the path. Return their number.

        A last state is numbered with its newest label as the highest digit, as ties are broken.
        """
        cdef int64_t n = self.chain.n_labels, state = 0, choice, digits, t
        if place < self.chain.n_tokens:
            for t in range(place - self.memory + 1, place + 1):
                state = state * n + path[t]
            self.weigh_sources(place, state)
            return n
        for choice in range(power(n, self.memory)):
            state, digits = 0, choice
            for _ in range(self.memory):
                state, digits = state * n + digits % n, digits // n
            self.values[choice] = self.viterbi.states(&self.chain, place - 1, 0)[state]
        return power(n, self.memory)

    cdef int64_t next_choice(self, int64_t n_choices, int64_t last) noexcept nogil:
        """Return the best choice that ranks below `last`, which may be -1; or -1 for none."""
        cdef double limit = INFINITY if last < 0 else self.values[last], best = -INFINITY, value
        cdef int64_t choice, found = -1
        for choice in range(n_choices):
            value = self.values[choice]
            if value > best and (value < limit or (value == limit and choice > last)):
                found, best = choice, value
        return found

    cdef int64_t list_paths(self, double best, int64_t count) except -1 nogil:
        """Each path adds its next best choice at its own detour, and at each place before it."""
        cdef int64_t length = self.chain.n_tokens, n = self.chain.n_labels
        cdef int64_t rank = 0, heap = EMPTY, place, choice, other, n_choices, entry, t
        cdef Detour detour = Detour(-1, length, -1)
        cdef double score = best
        cdef int32_t* path
        self.heaps.size = 0
        while True:
            path = <int32_t*>self.paths.reserve((rank + 1) * length * sizeof(int32_t))
            path += rank * length
            (<double*>self.scores.reserve((rank + 1) * sizeof(double)))[rank] = score
            if rank:
                memcpy(path, path - (rank - detour.parent) * length, length * sizeof(int32_t))
            for place in range(detour.place, self.memory - 1, -1):
                n_choices = self.weigh(place, path)
                choice = detour.choice if place == detour.place else -1
                if choice < 0:
                    choice = max(self.next_choice(n_choices, -1), 0)
                other = self.next_choice(n_choices, choice)
                if other >= 0:
                    entry = self.heaps.add(score - (self.values[choice] - self.values[other]))
                    self.detours.reserve((entry + 1) * sizeof(Detour))
                    (<Detour*>self.detours.data)[entry] = Detour(rank, place, other)
                    heap = self.heaps.meld(heap, entry)
                for t in range(self.memory if place == length else 1):
                    path[place - self.memory + t], choice = <int32_t>(choice % n), choice // n
            rank += 1
            if rank == count or heap == EMPTY:
                return rank
            detour, score = (<Detour*>self.detours.data)[heap], self.heaps.entries[heap].score
            heap = self.heaps.without_top(heap)

    cdef void hand_back(self, double best, double* out) noexcept nogil:
        """A state's shortfall is the least, over the states after it, of theirs and the step's."""
        cdef int64_t n = self.chain.n_labels, n_states = self.viterbi.n_states, t, state, k, source
        cdef int64_t n_rests = n_states // n
        cdef double* later = self.values + n_states
        cdef double* earlier = later + n_states
        cdef const double* last = self.viterbi.states(&self.chain, self.chain.n_tokens - 1, 0)
        cdef double top
        for state in range(power(n, self.memory)):
            later[state] = best - last[state]
        for t in range(self.chain.n_tokens - 1, -1, -1):
            for k in range(n):
                out[t * n + k] = INFINITY
            for state in range(n_states):
                earlier[state] = INFINITY
            for state in range(power(n, min(t + 1, self.memory))):
                if not later[state] < INFINITY:
                    continue
                out[t * n + state % n] = min(out[t * n + state % n], later[state])
                if t < self.memory:
                    earlier[state // n] = min(earlier[state // n], later[state])
                    continue
                self.weigh_sources(t, state)
                top, source = -INFINITY, state // n
                for k in range(n):
                    top = max(top, self.values[k])
                for k in range(n):
                    earlier[source] = min(earlier[source], later[state] + (top - self.values[k]))
                    source += n_rests
            later, earlier = earlier, later


def dead_ends(allowed, const int64_t[::1] starts not None, const double[:, ::1] penalty not None):
    """Return each sequence's first token that no path of allowed labels gets past, or -1."""
    cdef const uint8_t[:, ::1] flags = as_flags(allowed)
    cdef int64_t n = flags.shape[1], example, t, i, j
    check_offsets(starts, flags.shape[0])
    if not penalty.shape[0] == penalty.shape[1] == n + 1:
        raise ValueError("the penalties do not fit the labels")
    cdef int64_t[::1] found = np.full(starts.shape[0] - 1, -1, np.int64)
    cdef int64_t[:, ::1] reached = np.empty((2, n + 1), np.int64)  # lists, by the token's parity
    cdef int64_t n_before, n_now
    with nogil:
        for example in range(found.shape[0]):
            reached[starts[example] & 1, 0], n_before = n, 1
            for t in range(starts[example], starts[example + 1]):
                n_now = 0
                for j in range(n):
                    if not flags[t, j] or (t == starts[example + 1] - 1 and penalty[j, n]):
                        continue
                    for i in range(n_before):
                        if not penalty[reached[t & 1, i], j]:
                            reached[(t + 1) & 1, n_now] = j
                            n_now += 1
                            break
                n_before = n_now
                if not n_now:
                    found[example] = t
                    break
    return np.asarray(found)
