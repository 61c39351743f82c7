"""The best derivation of a sentence (Kasami 1965; Younger 1967), in O(rules * words³).

Starts are taken from the right, and each one's spans from the shortest. A finished span is
at once the left child of every longer one, so the inner loop runs over their ends. It runs
only for the rules whose left child the span has, and whose right child can start after it.
With true chains given, a derivation also scores its wrong brackets less its right ones.
"""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport BLOCK, Grammar, Node
from svmstruct_py.cython_ext.base.probabilities cimport fill
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    SentenceScores,
    chain_score,
    label_score,
    rule_score,
    span_number,
    split_score,
)


cdef extern from "inference/tree/splits.h" nogil:
    ctypedef struct Split:
        double* parent
        const double* right
        double left
        double rule
        const double* last
        const double* length
        double split
        int64_t number

    int lowest_bit(uint64_t bits)
    void apply_splits(
        const Split* splits, int64_t count, int64_t first, int64_t end, bint has_features
    )


cdef enum:
    LANES = 4
    ALIGNMENT = 32


# Two orders of one sum differ by far less than this share of it.
cdef double ROUNDING = 1e-9


@cython.final
cdef class Cky:
    def __init__(self, Grammar grammar not None):
        cdef int64_t n_lefts = grammar.as_left.shape[0]
        self.grammar, self.storage, self.item_storage = grammar, Buffer(), Buffer()
        self.chain_storage, self.left_storage, self.split_storage = Buffer(), Buffer(), Buffer()
        self.open_chains = <OpenChain*>self.chain_storage.reserve(
            grammar.n_chains * sizeof(OpenChain)
        )
        self.open_lefts = <OpenLeft*>self.left_storage.reserve((2 * n_lefts + 1) * sizeof(OpenLeft))
        self.chosen = self.open_lefts + n_lefts
        self.split_storage.reserve(grammar.n_rules * sizeof(Split))
        self.open_bottoms = np.zeros(grammar.n_symbols, np.int32)
        self.has_words = np.zeros(grammar.n_rules + 1, np.uint8)

    cdef int parse(self, const SentenceScores* scores, Node* nodes) except -1 nogil:
        """Write the 2 * n_words - 1 nodes, parents first; return whether there is a derivation."""
        cdef int64_t start
        cdef double best
        self.scores = scores
        self.lay_out()
        for start in range(scores.n_words - 1, -1, -1):
            self.fill_start(start)
        best = self.top(self.grammar.root, 0, scores.n_words)
        if best == -INFINITY:
            return False
        if not (isfinite(best) and self.trace(nodes)):
            with gil:
                raise OverflowError("a score overflowed")
        return True

    cdef int lay_out(self) except -1 nogil:
        """There is room for all the items' rows. They are handed out in turn, and so lie close."""
        cdef int64_t n = self.scores.n_words, n_items = n * self.grammar.n_symbols
        cdef bint has_features = self.scores.first_word != NULL or self.scores.span_labels != NULL
        cdef int64_t n_rows = 1 + 2 * n_items + 3 * self.grammar.n_rules * has_features
        cdef size_t n_bytes = n_items * sizeof(Item) + n * self.grammar.n_blocks * sizeof(uint64_t)
        self.items = <Item*>memset(self.item_storage.reserve(n_bytes), 0, n_bytes)
        self.rights = <uint64_t*>(self.items + n_items)
        self.stride, self.n_rows = (n + LANES - 1) // LANES * LANES, 0
        cdef char* block = <char*>self.storage.reserve(
            n_rows * self.stride * sizeof(double) + ALIGNMENT
        )
        self.rows = <double*>(block + (ALIGNMENT - <size_t>block % ALIGNMENT))
        self.by_word = self.row(1 + 2 * n_items) if has_features else NULL
        self.new_row(0)
        memset(&self.has_words[0], 0, self.grammar.n_rules)
        return 0

    cdef inline int32_t new_row(self, int64_t start) noexcept nogil:
        """Nothing reads the lanes that lie wholly before a row's start."""
        cdef double* row = self.row(self.n_rows)
        cdef int64_t k
        for k in range(start // LANES, self.stride // LANES):
            fill(row + k * LANES, LANES, -INFINITY)
        self.n_rows += 1
        return <int32_t>(self.n_rows - 1)

    cdef void fill_start(self, int64_t start) noexcept nogil:
        cdef const SentenceScores* scores = self.scores
        cdef const int64_t* starts = scores.candidate_starts
        cdef Item* items = self.item(0, start)
        cdef int64_t end, symbol, k, n_tags
        self.n_bottoms = self.n_chains = self.n_lefts = 0
        for k in range(starts[start], starts[start + 1]):
            if not items[scores.tags[k]].bottom:
                self.open_bottom(scores.tags[k], start)
            self.row(items[scores.tags[k]].bottom)[start] = scores.tag_scores[k - starts[0]]
        n_tags = self.n_bottoms
        self.apply_chains(start, start + 1)
        for end in range(start + 2, scores.n_words + 1):
            self.apply_rules(start, end - 1)
            for k in range(n_tags, self.n_bottoms if scores.span_labels != NULL else 0):
                symbol = self.open_bottoms[k]
                self.row(items[symbol].bottom)[end - 1] += label_score(
                    scores, self.grammar, self.grammar.classes[symbol], start, end
                )
            self.apply_chains(start, end)

    cdef void open_bottom(self, int32_t bottom, int64_t start) noexcept nogil:
        cdef Item* items = self.item(0, start)
        cdef int64_t k, chain, symbol
        items[bottom].bottom, self.open_bottoms[self.n_bottoms] = self.new_row(start), bottom
        self.n_bottoms += 1
        for k in range(self.grammar.bottom_starts[bottom], self.grammar.bottom_starts[bottom + 1]):
            chain = self.grammar.by_bottom[k]
            symbol = self.grammar.chains[chain, 0]
            if symbol == self.grammar.root and start > 0:
                continue
            if not items[symbol].top:
                self.open_top(symbol, start)
            self.open_chains[self.n_chains] = OpenChain(
                self.row(items[bottom].bottom),
                self.row(items[symbol].top),
                self.scores.rules[self.grammar.n_rules + chain],
                chain,
            )
            self.n_chains += 1

    cdef inline void open_top(self, int64_t symbol, int64_t start) noexcept nogil:
        cdef uint64_t* rights = self.rights + start * self.grammar.n_blocks
        cdef int32_t row = self.new_row(start)
        cdef int64_t k
        self.item(symbol, start).top = row
        for k in range(self.grammar.left_starts[symbol], self.grammar.left_starts[symbol + 1]):
            self.open_lefts[self.n_lefts] = OpenLeft(
                self.row(row), self.grammar.as_left[k, 1], self.grammar.as_left[k, 0]
            )
            self.n_lefts += 1
        for k in range(self.grammar.right_starts[symbol], self.grammar.right_starts[symbol + 1]):
            rights[self.grammar.as_right[k, 0]] |= self.grammar.as_right[k, 1]

    cdef inline void apply_chains(self, int64_t start, int64_t end) noexcept nogil:
        cdef bint is_plain = self.by_word == NULL and self.scores.true_chains == NULL
        cdef OpenChain* chain
        cdef double score
        for chain in self.open_chains[:self.n_chains]:
            score = chain.below[end - 1]
            if is_plain:
                score += chain.score
            else:
                score = self.chained(score, chain.number, start, end)
            chain.above[end - 1] = max(chain.above[end - 1], score)

    cdef inline void choose_rules(self, int64_t split) noexcept nogil:
        """List the rules that have both children at a split. An empty block ends the list."""
        cdef const uint64_t* with_right = self.rights + split * self.grammar.n_blocks
        cdef OpenLeft* chosen = self.chosen
        cdef OpenLeft left
        cdef int64_t count = 0
        for left in self.open_lefts[:self.n_lefts]:
            left.rules &= with_right[left.block] & -<uint64_t>(left.row[split - 1] > -INFINITY)
            chosen[count] = left
            count += left.rules != 0
        chosen[count].rules = 0

    cdef void apply_rules(self, int64_t start, int64_t split) noexcept nogil:
        """Make the span from `start` to `split` the left child of all the longer ones."""
        cdef const SentenceScores* scores = self.scores
        cdef const Item* parents = self.item(0, start)
        cdef const Item* rights = self.item(0, split)
        cdef const int32_t* by_left = &self.grammar.by_left[0, 0]
        cdef const double* plain = scores.rules
        cdef double* rows = self.rows
        cdef int64_t stride = self.stride
        cdef Split* splits = <Split*>self.split_storage.data
        cdef Split* each = splits
        cdef const int32_t* rule
        cdef const OpenLeft* left = self.chosen
        self.choose_rules(split)
        cdef uint64_t rules = left.rules, is_last
        # One loop for all the blocks, since the end of each could not be predicted.
        while rules:
            rule = by_left + 3 * (left.block * BLOCK + lowest_bit(rules))
            if not parents[rule[1]].bottom:
                self.open_bottom(rule[1], start)
            each.number, each.left, each.rule = rule[0], left.row[split - 1], plain[rule[0]]
            each.parent = rows + parents[rule[1]].bottom * stride
            each.right = rows + rights[rule[2]].top * stride
            rules &= rules - 1
            is_last = rules == 0
            rules |= left[1].rules & -is_last
            each, left = each + 1, left + is_last
        cdef int64_t count = each - splits
        for each in splits[:count if self.by_word != NULL else 0]:
            each.last = self.word_scores(each.number)
            each.length = each.last + 2 * self.stride - start
            each.split, each.rule = split_score(scores, self.grammar, each.number, split), 0
            if scores.first_word != NULL:
                each.rule = scores.first_word[start * scores.n_columns + each.number]
        self.n_sums += count * (scores.n_words - split)
        apply_splits(splits, count, split, scores.n_words, self.by_word != NULL)

    cdef inline const double* word_scores(self, int64_t rule) noexcept nogil:
        """Return a rule's scores by last word, a row of zeros, and its scores by length less 1.

        They are gathered the first time that it can apply. The last row has its plain score too.
        """
        cdef double* rows = self.by_word + 3 * rule * self.stride
        cdef int64_t i, width = self.scores.n_columns
        if not self.has_words[rule]:
            self.has_words[rule] = True
            fill(rows, 2 * self.stride, 0)
            fill(rows + 2 * self.stride, self.stride, self.scores.rules[rule])
            for i in range(self.scores.n_words if self.scores.first_word != NULL else 0):
                rows[i] = self.scores.last_word[i * width + rule]
                rows[2 * self.stride + i] += self.scores.length[i * width + rule]
        return rows

    cdef inline double chained(
        self, double below, int64_t chain, int64_t start, int64_t end
    ) noexcept nogil:
        """Add a chain's score to its bottom's, and in training its share of the loss."""
        cdef double score = below + chain_score(self.scores, self.grammar, chain, start, end)
        if self.scores.true_chains == NULL or not self.grammar.n_brackets(chain):
            return score
        cdef int64_t truth = self.scores.true_chains[span_number(self.scores.n_words, start, end)]
        cdef int64_t n_right = self.grammar.n_shared(chain, truth) if truth >= 0 else 0
        return score + (self.grammar.n_brackets(chain) - 2 * n_right)

    cdef inline int64_t first_split(self, int64_t right, int64_t start, int64_t end) noexcept nogil:
        return end - 1 if self.grammar.classes[right] < 0 else start + 1

    cdef inline int64_t last_split(self, int64_t left, int64_t start, int64_t end) noexcept nogil:
        if not self.item(left, start).top:
            return start
        return start + 1 if self.grammar.classes[left] < 0 else end - 1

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
        # Without features the sums are the chart's own, so the first to equal it is the best.
        cdef double enough = self.bottom(symbol, start, end) if self.by_word == NULL else INFINITY
        for rule in range(self.grammar.rule_starts[symbol], self.grammar.rule_starts[symbol + 1]):
            if best >= enough:
                break
            left, right = self.grammar.rules[rule, 1], self.grammar.rules[rule, 2]
            for split in range(
                self.first_split(right, start, end), self.last_split(left, start, end) + 1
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
        cdef int64_t at, k, symbol, bottom
        cdef Node node, best
        cdef double score, largest, least
        nodes[0] = Node(0, <int32_t>self.scores.n_words, 0, 0, self.grammar.root)
        for at in range(2 * self.scores.n_words - 1):
            node, symbol, largest = nodes[at], nodes[at].chain, -INFINITY
            least = self.top(symbol, node.start, node.end)
            least -= ROUNDING * (1 + fabs(least))
            for k in range(self.grammar.top_starts[symbol], self.grammar.top_starts[symbol + 1]):
                node.chain = self.grammar.by_top[k]
                bottom = self.grammar.chains[node.chain, 1]
                score = self.bottom(bottom, node.start, node.end)
                if not self.chained(score, node.chain, node.start, node.end) >= least:
                    continue
                score = self.best_bottom(bottom, &node)
                if score > -INFINITY:
                    score = self.chained(score, node.chain, node.start, node.end)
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
