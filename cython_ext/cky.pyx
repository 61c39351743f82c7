"""The best derivation of a sentence (Kasami 1965; Younger 1967), in O(rules * words³).

All the spans of one length are filled together, so the inner loop runs over their starts.
With true chains given, a derivation also scores its wrong brackets less its right ones.
"""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.buffer cimport Buffer
from svmstruct_py.cython_ext.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.probabilities cimport fill
from svmstruct_py.cython_ext.sentence_scores cimport (
    SentenceScores,
    chain_score,
    label_score,
    rule_score,
    span_number,
    split_score,
)


cdef extern from "splits.h" nogil:
    ctypedef struct Splits:
        const double* left
        const double* right
        const double* split
        const double* first
        const double* last
        double constant
        int64_t shortest
        int64_t longest
        int64_t length
        int64_t count
        int64_t stride

    void best_splits(double* out, const Splits* splits)


cdef enum:
    PADDING = 3


@cython.final
cdef class Cky:
    def __init__(self, Grammar grammar not None):
        self.grammar, self.storage = grammar, Buffer()
        self.shortest, self.longest = np.zeros((2, grammar.n_symbols), np.int32)
        self.is_bottom = np.zeros(grammar.n_symbols, np.uint8)
        self.usable = np.zeros(grammar.n_rules + 1, np.int32)
        self.has_words = np.zeros(grammar.n_rules + 1, np.uint8)

    cdef int parse(self, const SentenceScores* scores, Node* nodes) except -1 nogil:
        """Write the 2 * n_words - 1 nodes, parents first; return whether there is a derivation."""
        cdef int64_t length, i, k, first = scores.candidate_starts[0]
        cdef double best
        self.scores = scores
        self.lay_out()
        for i in range(scores.n_words):
            for k in range(scores.candidate_starts[i], scores.candidate_starts[i + 1]):
                self.open_bottom(scores.tags[k], 1)[i] = scores.tag_scores[k - first]
        self.list_rules()
        for length in range(1, scores.n_words + 1):
            if length > 1:
                self.apply_rules(length)
            self.apply_chains(length)
        best = self.top(self.grammar.root, 0, scores.n_words)
        if best == -INFINITY:
            return False
        if not (isfinite(best) and self.trace(nodes)):
            with gil:
                raise OverflowError("a score overflowed")
        return True

    cdef int lay_out(self) except -1 nogil:
        cdef int64_t n = self.scores.n_words, n_symbols = self.grammar.n_symbols
        cdef bint has_features = self.scores.first_word != NULL or self.scores.span_labels != NULL
        cdef int64_t n_rows = n_symbols * (n + 2) + 3 + 3 * self.grammar.n_rules * has_features
        self.stride = n + PADDING
        self.tops = <double*>self.storage.reserve(n_rows * self.stride * sizeof(double))
        self.bottoms = self.tops + n_symbols * (n + 1) * self.stride
        self.zeros = self.bottoms + n_symbols * self.stride
        self.by_word = self.zeros + 3 * self.stride if has_features else NULL
        fill(self.zeros, 3 * self.stride, 0)
        self.shortest[:] = n + 1
        self.longest[:] = 0
        self.is_bottom[:] = False
        self.has_words[:] = False
        return 0

    cdef void list_rules(self) noexcept nogil:
        cdef int32_t rule, left, right
        self.n_usable = 0
        for rule in range(self.grammar.n_rules):
            left, right = self.grammar.rules[rule, 1], self.grammar.rules[rule, 2]
            self.usable[self.n_usable] = rule
            self.n_usable += (self.is_bottom[left] | (self.grammar.classes[left] >= 0)) & (
                self.is_bottom[right] | (self.grammar.classes[right] >= 0)
            )

    cdef double* open_bottom(self, int64_t symbol, int64_t length) noexcept nogil:
        cdef double* row = self.bottoms + symbol * self.stride
        if not self.is_bottom[symbol]:
            fill(row, self.stride - length + 1, -INFINITY)
            self.is_bottom[symbol] = True
        return row

    cdef const double* word_scores(self, int64_t rule) noexcept nogil:
        """Gather a rule's scores by word, the first time that it can apply."""
        if self.by_word == NULL:
            return self.zeros
        cdef double* rows = self.by_word + 3 * rule * self.stride
        cdef int64_t i, width = self.scores.n_columns
        if not self.has_words[rule]:
            self.has_words[rule] = True
            fill(rows, 3 * self.stride, 0)
            for i in range(self.scores.n_words):
                rows[i] = split_score(self.scores, self.grammar, rule, i)
                if self.scores.first_word != NULL:
                    rows[self.stride + i] = self.scores.first_word[i * width + rule]
                    rows[2 * self.stride + i] = self.scores.last_word[i * width + rule]
        return rows

    cdef void apply_rules(self, int64_t length) noexcept nogil:
        cdef int64_t rule, left, right, symbol, i, size = (self.scores.n_words + 1) * self.stride
        cdef Splits s
        s.length, s.count, s.stride = length, self.scores.n_words - length + 1, self.stride
        self.is_bottom[:] = False
        for i in range(self.n_usable):
            rule = self.usable[i]
            left, right = self.grammar.rules[rule, 1], self.grammar.rules[rule, 2]
            s.shortest = max(self.shortest[left], length - self.longest[right])
            s.longest = min(self.longest[left], length - self.shortest[right])
            if s.shortest > s.longest:
                continue
            s.left, s.right = self.tops + left * size, self.tops + right * size
            s.split, s.constant = self.word_scores(rule), self.scores.rules[rule]
            s.first, s.last = s.split + self.stride, s.split + 2 * self.stride
            if self.scores.length != NULL:
                s.constant += self.scores.length[(length - 1) * self.scores.n_columns + rule]
            best_splits(self.open_bottom(self.grammar.rules[rule, 0], length), &s)
        for symbol in range(self.grammar.n_symbols if self.scores.span_labels != NULL else 0):
            for i in range(s.count if self.is_bottom[symbol] else 0):
                self.bottoms[symbol * self.stride + i] += label_score(
                    self.scores, self.grammar, self.grammar.classes[symbol], i, i + length
                )

    cdef void apply_chains(self, int64_t length) noexcept nogil:
        """A symbol's rows are valid from its shortest length on. A tag has only the first."""
        cdef int64_t n = self.scores.n_words, symbol, chain, i
        cdef const double* bottom
        cdef double* row
        cdef double score
        for symbol in range(self.grammar.n_symbols):
            if self.longest[symbol] and self.grammar.classes[symbol] >= 0:
                row = self.tops + (symbol * (n + 1) + length) * self.stride
                fill(row, self.stride - length + 1, -INFINITY)
        for chain in range(self.grammar.n_chains):
            if not self.is_bottom[self.grammar.chains[chain, 1]]:
                continue
            symbol = self.grammar.chains[chain, 0]
            bottom = self.bottoms + self.grammar.chains[chain, 1] * self.stride
            row = self.tops + (symbol * (n + 1) + length) * self.stride
            for i in range(n - length + 1 if symbol != self.grammar.root or length == n else 0):
                if not bottom[i] > -INFINITY:
                    continue
                if not self.longest[symbol]:
                    fill(row, self.stride - length + 1, -INFINITY)
                    self.shortest[symbol] = <int32_t>length
                self.longest[symbol] = <int32_t>length
                score = chain_score(self.scores, self.grammar, chain, i, i + length)
                row[i] = max(row[i], bottom[i] + score + self.bonus(chain, i, i + length))

    cdef inline double top(self, int64_t symbol, int64_t start, int64_t end) noexcept nogil:
        if not self.shortest[symbol] <= end - start <= self.longest[symbol]:
            return -INFINITY
        return self.tops[(symbol * (self.scores.n_words + 1) + end - start) * self.stride + start]

    cdef inline double bonus(self, int64_t chain, int64_t start, int64_t end) noexcept nogil:
        if self.scores.true_chains == NULL or not self.grammar.n_brackets(chain):
            return 0
        cdef int64_t truth = self.scores.true_chains[span_number(self.scores.n_words, start, end)]
        return self.grammar.n_brackets(chain) - 2 * self.grammar.n_shared(chain, truth)

    cdef double best_bottom(self, int64_t symbol, Node* node) noexcept nogil:
        """Fill in the rule and the split that give a span this bottom symbol; return the score."""
        cdef int64_t start = node.start, end = node.end, rule, split, k, left, right
        cdef double score, best = -INFINITY
        if end - start == 1:
            for k in range(self.scores.candidate_starts[start], self.scores.candidate_starts[end]):
                if self.scores.tags[k] == symbol:
                    node.split, node.rule = 0, <int32_t>(k - self.scores.candidate_starts[start])
                    return self.scores.tag_scores[k - self.scores.candidate_starts[0]]
            return best
        for rule in range(self.grammar.rule_starts[symbol], self.grammar.rule_starts[symbol + 1]):
            left, right = self.grammar.rules[rule, 1], self.grammar.rules[rule, 2]
            for split in range(
                max(start + self.shortest[left], end - self.longest[right]),
                min(start + self.longest[left], end - self.shortest[right]) + 1,
            ):
                score = self.top(left, start, split) + self.top(right, split, end)
                if score > -INFINITY:
                    score += split_score(self.scores, self.grammar, rule, split)
                    score += rule_score(self.scores, self.grammar, rule, start, end)
                    if score > best or best == -INFINITY:
                        best, node.split, node.rule = score, <int32_t>split, <int32_t>rule
        return best

    cdef bint trace(self, Node* nodes) noexcept nogil:
        """No back-pointers are kept: each node's choice is found again.

        A node of m words has 2m - 1 places, its own first. Until its turn, `chain` is its top.
        Return False if a sum that was finite in the chart overflows in this order.
        """
        cdef int64_t at, k, symbol
        cdef Node node, best
        cdef double score, largest
        nodes[0] = Node(0, <int32_t>self.scores.n_words, 0, 0, self.grammar.root)
        for at in range(2 * self.scores.n_words - 1):
            node, symbol, largest = nodes[at], nodes[at].chain, -INFINITY
            for k in range(self.grammar.top_starts[symbol], self.grammar.top_starts[symbol + 1]):
                node.chain = self.grammar.by_top[k]
                score = self.best_bottom(self.grammar.chains[node.chain, 1], &node)
                if score > -INFINITY:
                    score += chain_score(
                        self.scores, self.grammar, node.chain, node.start, node.end
                    )
                    score += self.bonus(node.chain, node.start, node.end)
                    if score > largest or largest == -INFINITY:
                        best, largest = node, score
            if not isfinite(largest):
                return False
            nodes[at] = best
            if best.split:
                nodes[at + 1] = Node(best.start, best.split, 0, 0, self.grammar.rules[best.rule, 1])
                nodes[at + 2 * (best.split - best.start)] = Node(
                    best.split, best.end, 0, 0, self.grammar.rules[best.rule, 2]
                )
        return True
