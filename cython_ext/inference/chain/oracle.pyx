"""Tag sequences: part scores from weights, the loss-augmented search, and prediction.

With K labels, w is laid out as

    (node features, K)   (edge features, K, K)   (K, K)   (K, K, K)   (K, K, K, K)

where the edge table and the transitions above `order` are absent. A term of
order m exists only where the token has m predecessors.
"""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from svmstruct_py.cython_ext.base import lazy_numpy as np
from svmstruct_py.cython_ext.inference.chain.beam import Beam
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport MAX_ORDER, Chain, power, score_path
from svmstruct_py.cython_ext.inference.chain.lazy_viterbi import LazyViterbi
from svmstruct_py.cython_ext.api.oracle cimport LONG_SPAN, Piece, Rule, violation_of
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows cimport FeatureRows
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range
from svmstruct_py.cython_ext.api.sparse_weights cimport SparseOracle
from svmstruct_py.cython_ext.inference.chain.viterbi import Viterbi

# With fewer labels, reading every transition is as quick as choosing among them.
LAZY_LABELS = 32


cdef class Chains(SparseOracle):
    """Sequences of input rows: sequence i is the rows starts[i] to starts[i + 1]."""

    def __init__(
        self, FeatureRows nodes not None, FeatureRows edges, starts, n_labels, int order, beam
    ):
        check_offsets(starts, nodes.n_rows)
        if n_labels < 1 or not 0 <= order <= MAX_ORDER:
            raise ValueError(f"need a label, and an order from 0 to {MAX_ORDER}")
        if edges is not None and (order == 0 or edges.n_rows != nodes.n_rows):
            raise ValueError("edge features need transitions, and one row a token")
        self.arguments = (nodes, edges, starts, n_labels, order, beam)
        self.starts, self.n_labels, self.order = starts, n_labels, order
        self.n_examples = len(starts) - 1
        self.has_edges, self.has_beam = edges is not None, beam != 0
        exact = LazyViterbi if n_labels >= LAZY_LABELS else Viterbi
        self.decoder = Beam(beam) if beam else exact()
        self.unary, self.pairs = Buffer(), Buffer()

        # Python integers: a size beyond 64 bits raises instead of wrapping.
        self.tables[NODES] = nodes.place(0, n_labels)
        size = nodes.n_features * n_labels
        if self.has_edges:
            self.tables[EDGES] = edges.place(size, n_labels * n_labels)
            size += edges.n_features * n_labels * n_labels
        span = n_labels
        for m in range(1, order + 1):
            self.transition_base[m] = size
            span *= n_labels
            size += span
        self.size_psi = size

    def fork(self):
        other = Chains(*self.arguments)
        other.read_from(self.sparse)
        return other

    def hold(self, bint is_held):
        self.decoder.hold(is_held)

    def psi(self, Py_ssize_t example, const int32_t[::1] labels not None):
        """Return Ψ as indices and values."""
        cdef int64_t t
        check_range([example], self.n_examples)
        check_range(labels, self.n_labels)
        if labels.shape[0] != self.starts[example + 1] - self.starts[example]:
            raise ValueError("need one label a token")
        self.open_cut(1, 0)
        for t in range(labels.shape[0]):
            self.add_terms(self.starts[example], &labels[0], t, 0, 1)
        return self.flatten()

    def predict(
        self,
        const double[::1] w not None,
        Py_ssize_t first,
        Py_ssize_t end,
        int32_t[::1] labels not None,
        const double[:, ::1] penalty,
    ):
        """Label sequences `first` to `end`, in their places in `labels`.

        `penalty` holds 0 or -inf for (previous, next) labels; its last row is the
        start and its last column the end. A sequence with no allowed labelling is
        decoded without it.
        """
        cdef Py_ssize_t example
        cdef Chain chain
        if first >= end:
            return
        self.check(first, w)
        self.check(end - 1, w)
        if labels.shape[0] != self.starts[self.n_examples]:
            raise ValueError("need room for one label a token")
        if penalty is not None and not penalty.shape[0] == penalty.shape[1] == self.n_labels + 1:
            raise ValueError("the penalties do not fit the labels")
        cdef const double* table = NULL
        if penalty is not None:
            table = &penalty[0, 0]
        with nogil:
            self.decoder.hold(True)
            try:
                for example in range(first, end):
                    if self.starts[example] < self.starts[example + 1]:
                        self.score(example, &w[0], &chain)
                        self.decode(&chain, table, &labels[self.starts[example]])
            finally:
                self.decoder.hold(False)

    cdef int decode(self, Chain* chain, const double* penalty, int32_t* path) except -1 nogil:
        """Adding the penalties reads every transition, and the best path seldom has one."""
        cdef double best
        self.decoder.forward(chain, &best)
        check_score(best)
        self.decoder.trace(chain, 0, path)
        if penalty != NULL and (self.has_beam or is_penalised(chain, penalty, path)):
            self.penalise(chain, penalty)
            self.decoder.forward(chain, &best)
            if best != -INFINITY:
                self.decoder.trace(chain, 0, path)
        return 0

    cdef int check_labels(self, labels) except -1:
        check_range(labels, self.n_labels)
        if len(labels) != self.starts[self.n_examples]:
            raise ValueError("need one label a token")
        return 0

    cdef int score(self, Py_ssize_t example, const double* w, Chain* chain) except -1 nogil:
        cdef int64_t first = self.starts[example], n_tokens = self.starts[example + 1] - first
        cdef int64_t n_pairs = self.n_labels * self.n_labels, t, k
        cdef int order
        cdef double* scores = <double*>self.unary.reserve(n_tokens * self.n_labels * sizeof(double))
        self.score_table(NODES, first, n_tokens, w, scores)
        chain.n_tokens, chain.n_labels, chain.order = n_tokens, self.n_labels, self.order
        chain.unary, chain.pair_stride, chain.n_levels, chain.truth = scores, 0, 1, NULL
        chain.steps, chain.largest_step = NULL, 1
        for order in range(1, self.order + 1):
            chain.transitions[order] = self.single(w, self.transition_base[order])
        if self.has_edges:
            scores = <double*>self.pairs.reserve(n_tokens * n_pairs * sizeof(double))
            self.score_table(EDGES, first, n_tokens, w, scores)
            for t in range(n_tokens):
                for k in range(n_pairs):
                    scores[t * n_pairs + k] += chain.transitions[1][k]
            chain.transitions[1], chain.pair_stride = scores, n_pairs
        return 0

    cdef int penalise(self, Chain* chain, const double* penalty) except -1 nogil:
        cdef int64_t n = self.n_labels, t, i, j
        cdef double* unary = <double*>self.unary.data
        cdef double* pairs = <double*>self.pairs.reserve(n * n * sizeof(double))
        if chain.order == 0:
            chain.order = 1
            for i in range(n * n):
                pairs[i] = 0
        elif not self.has_edges:
            memcpy(pairs, chain.transitions[1], n * n * sizeof(double))
        chain.transitions[1] = pairs
        for t in range(chain.n_tokens if self.has_edges else 1):
            for i in range(n):
                for j in range(n):
                    pairs[(t * n + i) * n + j] += penalty[i * (n + 1) + j]
        for i in range(n):
            unary[i] += penalty[n * (n + 1) + i]
            unary[(chain.n_tokens - 1) * n + i] += penalty[i * (n + 1) + n]
        return 0

    cdef int add_terms(
        self, int64_t first, const int32_t* labels, int64_t t, int64_t lowest, double sign
    ) except -1 nogil:
        """Add the terms of Ψ that end at token t and have order `lowest` or more."""
        cdef int64_t code = labels[t], order
        if lowest == 0:
            self.add_part(NODES, first + t, code, sign)
        for order in range(1, min(t, self.order) + 1):
            code += power(self.n_labels, order) * labels[t - order]
            if order >= lowest:
                self.add_part(SINGLE, 0, self.transition_base[order] + code, sign)
                if order == 1 and self.has_edges:
                    self.add_part(EDGES, first + t, code, sign)
        return 0


