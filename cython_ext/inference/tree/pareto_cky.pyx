"""CKY for losses that do not add up over the spans, such as 1 - F1.

Any such violation that is above 0 rises with the score, the wrong brackets and the missed
ones. So a cell keeps just the derivations that no other matches or beats in all three.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memset

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    SentenceScores,
    chain_score,
    rule_score,
    span_number,
    split_score,
)


cdef inline bint is_before(const Entry* a, const Entry* b) noexcept nogil:
    """An entry comes before all those that it dominates."""
    return a.score > b.score or (a.score == b.score and a.wrong + a.missed > b.wrong + b.missed)


@cython.final
cdef class ParetoCky:
    """If `merged`, missed brackets count as wrong ones, and no more than `most_errors` are told."""

    def __init__(self, Grammar grammar not None, bint merged, int32_t most_errors=INT32_MAX):
        self.grammar, self.merged, self.most_errors = grammar, merged, most_errors
        self.entry_storage, self.cell_storage = Buffer(), Buffer()
        self.grid_storage, self.count_storage, self.rule_storage = Buffer(), Buffer(), Buffer()

    cdef int parse(self, const SentenceScores* scores, Cell* root) except -1 nogil:
        """Fill the chart, which needs true chains. `root` gets the whole sentence's entries."""
        cdef int64_t n = scores.n_words, n_symbols = self.grammar.n_symbols
        cdef int64_t length, start, symbol, span = 0
        self.scores = scores
        self.lay_out()
        for length in range(1, n + 1):
            for start in range(n - length + 1):
                for symbol in range(n_symbols):
                    self.fill_bottom(symbol, start, start + length)
                    self.bottoms[symbol] = self.close()
                for symbol in range(n_symbols):
                    if symbol != self.grammar.root or length == n:
                        self.fill_top(symbol, start, start + length)
                    self.tops[span * n_symbols + symbol] = self.close()
                span += 1
        root[0] = self.tops[(span - 1) * n_symbols + self.grammar.root]
        return 0

    cdef int lay_out(self) except -1 nogil:
        cdef int64_t n = self.scores.n_words, n_spans = n * (n + 1) // 2, length, start, end, span
        cdef int64_t chain, most_brackets = 0, n_cells = (n_spans + 1) * self.grammar.n_symbols
        self.bottoms = <Cell*>self.cell_storage.reserve(n_cells * sizeof(Cell))
        self.tops = self.bottoms + self.grammar.n_symbols
        self.within = <int32_t*>self.count_storage.reserve(n_spans * sizeof(int32_t))
        for length in range(1, n + 1):
            for start in range(n - length + 1):
                end, span = start + length, span_number(n, start, start + length)
                self.within[span] = self.grammar.n_brackets(self.scores.true_chains[span])
                if length > 1:
                    self.within[span] += self.within[span_number(n, start + 1, end)]
                    self.within[span] += self.within[span_number(n, start, end - 1)]
                if length > 2:
                    self.within[span] -= self.within[span_number(n, start + 1, end - 1)]
        for chain in range(self.grammar.n_chains):
            most_brackets = max(most_brackets, self.grammar.n_brackets(chain))
        self.grid_width = self.within[n_spans - 1] + 1
        self.grid_size = (2 * n * most_brackets + self.grid_width) * self.grid_width
        self.grid = <int32_t*>self.grid_storage.reserve(self.grid_size * sizeof(int32_t))
        memset(self.grid, 0, self.grid_size * sizeof(int32_t))
        self.n_entries = self.n_final = 1  # so that 0 is no entry
        return 0

    cdef inline int offer(self, Entry entry) except -1 nogil:
        """Put an entry in the open cell, unless a better one has the same counts."""
        if self.merged:
            entry.wrong, entry.missed = min(entry.wrong + entry.missed, self.most_errors), 0
        cdef int32_t* place = self.grid + entry.wrong * self.grid_width + entry.missed
        if place[0] == 0:
            if self.n_entries == INT32_MAX:
                with gil:
                    raise MemoryError
            self.entries = <Entry*>self.entry_storage.reserve((self.n_entries + 1) * sizeof(Entry))
            place[0] = <int32_t>self.n_entries
            self.n_entries += 1
        elif self.entries[place[0]].score >= entry.score:
            return 0
        self.entries[place[0]] = entry
        return 0

    cdef inline Cell close(self) noexcept nogil:
        """Drop the open cell's dominated entries, and return the rest."""
        cdef int64_t first = self.n_final, k, j, end = self.n_entries
        cdef Entry entry
        cdef Entry* other
        for k in range(first, end):
            entry, j = self.entries[k], k
            self.grid[entry.wrong * self.grid_width + entry.missed] = 0
            while j > first and is_before(&entry, self.entries + j - 1):
                self.entries[j] = self.entries[j - 1]
                j -= 1
            self.entries[j] = entry
        for k in range(first, end):
            entry = self.entries[k]
            for other in self.entries[first:self.n_final]:
                if other.wrong >= entry.wrong and other.missed >= entry.missed:
                    break
            else:
                self.entries[self.n_final] = entry
                self.n_final += 1
        self.n_entries = self.n_final
        return Cell(<int32_t>first, <int32_t>self.n_final)

    cdef int fill_bottom(self, int64_t symbol, int64_t start, int64_t end) except -1 nogil:
        cdef const SentenceScores* scores = self.scores
        cdef int64_t n = scores.n_words, k, rule, split, span = span_number(n, start, end)
        cdef int64_t first_rule = self.grammar.rule_starts[symbol], left_span, right_span
        cdef int32_t a, b, crossed
        cdef const int32_t* rules = &self.grammar.rules[0, 0]
        cdef int64_t count, n_rules = self.grammar.rule_starts[symbol + 1] - first_rule
        cdef int64_t* listed = <int64_t*>self.rule_storage.reserve(n_rules * sizeof(int64_t))
        cdef const Cell* lefts
        cdef const Cell* rights
        cdef Cell left, right
        cdef double score
        if end - start == 1:
            for k in range(scores.candidate_starts[start], scores.candidate_starts[end]):
                if scores.tags[k] == symbol:
                    score = scores.tag_scores[k - scores.candidate_starts[0]]
                    self.offer(Entry(score, 0, 0, k - scores.candidate_starts[start], 0, 0, 0))
            return 0
        for split in range(start + 1, end if n_rules else 0):
            left_span, right_span = span_number(n, start, split), span_number(n, split, end)
            crossed = self.within[span] - self.grammar.n_brackets(scores.true_chains[span])
            crossed -= self.within[left_span] + self.within[right_span]
            lefts = self.tops + left_span * self.grammar.n_symbols
            rights = self.tops + right_span * self.grammar.n_symbols
            count = 0
            # Few rules have both children, and which cannot be predicted.
            for k in range(first_rule, first_rule + n_rules):
                rule = self.grammar.by_parent[k]
                left, right = lefts[rules[3 * rule + 1]], rights[rules[3 * rule + 2]]
                listed[count] = rule
                count += (left.first != left.end) & (right.first != right.end)
            for rule in listed[:count]:
                left, right = lefts[rules[3 * rule + 1]], rights[rules[3 * rule + 2]]
                score = rule_score(scores, self.grammar, rule, start, end)
                score += split_score(scores, self.grammar, rule, split)
                for a in range(left.first, left.end):
                    for b in range(right.first, right.end):
                        self.offer(Entry(
                            self.entries[a].score + self.entries[b].score + score,
                            self.entries[a].wrong + self.entries[b].wrong,
                            self.entries[a].missed + self.entries[b].missed + crossed,
                            rule, split, a, b,
                        ))
        return 0

    cdef int fill_top(self, int64_t symbol, int64_t start, int64_t end) except -1 nogil:
        cdef int64_t truth = self.scores.true_chains[span_number(self.scores.n_words, start, end)]
        cdef int64_t k, chain, shared
        cdef int32_t a
        cdef Cell bottom
        cdef double score
        for k in range(self.grammar.top_starts[symbol], self.grammar.top_starts[symbol + 1]):
            chain = self.grammar.by_top[k]
            bottom = self.bottoms[self.grammar.chains[chain, 1]]
            if bottom.first == bottom.end:
                continue
            score = chain_score(self.scores, self.grammar, chain, start, end)
            shared = self.grammar.n_shared(chain, truth)
            for a in range(bottom.first, bottom.end):
                self.offer(Entry(
                    self.entries[a].score + score,
                    self.entries[a].wrong + self.grammar.n_brackets(chain) - shared,
                    self.entries[a].missed + self.grammar.n_brackets(truth) - shared,
                    chain, 0, a, 0,
                ))
        return 0

    cdef void trace(self, int32_t entry, Node* nodes) noexcept nogil:
        """Write a root entry's nodes as `Cky` does. Until its turn, `chain` is a node's entry."""
        cdef int64_t at
        cdef Entry top, bottom
        cdef Node node
        nodes[0] = Node(0, <int32_t>self.scores.n_words, 0, 0, entry)
        for at in range(2 * self.scores.n_words - 1):
            node, top = nodes[at], self.entries[nodes[at].chain]
            bottom = self.entries[top.left]
            nodes[at] = Node(node.start, node.end, bottom.split, bottom.choice, top.choice)
            if bottom.split:
                nodes[at + 1] = Node(node.start, bottom.split, 0, 0, bottom.left)
                nodes[at + 2 * (bottom.split - node.start)] = Node(
                    bottom.split, node.end, 0, 0, bottom.right
                )
