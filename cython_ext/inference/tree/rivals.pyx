"""Many constraints from one chart, under a loss that adds up.

Where a tree has the truth's top symbol over a span, either's subtree fits under the other. So a
mistake comes apart into pieces, each from one such true top down to the next ones. A true node's
rivals are the best derivations of its top that choose otherwise there. The best tree consists of
some rivals. The others that are violated are pieces too, which saves half of n-slack's passes.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.cky cimport Bans
from svmstruct_py.cython_ext.inference.tree.grammar cimport Node, place_of
from svmstruct_py.cython_ext.inference.tree.oracle cimport ParseOracle
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport (
    bottom_score,
    chain_loss,
    chained,
    require_finite,
    span_number,
)


cdef enum:
    RIVALS = 2  # of a true node; more cost the working sets what they save in passes


# A gain below this share of the truth's score comes from the order of the sums.
cdef double ROUNDING = 1e-13


# Under a true node: the truth's score, and what the best derivation of its top gains over that.
cdef struct Subtree:
    double score
    double gain
    bint is_in_best  # the best tree has this top, outside all its pieces


# Its nodes, and the run of places that they take up.
cdef struct Rival:
    int64_t first_node
    int64_t end_node
    int64_t first
    int64_t end
    int64_t loss


@cython.final
cdef class RivalOracle(ParseOracle):
    """A cut has the best tree's bound and violation, and the parts of all its pieces."""

    cdef Buffer subtree_storage, index_storage, rival_storage
    cdef Subtree* subtrees  # in the order of the true nodes
    cdef Subtree** by_span  # at the true spans
    cdef Rival* rivals  # by first place
    cdef int64_t n_rivals, n_kept  # of their nodes

    def __cinit__(self):
        self.subtree_storage, self.index_storage, self.rival_storage = Buffer(), Buffer(), Buffer()

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t n_nodes = self.n_nodes(example), k
        cdef const Rival* rival
        self.found = self.score_truth(example, w)
        self.subtrees = <Subtree*>self.subtree_storage.reserve(n_nodes * sizeof(Subtree))
        self.rivals = <Rival*>self.rival_storage.reserve(RIVALS * n_nodes * sizeof(Rival))
        self.by_span = <Subtree**>self.index_storage.reserve(
            self.scores.n_words * self.scores.n_words * sizeof(Subtree*)
        )
        self.cky.fill_chart(&self.scores)
        for k in range(n_nodes - 1, -1, -1):
            self.measure(k)
        self.open_cut(0, self.subtrees[0].gain)
        self.subtrees[0].is_in_best, self.n_rivals, self.n_kept = True, 0, 0
        for k in range(n_nodes):
            if self.subtrees[k].gain > 0:
                self.find_rivals(k)
        for rival in self.rivals[:self.n_rivals]:
            for k in range(rival.first_node, rival.end_node):
                self.add_difference(example, <Node*>self.node_storage.data + k)
            # Place 0 is left to the whole trees that a checkpoint may hold.
            self.close_piece(rival.first + 1, rival.end + 1, rival.loss)
        if not self.n_rivals:
            self.open_cut(0, 0)
        return 0

    cdef inline Subtree* below(self, int64_t k, bint is_right) noexcept nogil:
        cdef const Node* node = self.found + k
        return self.subtrees + k + (2 * (node.split - node.start) if is_right else 1)

    cdef int measure(self, int64_t k) except -1 nogil:
        cdef const Node* node = self.found + k
        cdef double score = bottom_score(&self.scores, self.grammar, node)
        if node.split:
            score += self.below(k, False).score + self.below(k, True).score
        score = chained(&self.scores, self.grammar, score, node.chain, node.start, node.end)
        cdef double best = self.cky.top(self.grammar.chains[node.chain, 0], node.start, node.end)
        cdef bint gains = best - score > ROUNDING * (1 + fabs(score))
        self.subtrees[k] = Subtree(score, best - score if gains else 0, False)
        self.by_span[span_number(self.scores.n_words, node.start, node.end)] = self.subtrees + k
        return require_finite(best - score)

    cdef Subtree* true_top(self, const Node* unchosen) noexcept nogil:
        """Return the subtree that has this span and this top, or NULL."""
        cdef int64_t span = span_number(self.scores.n_words, unchosen.start, unchosen.end)
        cdef int64_t chain = self.scores.true_chains[span]
        if chain < 0 or self.grammar.chains[chain, 0] != unchosen.chain:
            return NULL
        return self.by_span[span]

    cdef int find_rivals(self, int64_t k) except -1 nogil:
        """Keep those of a true node that are violated. The nodes above must have had their turn."""
        cdef const Subtree* own = self.subtrees + k
        cdef Node[RIVALS + 1] taken
        cdef Node truth = self.found[k]
        cdef double gain, lower = 0
        cdef bint is_in_best = False
        cdef int64_t rank, side
        if truth.split:
            lower = self.below(k, False).gain + self.below(k, True).gain
        taken[0] = truth
        for rank in range(1, RIVALS + 1):
            taken[rank] = Node(truth.start, truth.end, 0, 0, self.grammar.chains[truth.chain, 0])
            gain = self.cky.choose(&taken[rank], own.score, Bans(&taken[0], rank)) - own.score
            if not gain > 0:
                break
            is_in_best |= own.is_in_best and gain > lower
            self.cut_piece(taken[rank], gain, is_in_best and rank == 1)
        for side in range(2 if truth.split and not is_in_best else 0):
            self.below(k, side).is_in_best |= own.is_in_best
        return 0

    cdef int cut_piece(self, Node first, double gain, bint is_in_best) except -1 nogil:
        """Follow a rival down, while it can be violated.

        The true tops at its two ends have pieces of their own. Those between lie within its
        places, so what they gain is part of it.
        """
        cdef Node* root = self.n_kept + <Node*>self.node_storage.reserve(
            (self.n_kept + 2 * (first.end - first.start)) * sizeof(Node)
        )
        root[0] = first
        cdef Rival rival = Rival(self.n_kept, self.n_kept, place_of(root), 0, 0)
        cdef Node* node = root
        cdef Node* end = root + 1
        cdef Subtree* shared
        cdef int64_t side
        while node < end and (is_in_best or gain > 0):
            if node > root:
                self.cky.complete(node)
            self.extend(&rival, node)
            for side in range(2 if node.split else 0):
                end[0] = self.grammar.child(node, side)
                shared = self.true_top(end)
                if shared != NULL and (end.start == root.start or end.end == root.end):
                    gain -= shared.gain
                    shared.is_in_best |= is_in_best
                elif shared == NULL or shared.gain > 0:
                    end += 1
            node += 1
        if is_in_best or gain > 0:
            self.cut.bound += rival.loss * is_in_best
            self.keep(rival)
        return 0

    cdef inline void extend(self, Rival* rival, const Node* node) noexcept nogil:
        cdef int64_t place = place_of(node)
        rival.first, rival.end = min(rival.first, place), max(rival.end, place + 1)
        rival.loss += self.grammar.n_brackets(self.true_nodes[place].chain)
        rival.loss += chain_loss(&self.scores, self.grammar, node.chain, node.start, node.end)
        rival.end_node += 1

    cdef void keep(self, Rival rival) noexcept nogil:
        cdef int64_t at = self.n_rivals
        while at and self.rivals[at - 1].first > rival.first:
            self.rivals[at] = self.rivals[at - 1]
            at -= 1
        self.rivals[at], self.n_rivals, self.n_kept = rival, self.n_rivals + 1, rival.end_node
