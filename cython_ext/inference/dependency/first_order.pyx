"""Trees whose score is a sum over their arcs: the best one, and sums over all.

The words count from 1, and 0 is the root, which has exactly one dependent.
"""

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer

# In a sum, no arc weighs less than this share of its word's best, so that no pivot is 0.
cdef double FLOOR = 1e-130

cdef enum:
    FREE = -1
    DONE = -2
    MERGED = -3


cdef inline void lift(double* best, double value) noexcept nogil:
    best[0] = value if value > best[0] else best[0]


cdef inline int64_t best_split(
    const double* left, const double* right, int64_t step, int64_t first, int64_t last
) noexcept nogil:
    """Return the first r from `first` to `last` that has the most left[r] + right[r * step]."""
    cdef int64_t r, best = first
    for r in range(first + 1, last + 1):
        if left[r] + right[r * step] > left[best] + right[best * step]:
            best = r
    return best


@cython.final
cdef class ArcScores:
    """One thread's `scores[dependent * size + head]`, in which -inf forbids an arc.

    A search writes `heads[dependent]`. Some tree must be allowed. Ties take the first split,
    or the first head.
    """

    def __cinit__(self):
        self.storage, self.scratch = Buffer(), Buffer()

    cdef int open(self, int64_t n_words) except -1 nogil:
        """Forbid every arc."""
        cdef int64_t k, size = n_words + 1
        self.size = size
        self.scores = <double*>self.storage.reserve(size * (size + 1) * sizeof(double))
        self.heads = <int32_t*>(self.scores + size * size)
        for k in range(size * size):
            self.scores[k] = -INFINITY
        return 0

    cdef int best_tree(self, bint projective) except -1 nogil:
        if projective:
            self.eisner()
        else:
            self.chu_liu_edmonds()
        return 0

    cdef double eisner(self) except? -1 nogil:
        """Find the best tree in which no arcs cross, and return its score (Eisner 1996).

        complete[h, e] is h with all that hangs from it as far as e, and linked[h, d] is the
        arc h → d with all between them. O(n³).
        """
        cdef int64_t size = self.size, n = size - 1, width, s, t, r, top = 1
        cdef double* complete = <double*>self.scratch.reserve(4 * size * size * sizeof(double))
        cdef double* linked = complete + size * size
        cdef double between, rightwards, leftwards, total, best = -INFINITY
        for s in range(1, size):
            complete[s * size + s] = 0
        for width in range(1, n):
            for s in range(1, size - width):
                t, between, rightwards, leftwards = s + width, -INFINITY, -INFINITY, -INFINITY
                for r in range(s, t):
                    lift(&between, complete[s * size + r] + complete[t * size + r + 1])
                linked[s * size + t] = between + self.scores[t * size + s]
                linked[t * size + s] = between + self.scores[s * size + t]
                for r in range(s, t):
                    lift(&rightwards, linked[s * size + r + 1] + complete[(r + 1) * size + t])
                    lift(&leftwards, linked[t * size + r] + complete[r * size + s])
                complete[s * size + t], complete[t * size + s] = rightwards, leftwards
        for r in range(1, size):
            total = self.scores[r * size] + complete[r * size + 1] + complete[r * size + n]
            if total > best:
                best, top = total, r
        self.heads[top] = 0
        self.follow(top, 1)
        self.follow(top, n)
        return best

    cdef void follow(self, int64_t head, int64_t end) noexcept nogil:
        """Write the heads within complete[head, end]."""
        cdef int64_t size = self.size, d, s, t, r
        cdef const double* complete = <double*>self.scratch.data
        cdef const double* linked = complete + size * size
        while head != end:
            s, t = (head + 1, end) if head < end else (end, head - 1)
            d = best_split(linked + head * size, complete + end, size, s, t)
            s, t = min(head, d), max(head, d)
            r = best_split(complete + s * size, complete + t * size + 1, 1, s, t - 1)
            self.heads[d] = <int32_t>head
            self.follow(s, r)
            self.follow(t, r + 1)
            head = d

    cdef const double* max_marginals(self) noexcept nogil:
        """After `eisner`, return the score of the best tree with each arc, laid out as `scores`."""
        cdef int64_t size = self.size, n = size - 1, width, s, t, r
        cdef double* complete = <double*>self.scratch.data
        cdef double* linked = complete + size * size
        # What the rest of the best tree adds to each.
        cdef double* around = linked + size * size
        cdef double* around_link = around + size * size
        cdef double rightwards, leftwards, between
        for r in range(2 * size * size):
            around[r] = -INFINITY
        for r in range(1, size):
            around[r * size + 1] = self.scores[r * size] + complete[r * size + n]
            around[r * size + n] = self.scores[r * size] + complete[r * size + 1]
            linked[r * size] = around[r * size + 1] + complete[r * size + 1]
        for width in range(n - 1, 0, -1):
            for s in range(1, size - width):
                t = s + width
                rightwards, leftwards = around[s * size + t], around[t * size + s]
                for r in range(s, t):
                    lift(&around_link[s * size + r + 1], rightwards + complete[(r + 1) * size + t])
                    lift(&around[(r + 1) * size + t], rightwards + linked[s * size + r + 1])
                    lift(&around_link[t * size + r], leftwards + complete[r * size + s])
                    lift(&around[r * size + s], leftwards + linked[t * size + r])
                rightwards, leftwards = around_link[s * size + t], around_link[t * size + s]
                between = rightwards + self.scores[t * size + s]
                lift(&between, leftwards + self.scores[s * size + t])
                for r in range(s, t):
                    lift(&around[s * size + r], between + complete[t * size + r + 1])
                    lift(&around[t * size + r + 1], between + complete[s * size + r])
                # No narrower span reads these two.
                rightwards += linked[s * size + t]
                linked[s * size + t] = linked[t * size + s] + leftwards
                linked[t * size + s] = rightwards
        return linked

    cdef int chu_liu_edmonds(self) except -1 nogil:
        """Find the best tree, in Tarjan's O(n²) form for dense graphs.

        A node takes the root only if it has no other head. That makes the root's arcs as few
        as can be before the score counts (Gabow and Tarjan 1984).
        """
        cdef int64_t size = self.size, n_nodes = size, depth, start, v, h, u, k, x
        # A cycle is merged into one of its rows and columns, and is a new node.
        cdef double* scores = <double*>self.scratch.reserve(
            size * ((size + 1) * sizeof(double) + (size + 7) * sizeof(int32_t))
        )
        cdef double* taken = scores + size * size
        cdef int32_t* arcs = <int32_t*>(taken + size)  # the original behind each score
        cdef int32_t* state = arcs + size * size  # by row: its place on the path, or another state
        cdef int32_t* path = state + size
        cdef int32_t* node_of = path + size
        cdef int32_t* entry = node_of + size  # by node: the arc that it has taken
        cdef int32_t* cycle_of = entry + 2 * size
        for k in range(size * size):
            scores[k], arcs[k] = self.scores[k], <int32_t>k
        for v in range(size):
            state[v], node_of[v], cycle_of[v] = FREE if v else DONE, <int32_t>v, 0
        for start in range(1, size):
            v, depth = start, 0
            while state[v] == FREE:
                state[v], path[depth], h = <int32_t>depth, <int32_t>v, 0
                depth, taken[v] = depth + 1, -INFINITY
                for u in range(1, size):
                    if u != v and state[u] != MERGED and scores[v * size + u] > taken[v]:
                        taken[v], h = scores[v * size + u], u
                entry[node_of[v]], v = arcs[v * size + h], h
                if state[h] < 0:
                    continue
                for x in range(size):
                    scores[h * size + x] -= taken[h]
                for k in range(state[h] + 1, depth):
                    u = path[k]
                    for x in range(size):
                        if scores[u * size + x] - taken[u] > scores[h * size + x]:
                            scores[h * size + x] = scores[u * size + x] - taken[u]
                            arcs[h * size + x] = arcs[u * size + x]
                        if scores[x * size + u] > scores[x * size + h]:
                            scores[x * size + h] = scores[x * size + u]
                            arcs[x * size + h] = arcs[x * size + u]
                    state[u], cycle_of[node_of[u]] = MERGED, <int32_t>n_nodes
                cycle_of[node_of[h]], cycle_of[n_nodes] = <int32_t>n_nodes, 0
                depth, state[h], node_of[h] = state[h], FREE, <int32_t>n_nodes
                n_nodes += 1
            for k in range(depth):
                state[path[k]] = DONE
        # A cycle's arc replaces those of the nodes that it enters.
        for v in range(n_nodes - 1, 0, -1):
            if entry[v] >= 0:
                u = entry[v] // size
                self.heads[u] = <int32_t>(entry[v] % size)
                while u != v:
                    entry[u], u = -1, cycle_of[u]
        return 0

    cdef double matrix_tree(self) except? -1 nogil:
        """Return log Z over all trees, and replace each score by its arc's probability.

        Z is a determinant of the Laplacian (Koo et al. 2007). The words are eliminated in turn,
        and a pivot is the sum of its row, so nothing cancels (Grassmann, Taksar and Heyman 1985).
        The root's arc is left out of that sum, which leaves the trees with one such arc.
        The probabilities are the gradient, taken backwards through the same steps. O(n³).
        """
        cdef int64_t size = self.size, k, d, h
        cdef double* weights = <double*>self.scratch.reserve((2 * size + 1) * size * sizeof(double))
        cdef double* slopes = weights + size * size
        cdef double* pivots = slopes + size * size
        cdef double* row
        cdef double* slope
        cdef double total = 0, top, weight, through
        for d in range(1, size):
            row, top = self.scores + d * size, -INFINITY
            for h in range(size):
                lift(&top, row[h])
            for h in range(size):
                row[h] = 0 if row[h] == -INFINITY else exp(row[h] - top)
                weights[d * size + h], slopes[d * size + h] = max(row[h], FLOOR), 0
            total += top
        for k in range(size - 1, 1, -1):
            row, pivots[k] = weights + k * size, 0
            for h in range(1, k):
                pivots[k] += row[h]
            for h in range(k):
                row[h] /= pivots[k]
            for d in range(1, k):
                weight = weights[d * size + k]
                for h in range(k):
                    weights[d * size + h] += weight * row[h]
            total += log(pivots[k])
        slopes[size] = 1 / weights[size]
        for k in range(2, size):
            row, slope = weights + k * size, slopes + k * size
            for d in range(1, k):
                weight, through = weights[d * size + k], 0
                for h in range(k):
                    through += slopes[d * size + h] * row[h]
                    slope[h] += slopes[d * size + h] * weight
                slopes[d * size + k] = through
            through = 1
            for h in range(k):
                through -= slope[h] * row[h]
            for h in range(k):
                slope[h] = (slope[h] + (through if h else 0)) / pivots[k]
        for k in range(size, size * size):
            self.scores[k] = min(max(self.scores[k] * slopes[k], 0), 1)
        return total + log(weights[size])

    def solve(self, const double[:, ::1] scores not None, str method not None):
        """Run one of the methods above on a (dependent, head) matrix. Return what it writes."""
        cdef int64_t size = scores.shape[0], k
        if not 1 < size == scores.shape[1]:
            raise ValueError("need a square matrix, for the root and the words")
        self.open(size - 1)
        for k in range(size, size * size):
            self.scores[k] = scores[k // size, k % size] if k % (size + 1) else -INFINITY
        cdef const double* found = self.scores
        if method == "matrix_tree":
            total = self.matrix_tree()
        elif method == "max_marginals":
            total, found = self.eisner(), self.max_marginals()
        else:
            self.best_tree(method == "eisner")
            return [self.heads[k] for k in range(1, size)]
        values = [found[k] if k % (size + 1) else 0 for k in range(size, size * size)]
        return total, np.reshape(values, (-1, size))
