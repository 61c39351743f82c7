"""The best derivation of a sentence (Kasami 1965; Younger 1967), in O(rules * words³).

Starts are taken from the right, and each one's spans from the shortest. A finished span is
at once the left child of every longer one, so the inner loop runs over their ends. It runs
only for the rules whose left child the span has, and whose right child can start after it.
Those whose right child is a tag are listed once for each split.
A rule's scores are gathered when it is first used at a start, or at a split.
With true chains given, a derivation also scores its wrong brackets less its right ones.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport BLOCK, Grammar, Node, tag_bit
from svmstruct_py.cython_ext.base.probabilities cimport fill
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    FIRST,
    LAST,
    LENGTH,
    SentenceScores,
    chained,
    has_rule_features,
    label_score,
    require_finite,
    rule_score,
    score_at,
    span_number,
    split_score,
)


cdef enum:
    LANES = 4
    ALIGNMENT = 32
    PARENT = 0
    LEFT = 1
    RIGHT = 2
    RULE = 3


# Two orders of one sum differ by far less than this share of it.
cdef double ROUNDING = 1e-9


cdef inline int32_t* list_places(int32_t* out, int64_t block, uint64_t bits) noexcept nogil:
    while bits:
        out[0] = <int32_t>(block * BLOCK + lowest_bit(bits))
        out, bits = out + 1, bits & (bits - 1)
    return out


cdef inline bint is_banned(Bans bans, int64_t chain, int64_t rule, int64_t split) noexcept nogil:
    cdef const Node* node
    for node in bans.nodes[:bans.count]:
        if node.split == split and node.rule == rule and node.chain == chain:
            return True
    return False


@cython.final
cdef class Cky:
    def __init__(self, Grammar grammar not None):
        self.grammar = grammar
        self.row_storage, self.item_storage, self.split_storage = Buffer(), Buffer(), Buffer()
        self.span_storage, self.chain_storage, self.bare_storage = Buffer(), Buffer(), Buffer()
        self.left_storage, self.start_storage, self.narrow_storage = Buffer(), Buffer(), Buffer()
        self.open_chains = <OpenChain*>self.chain_storage.reserve(
            grammar.n_chains * sizeof(OpenChain)
        )
        self.open_bare = <OpenBare*>self.bare_storage.reserve(grammar.n_symbols * sizeof(OpenBare))
        self.open_lefts = <OpenLeft*>self.left_storage.reserve(
            grammar.as_left.shape[0] * sizeof(OpenLeft)
        )
        self.at_start = <AtStart*>self.start_storage.reserve(len(grammar.wide) * sizeof(AtStart))
        self.no_labels = np.zeros(3 * grammar.n_labels + 1)
        self.with_left = np.zeros(grammar.n_blocks, np.uint64)
        self.listed = np.zeros((3, grammar.n_rules + 1), np.int32)

    cdef int parse(self, const SentenceScores* scores, Node* nodes) except -1 nogil:
        """Write the 2 * n_words - 1 nodes, parents first; return whether there is a derivation.

        No back-pointers are kept: each node's choice is found again.
        """
        cdef Node* node
        if not self.fill_chart(scores):
            return False
        nodes[0] = Node(0, <int32_t>scores.n_words, 0, 0, self.grammar.root)
        for node in nodes[:2 * scores.n_words - 1]:
            self.complete(node)
            if node.split:
                node[1] = self.grammar.child(node, False)
                node[2 * (node.split - node.start)] = self.grammar.child(node, True)
        return True

    cdef int fill_chart(self, const SentenceScores* scores) except -1 nogil:
        """Fill the chart, and return whether there is a derivation."""
        self.scores = scores
        self.lay_out()
        for self.start in range(scores.n_words - 1, -1, -1):
            self.fill_start()
        cdef double best = self.top(self.grammar.root, 0, scores.n_words)
        if best == -INFINITY:
            return False
        require_finite(best)
        return True

    cdef int lay_out(self) except -1 nogil:
        """There is room for all the items' rows. They are handed out in turn, and so lie close."""
        cdef int64_t n = self.scores.n_words, n_items = n * self.grammar.n_symbols
        cdef int64_t n_wide = self.grammar.wide.shape[0], n_own = n_wide + self.grammar.n_chains
        cdef size_t n_bytes = n_items * sizeof(Item) + n * self.grammar.n_blocks * sizeof(Masks)
        n_bytes += self.scores.n_columns * sizeof(Gathered) + (n + 1) * sizeof(int64_t)
        self.items = <Item*>memset(self.item_storage.reserve(n_bytes), 0, n_bytes)
        self.masks = <Masks*>(self.items + n_items)
        self.gathered = <Gathered*>(self.masks + n * self.grammar.n_blocks)
        self.narrow_ends = <int64_t*>(self.gathered + self.scores.n_columns)
        self.spans = <Span*>self.span_storage.reserve(n * sizeof(Span))
        self.at_splits = <AtSplit*>self.split_storage.reserve(n * n_wide * sizeof(AtSplit))
        self.n_used = self.stride = (n + LANES - 1) // LANES * LANES
        cdef int64_t n_rows = 1 + 2 * n_items + n_own + 2 * self.scores.n_columns + 1
        cdef char* block = <char*>self.row_storage.reserve(
            n_rows * self.stride * sizeof(double) + ALIGNMENT
        )
        self.rows = <double*>(block + (ALIGNMENT - <size_t>block % ALIGNMENT))
        self.own_rows = self.rows + (1 + 2 * n_items) * self.stride
        self.next_gathered = self.own_rows + n_own * self.stride
        fill(self.rows, self.stride, -INFINITY)
        return 0

    cdef inline int64_t new_row(self) noexcept nogil:
        """A row has no room for the lanes that lie wholly before its start."""
        cdef int64_t row = self.n_used - self.start // LANES * LANES, k
        for k in range(self.start // LANES, self.stride // LANES):
            fill(self.rows + row + k * LANES, LANES, -INFINITY)
        self.n_used = row + self.stride
        return row

    cdef inline double* new_own(self) noexcept nogil:
        cdef double* row = self.next_own - self.start // LANES * LANES
        self.next_own = row + self.stride
        return row

    cdef int fill_start(self) except -1 nogil:
        cdef const SentenceScores* scores = self.scores
        cdef int64_t split, last, span
        self.n_chains = self.n_bare = self.n_lefts = 0
        self.next_own = self.own_rows
        for last in range(self.start, scores.n_words):
            span = span_number(scores.n_words, self.start, last + 1)
            self.spans[last] = Span(&self.no_labels[0], -1)
            if scores.span_labels != NULL:
                self.spans[last].labels = scores.span_labels + span * 3 * self.grammar.n_labels
            if scores.true_chains != NULL:
                self.spans[last].true_chain = scores.true_chains[span]
        self.fill_word()
        for split in range(self.start + 1, self.scores.n_words):
            self.apply_narrow_rules(split)
            self.apply_wide_rules(split)
            self.apply_chains(split + 1)
        return self.open_narrow_rules() if self.start else 0

    cdef void fill_word(self) noexcept nogil:
        cdef const SentenceScores* scores = self.scores
        cdef const int64_t* starts = scores.candidate_starts
        cdef int64_t start = self.start, k, at, tag, chain, symbol
        cdef double* top
        cdef double score
        for k in range(starts[start], starts[start + 1]):
            tag = scores.tags[k]
            for at in range(self.grammar.bottom_starts[tag], self.grammar.bottom_starts[tag + 1]):
                chain = self.grammar.by_bottom[at]
                symbol = self.grammar.chains[chain, 0]
                if symbol != self.grammar.root or start == 0:
                    top = self.top_row(symbol) + start
                    score = scores.tag_scores[k - starts[0]]
                    score = chained(scores, self.grammar, score, chain, start, start + 1)
                    top[0] = max(top[0], score)

    cdef inline double* bottom_row(self, int64_t symbol, int64_t end) noexcept nogil:
        """`end` is that of the shortest span that is not finished."""
        cdef Item* item = self.item(symbol, self.start)
        if not item.bottom:
            item.bottom = self.new_row()
            self.open_bottom(symbol, end)
        return self.rows + item.bottom

    cdef void open_bottom(self, int64_t bottom, int64_t end) noexcept nogil:
        cdef int64_t row = self.item(bottom, self.start).bottom, k, chain, symbol
        for k in range(self.grammar.bottom_starts[bottom], self.grammar.bottom_starts[bottom + 1]):
            chain = self.grammar.by_bottom[k]
            symbol = self.grammar.chains[chain, 0]
            if self.grammar.is_bare[bottom]:
                self.open_top(symbol, row)
                self.open_bare[self.n_bare] = OpenBare(
                    self.rows + row,
                    self.scores.rules[self.grammar.n_rules + chain],
                    self.grammar.classes[bottom],
                )
                self.n_bare += 1
            elif symbol != self.grammar.root or self.start == 0:
                self.open_chains[self.n_chains] = OpenChain(
                    self.rows + row, self.top_row(symbol), self.chain_scores(chain, end)
                )
                self.n_chains += 1

    cdef inline double* top_row(self, int64_t symbol) noexcept nogil:
        cdef Item* item = self.item(symbol, self.start)
        if not item.top:
            self.open_top(symbol, self.new_row())
        return self.rows + item.top

    cdef inline void open_top(self, int64_t symbol, int64_t row) noexcept nogil:
        cdef Masks* masks = self.masks + self.start * self.grammar.n_blocks
        cdef int64_t k
        self.item(symbol, self.start).top = row
        for k in range(self.grammar.left_starts[symbol], self.grammar.left_starts[symbol + 1]):
            self.open_lefts[self.n_lefts] = OpenLeft(
                self.rows + row, self.grammar.as_left[k, 1], self.grammar.as_left[k, 0]
            )
            self.n_lefts += 1
        for k in range(self.grammar.right_starts[symbol], self.grammar.right_starts[symbol + 1]):
            masks[self.grammar.as_right[k, 0]].right |= self.grammar.as_right[k, 1]

    cdef inline double* own_scores(self, int64_t column, int64_t end) noexcept nogil:
        """Return a new row with a rule's or a real chain's placed scores, from `end` on.

        Its scores by last word, and those by length less 1, are kept for the other starts.
        """
        cdef const SentenceScores* scores = self.scores
        cdef Gathered* gathered = self.gathered + column
        cdef int64_t n = scores.n_words, i
        if gathered.last == NULL:
            gathered.last = self.next_gathered
            self.next_gathered += 2 * self.stride
            for i in range(n):
                gathered.last[self.stride + i] = scores.rules[column] + score_at(
                    scores.by_role[LENGTH], i, column
                )
        for i in range(end - 1, n - gathered.count):
            gathered.last[i] = score_at(scores.by_role[LAST], i, column)
        gathered.count = max(gathered.count, n - end + 1)
        cdef double* own = self.new_own()
        cdef double first = score_at(scores.by_role[FIRST], self.start, column)
        add_roles(own, first, gathered.last, gathered.last + self.stride - self.start, end - 1, n)
        return own

    cdef inline const double* rule_scores(self, int64_t rule, int64_t end) noexcept nogil:
        """Without features, one row serves all the starts, and stands in for the gathered ones."""
        if has_rule_features(self.scores):
            return self.own_scores(rule, end)
        cdef Gathered* gathered = self.gathered + rule
        if gathered.last == NULL:
            gathered.last = self.next_gathered
            self.next_gathered += self.stride
            fill(gathered.last, self.stride, self.scores.rules[rule])
        return gathered.last

    cdef const double* chain_scores(self, int64_t chain, int64_t end) noexcept nogil:
        """Return a new row with all that a chain adds to its bottom's, from `end` on."""
        cdef const SentenceScores* scores = self.scores
        cdef const Span* spans = self.spans
        cdef int64_t column = self.grammar.n_rules + chain, n = scores.n_words, i, k
        cdef double wrong = self.grammar.n_brackets(chain) * (scores.true_chains != NULL)
        cdef double* own
        if chain < self.grammar.n_real_chains:
            own = self.own_scores(column, end)
        else:
            own = self.new_own()
            fill(own + end - 1, n - end + 1, scores.rules[column])
        column = self.grammar.classes[self.grammar.chains[chain, 1]]
        for i in range(end - 1, n):
            own[i] += spans[i].labels[column] + wrong
            if spans[i].true_chain >= 0:
                own[i] -= 2 * self.grammar.n_shared(chain, spans[i].true_chain)
        for k in range(self.grammar.upper_starts[chain], self.grammar.upper_starts[chain + 1]):
            column = 2 * self.grammar.n_labels + self.grammar.uppers[k]
            for i in range(end - 1, n):
                own[i] += spans[i].labels[column]
        return own

    cdef void apply_chains(self, int64_t end) noexcept nogil:
        cdef OpenChain* chain
        cdef OpenBare* bare
        cdef const double* labels = self.spans[end - 1].labels
        for chain in self.open_chains[:self.n_chains]:
            chain.above[end - 1] = max(
                chain.above[end - 1], chain.below[end - 1] + chain.own[end - 1]
            )
        for bare in self.open_bare[:self.n_bare]:
            bare.row[end - 1] += bare.score + labels[bare.column]

    cdef int open_narrow_rules(self) except -1 nogil:
        """List those that can join the current start's word to a span before it."""
        cdef const SentenceScores* scores = self.scores
        cdef const int64_t* starts = &self.grammar.narrow_starts[0]
        cdef int64_t split = self.start, count = self.narrow_ends[split + 1], candidate, tag, k
        cdef const int32_t* rule
        cdef uint64_t before = 0
        cdef double score
        for candidate in range(scores.candidate_starts[split - 1], scores.candidate_starts[split]):
            before |= tag_bit(scores.tags[candidate])
        for candidate in range(scores.candidate_starts[split], scores.candidate_starts[split + 1]):
            tag = scores.tags[candidate]
            self.narrow = <OpenNarrow*>self.narrow_storage.reserve(
                (count + starts[tag + 1] - starts[tag]) * sizeof(OpenNarrow)
            )
            for k in range(starts[tag], starts[tag + 1]):
                rule = &self.grammar.narrow[k, 0]
                if self.grammar.last_tags[rule[LEFT]] & before:
                    score = self.top(tag, split, split + 1) + scores.rules[rule[RULE]]
                    score += split_score(scores, self.grammar, rule[RULE], split)
                    score += score_at(scores.by_role[LAST], split, rule[RULE])
                    self.narrow[count] = OpenNarrow(score, rule, rule[LEFT])
                    count += 1
        self.narrow_ends[split] = count
        return 0

    cdef void apply_narrow_rules(self, int64_t split) noexcept nogil:
        """Join the span up to `split` and the word there."""
        cdef const SentenceScores* scores = self.scores
        cdef const Item* items = self.item(0, self.start)
        cdef const OpenNarrow* narrow = self.narrow + self.narrow_ends[split + 1]
        cdef int32_t* listed = &self.listed[0, 0]
        cdef const double* lefts = self.rows + split - 1
        cdef int64_t count = 0, column, k
        cdef double score
        cdef double* parent
        for k in range(self.narrow_ends[split] - self.narrow_ends[split + 1]):
            listed[count] = <int32_t>k
            count += lefts[items[narrow[k].left].top] > -INFINITY
        for k in listed[:count]:
            score, column = lefts[items[narrow[k].left].top] + narrow[k].score, narrow[k].rule[RULE]
            score += score_at(scores.by_role[FIRST], self.start, column)
            score += score_at(scores.by_role[LENGTH], split - self.start, column)
            parent = self.bottom_row(narrow[k].rule[PARENT], split + 1) + split
            parent[0] = max(parent[0], score)
        self.n_sums += count

    cdef void apply_wide_rules(self, int64_t split) noexcept nogil:
        """Make the span up to `split` the left child of all the longer ones."""
        cdef int64_t n_blocks = self.grammar.n_blocks, block
        cdef Masks* here = self.masks + self.start * n_blocks
        cdef Masks* there = self.masks + split * n_blocks
        cdef AtSplit* at_split = self.at_splits + split * self.grammar.wide.shape[0]
        cdef uint64_t* with_left = &self.with_left[0]
        cdef const OpenLeft* left
        for left in self.open_lefts[:self.n_lefts]:
            with_left[left.block] |= left.rules & -<uint64_t>(left.row[split - 1] > -INFINITY)

        cdef int32_t* chosen = &self.listed[0, 0]
        cdef int32_t* new_here = &self.listed[1, 0]
        cdef int32_t* new_there = &self.listed[2, 0]
        cdef uint64_t rules
        for block in range(n_blocks):
            rules, with_left[block] = with_left[block] & there[block].right, 0
            chosen = list_places(chosen, block, rules)
            new_here = list_places(new_here, block, rules & ~here[block].started)
            new_there = list_places(new_there, block, rules & ~there[block].split)
            here[block].started |= rules
            there[block].split |= rules

        cdef const int32_t* rule
        cdef int32_t place
        for place in (&self.listed[2, 0])[:new_there - &self.listed[2, 0]]:
            rule = &self.grammar.wide[place, 0]
            at_split[place] = AtSplit(
                self.rows + self.item(rule[RIGHT], split).top,
                split_score(self.scores, self.grammar, rule[RULE], split),
            )
        for place in (&self.listed[1, 0])[:new_here - &self.listed[1, 0]]:
            rule = &self.grammar.wide[place, 0]
            self.at_start[place] = AtStart(
                self.bottom_row(rule[PARENT], split + 1),
                self.rows + self.item(rule[LEFT], self.start).top,
                self.rule_scores(rule[RULE], split + 1),
            )
        cdef int64_t count = chosen - &self.listed[0, 0]
        self.n_sums += count * (self.scores.n_words - split)
        apply_splits(self.at_start, at_split, &self.listed[0, 0], count, split, self.scores.n_words)

    cdef inline int64_t first_split(self, int64_t right, int64_t start, int64_t end) noexcept nogil:
        return end - 1 if self.grammar.classes[right] < 0 else start + 1

    cdef inline int64_t last_split(self, int64_t left, int64_t start, int64_t end) noexcept nogil:
        if not self.item(left, start).top:
            return start
        return start + 1 if self.grammar.classes[left] < 0 else end - 1

    cdef inline double best_join(self, int64_t place, int64_t start, int64_t end) noexcept nogil:
        """Return a wide rule's best sum of two children and a split, from what the chart kept."""
        cdef int64_t left = self.grammar.wide[place, <int>LEFT], split
        cdef int64_t n_blocks = self.grammar.n_blocks, n_wide = self.grammar.wide.shape[0]
        cdef const double* lefts = self.rows + self.item(left, start).top
        cdef const Masks* masks = self.masks + place // BLOCK
        cdef uint64_t bit = <uint64_t>1 << place % BLOCK
        cdef AtSplit unused = AtSplit(self.rows, 0)
        cdef const AtSplit* at
        cdef double best = -INFINITY
        cdef bint applies
        for split in range(start + 1, self.last_split(left, start, end) + 1):
            applies = (masks[split * n_blocks].split & bit != 0) & (lefts[split - 1] > -INFINITY)
            at = self.at_splits + split * n_wide + place if applies else &unused
            best = max(best, lefts[split - 1] + at.right[end - 1] + at.score)
        return best

    cdef inline double try_rule(
        self, const int32_t* rule, Node* node, Bans bans, double best
    ) noexcept nogil:
        """Give the node this rule if that beats `best`, or ties and is lower; return the best."""
        cdef int64_t start = node.start, end = node.end, left = rule[LEFT], right = rule[RIGHT]
        cdef int64_t split
        cdef double score, own = -INFINITY
        for split in range(
            self.first_split(right, start, end), self.last_split(left, start, end) + 1
        ):
            score = self.top(left, start, split) + self.top(right, split, end)
            if score > -INFINITY:
                if own == -INFINITY:
                    own = rule_score(self.scores, self.grammar, rule[RULE], start, end)
                score = score + split_score(self.scores, self.grammar, rule[RULE], split) + own
                if score > best or best == -INFINITY or (score == best and rule[RULE] < node.rule):
                    if not is_banned(bans, node.chain, rule[RULE], split):
                        best, node.split, node.rule = score, <int32_t>split, rule[RULE]
        return best

    cdef double best_bottom(self, int64_t symbol, Node* node, Bans bans) noexcept nogil:
        """Fill in the rule and the split that give a span this bottom symbol; return the score."""
        cdef const int64_t* starts = self.scores.candidate_starts
        cdef const Masks* masks = self.masks + node.start * self.grammar.n_blocks
        cdef int32_t* listed = &self.listed[0, 0]
        cdef int64_t end = node.end, k, candidate, block
        cdef const int32_t* rule
        cdef double best = -INFINITY, score
        if end - node.start == 1:
            for k in range(starts[end] - starts[node.start]):
                candidate = starts[node.start] + k
                if self.scores.tags[candidate] == symbol and not is_banned(bans, node.chain, k, 0):
                    node.split, node.rule = 0, <int32_t>k
                    return self.scores.tag_scores[candidate - starts[0]]
            return best
        for k in range(self.narrow_ends[end], self.narrow_ends[end - 1]):
            if self.narrow[k].rule[PARENT] == symbol:
                best = self.try_rule(self.narrow[k].rule, node, bans, best)
        for k in range(self.grammar.parent_starts[symbol], self.grammar.parent_starts[symbol + 1]):
            block = self.grammar.as_parent[k, 0]
            listed = list_places(listed, block, self.grammar.as_parent[k, 1] & masks[block].started)
        for k in (&self.listed[0, 0])[:listed - &self.listed[0, 0]]:
            rule, score = &self.grammar.wide[k, 0], self.best_join(k, node.start, end)
            if score > -INFINITY:
                score += rule_score(self.scores, self.grammar, rule[RULE], node.start, end)
                if not score < best:
                    best = self.try_rule(rule, node, bans, best)
        return best

    cdef inline double ceiling(self, int64_t chain, int64_t start, int64_t end) noexcept nogil:
        """Return a span's best score with a chain, up to rounding, or inf if that is not kept."""
        cdef int64_t bottom = self.grammar.chains[chain, 1]
        if end - start == 1 or self.grammar.is_bare[bottom]:
            return INFINITY
        cdef double score = self.rows[self.item(bottom, start).bottom + end - 1]
        if score == -INFINITY:
            return score
        score += label_score(self.scores, self.grammar, self.grammar.classes[bottom], start, end)
        return chained(self.scores, self.grammar, score, chain, start, end)

    cdef double choose(self, Node* best, double least, Bans bans) noexcept nogil:
        """Give a node whose `chain` is its top symbol the best choice, and return its score.

        Chains that cannot reach `least` are not tried. The score is -inf if there is no choice.
        """
        cdef Node node = best[0]
        cdef int64_t symbol = node.chain, k
        cdef double score, largest = -INFINITY
        least -= ROUNDING * (1 + fabs(least))
        for k in range(self.grammar.top_starts[symbol], self.grammar.top_starts[symbol + 1]):
            node.chain = self.grammar.by_top[k]
            if not self.ceiling(node.chain, node.start, node.end) >= least:
                continue
            score = self.best_bottom(self.grammar.chains[node.chain, 1], &node, bans)
            if score > -INFINITY:
                score = chained(self.scores, self.grammar, score, node.chain, node.start, node.end)
                if score > largest:
                    best[0], largest = node, score
        return largest

    cdef int complete(self, Node* node) except -1 nogil:
        """Choose for a top that the chart has. Its sum may yet overflow in this order."""
        cdef const int64_t* starts = &self.grammar.top_starts[node.chain]
        cdef int64_t k
        cdef double least = -INFINITY
        if node.end - node.start > 1 and starts[1] - starts[0] > 1:
            for k in range(starts[0], starts[1]):
                least = max(least, self.ceiling(self.grammar.by_top[k], node.start, node.end))
        return require_finite(self.choose(node, least, Bans(NULL, 0)))
