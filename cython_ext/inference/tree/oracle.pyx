"""The exact loss-augmented search over parse trees."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Rule, violation_of
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Node, place_of
from svmstruct_py.cython_ext.inference.tree.pareto_cky cimport Cell, ParetoCky
from svmstruct_py.cython_ext.inference.tree.parses cimport Parses
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    SentenceScores,
    bottom_score,
    chain_loss,
    chain_score,
    require_finite,
    span_number,
)


cdef class ParseOracle(Parses):
    """`loss` is brackets (wrong plus missed), f1 or zero-one. Ties with the truth go to the truth.

    `truth` has all the sentences' nodes, each sentence's with parents first.
    """

    def __init__(self, Parses parses not None, truth, loss, rule):
        Parses.__init__(self, *parses.arguments)
        self.check_nodes(truth, 0, self.n_examples)
        self.training_arguments = (parses, truth, loss, rule)
        self.truth, self.rule = truth, Rule(rule.rescale_slack, rule.squared)
        self.span_storage, self.truth_storage = Buffer(), Buffer()
        self.f1 = loss == "f1"
        self.additive = loss == "brackets" and not (rule.rescale_slack or rule.squared)
        self.pareto = ParetoCky(self.grammar, not self.f1, 1 if loss == "zero-one" else 2**31 - 1)

    def fork(self):
        return ParseOracle(*self.training_arguments)

    def for_working_sets(self):
        # It builds on this module.
        from svmstruct_py.cython_ext.inference.tree.rivals import RivalOracle

        return RivalOracle(*self.training_arguments) if self.additive else self

    def whole_ends(self):
        return 2 * np.diff(self.starts) if self.additive else super().whole_ends()

    def find(self, Py_ssize_t example, const double[::1] w not None):
        """Return the most violating derivation's nodes."""
        self.check(example, w)
        self.search(example, &w[0])
        return np.array(<const int32_t[:self.n_nodes(example), :5]><const int32_t*>self.found)

    cdef const Node* score_truth(self, int64_t example, const double* w) except NULL nogil:
        """Score a sentence, with its true chains, and fill `true_nodes`. Return its derivation."""
        cdef int64_t n_nodes = self.n_nodes(example), n = (n_nodes + 1) // 2
        cdef int64_t n_spans = n * (n + 1) // 2, span
        cdef const Node* truth = <const Node*>&self.truth[2 * self.starts[example] - example, 0]
        cdef const Node* node
        cdef int32_t* chains = <int32_t*>self.span_storage.reserve(n_spans * sizeof(int32_t))
        self.true_nodes = <const Node**>self.truth_storage.reserve(n_nodes * sizeof(Node*))
        self.score(example, w)
        for span in range(n_spans):
            chains[span] = -1
        for node in truth[:n_nodes]:
            chains[span_number(n, node.start, node.end)] = node.chain
            self.true_nodes[place_of(node)] = node
        self.scores.true_chains = chains
        return truth

    cdef double total(self, const Node* nodes) except? -1 nogil:
        cdef const SentenceScores* scores = &self.scores
        cdef const Node* node
        cdef double total = 0
        for node in nodes[:2 * scores.n_words - 1]:
            total += chain_score(scores, self.grammar, node.chain, node.start, node.end)
            total += bottom_score(scores, self.grammar, node)
        require_finite(total)
        return total

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t n_nodes = self.n_nodes(example), n_true = 0
        cdef Node* nodes = <Node*>self.node_storage.reserve(n_nodes * sizeof(Node))
        cdef const Node* node
        self.found = self.score_truth(example, w)
        for node in self.found[:n_nodes]:
            n_true += self.grammar.n_brackets(node.chain)
        self.open_cut(0, 0)
        if self.additive:
            self.search_augmented(nodes, n_true, self.total(self.found))
        else:
            self.tabulate(example, w)
            self.search_frontier(nodes, n_true, self.total(self.found))
        if self.cut.violation <= 0:
            self.open_cut(0, 0)
            return 0
        self.found = nodes
        for node in nodes[:n_nodes]:
            self.add_difference(example, node)
        return 0

    cdef int search_augmented(self, Node* nodes, int64_t n_true, double true_score) except -1 nogil:
        cdef int64_t errors = n_true
        cdef Node* node
        if not self.cky.parse(&self.scores, nodes):
            with gil:
                raise OverflowError("a score overflowed")
        for node in nodes[:2 * self.scores.n_words - 1]:
            errors += chain_loss(&self.scores, self.grammar, node.chain, node.start, node.end)
        self.open_cut(errors, self.total(nodes) - true_score)
        return 0

    cdef int search_frontier(self, Node* nodes, int64_t n_true, double true_score) except -1 nogil:
        cdef Cell root
        cdef int32_t k, best = 0
        cdef double loss, gain, best_loss = 0
        self.pareto.parse(&self.scores, &root)
        for k in range(root.first, root.end):
            loss = self.pareto.entries[k].wrong + self.pareto.entries[k].missed
            if self.f1 and loss:
                loss /= 2 * n_true + self.pareto.entries[k].wrong - self.pareto.entries[k].missed
            gain = self.pareto.entries[k].score - true_score
            if violation_of(self.rule, loss, gain) > self.cut.violation:
                self.open_cut(loss, gain)
                best, best_loss = k, loss
        if best:
            self.pareto.trace(best, nodes)
            # Summed as the truth's score was, so that the truth itself gains exactly 0.
            self.open_cut(best_loss, self.total(nodes) - true_score)
        return 0

    cdef int add_difference(self, int64_t example, const Node* node) except -1 nogil:
        """Add the parts of the true node at a node's place, less its own."""
        cdef const Node* truth = self.true_nodes[place_of(node)]
        cdef bint other_span = node.start != truth.start or node.end != truth.end
        cdef bint other_rule = other_span or node.rule != truth.rule
        cdef bint other_chain = other_span or node.chain != truth.chain
        self.add_node(example, truth[0], other_rule, other_chain, 1)
        return self.add_node(example, node[0], other_rule, other_chain, -1)
