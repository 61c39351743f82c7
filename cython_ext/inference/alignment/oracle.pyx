"""The search for the alignment that most violates its constraint."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from svmstruct_py.cython_ext.inference.alignment.alignments cimport Alignments, Cursor, advance
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.alignment.gotoh cimport PAIR, SECOND
from svmstruct_py.cython_ext.api.oracle cimport Rule, violation_of
from svmstruct_py.cython_ext.api.parts cimport Part


cdef class AlignOracle(Alignments):
    """The loss is the number of `counted` columns that are missed. Ties go to the truth.

    Pair k's true path is columns[k] to columns[k + 1] of `truth`. A rescaled margin takes 1
    from each counted pair's score. Under any other rule, the decoder finds the best path for
    each number of hits, and the rule picks among them.
    """

    cdef tuple training_arguments
    cdef const uint8_t[::1] truth, counted
    cdef const int64_t[::1] columns
    cdef Buffer partners
    cdef bint additive
    cdef int64_t length  # of the last search's path

    def __init__(
        self, Alignments pairs not None, truth not None, counted not None, columns not None, rule
    ):
        Alignments.__init__(self, *pairs.arguments)
        self.truth, self.columns = truth, columns
        self.counted = (counted != 0).astype(np.uint8)
        if len(columns) != self.n_examples + 1 or len(counted) != len(truth):
            raise ValueError("need one path a pair, and one mark a column")
        self.check_paths(truth, columns, 0)
        if (truth[counted != 0] != <int>PAIR).any():
            raise ValueError("only a pair can count")
        self.training_arguments = (pairs, truth, counted, columns, rule)
        self.rule = Rule(rule.rescale_slack, rule.squared)
        self.additive = not (rule.rescale_slack or rule.squared)
        self.partners = Buffer()

    def fork(self):
        return AlignOracle(*self.training_arguments)

    def find(self, Py_ssize_t example, const double[::1] w not None):
        """Return the most violating path."""
        self.check(example, w)
        self.search(example, &w[0])
        if self.cut.violation > 0:
            return self.copy_path(self.path.data, self.length)
        return np.array(self.truth[self.columns[example]:self.columns[example + 1]])

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        self.score(example, w)
        cdef int64_t n_counted = self.list_partners(example)
        self.grid.bonus, self.grid.n_levels = -1, 1 if self.additive else n_counted + 1
        self.decoder.forward(&self.grid)
        self.length = self.trace(0 if self.additive else self.worst_level(example, w))
        # The gain comes from the terms that differ, so it holds no rounding of those that do not.
        cdef int64_t loss = self.add_differences(example)
        cdef Py_ssize_t n_parts = self.cut.n_parts, n_pieces = self.cut.n_pieces
        self.open_cut(loss, -self.score_of_cut(w))
        if self.cut.violation <= 0:
            self.open_cut(0, 0)
        else:
            self.cut.n_parts, self.cut.n_pieces = n_parts, n_pieces
        return 0

    cdef int64_t list_partners(self, Py_ssize_t example) except -1 nogil:
        """Put the pairs that count into the grid, and return their number."""
        cdef int32_t* partners = <int32_t*>self.partners.reserve(self.grid.n * sizeof(int32_t))
        cdef Cursor at = Cursor(&self.truth[0] + self.columns[example], 0, 0)
        cdef int64_t column, count = 0
        for column in range(self.columns[example], self.columns[example + 1]):
            if at.move[0] != SECOND:
                partners[at.i] = <int32_t>at.j if self.counted[column] else -1
                count += self.counted[column]
            advance(&at)
        self.grid.partners = partners
        return count

    cdef int64_t worst_level(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t first = self.columns[example], top = self.grid.n_levels - 1, level, worst = top
        cdef double violation, largest = -INFINITY
        self.open_cut(0, 0)
        self.tally_whole(&self.truth[0] + first, self.columns[example + 1] - first)
        cdef double true_score = self.score_of_cut(w)
        for level in range(top, -1, -1):
            violation = violation_of(
                self.rule, top - level, self.decoder.ends[level].score - true_score
            )
            if violation > largest:
                worst, largest = level, violation
        return worst

    cdef double score_of_cut(self, const double* w) noexcept nogil:
        cdef Part* part
        cdef double score = 0
        for part in self.cut.parts[:self.cut.n_parts]:
            score += part.coefficient * w[part.atom.offset]
        return score

    cdef int64_t add_differences(self, Py_ssize_t example) except -1 nogil:
        """Start a cut with the terms in which `path` and the truth differ; return the loss.

        No term reaches across a pair that both have, so under an additive rule each detour
        between two such pairs is a piece. Its span is the first sequence's letters in it,
        and that of the pair which ends it.
        """
        cdef Cursor truth = Cursor(&self.truth[0] + self.columns[example], 0, 0)
        cdef Cursor found = Cursor(<uint8_t*>self.path.data, 0, 0), truth_start, found_start
        cdef int64_t total = self.grid.n + self.grid.m, loss = 0, missed, n_parts
        self.open_cut(0, 0)
        while True:
            truth_start, found_start, missed, n_parts = truth, found, 0, self.cut.n_parts
            while not rejoined(&truth, &found, total):
                if truth.i + truth.j <= found.i + found.j:
                    missed += self.counted[truth.move - &self.truth[0]]
                    advance(&truth)
                else:
                    advance(&found)
            if truth.move != truth_start.move:
                self.tally_stretch(truth_start, truth, 1)
                self.tally_stretch(found_start, found, -1)
                self.add_tallies()
            if self.additive and (missed or self.cut.n_parts > n_parts):
                self.close_piece(truth_start.i, truth.i + 1, missed)
            loss += missed
            if truth.i + truth.j == total:
                return loss
            advance(&truth)
            advance(&found)


cdef inline bint rejoined(const Cursor* a, const Cursor* b, int64_t total) noexcept nogil:
    """Say whether two paths are both at their end, or both at the same pair."""
    return a.i == b.i and a.j == b.j and (a.i + a.j == total or a.move[0] == b.move[0] == PAIR)
