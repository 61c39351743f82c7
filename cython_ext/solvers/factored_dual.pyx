"""The dual of the max-margin Markov network, in marginals (Taskar et al. 2003).

A sequence's variables are μ(t, clique), for the label of token t and the `order` before it.
They are not negative, sum to the sequence's price at each token, and agree where cliques
overlap: they are a flow through the trellis. With w = Σ price * Ψ(truth) - Σ μ ψ(t, clique),

    maximise  Σ μ loss(t, clique) - ½‖w‖²

There is no working set, and no labelling is kept. Only the μ above 0 are stored. A step is
structured SMO: flow moves from the worst path that carries any to the best path of all.
"""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free, realloc

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.oracle cimport Chains
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, power, transitions_at
from svmstruct_py.cython_ext.api.parts cimport SINGLE, Part, add_atom, dot_atom
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.simd cimport add_scaled


cdef struct Flow:
    int64_t clique  # its labels as a number, the oldest first
    double mass
    double least  # the score of the worst path that ends here
    int64_t source  # that path's flow at the token before


cdef struct Flows:
    Flow* flows
    int32_t count
    int32_t capacity


cdef class FactoredDual:
    """`losses` is (true label, label), and adds up over the tokens."""

    cdef readonly object w
    cdef double[::1] weights, direction
    cdef Chains chains
    cdef const int32_t[::1] truth
    cdef const double[:, ::1] losses
    cdef Flows* tokens
    cdef int64_t n_tokens
    cdef Buffer path_storage

    def __init__(self, Chains chains not None, truth, losses, const double[::1] prices not None):
        cdef int64_t example, t, first
        chains.check_labels(truth)
        if losses.shape != (chains.n_labels,) * 2 or prices.shape[0] != chains.n_examples:
            raise ValueError("need a loss for each two labels, and a price for each sequence")
        self.chains, self.truth, self.losses = chains.fork(), truth, losses
        self.weights = self.w = np.zeros(chains.size_psi)
        self.direction, self.path_storage = np.zeros(chains.size_psi), Buffer()
        self.tokens = <Flows*>calloc(len(truth) + 1, sizeof(Flows))
        if self.tokens == NULL:
            raise MemoryError
        self.n_tokens = len(truth)
        for example in range(chains.n_examples):
            first = chains.starts[example]
            for t in range(chains.starts[example + 1] - first if prices[example] > 0 else 0):
                self.add(first + t, self.clique(&self.truth[first], t), prices[example])

    def __dealloc__(self):
        cdef int64_t t
        for t in range(self.n_tokens):
            free(self.tokens[t].flows)
        free(self.tokens)

    def entries(self):
        """Return the tokens, the cliques and the values of the μ above 0."""
        cdef int64_t t, k, at = 0, size = 0
        for t in range(self.n_tokens):
            size += self.tokens[t].count
        cdef int64_t[::1] tokens = np.empty(size, np.int64), cliques = np.empty(size, np.int64)
        cdef double[::1] masses = np.empty(size)
        for t in range(self.n_tokens):
            for k in range(self.tokens[t].count):
                tokens[at], cliques[at] = t, self.tokens[t].flows[k].clique
                masses[at] = self.tokens[t].flows[k].mass
                at += 1
        return np.asarray(tokens), np.asarray(cliques), np.asarray(masses)

    def load(self, const int64_t[::1] tokens, const int64_t[::1] cliques, const double[::1] masses):
        """Replace the μ with what `entries` gave. The caller sets w to match."""
        cdef int64_t t, k
        starts = np.asarray(self.chains.starts)
        check_range(tokens, self.n_tokens)
        places = tokens - starts[np.searchsorted(starts, tokens, "right") - 1]
        limits = self.chains.n_labels ** (np.minimum(places, self.chains.order) + 1)
        if not len(masses) == len(cliques) == len(tokens) or np.any(
            np.less(cliques, 0) | np.greater_equal(cliques, limits)
        ):
            raise ValueError("the marginals do not fit the sequences")
        for t in range(self.n_tokens):
            self.tokens[t].count = 0
        for k in range(tokens.shape[0]):
            self.add(tokens[k], cliques[k], masses[k])

    def optimise(self, const int64_t[::1] examples not None, double[::1] gaps not None):
        """Take a step on each sequence. Write by how much its best path beat its worst."""
        cdef int64_t k
        check_range(examples, min(self.chains.n_examples, gaps.shape[0]))
        with nogil:
            for k in range(examples.shape[0]):
                gaps[examples[k]] = self.visit(examples[k])

    cdef int64_t clique(self, const int32_t* path, int64_t t) noexcept nogil:
        cdef int64_t code = 0, k
        for k in range(max(t - self.chains.order, 0), t + 1):
            code = code * self.chains.n_labels + path[k]
        return code

    cdef Flow* find(self, int64_t token, int64_t clique) noexcept nogil:
        cdef int32_t k
        for k in range(self.tokens[token].count):
            if self.tokens[token].flows[k].clique == clique:
                return self.tokens[token].flows + k
        return NULL

    cdef int add(self, int64_t token, int64_t clique, double mass) except -1 nogil:
        cdef Flows* own = self.tokens + token
        cdef Flow* flow = self.find(token, clique)
        if flow == NULL:
            if own.count == own.capacity:
                flow = <Flow*>realloc(own.flows, (2 * own.capacity + 1) * sizeof(Flow))
                if flow == NULL:
                    with gil:
                        raise MemoryError
                own.flows, own.capacity = flow, 2 * own.capacity + 1
            flow = own.flows + own.count
            flow.clique, flow.mass = clique, 0
            own.count += 1
        flow.mass += mass
        if flow.mass <= 0:
            own.count -= 1
            flow[0] = own.flows[own.count]
        return 0

    cdef double visit(self, int64_t example) except? -1 nogil:
        cdef int64_t first = self.chains.starts[example], n = self.chains.n_labels, t, start = 0
        cdef int64_t length = self.chains.starts[example + 1] - first
        cdef int32_t* best = <int32_t*>self.path_storage.reserve(2 * length * sizeof(int32_t))
        cdef int32_t* worst = best + length
        cdef double highest, lowest
        cdef bint same
        cdef Chain chain
        if length == 0:
            return 0
        self.chains.score(example, &self.weights[0], &chain)
        for t in range(length):
            add_scaled(<double*>chain.unary + t * n, 1, &self.losses[self.truth[first + t], 0], n)
        self.chains.decoder.forward(&chain, &highest)
        if not isfinite(highest):
            with gil:
                raise OverflowError("a score overflowed")
        self.chains.decoder.trace(&chain, 0, best)
        lowest = self.find_worst(&chain, first, worst)
        if not lowest < highest:
            return 0
        # Between two cliques that the paths share, flow can move on its own.
        for t in range(length):
            same = self.clique(best, t) == self.clique(worst, t)
            if same or t == length - 1 or chain.order == 0:
                self.move(first, best, worst, start, t + 1 - same)
                start = t + 1
        return highest - lowest

    cdef double find_worst(self, const Chain* chain, int64_t first, int32_t* path) noexcept nogil:
        """Viterbi for the lowest score, over the cliques that carry flow."""
        cdef int64_t n = chain.n_labels, t, j, k, chosen = -1, n_states
        cdef int m
        cdef Flows* before = NULL
        cdef Flow* flow
        cdef double lowest = INFINITY
        for t in range(chain.n_tokens):
            n_states = power(n, min(t, chain.order))
            for j in range(self.tokens[first + t].count):
                flow = self.tokens[first + t].flows + j
                flow.least = INFINITY if t else 0
                for k in range(before.count if t else 0):
                    if (
                        before.flows[k].least < flow.least
                        and before.flows[k].clique % n_states == flow.clique // n
                    ):
                        flow.least, flow.source = before.flows[k].least, k
                flow.least += chain.unary[t * n + flow.clique % n]
                for m in range(1, min(t, chain.order) + 1):
                    flow.least += transitions_at(chain, m, t)[flow.clique % power(n, m + 1)]
            before = self.tokens + first + t
        for k in range(before.count):
            if before.flows[k].least < lowest:
                chosen, lowest = k, before.flows[k].least
        for t in range(chain.n_tokens - 1 if chosen >= 0 else -1, -1, -1):
            flow = self.tokens[first + t].flows + chosen
            path[t], chosen = <int32_t>(flow.clique % n), flow.source
        return lowest

    cdef int move(
        self, int64_t first, const int32_t* best, const int32_t* worst, int64_t start, int64_t end
    ) except -1 nogil:
        """Move the best amount of flow from one path to the other, at tokens `start` to `end`."""
        cdef const Table* tables = self.chains.tables
        cdef double slope = 0, curvature = 0, step = INFINITY
        cdef int64_t t
        cdef Part* part
        self.chains.open_cut(1, 0)
        for t in range(start, end):
            self.chains.add_terms(first, best, t, best[t] == worst[t], 1)
            self.chains.add_terms(first, worst, t, best[t] == worst[t], -1)
            slope += self.losses[self.truth[first + t], best[t]]
            slope -= self.losses[self.truth[first + t], worst[t]]
            step = min(step, self.find(first + t, self.clique(worst, t)).mass)
        cdef Part* parts = self.chains.cut.parts
        cdef Py_ssize_t n_parts = self.chains.cut.n_parts
        for part in parts[:n_parts]:
            slope += part.coefficient * dot_atom(tables, &part.atom, &self.weights[0])
        if not slope > 0:
            return 0
        for part in parts[:n_parts]:
            add_atom(tables, &part.atom, part.coefficient, &self.direction[0])
        for part in parts[:n_parts]:
            curvature += part.coefficient * dot_atom(tables, &part.atom, &self.direction[0])
        if curvature * step > slope:
            step = slope / curvature
        for part in parts[:n_parts]:
            clear_atom(tables, part, &self.direction[0])
            add_atom(tables, &part.atom, -step * part.coefficient, &self.weights[0])
        for t in range(start, end):
            self.add(first + t, self.clique(worst, t), -step)
            self.add(first + t, self.clique(best, t), step)
        return 0


cdef inline void clear_atom(const Table* tables, const Part* part, double* vector) noexcept nogil:
    cdef const Table* table
    cdef int64_t k
    if part.atom.table == SINGLE:
        vector[part.atom.offset] = 0
        return
    table = tables + part.atom.table
    for k in range(table.indptr[part.atom.row], table.indptr[part.atom.row + 1]):
        vector[part.atom.offset + table.indices[k] * table.width] = 0