cdef bint is_penalised(
    const Chain* chain, const double* penalty, const int32_t* path
) noexcept nogil:
    cdef int64_t edge = chain.n_labels, previous = edge, t
    for t in range(chain.n_tokens):
        if penalty[previous * (edge + 1) + path[t]]:
            return True
        previous = path[t]
    return penalty[previous * (edge + 1) + edge] != 0


cdef int check_score(double score) except -1 nogil:
    if not isfinite(score):
        with gil:
            raise OverflowError("a score overflowed")
    return 0


cdef class ChainOracle(Chains):
    """The search under Hamming or zero/one loss. Ties with the truth go to the truth.

    Hamming loss with a rescaled margin adds to the unary scores. Every other rule
    is a function of the number of errors and the score, so the decoder finds the
    best path for each number and the rule picks among them.

    With `costs` by (true label, label), an error counts as its cost. The other rules
    then also need `steps`: the costs as whole multiples of some unit. If a token has several
    right labels, `sets` has each token's row of `costs`. That needs the additive rule.
    """

    shortens = True

    cdef tuple training_arguments
    cdef const int32_t[::1] truth, sets
    cdef bint zero_one, additive
    cdef const double[:, ::1] costs
    cdef const int32_t[:, ::1] steps
    cdef int64_t largest_step
    cdef double unit  # the loss of one level
    cdef Buffer path, levels
    cdef Chain chain  # the last search's
    cdef int64_t first_row

    def __init__(
        self, Chains chains not None, truth, bint zero_one, rule, costs=None, steps=None, sets=None
    ):
        Chains.__init__(self, *chains.arguments)
        self.check_labels(truth)
        self.training_arguments = (chains, truth, zero_one, rule, costs, steps, sets)
        self.truth, self.sets, self.zero_one = truth, truth, zero_one
        self.rule = Rule(rule.rescale_slack, rule.squared)
        self.additive = not (zero_one or rule.rescale_slack or rule.squared)
        self.path, self.levels = Buffer(), Buffer()
        self.costs, self.steps, self.largest_step, self.unit = costs, None, 1, 1
        if costs is None:
            return
        if sets is not None:
            check_range(sets, len(costs))
            if not self.additive or costs.shape[1] != self.n_labels or len(sets) != len(truth):
                raise ValueError("need the additive rule, and a row of costs for each token")
            self.sets = sets
        elif zero_one or costs.shape != (self.n_labels,) * 2 or costs.diagonal().any():
            raise ValueError("need Hamming loss, and a cost for each two labels that differ")
        if not self.additive:
            if steps is None or steps.shape != costs.shape or steps.min() < 0:
                raise ValueError("this rule needs the costs in whole steps")
            self.steps, self.largest_step = steps, max(steps.max(), 1)
            self.unit = costs.max() / self.largest_step or 1

    def fork(self):
        return ChainOracle(*self.training_arguments)

    def find(self, Py_ssize_t example, const double[::1] w not None):
        """Return the most violating labels."""
        self.check(example, w)
        self.search(example, &w[0])
        length = self.starts[example + 1] - self.starts[example]
        return np.array([(<int32_t*>self.path.data)[t] for t in range(length)], np.int32)

    cdef inline double cost(self, int64_t t, int64_t label) noexcept nogil:
        cdef int32_t row = self.sets[self.first_row + t]
        return row != label if self.costs is None else self.costs[row, label]

    cdef void add_losses(self, Chain* chain, double bonus) noexcept nogil:
        """Give each path `bonus` times its loss, and an amount that is the same for all."""
        cdef double* unary = <double*>self.unary.data
        cdef int64_t t, label
        for t in range(chain.n_tokens):
            if self.costs is None:
                unary[t * self.n_labels + chain.truth[t]] -= bonus
                continue
            for label in range(self.n_labels):
                unary[t * self.n_labels + label] += bonus * self.cost(t, label)

    cdef double augmented(self, Chain* chain, double bonus) except? -1 nogil:
        """Decode after `add_losses`, and return the best score."""
        cdef double best
        self.add_losses(chain, bonus)
        self.decoder.forward(chain, &best)
        check_score(best)
        return best

    cdef int64_t highest_level(self, Chain* chain) except -1 nogil:
        """Bound the level of any path that violates its constraint.

        If no path exceeds the truth's score + loss * bonus by more than m, one with
        the loss e gains at most m - e * bonus, which must outweigh 1 (slack) or √e.
        """
        cdef double bonus = 0.25 / (self.unit * self.largest_step), excess
        cdef int64_t level = chain.n_tokens * self.largest_step
        excess = self.augmented(chain, bonus) - score_path(chain, chain.truth)
        self.add_losses(chain, -bonus)
        while level > 1 and (
            violation_of(self.rule, level * self.unit, excess - level * self.unit * bonus) <= 0
        ):
            level -= 1
        return level

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t first = self.starts[example], n_tokens = self.starts[example + 1] - first
        cdef const int32_t* truth = &self.truth[first]
        cdef int32_t* path = <int32_t*>self.path.reserve(n_tokens * sizeof(int32_t))
        cdef Chain* chain = &self.chain
        cdef int64_t t, level, chosen = -1, errors = 0
        cdef double* best
        cdef double violation, largest = 0, gain = 0, loss = 0, true_score

        self.open_cut(0, 0)
        if n_tokens == 0:
            return 0
        self.score(example, w, chain)
        chain.truth, self.first_row = truth, first
        if self.additive:
            largest = self.augmented(chain, 1) - score_path(chain, truth)
            if largest > 0:
                self.decoder.trace(chain, 0, path)
        else:
            # The top level takes every path above the bound, and none of those is violated.
            chain.n_levels = 2 if self.zero_one else self.highest_level(chain) + 2
            if self.steps is not None:
                chain.steps, chain.largest_step = &self.steps[0, 0], self.largest_step
            best = <double*>self.levels.reserve(chain.n_levels * sizeof(double))
            self.decoder.forward(chain, best)
            true_score = score_path(chain, truth)
            check_score(true_score)
            # Errors that cost nothing stay at level 0.
            for level in range(self.costs is None, chain.n_levels):
                violation = violation_of(self.rule, level * self.unit, best[level] - true_score)
                if violation > largest:
                    chosen, largest, gain = level, violation, best[level] - true_score
            if chosen >= 0:
                self.decoder.trace(chain, chosen, path)
        if largest <= 0:
            memcpy(path, truth, n_tokens * sizeof(int32_t))
            return 0

        for t in range(n_tokens):
            errors += path[t] != truth[t]
            loss += self.cost(t, path[t])
        if errors:
            gain = largest - loss if self.additive else gain
            self.open_cut(1 if self.zero_one else loss, gain)
            self.add_differences()
        return 0

    cdef int add_differences(self) except -1 nogil:
        """Add the terms in which `path` and the truth differ.

        Errors more than `order` tokens apart share no term, so under an additive rule
        each run of them is a piece.
        """
        cdef const int32_t* path = <int32_t*>self.path.data
        cdef const int32_t* truth = self.chain.truth
        cdef int64_t t, start = 0, errors = 0, since_error = MAX_ORDER + 1
        cdef double loss = 0
        for t in range(self.chain.n_tokens):
            since_error += 1
            if path[t] != truth[t]:
                start = start if errors else t
                errors, since_error = errors + 1, 0
                loss += self.cost(t, path[t])
            if since_error > self.order:
                continue
            self.add_terms(self.first_row, truth, t, since_error, 1)
            self.add_terms(self.first_row, path, t, since_error, -1)
            if self.additive and (since_error == self.order or t == self.chain.n_tokens - 1):
                self.close_piece(start, t + 1, loss)
                errors, loss = 0, 0
        return 0

    cdef int shorten(self, double least) except -1 nogil:
        """Put true labels into long runs of errors, at even steps."""
        cdef int32_t* path = <int32_t*>self.path.data
        cdef Piece* piece
        cdef int64_t t
        for piece in self.cut.pieces[:self.cut.n_pieces]:
            if piece.span.end - piece.span.first > LONG_SPAN:
                for t in range(piece.span.first, piece.span.end):
                    if t % (LONG_SPAN // 2) < self.order:
                        path[t] = self.chain.truth[t]
        if score_path(&self.chain, path) - score_path(&self.chain, self.chain.truth) > least:
            self.cut.n_parts = self.cut.n_pieces = 0
            self.add_differences()
        return 0
