"""The sum over a sentence's derivations, and the expected use of each part (Baker 1979).

Inside scores are logarithms, so no weights overflow. The ways to make one symbol at all
spans of a length are listed together, and exponentiated at once. The way down lists them
again, and hands each span's probability to its ways by their shares.
"""

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar
from svmstruct_py.cython_ext.base.probabilities cimport exponentiate, fill, total_of
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    SentenceScores,
    chain_score,
    has_rule_features,
    rule_score,
    span_number,
    split_score,
)

# A span's symbol that is less likely than this is not followed down.
cdef double NEGLIGIBLE = 1e-12


@cython.final
cdef class InsideOutside:
    def __init__(self, Grammar grammar not None):
        self.grammar = grammar
        self.shortest, self.longest = np.zeros((2, grammar.n_symbols), np.int32)
        self.storage, self.flag_storage = Buffer(), Buffer()
        self.share_storage, self.way_storage = Buffer(), Buffer()

    cdef double inside(self, const SentenceScores* scores) except? -1 nogil:
        """Return log Z, which is -inf if there is no derivation."""
        cdef int64_t n = scores.n_words, n_symbols = self.grammar.n_symbols, length, symbol, i, k
        cdef int64_t size = n_symbols * n * n, first = scores.candidate_starts[0]
        self.scores, self.n = scores, n
        self.tops = <double*>self.storage.reserve((3 * size + (n_symbols + 2) * n) * sizeof(double))
        self.bottoms, self.top_masses = self.tops + size, self.tops + 2 * size
        self.bottom_masses = self.tops + 3 * size
        self.largest = self.bottom_masses + n_symbols * n
        self.is_bottom = <uint8_t*>self.flag_storage.reserve(n_symbols * n)
        memset(self.is_bottom, 0, n_symbols * n)
        fill(self.tops, 2 * size, -INFINITY)
        self.shortest[:] = n + 1
        self.longest[:] = 0
        for i in range(n):
            for k in range(scores.candidate_starts[i], scores.candidate_starts[i + 1]):
                self.bottoms[self.row(scores.tags[k], 1) + i] = scores.tag_scores[k - first]
                self.is_bottom[scores.tags[k] * n] = True
        for length in range(1, n + 1):
            for symbol in range(n_symbols if length > 1 else 0):
                if self.list_rules(symbol, length, NULL):
                    self.add_up(length, self.bottoms + self.row(symbol, length))
                    self.is_bottom[symbol * n + length - 1] = True
            for symbol in range(n_symbols):
                if (symbol != self.grammar.root or length == n) and self.list_chains(
                    symbol, length, NULL
                ):
                    self.add_up(length, self.tops + self.row(symbol, length))
                    self.shortest[symbol] = min(self.shortest[symbol], <int32_t>length)
                    self.longest[symbol] = <int32_t>length
        return self.tops[self.row(self.grammar.root, n)]

    cdef int outside(self, const SentenceCounts* counts) except -1 nogil:
        """Follows an `inside` that gave a finite sum."""
        cdef const int64_t* candidates = self.scores.candidate_starts
        cdef int64_t n = self.n, n_symbols = self.grammar.n_symbols, length, symbol, i, k
        cdef double* masses
        fill(self.top_masses, n_symbols * n * n, 0)
        self.top_masses[self.row(self.grammar.root, n)] = 1
        for length in range(n, 0, -1):
            fill(self.bottom_masses, n_symbols * n, 0)
            for symbol in range(n_symbols):
                masses = self.top_masses + self.row(symbol, length)
                if self.shortest[symbol] <= length <= self.longest[symbol] and self.list_chains(
                    symbol, length, masses
                ):
                    self.share_out(length, masses)
                    self.count_chains(counts, length)
            for symbol in range(n_symbols if length > 1 else 0):
                masses = self.bottom_masses + symbol * n
                if total_of(masses, n) > NEGLIGIBLE and self.list_rules(symbol, length, masses):
                    self.share_out(length, masses)
                    self.count_rules(counts, symbol, length)
        for i in range(n):
            for k in range(candidates[i], candidates[i + 1]):
                counts.tags[k - candidates[0]] += self.bottom_masses[self.scores.tags[k] * n + i]
        return 0

    cdef inline int64_t row(self, int64_t symbol, int64_t length) noexcept nogil:
        return (symbol * self.n + length - 1) * self.n

    cdef inline int make_room(self, int64_t count) except -1 nogil:
        count += self.n_ways
        if count * sizeof(double) > self.share_storage.capacity:
            self.shares = <double*>self.share_storage.reserve(count * sizeof(double))
        if count * sizeof(Way) > self.way_storage.capacity:
            self.ways = <Way*>self.way_storage.reserve(count * sizeof(Way))
        return 0

    cdef int list_rules(self, int64_t symbol, int64_t length, const double* masses) except -1 nogil:
        """List a bottom's ways and their scores, where `masses` allow. Return whether any."""
        cdef int64_t n = self.n, at, rule, start, part, left, right, shortest, longest, first, k
        cdef const double* lefts
        cdef const double* rights
        cdef double score
        self.n_ways = 0
        for at in range(self.grammar.rule_starts[symbol], self.grammar.rule_starts[symbol + 1]):
            rule = self.grammar.by_parent[at]
            left, right = self.grammar.rules[rule, 1], self.grammar.rules[rule, 2]
            shortest = max(self.shortest[left], length - self.longest[right])
            longest = min(self.longest[left], length - self.shortest[right])
            if shortest > longest:
                continue
            self.make_room((longest - shortest + 1) * (n - length + 1))
            lefts, rights = self.tops + left * n * n, self.tops + right * n * n
            for start in range(n - length + 1):
                if masses != NULL and not masses[start] > NEGLIGIBLE:
                    continue
                first = k = self.n_ways
                for part in range(shortest, longest + 1):
                    score = lefts[(part - 1) * n + start]
                    score += rights[(length - part - 1) * n + start + part]
                    self.shares[k] = score
                    self.ways[k] = Way(<int32_t>start, <int32_t>(start + part), <int32_t>rule)
                    k += score > -INFINITY
                self.n_ways = k
                if k > first:
                    score = rule_score(self.scores, self.grammar, rule, start, start + length)
                    for k in range(first, self.n_ways):
                        self.shares[k] += score + split_score(
                            self.scores, self.grammar, rule, self.ways[k].split
                        )
        return self.n_ways > 0

    cdef int list_chains(
        self, int64_t symbol, int64_t length, const double* masses
    ) except -1 nogil:
        """List a top's ways likewise."""
        cdef int64_t k, start, chain, bottom
        cdef const double* below
        self.n_ways = 0
        for k in range(self.grammar.top_starts[symbol], self.grammar.top_starts[symbol + 1]):
            chain = self.grammar.by_top[k]
            bottom = self.grammar.chains[chain, 1]
            if not self.is_bottom[bottom * self.n + length - 1]:
                continue
            self.make_room(self.n)
            below = self.bottoms + self.row(bottom, length)
            for start in range(self.n - length + 1):
                if below[start] > -INFINITY and (masses == NULL or masses[start] > NEGLIGIBLE):
                    self.shares[self.n_ways] = below[start] + chain_score(
                        self.scores, self.grammar, chain, start, start + length
                    )
                    self.ways[self.n_ways] = Way(<int32_t>start, 0, <int32_t>chain)
                    self.n_ways += 1
        return self.n_ways > 0

    cdef void weigh(self, int64_t length) noexcept nogil:
        """Turn the ways' scores into exp(score - the largest at their span), and total them."""
        cdef double* totals = self.largest + self.n
        cdef int64_t k
        fill(self.largest, self.n - length + 1, -INFINITY)
        fill(totals, self.n - length + 1, 0)
        for k in range(self.n_ways):
            self.largest[self.ways[k].start] = max(self.largest[self.ways[k].start], self.shares[k])
        for k in range(self.n_ways):
            self.shares[k] -= self.largest[self.ways[k].start]
        exponentiate(self.shares, self.n_ways)
        for k in range(self.n_ways):
            totals[self.ways[k].start] += self.shares[k]

    cdef void add_up(self, int64_t length, double* out) noexcept nogil:
        cdef int64_t start
        cdef double total
        self.weigh(length)
        for start in range(self.n - length + 1):
            total = self.largest[self.n + start]
            if total != 0:
                out[start] = self.largest[start] + (log(total) if total != 1 else 0)

    cdef void share_out(self, int64_t length, const double* masses) noexcept nogil:
        """Turn the ways' scores into their probabilities."""
        cdef double* totals = self.largest + self.n
        cdef int64_t k
        self.weigh(length)
        for k in range(self.n - length + 1):
            totals[k] = masses[k] / totals[k] if totals[k] else 0
        for k in range(self.n_ways):
            self.shares[k] *= totals[self.ways[k].start]

    cdef inline void count_placed(
        self, const SentenceCounts* counts, int64_t column, int64_t start, int64_t end, double mass
    ) noexcept nogil:
        cdef int64_t width = self.scores.n_columns
        if has_rule_features(self.scores):
            counts.length[(end - start - 1) * width + column] += mass
            counts.first_word[start * width + column] += mass
            counts.last_word[(end - 1) * width + column] += mass

    cdef void count_chains(self, const SentenceCounts* counts, int64_t length) noexcept nogil:
        cdef int64_t k, j, chain, start, span, n_labels = self.grammar.n_labels
        cdef double mass
        for k in range(self.n_ways):
            chain, start, mass = self.ways[k].rule, self.ways[k].start, self.shares[k]
            span = span_number(self.n, start, start + length)
            self.bottom_masses[self.grammar.chains[chain, 1] * self.n + start] += mass
            counts.rules[self.grammar.n_rules + chain] += mass
            if counts.chains != NULL:
                counts.chains[span * self.grammar.n_chains + chain] += mass
            if chain >= self.grammar.n_real_chains:
                continue
            self.count_placed(counts, self.grammar.n_rules + chain, start, start + length, mass)
            if self.scores.span_labels != NULL:
                for j in range(
                    self.grammar.upper_starts[chain], self.grammar.upper_starts[chain + 1]
                ):
                    counts.span_labels[(3 * span + 2) * n_labels + self.grammar.uppers[j]] += mass

    cdef void count_rules(
        self, const SentenceCounts* counts, int64_t symbol, int64_t length
    ) noexcept nogil:
        cdef int64_t k, start, split, rule, width = 3 * self.grammar.n_labels
        cdef int64_t column = self.grammar.classes[symbol]
        cdef double mass
        for k in range(self.n_ways):
            start, split, rule = self.ways[k].start, self.ways[k].split, self.ways[k].rule
            mass = self.shares[k]
            if mass < NEGLIGIBLE:
                continue
            self.top_masses[self.row(self.grammar.rules[rule, 1], split - start) + start] += mass
            self.top_masses[
                self.row(self.grammar.rules[rule, 2], start + length - split) + split
            ] += mass
            counts.rules[rule] += mass
            self.count_placed(counts, rule, start, start + length, mass)
            if has_rule_features(self.scores):
                counts.split_word[split * self.scores.n_columns + rule] += mass
            if self.scores.span_labels != NULL:
                counts.split_labels[split * width + column] += mass
                counts.span_labels[
                    span_number(self.n, start, start + length) * width + column
                ] += mass
