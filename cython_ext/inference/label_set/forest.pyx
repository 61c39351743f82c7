"""The pairs with a weight form a forest, and max-product finds the best set exactly."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.label_set.decoder cimport LabelSearch, SetScores
from svmstruct_py.cython_ext.base.probabilities cimport logistic, softplus
from svmstruct_py.cython_ext.api.rows import check_range


# The best scores of some labels, by (their root off or on, true ones on, others on).
cdef struct Chart:
    int64_t start
    int64_t height
    int64_t width


cdef inline double* cell(
    double* arena, Chart chart, int64_t state, int64_t tp, int64_t fp
) noexcept nogil:
    return arena + chart.start + (state * chart.height + tp) * chart.width + fp


cdef class Forest(LabelSearch):
    """An edge is (child, parent), and comes after all the edges below it.

    `best` is linear in the labels. `best_by_counts` is quadratic in the true labels,
    times quadratic in the others.
    """

    # The edges, and then one from each root to an extra label that is always off.
    cdef const int32_t[:, ::1] links
    cdef double[::1] excess
    cdef int64_t[:, ::1] shares  # by label: its subtree's (tp, fp) in the traced set
    cdef Buffer arena, chart_storage
    cdef Chart* charts  # by label, then by link: the parent's before it took in the child's

    def __init__(self, int64_t n_labels, edges):
        check_range(edges, n_labels)
        self.n_labels, self.edges, self.ends = n_labels, edges, edges
        is_child = np.zeros(n_labels, bool)
        for child, parent in edges.tolist():
            if is_child[child] or is_child[parent] or child == parent:
                raise ValueError("the edges must be a forest's, from the leaves up")
            is_child[child] = True
        roots = np.flatnonzero(~is_child)
        to_top = np.column_stack([roots, np.full(len(roots), n_labels)])
        self.links = np.concatenate([edges, to_top]).astype(np.int32)
        self.excess, self.shares = np.zeros(n_labels), np.zeros((n_labels + 1, 2), np.int64)
        self.arena, self.chart_storage = Buffer(), Buffer()
        self.charts = <Chart*>self.chart_storage.reserve((2 * n_labels + 1) * sizeof(Chart))

    def fork(self):
        return Forest(self.n_labels, self.edges)

    cdef int best(self, SetScores scores, uint8_t* on) except -1 nogil:
        """`excess` is how much better a subtree does with its root on than off."""
        cdef double* excess = &self.excess[0]
        cdef int64_t e, label, child
        for label in range(self.n_labels):
            excess[label] = scores.unary[label]
        for e in range(self.ends.shape[0]):
            child = self.ends[e, 0]
            excess[self.ends[e, 1]] += (
                max(excess[child] + scores.pairs[e], 0) - max(excess[child], 0)
            )
        for label in range(self.n_labels):
            on[label] = excess[label] > 0
        for e in range(self.ends.shape[0] - 1, -1, -1):
            if on[self.ends[e, 1]]:
                on[self.ends[e, 0]] = excess[self.ends[e, 0]] + scores.pairs[e] > 0
        return 0

    cdef double marginals(self, SetScores scores, double* unary, double* pairs) noexcept nogil:
        """Sum-product. `excess` is a subtree's log-odds of its root being on."""
        cdef double* excess = &self.excess[0]
        cdef double log_partition = 0, parent_on
        cdef int64_t e, label, child
        for label in range(self.n_labels):
            excess[label] = scores.unary[label]
        for e in range(self.ends.shape[0]):
            child = self.ends[e, 0]
            excess[self.ends[e, 1]] += (
                softplus(excess[child] + scores.pairs[e]) - softplus(excess[child])
            )
        for label in range(self.n_labels):
            log_partition += softplus(excess[label])
            unary[label] = logistic(excess[label])
        for e in range(self.ends.shape[0] - 1, -1, -1):
            child, parent_on = self.ends[e, 0], unary[self.ends[e, 1]]
            pairs[e] = parent_on * logistic(excess[child] + scores.pairs[e])
            unary[child] = pairs[e] + (1 - parent_on) * unary[child]
        return log_partition

    cdef int64_t open_chart(
        self, int64_t label, int64_t start, int64_t height, int64_t width
    ) except -1 nogil:
        """Give a label a chart in which nothing is possible yet; return where it ends."""
        cdef int64_t k, end = start + 2 * height * width
        cdef double* arena = <double*>self.arena.reserve(end * sizeof(double))
        self.charts[label] = Chart(start, height, width)
        for k in range(start, end):
            arena[k] = -INFINITY
        return end

    cdef inline double message(
        self, SetScores scores, int64_t link, int64_t state, int64_t tp, int64_t fp, uint8_t* on
    ) noexcept nogil:
        """Return the child's best score given its parent's state, and write its own state."""
        cdef Chart chart = self.charts[self.links[link, 0]]
        cdef double without = cell(<double*>self.arena.data, chart, 0, tp, fp)[0]
        cdef double within = cell(<double*>self.arena.data, chart, 1, tp, fp)[0]
        if state:
            within += scores.pairs[link]
        on[0] = within > without
        return max(within, without)

    cdef const double* best_by_counts(
        self, SetScores scores, const uint8_t* truth, int64_t n_true
    ) except NULL nogil:
        cdef int64_t n = self.n_labels, end = 0, label, link, parent, state, tp, fp, i, j
        cdef Chart old, child
        cdef double* source
        cdef double* target
        cdef double score
        cdef uint8_t unused
        for label in range(n):
            end = self.open_chart(label, end, 1 + truth[label], 2 - truth[label])
            target = <double*>self.arena.data + self.charts[label].start
            target[0], target[3] = 0, scores.unary[label]
        end = self.open_chart(n, end, 1, 1)
        (<double*>self.arena.data)[end - 2] = 0

        for link in range(n):
            child, parent = self.charts[self.links[link, 0]], self.links[link, 1]
            old = self.charts[n + 1 + link] = self.charts[parent]
            end = self.open_chart(
                parent, end, old.height + child.height - 1, old.width + child.width - 1
            )
            for state in range(1 + (parent < n)):
                for tp in range(child.height):
                    for fp in range(child.width):
                        score = self.message(scores, link, state, tp, fp, &unused)
                        for i in range(old.height):
                            source = cell(<double*>self.arena.data, old, state, i, 0)
                            target = cell(
                                <double*>self.arena.data, self.charts[parent], state, tp + i, fp
                            )
                            for j in range(old.width):
                                target[j] = max(target[j], source[j] + score)
        return <double*>self.arena.data + self.charts[n].start

    cdef void trace(self, SetScores scores, int64_t tp, int64_t fp, uint8_t* on) noexcept nogil:
        cdef int64_t n = self.n_labels, link, child, parent, state, i, j
        cdef Chart old
        cdef double score, largest
        cdef uint8_t own
        self.shares[n, 0], self.shares[n, 1] = tp, fp
        for link in range(n - 1, -1, -1):
            child, parent = self.links[link, 0], self.links[link, 1]
            old, largest = self.charts[n + 1 + link], -INFINITY
            state = parent < n and on[parent]
            tp, fp = self.shares[parent, 0], self.shares[parent, 1]
            for i in range(max(tp - old.height + 1, 0), min(tp + 1, self.charts[child].height)):
                for j in range(max(fp - old.width + 1, 0), min(fp + 1, self.charts[child].width)):
                    score = self.message(scores, link, state, i, j, &own)
                    score += cell(<double*>self.arena.data, old, state, tp - i, fp - j)[0]
                    if score > largest or largest == -INFINITY:
                        largest, on[child] = score, own
                        self.shares[child, 0], self.shares[child, 1] = i, j
            self.shares[parent, 0] -= self.shares[child, 0]
            self.shares[parent, 1] -= self.shares[child, 1]
