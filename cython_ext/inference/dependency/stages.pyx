"""The small models that go before the parser: a choice among classes, and a first-order pruner.

Their features are hashed, so their constraints consist of single weights.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.simd cimport prefetch
from svmstruct_py.cython_ext.inference.dependency.first_order cimport ArcScores
from svmstruct_py.cython_ext.inference.dependency.hashing cimport Between, Context, Hasher


cdef extern from "inference/dependency/sums.h" nogil:
    void sum_runs(double* out, int64_t width, const double* w, const int32_t* starts, int64_t count)

# How far a run of classes may be read beyond its end.
PADDING = 7


cdef inline void insert(
    int32_t* items, double* gaps, int64_t count, int64_t item, double gap
) noexcept nogil:
    """Keep the `count` items of least gap in order. Of two that tie, the earlier stays ahead."""
    cdef int64_t at = count
    while at and gap < gaps[at - 1]:
        at -= 1
        if at + 1 < count:
            items[at + 1], gaps[at + 1] = items[at], gaps[at]
    if at < count:
        items[at], gaps[at] = <int32_t>item, gap


@cython.final
cdef class ChoiceOracle(Oracle):
    """Each row chooses a class within its `ranges`: from the first, up to the second.

    The feature f has the weight f + k for the class k, so a row's scores add up runs of w.
    """

    cdef FeatureRows rows
    cdef Table table
    cdef const int32_t[:, ::1] ranges
    cdef const int32_t[::1] truth
    cdef double[::1] scores

    def __init__(self, FeatureRows rows not None, ranges, int64_t n_classes, truth=None):
        self.rows, self.table, self.ranges, self.truth = rows, rows.place(0, 1), ranges, truth
        self.n_examples, self.size_psi = rows.n_rows, rows.n_features + n_classes + PADDING
        self.scores = np.zeros(n_classes + PADDING)
        check_range(ranges, n_classes + 1)
        first, end = np.transpose(ranges)
        chosen = first if truth is None else truth
        if not rows.n_rows == len(chosen) == len(end) or ((chosen < first) | (chosen >= end)).any():
            raise ValueError("each row needs some classes, with the true one among them")

    def rank(self, const double[::1] w not None, int64_t count):
        """Return each row's best classes, and by how much each is behind. Gaps of inf pad them."""
        cdef int32_t[:, ::1] classes = np.zeros((self.n_examples, count), np.int32)
        cdef double[:, ::1] gaps = np.full((self.n_examples, count), np.inf)
        cdef int64_t row, k
        cdef double top
        if self.n_examples:
            self.check(0, w)
        with nogil:
            for row in range(self.n_examples):
                top = self.scores[self.best(row, &w[0], -1)]
                for k in range(self.ranges[row, 0], self.ranges[row, 1]):
                    insert(&classes[row, 0], &gaps[row, 0], count, k, top - self.scores[k])
        return np.asarray(classes), np.asarray(gaps)

    cdef int64_t best(self, int64_t row, const double* w, int64_t truth) noexcept nogil:
        """Score the row's classes, and return the first of the best. `truth` loses 1."""
        cdef int64_t first = self.ranges[row, 0], end = self.ranges[row, 1], k, best = first
        cdef const int32_t* features = self.table.indices + self.table.indptr[row]
        cdef int64_t n_features = self.table.indptr[row + 1] - self.table.indptr[row]
        cdef double* scores = &self.scores[0]
        for k in range(n_features if end - first > 8 else 0):
            prefetch(w + features[k] + first)
            prefetch(w + features[k] + (first + end) // 2)
            prefetch(w + features[k] + end)
        sum_runs(scores + first, end - first, w + first, features, n_features)
        for k in range(first + 1, end):
            if scores[k] - (k == truth) > scores[best] - (best == truth):
                best = k
        return best

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        if self.truth is None:
            with gil:
                raise ValueError("the true classes were not given")
        cdef int64_t truth = self.truth[example], found = self.best(example, w, truth), k
        self.open_cut(found != truth, self.scores[found] - self.scores[truth])
        if found != truth:
            for k in range(self.table.indptr[example], self.table.indptr[example + 1]):
                self.add_part(SINGLE, 0, self.table.indices[k] + truth, 1)
                self.add_part(SINGLE, 0, self.table.indices[k] + found, -1)
        return 0


@cython.final
cdef class PrunerOracle(Oracle):
    """Unlabelled trees over all arcs, whose features are hashed anew in each search."""

    cdef Hasher hasher
    cdef ArcScores arcs
    cdef Buffer features
    cdef const int32_t[::1] truth
    cdef bint projective

    def __init__(self, Hasher hasher not None, bint projective, truth=None):
        self.hasher, self.projective, self.truth = hasher, projective, truth
        self.n_examples, self.size_psi = hasher.n_sentences, 1 << hasher.bits
        self.arcs, self.features = ArcScores(), Buffer()
        if truth is not None:
            lengths = np.diff(hasher.starts)
            if len(truth) != lengths.sum() or not (truth <= np.repeat(lengths, lengths)).all():
                raise ValueError("each word needs a head in its sentence")
            check_range(truth, len(truth) + 1)

    def fork(self):
        truth = None if self.truth is None else np.asarray(self.truth)
        return PrunerOracle(self.hasher.fork(), self.projective, truth)

    def rank(self, const double[::1] w not None, int64_t count, double projectivity):
        """Return each word's best heads, and by how much each is behind. Gaps of inf pad them.

        The first heads are those of the best projective tree. A gap is that of the best such tree
        with the arc, times `projectivity`, and for the rest that of the arc alone.
        """
        cdef int32_t[:, ::1] heads = np.zeros((self.hasher.table.shape[0], count), np.int32)
        cdef double[:, ::1] gaps = np.full((heads.shape[0], count), np.inf)
        cdef int64_t sentence, size, word, d, h
        cdef const double* through
        cdef const double* own
        cdef double total, top, gap
        check_range([0], count)
        if self.n_examples:
            self.check(0, w)
        with nogil:
            for sentence in range(self.n_examples):
                self.score(sentence, &w[0])
                size, total = self.arcs.size, self.arcs.eisner()
                through = self.arcs.max_marginals()
                for d in range(1, size):
                    word, own = self.hasher.offsets[sentence] + d - 1, self.arcs.scores + d * size
                    top = own[0]
                    for h in range(size):
                        top = max(top, own[h])
                    for h in range(size):
                        if h == d:
                            continue
                        gap = projectivity * max(total - through[d * size + h], 0)
                        gap += (1 - projectivity) * (top - own[h])
                        if h == self.arcs.heads[d]:
                            heads[word, 0], gaps[word, 0] = <int32_t>h, gap
                        else:
                            insert(&heads[word, 0] + 1, &gaps[word, 0] + 1, count - 1, h, gap)
        return np.asarray(heads), np.asarray(gaps)

    cdef int score(self, int64_t sentence, const double* w) except -1 nogil:
        """A word's features are all hashed before the first is read, to overlap the reads."""
        self.hasher.open(sentence, True)
        self.arcs.open(self.hasher.n_words)
        cdef int64_t size = self.arcs.size, d, h, k, at, step
        cdef int64_t* spans = <int64_t*>self.features.reserve(
            size * (2 * sizeof(int64_t) + self.hasher.most * sizeof(int32_t))
        )
        cdef int32_t* features = <int32_t*>(spans + 2 * size)
        cdef Between between
        cdef Context context
        cdef double total
        for d in range(1, size):
            at = 0
            for step in range(-1, 2, 2):
                memset(&between, 0, sizeof(between))
                h = d + step
                while 0 <= h < size:
                    self.hasher.summarise(&between, h, d, &context)
                    spans[2 * h] = at
                    at += self.hasher.emit(h, d, 0, &context, features + at)
                    spans[2 * h + 1] = at
                    for k in range(spans[2 * h], at):
                        prefetch(w + features[k])
                    if h:
                        self.hasher.extend(&between, h)
                    h += step
            for h in range(size):
                if h != d:
                    total = 0
                    for k in range(spans[2 * h], spans[2 * h + 1]):
                        total += w[features[k]]
                    self.arcs.scores[d * size + h] = total
        return 0

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        if self.truth is None:
            with gil:
                raise ValueError("the true heads were not given")
        self.score(example, w)
        cdef const int32_t* truth = &self.truth[self.hasher.offsets[example]]
        cdef int64_t size = self.arcs.size, d, loss = 0
        cdef const int32_t* found = self.arcs.heads
        cdef double* scores = self.arcs.scores
        cdef double gain = 0
        for d in range(1, size):
            scores[d * size + truth[d - 1]] -= 1
        self.arcs.best_tree(self.projective)
        for d in range(1, size):
            if found[d] != truth[d - 1]:
                loss += 1
                gain += scores[d * size + found[d]] - scores[d * size + truth[d - 1]] - 1
        self.open_cut(loss, gain)
        for d in range(1, size):
            if found[d] != truth[d - 1]:
                self.add_arc(truth[d - 1], d, 1)
                self.add_arc(found[d], d, -1)
        return 0

    cdef int add_arc(self, int64_t head, int64_t dependent, double sign) except -1 nogil:
        cdef int32_t* features = <int32_t*>self.features.data
        cdef Context context
        cdef int64_t k
        self.hasher.describe(head, dependent, &context)
        for k in range(self.hasher.emit(head, dependent, 0, &context, features)):
            self.add_part(SINGLE, 0, features[k], sign)
        return 0
