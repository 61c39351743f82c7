"""The best distinct trees of a sentence, drawn lazily from CKY's chart (Huang and Chiang 2005).

An item is a top symbol over a span. Its derivations are listed best first, and only as far as
a parent asks. Derivations that differ in nothing but hidden tags look alike. Each item lists just
the first of those, so their number, which is exponential in the words, costs nothing.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.cky cimport Cky
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.base.hashing cimport mix
from svmstruct_py.cython_ext.base.heaps cimport EMPTY, Heaps
from svmstruct_py.cython_ext.inference.tree.parses cimport Parses
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    SentenceScores,
    chain_score,
    rule_score,
    span_number,
    split_score,
)


cdef enum:
    UNKNOWN = -2


# It has the number of its entry in the heaps, which holds its score.
cdef struct Derivation:
    Node node
    int64_t left  # UNKNOWN stands for the child item's best
    int64_t right
    # Once it is listed: a number for the tree that it shows, the item's next derivation (UNKNOWN,
    # or EMPTY for none), and the heap of the item's candidates from which that will come.
    int64_t tree
    int64_t following
    int64_t heap


cdef struct Slot:
    int64_t a
    int64_t b
    int64_t c
    int64_t number  # from 1; 0 marks a free slot


cdef class Triples:
    """Numbers triples of integers from 1, as they are first seen."""

    cdef Buffer storage, spare
    cdef int64_t size, n_slots

    def __cinit__(self):
        self.storage, self.spare = Buffer(), Buffer()

    cdef int clear(self, int64_t n_slots) except -1 nogil:
        self.n_slots = n_slots
        memset(self.storage.reserve(n_slots * sizeof(Slot)), 0, n_slots * sizeof(Slot))
        return 0

    cdef Slot* find(self, int64_t a, int64_t b, int64_t c) noexcept nogil:
        cdef Slot* slots = <Slot*>self.storage.data
        cdef int64_t at = mix(mix(mix(0, a), b), c) & (self.n_slots - 1)
        while slots[at].number and (slots[at].a != a or slots[at].b != b or slots[at].c != c):
            at = (at + 1) & (self.n_slots - 1)
        return slots + at

    cdef int64_t number(self, int64_t a, int64_t b, int64_t c) except -1 nogil:
        cdef Slot* slot
        cdef Slot* old
        cdef int64_t k
        if 2 * self.size >= self.n_slots:
            old = <Slot*>self.spare.reserve(self.size * sizeof(Slot))
            for slot in (<Slot*>self.storage.data)[:self.n_slots]:
                if slot.number:
                    old[slot.number - 1] = slot[0]
            self.clear(2 * self.n_slots)
            for k in range(self.size):
                self.find(old[k].a, old[k].b, old[k].c)[0] = old[k]
        slot = self.find(a, b, c)
        if not slot.number:
            self.size += 1
            slot[0] = Slot(a, b, c, self.size)
        return slot.number


cdef class ParseKBest:
    """Serves one thread. `looks` has the same number, 0 or more, for chains that show the same."""

    cdef Parses parses
    cdef Grammar grammar
    cdef Cky cky
    cdef const int32_t[::1] looks
    cdef Heaps heaps
    cdef Triples seen  # (look, left tree, right tree), (look, -1, word) and (-1, symbol, tree)
    cdef Buffer storage, first_storage
    cdef Derivation* all
    cdef int64_t* firsts  # by span and symbol: the item's best derivation, or EMPTY so far

    def __init__(self, Parses parses not None, const int32_t[::1] looks not None):
        if looks.shape[0] != parses.grammar.n_chains or np.min(looks) < 0:
            raise ValueError("need a look for each chain")
        self.parses, self.grammar, self.looks = parses.fork(), parses.grammar, looks
        self.cky, self.heaps, self.seen = self.parses.cky, Heaps(), Triples()
        self.storage, self.first_storage = Buffer(), Buffer()

    def n_best(self, Py_ssize_t example, const double[::1] w not None, int64_t count):
        """Return up to `count` derivations' nodes and their scores, or None if there is none.

        The first is that of `Parses.predict`.
        """
        if count < 1:
            raise ValueError("ask for one tree or more")
        if self.parses.predict(example, w) is None:
            return None
        cdef int64_t n = self.parses.scores.n_words, found = 1, first, at, rank
        cdef size_t n_bytes = n * (n + 1) // 2 * self.grammar.n_symbols * sizeof(int64_t)
        with nogil:
            self.firsts = <int64_t*>memset(self.first_storage.reserve(n_bytes), 255, n_bytes)
            self.heaps.size = self.seen.size = 0
            self.seen.clear(256)
            at = first = self.first(self.grammar.root, 0, <int32_t>n)
            while found < count and self.after(at) != EMPTY:
                at, found = self.all[at].following, found + 1
        cdef int32_t[:, :, ::1] nodes = np.empty((found, 2 * n - 1, 5), np.int32)
        cdef double[::1] scores = np.empty(found)
        at = first
        for rank in range(found):
            self.write(at, <Node*>&nodes[rank, 0, 0])
            scores[rank], at = self.heaps.entries[at].score, self.all[at].following
        return np.asarray(nodes), np.asarray(scores)

    cdef int64_t add(self, double score, Node node, int64_t left, int64_t right) except -1 nogil:
        cdef int64_t at = self.heaps.add(score)
        self.all = <Derivation*>self.storage.reserve((at + 1) * sizeof(Derivation))
        self.all[at].node, self.all[at].left, self.all[at].right = node, left, right
        self.all[at].following, self.all[at].heap = UNKNOWN, EMPTY
        return at

    cdef int64_t first(self, int64_t symbol, int32_t start, int32_t end) except -1 nogil:
        """Return an item's best derivation. Its other candidates have their children's best."""
        cdef int64_t item = span_number(self.parses.scores.n_words, start, end)
        item = item * self.grammar.n_symbols + symbol
        if self.firsts[item] != EMPTY:
            return self.firsts[item]
        cdef int64_t lowest = self.heaps.size, best = EMPTY, heap = EMPTY, k, at
        for k in range(self.grammar.top_starts[symbol], self.grammar.top_starts[symbol + 1]):
            at = self.add_chain(Node(start, end, 0, 0, self.grammar.by_top[k]))
            if at != EMPTY and (
                best == EMPTY or self.heaps.entries[at].score > self.heaps.entries[best].score
            ):
                best = at
        if best == EMPTY:
            with gil:
                raise OverflowError("a score overflowed")
        for at in range(lowest, self.heaps.size):
            if at != best:
                heap = self.heaps.meld(heap, at)
        self.is_new(best)
        self.all[best].heap, self.firsts[item] = heap, best
        return best

    cdef int64_t add_chain(self, Node node) except -3 nogil:
        """Add the candidates with one chain. Return the best, by the sums of `Cky.choose`."""
        cdef const SentenceScores* scores = &self.parses.scores
        cdef int64_t bottom = self.grammar.chains[node.chain, 1], best = EMPTY, at, k
        cdef int64_t left, right, split
        cdef double above = chain_score(scores, self.grammar, node.chain, node.start, node.end)
        cdef double score, largest = -INFINITY
        cdef const int64_t* tag_starts = scores.candidate_starts
        if node.end - node.start == 1:
            for k in range(tag_starts[node.start], tag_starts[node.end]):
                if scores.tags[k] == bottom:
                    node.rule = <int32_t>(k - tag_starts[node.start])
                    score = scores.tag_scores[k - tag_starts[0]]
                    return self.add(score + above, node, EMPTY, EMPTY)
            return EMPTY
        for k in range(self.grammar.rule_starts[bottom], self.grammar.rule_starts[bottom + 1]):
            node.rule = self.grammar.by_parent[k]
            left, right = self.grammar.rules[node.rule, 1], self.grammar.rules[node.rule, 2]
            for split in range(
                self.cky.first_split(right, node.start, node.end),
                self.cky.last_split(left, node.start, node.end) + 1,
            ):
                score = self.cky.top(left, node.start, split) + self.cky.top(right, split, node.end)
                if score > -INFINITY:
                    node.split = <int32_t>split
                    score += split_score(scores, self.grammar, node.rule, split)
                    score += rule_score(scores, self.grammar, node.rule, node.start, node.end)
                    at = self.add(score + above, node, UNKNOWN, UNKNOWN)
                    if score > largest:
                        best, largest = at, score
        return best

    cdef int is_new(self, int64_t at) except -1 nogil:
        """Find a candidate's children and tree. Say whether its item has yet to list that tree."""
        cdef Node node = self.all[at].node
        cdef int64_t left = self.all[at].left, right = self.all[at].right, tree, n_seen
        if left == UNKNOWN:
            left = self.first(self.grammar.rules[node.rule, 1], node.start, node.split)
            right = self.first(self.grammar.rules[node.rule, 2], node.split, node.end)
        if node.split:
            tree = self.seen.number(
                self.looks[node.chain], self.all[left].tree, self.all[right].tree
            )
        else:
            tree = self.seen.number(self.looks[node.chain], -1, node.start)
        self.all[at].left, self.all[at].right, self.all[at].tree = left, right, tree
        n_seen = self.seen.size
        return self.seen.number(-1, self.grammar.chains[node.chain, 0], tree) > n_seen

    cdef int64_t after(self, int64_t listed) except -3 nogil:
        """Return the next derivation of the same item, or EMPTY."""
        cdef int64_t at = listed, heap = self.all[listed].heap
        if self.all[listed].following != UNKNOWN:
            return self.all[listed].following
        while True:
            at = heap = self.with_successors(at, heap)
            if at == EMPTY:
                break
            heap = self.heaps.without_top(heap)
            if self.is_new(at):
                self.all[at].heap = heap
                break
        self.all[listed].following = at
        return at

    cdef int64_t with_successors(self, int64_t at, int64_t heap) except -3 nogil:
        """Move the right child down its list, and the left only while the right is at the top."""
        cdef Derivation own = self.all[at]
        cdef int64_t other
        if not own.node.split:
            return heap
        other = self.after(own.right)
        if other != EMPTY:
            other = self.add(self.exchanged(at, own.right, other), own.node, own.left, other)
            heap = self.heaps.meld(heap, other)
        other = self.first(self.grammar.rules[own.node.rule, 2], own.node.split, own.node.end)
        other = self.after(own.left) if other == own.right else EMPTY
        if other != EMPTY:
            other = self.add(self.exchanged(at, own.left, other), own.node, other, own.right)
            heap = self.heaps.meld(heap, other)
        return heap

    cdef double exchanged(self, int64_t at, int64_t child, int64_t other) noexcept nogil:
        """Return a derivation's score with another child."""
        cdef double loss = self.heaps.entries[child].score - self.heaps.entries[other].score
        return self.heaps.entries[at].score - loss

    cdef void write(self, int64_t at, Node* nodes) noexcept nogil:
        nodes[0] = self.all[at].node
        if nodes[0].split:
            self.write(self.all[at].left, nodes + 1)
            self.write(self.all[at].right, nodes + 2 * (nodes[0].split - nodes[0].start))
