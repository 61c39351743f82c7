"""Parse trees: part scores from weights, the loss-augmented search, and prediction.

w is laid out as

    (label features, 3 * labels)   (rule features, rules + real chains)
    rules   chains   lexical rules

Each table's rows are, for all words in turn, those as a span's first word, as its last,
and as the first after a split. Then come each sentence's spans for the labels, and the
lengths from 1 for the rules. A table with no features needs no rows.
"""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.cky cimport Cky
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.api.oracle cimport Oracle, Rule, violation_of
from svmstruct_py.cython_ext.inference.tree.pareto_cky cimport Cell, ParetoCky
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, score_rows
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    SentenceScores,
    chain_score,
    rule_score,
    span_number,
    split_score,
)
from svmstruct_py.cython_ext.base.simd cimport add_scaled


cdef class Parses(Oracle):
    """Sentence i is the words starts[i] to starts[i + 1].

    `candidates` is where each word's start, their tags, and their lexical rules.
    """

    def __init__(
        self,
        Grammar grammar not None,
        starts,
        candidates,
        n_lexical,
        FeatureRows for_labels not None,
        FeatureRows for_rules not None,
    ):
        self.arguments = (grammar, starts, candidates, n_lexical, for_labels, for_rules)
        self.grammar, self.starts, self.n_examples = grammar, starts, len(starts) - 1
        self.candidate_starts, self.tags, self.lexical_rules = candidates
        self.n_words, lengths = len(candidates[0]) - 1, np.diff(starts)
        check_offsets(starts, self.n_words)
        check_offsets(candidates[0], len(candidates[1]))
        check_range(self.tags, grammar.n_symbols)
        check_range(self.lexical_rules, n_lexical)
        self.span_starts = 3 * self.n_words + np.append(0, np.cumsum(lengths * (lengths + 1) // 2))
        if not lengths.all() or len(candidates[1]) != len(candidates[2]):
            raise ValueError("each sentence needs a word, and each candidate a lexical rule")
        if (np.asarray(grammar.classes)[candidates[1]] >= 0).any():
            raise ValueError("a candidate is not a tag")
        if for_labels.n_features and for_labels.n_rows != self.span_starts[self.n_examples]:
            raise ValueError("the labels' rows do not fit the sentences")
        if for_rules.n_features and for_rules.n_rows < 3 * self.n_words + lengths.max(initial=0):
            raise ValueError("the rules' rows do not fit the sentences")
        self.cky, self.score_storage, self.node_storage = Cky(grammar), Buffer(), Buffer()

        # Python integers: a size beyond 64 bits raises instead of wrapping.
        self.scores.n_columns = n_columns = int(grammar.n_rules + grammar.n_real_chains)
        self.tables[LABELS] = for_labels.place(0, 3 * grammar.n_labels)
        size = int(for_labels.n_features) * 3 * grammar.n_labels
        self.tables[RULES] = for_rules.place(size, n_columns)
        self.rule_base = size = size + int(for_rules.n_features) * n_columns
        self.lexical_base = size = size + grammar.n_rules + grammar.n_chains
        self.size_psi = size + n_lexical

    def fork(self):
        return Parses(*self.arguments)

    @property
    def n_sums(self):
        """How often plain CKY has added up a rule's score and its two children's."""
        return self.cky.n_sums

    def psi(self, Py_ssize_t example, const int32_t[:, ::1] nodes not None):
        """Return Ψ as indices and values. A node is (start, end, split, rule, chain)."""
        cdef int64_t k
        check_range([example], self.n_examples)
        self.check_nodes(np.asarray(nodes), example, example + 1)
        self.open_cut(1, 0)
        for k in range(nodes.shape[0]):
            self.add_node(example, (<const Node*>&nodes[0, 0])[k], True, True, 1)
        return self.flatten()

    def predict(self, Py_ssize_t example, const double[::1] w not None):
        """Return the best derivation's nodes, parents first, or None if there is none."""
        self.check(example, w)
        cdef int32_t[:, ::1] nodes = np.empty((self.n_nodes(example), 5), np.int32)
        cdef bint found
        with nogil:
            self.score(example, &w[0])
            found = self.cky.parse(&self.scores, <Node*>&nodes[0, 0])
        return np.asarray(nodes) if found else None

    cdef check_nodes(self, nodes, int64_t first, int64_t end):
        """Check that the nodes of some sentences name only what exists."""
        starts = np.asarray(self.starts)[first:end + 1]
        counts = 2 * np.diff(starts) - 1
        if nodes.shape != (counts.sum(), 5):
            raise ValueError("a sentence of m words needs 2m - 1 nodes")
        start, stop, split, rule, chain = nodes.T
        check_range(chain, self.grammar.n_chains)
        is_word = stop - start == 1
        valid = (start >= 0) & (start < stop) & (stop <= np.repeat(np.diff(starts), counts))
        if not (valid & np.where(is_word, split == 0, (start < split) & (split < stop))).all():
            raise ValueError("a node lies outside its sentence")
        check_range(rule[~is_word], self.grammar.n_rules)
        words = (np.repeat(starts[:end - first], counts) + start)[is_word]
        if ((rule[is_word] < 0) | (rule[is_word] >= np.diff(self.candidate_starts)[words])).any():
            raise ValueError("a word's tag is not among its candidates")

    cdef int score(self, int64_t example, const double* w) except -1 nogil:
        cdef SentenceScores* scores = &self.scores
        cdef int64_t first = self.starts[example], n = self.starts[example + 1] - first
        cdef int64_t n_spans = n * (n + 1) // 2, role, length, i, k
        cdef int64_t first_tag = self.candidate_starts[first]
        cdef int64_t n_tags = self.candidate_starts[first + n] - first_tag
        cdef int64_t wide = scores.n_columns * (self.tables[RULES].n_features > 0)
        cdef int64_t narrow = self.tables[LABELS].width * (self.tables[LABELS].n_features > 0)
        cdef int64_t size = n_tags + 4 * n * wide + (3 * n + n_spans) * narrow
        cdef double* out = <double*>self.score_storage.reserve(size * sizeof(double))
        cdef double* by_rule = out + n_tags
        cdef double* by_label = by_rule + 4 * n * wide
        cdef double* span = by_label + 3 * n * narrow
        for k in range(n_tags):
            out[k] = w[self.lexical_base + self.lexical_rules[first_tag + k]]
        scores.n_words, scores.candidate_starts = n, &self.candidate_starts[first]
        scores.tags, scores.tag_scores, scores.rules = &self.tags[0], out, w + self.rule_base
        scores.first_word = scores.last_word = scores.split_word = scores.length = NULL
        scores.span_labels = scores.split_labels = NULL
        scores.true_chains = NULL
        if wide:
            for role in range(4):
                i = role * self.n_words + (first if role < 3 else 0)
                score_rows(&self.tables[RULES], i, n, w, by_rule + role * n * wide)
            scores.first_word, scores.last_word = by_rule, by_rule + n * wide
            scores.split_word, scores.length = by_rule + 2 * n * wide, by_rule + 3 * n * wide
        if narrow:
            for role in range(3):
                i = role * self.n_words + first
                score_rows(&self.tables[LABELS], i, n, w, by_label + role * n * narrow)
            score_rows(&self.tables[LABELS], self.span_starts[example], n_spans, w, span)
            scores.span_labels, scores.split_labels = span, by_label + 2 * n * narrow
            for length in range(1, n + 1):
                k = (n - length + 1) * narrow
                add_scaled(span, 1, by_label, k)
                add_scaled(span, 1, by_label + (n + length - 1) * narrow, k)
                span += k
        return 0

    cdef int add_node(
        self, int64_t example, Node node, bint with_rule, bint with_chain, double sign
    ) except -1 nogil:
        cdef int64_t first = self.starts[example], column, k
        if with_rule and not node.split:
            k = self.candidate_starts[first + node.start] + node.rule
            self.add_part(SINGLE, 0, self.lexical_base + self.lexical_rules[k], sign)
        elif with_rule:
            column = self.grammar.classes[self.grammar.rules[node.rule, 0]]
            self.add_placed(example, node, node.rule, sign)
            self.add_label(example, node, column, sign)
            self.add_row(RULES, 2 * self.n_words + first + node.split, node.rule, sign)
            self.add_row(LABELS, 2 * self.n_words + first + node.split, column, sign)
        if with_chain and node.chain >= self.grammar.n_real_chains:
            self.add_part(SINGLE, 0, self.rule_base + self.grammar.n_rules + node.chain, sign)
        elif with_chain:
            self.add_placed(example, node, self.grammar.n_rules + node.chain, sign)
            for k in range(
                self.grammar.upper_starts[node.chain], self.grammar.upper_starts[node.chain + 1]
            ):
                column = 2 * self.grammar.n_labels + self.grammar.uppers[k]
                self.add_label(example, node, column, sign)
        return 0

    cdef int add_row(
        self, int32_t table, int64_t row, int64_t column, double sign
    ) except -1 nogil:
        return self.add_part(table, row, column, sign) if self.tables[table].n_features else 0

    cdef int add_placed(
        self, int64_t example, Node node, int64_t column, double sign
    ) except -1 nogil:
        cdef int64_t first = self.starts[example]
        self.add_part(SINGLE, 0, self.rule_base + column, sign)
        self.add_row(RULES, first + node.start, column, sign)
        self.add_row(RULES, self.n_words + first + node.end - 1, column, sign)
        return self.add_row(RULES, 3 * self.n_words + node.end - node.start - 1, column, sign)

    cdef int add_label(
        self, int64_t example, Node node, int64_t column, double sign
    ) except -1 nogil:
        cdef int64_t first = self.starts[example], n = self.starts[example + 1] - first
        self.add_row(LABELS, first + node.start, column, sign)
        self.add_row(LABELS, self.n_words + first + node.end - 1, column, sign)
        return self.add_row(
            LABELS, self.span_starts[example] + span_number(n, node.start, node.end), column, sign
        )


cdef class ParseOracle(Parses):
    """`loss` is brackets (wrong plus missed), f1 or zero-one. Ties with the truth go to the truth.

    `truth` has all the sentences' nodes, each sentence's with parents first.
    """

    cdef tuple training_arguments
    cdef const int32_t[:, ::1] truth
    cdef bint f1, additive
    cdef ParetoCky pareto
    cdef Buffer span_storage
    cdef const Node* found

    def __init__(self, Parses parses not None, truth, loss, rule):
        Parses.__init__(self, *parses.arguments)
        self.check_nodes(truth, 0, self.n_examples)
        self.training_arguments = (parses, truth, loss, rule)
        self.truth, self.rule = truth, Rule(rule.rescale_slack, rule.squared)
        self.f1, self.span_storage = loss == "f1", Buffer()
        self.additive = loss == "brackets" and not (rule.rescale_slack or rule.squared)
        self.pareto = ParetoCky(self.grammar, not self.f1, 1 if loss == "zero-one" else 2**31 - 1)

    def fork(self):
        return ParseOracle(*self.training_arguments)

    def find(self, Py_ssize_t example, const double[::1] w not None):
        """Return the most violating derivation's nodes."""
        self.check(example, w)
        self.search(example, &w[0])
        return np.array(<const int32_t[:self.n_nodes(example), :5]><const int32_t*>self.found)

    cdef double total(self, const Node* nodes) except? -1 nogil:
        cdef const SentenceScores* scores = &self.scores
        cdef const Node* node
        cdef double total = 0
        for node in nodes[:2 * scores.n_words - 1]:
            total += chain_score(scores, self.grammar, node.chain, node.start, node.end)
            if node.split:
                total += rule_score(scores, self.grammar, node.rule, node.start, node.end)
                total += split_score(scores, self.grammar, node.rule, node.split)
            else:
                total += scores.tag_scores[
                    scores.candidate_starts[node.start] - scores.candidate_starts[0] + node.rule
                ]
        if not isfinite(total):
            with gil:
                raise OverflowError("a score overflowed")
        return total

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t n_nodes = self.n_nodes(example), n = (n_nodes + 1) // 2, k, n_true = 0
        cdef int64_t n_spans = n * (n + 1) // 2, span
        cdef const Node* truth = <const Node*>&self.truth[2 * self.starts[example] - example, 0]
        cdef Node* nodes = <Node*>self.node_storage.reserve(n_nodes * sizeof(Node))
        # By span: the true chain, and then the true node.
        cdef int32_t* chains = <int32_t*>self.span_storage.reserve(2 * n_spans * sizeof(int32_t))
        self.score(example, w)
        for span in range(2 * n_spans):
            chains[span] = -1
        for k in range(n_nodes):
            span = span_number(n, truth[k].start, truth[k].end)
            chains[span], chains[n_spans + span] = truth[k].chain, <int32_t>k
            n_true += self.grammar.n_brackets(truth[k].chain)
        self.scores.true_chains, self.found = chains, truth
        self.open_cut(0, 0)
        if self.additive:
            self.search_augmented(nodes, n_true, self.total(truth))
        else:
            self.search_frontier(nodes, n_true, self.total(truth))
        if self.cut.violation <= 0:
            self.open_cut(0, 0)
            return 0
        self.found = nodes
        return self.add_differences(example, truth, chains + n_spans)

    cdef int search_augmented(self, Node* nodes, int64_t n_true, double true_score) except -1 nogil:
        cdef int64_t n = self.scores.n_words, errors = n_true, chain
        cdef Node* node
        if not self.cky.parse(&self.scores, nodes):
            with gil:
                raise OverflowError("a score overflowed")
        for node in nodes[:2 * n - 1]:
            chain = self.scores.true_chains[span_number(n, node.start, node.end)]
            errors += self.grammar.n_brackets(node.chain)
            errors -= 2 * self.grammar.n_shared(node.chain, chain)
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

    cdef int add_differences(
        self, int64_t example, const Node* truth, int32_t* true_nodes
    ) except -1 nogil:
        """Add the parts that the two derivations do not share. Spoils `true_nodes`."""
        cdef int64_t n = self.scores.n_words, span
        cdef const Node* node
        cdef Node twin
        cdef bint other_rule, other_chain
        for node in self.found[:2 * n - 1]:
            span = span_number(n, node.start, node.end)
            other_rule = other_chain = True
            if true_nodes[span] >= 0:
                twin, true_nodes[span] = truth[true_nodes[span]], -1
                other_rule = twin.rule != node.rule or twin.split != node.split
                other_chain = twin.chain != node.chain
                self.add_node(example, twin, other_rule, other_chain, 1)
            self.add_node(example, node[0], other_rule, other_chain, -1)
        for node in truth[:2 * n - 1]:
            if true_nodes[span_number(n, node.start, node.end)] >= 0:
                self.add_node(example, node[0], True, True, 1)
        return 0
