"""Parse trees: part scores from weights, Ψ, and prediction.

w is laid out as

    (label features, 3 * labels)   (rule features, rules + real chains)
    rules   chains   lexical rules

Each table's rows are, for all words in turn, those as a span's first word, as its last,
and as the first after a split. Then come each sentence's spans for the labels, and the
lengths from 1 for the rules. A table with no features needs no rows.
"""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.cky cimport Cky
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table, score_rows
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    RuleScores,
    SentenceScores,
    span_number,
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
        if not np.isin(np.flatnonzero(np.diff(candidates[1]) <= 0) + 1, candidates[0]).all():
            raise ValueError("a word's candidates must ascend")
        if for_labels.n_features and for_labels.n_rows != self.span_starts[self.n_examples]:
            raise ValueError("the labels' rows do not fit the sentences")
        if for_rules.n_features and for_rules.n_rows < 3 * self.n_words + lengths.max(initial=0):
            raise ValueError("the rules' rows do not fit the sentences")
        if for_rules.arrays()[2] is not None:
            raise ValueError("the rules' features can have no values")
        self.cky, self.score_storage, self.node_storage = Cky(grammar), Buffer(), Buffer()
        self.row_storage, self.table_storage = Buffer(), Buffer()

        # Python integers: a size beyond 64 bits raises instead of wrapping.
        self.scores.n_columns = n_columns = int(grammar.n_rules + grammar.n_real_chains)
        self.zeros = np.zeros(n_columns + 1)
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
        cdef int64_t narrow = self.tables[LABELS].width * (self.tables[LABELS].n_features > 0)
        cdef int64_t size = n_tags + (3 * n + n_spans) * narrow
        cdef double* out = <double*>self.score_storage.reserve(size * sizeof(double))
        cdef double* by_label = out + n_tags
        cdef double* span = by_label + 3 * n * narrow
        for k in range(n_tags):
            out[k] = w[self.lexical_base + self.lexical_rules[first_tag + k]]
        scores.n_words, scores.candidate_starts = n, &self.candidate_starts[first]
        scores.tags, scores.tag_scores, scores.rules = &self.tags[0], out, w + self.rule_base
        scores.span_labels = scores.split_labels = NULL
        scores.true_chains = NULL
        if narrow:
            for role in range(3):
                i = self.first_row(example, role)
                score_rows(&self.tables[LABELS], i, n, w, by_label + role * n * narrow)
            score_rows(&self.tables[LABELS], self.span_starts[example], n_spans, w, span)
            scores.span_labels, scores.split_labels = span, by_label + 2 * n * narrow
            for length in range(1, n + 1):
                k = (n - length + 1) * narrow
                add_scaled(span, 1, by_label, k)
                add_scaled(span, 1, by_label + (n + length - 1) * narrow, k)
                span += k
        return self.find_rule_rows(example, w)

    cdef int find_rule_rows(self, int64_t example, const double* w) except -1 nogil:
        """CKY reads a tenth of the rules' scores, so it gets the features' weights to add up.

        Rows of zeros give a role's positions one depth, which spares its loop a hard branch.
        """
        cdef const Table* table = &self.tables[RULES]
        cdef RuleScores* roles = self.scores.by_role
        cdef int64_t n = self.scores.n_words, n_rows = 0, role, i, k
        cdef const int64_t* starts
        for role in range(4):
            roles[role].depth = table.n_features > 0
            for i in range(n if table.n_features else 0):
                starts = table.indptr + self.first_row(example, role) + i
                roles[role].depth = max(roles[role].depth, <size_t>(starts[1] - starts[0]))
            n_rows += n * roles[role].depth
        cdef const double** rows = <const double**>self.row_storage.reserve(n_rows * sizeof(void*))
        for role in range(4):
            roles[role].rows = rows
            for i in range(n if table.n_features else 0):
                starts = table.indptr + self.first_row(example, role) + i
                for k in range(starts[0], starts[0] + <int64_t>roles[role].depth):
                    rows[0] = &self.zeros[0]
                    if k < starts[1]:
                        rows[0] = w + table.base + table.indices[k] * table.width
                    rows += 1
        return 0

    cdef int tabulate(self, int64_t example, const double* w) except -1 nogil:
        """After `score`, add up all the rules' scores, for a parser that reads each many times."""
        cdef int64_t n = self.scores.n_words, width = self.scores.n_columns, role, i
        cdef double* out = <double*>self.table_storage.reserve(4 * n * width * sizeof(double))
        cdef RuleScores* roles = self.scores.by_role
        for role in range(4):
            if roles[role].depth > 1:
                score_rows(&self.tables[RULES], self.first_row(example, role), n, w, out)
                roles[role].depth = 1
                for i in range(n):
                    roles[role].rows[i], out = out, out + width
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
