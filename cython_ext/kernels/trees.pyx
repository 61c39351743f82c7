"""Tree kernels (Collins and Duffy 2002) that pair only nodes with equal productions.

    Δ(m, n) = λ Π (σ + Δ(mᵢ, nᵢ)),  and a pair of children whose productions differ gives `unequal`

Moschitti (2006) finds those pairs by merging two sorted lists. Here the nodes of all the columns
are listed by production, so a row's node meets its equals in one loop without branches.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range


# A node's equals are a stretch of the list, and its factors for them start at `offset`.
cdef struct Equals:
    uint32_t first, count
    int64_t offset


@cython.final
cdef class Nodes:
    """Row i has the nodes starts[i] to starts[i + 1], children first, as `Forests` lists them.

    Each Δ counts towards the kernel with the `weights` of its two nodes.
    """

    cdef const int64_t[::1] starts, child_starts
    cdef const int32_t[::1] children
    cdef const double[::1] weights
    cdef int64_t n_rows, size

    def __init__(self, starts, child_starts, children, weights):
        self.n_rows, self.size = len(starts) - 1, len(weights)
        check_offsets(starts, self.size)
        check_offsets(child_starts, len(children))
        if len(child_starts) != self.size + 1 or self.size >= INT32_MAX:
            raise ValueError("each node needs a list of children")
        self.starts, self.child_starts = starts, child_starts
        self.children, self.weights = children, weights

    cdef inline int64_t child(self, int64_t row, int64_t node, int64_t place) noexcept nogil:
        """Return -1 for a leaf."""
        cdef int64_t at = self.child_starts[node] + place
        if at < self.child_starts[node + 1] and 0 < self.children[at] <= node - self.starts[row]:
            return node - self.children[at]
        return -1


cdef inline int64_t first_from(
    const int32_t* columns, int64_t low, int64_t high, int64_t column
) noexcept nogil:
    cdef int64_t middle
    if low == high or columns[low] >= column:
        return low
    if columns[high - 1] < column:
        return high
    while low < high:
        middle = (low + high) >> 1
        if columns[middle] < column:
            low = middle + 1
        else:
            high = middle
    return low


@cython.final
cdef class NodeLists:
    """The nodes of the `chosen` rows, which are the columns, by production and then by column."""

    cdef int64_t n_productions, n_columns
    cdef double decay, sigma, unequal
    cdef int64_t[::1] starts, arities, bases  # by production
    cdef int32_t[::1] columns
    cdef double[::1] weights
    # From a production's base: where its nodes' first children are listed, then their second, …
    cdef int32_t[::1] children

    def __init__(
        self,
        Nodes nodes not None,
        const int32_t[::1] productions not None,
        int64_t n_productions,
        const int64_t[::1] chosen not None,
        double decay,
        double sigma,
        double unequal,
    ):
        cdef int64_t column, row, node, own, at, k, child, count
        cdef int64_t[::1] counts
        check_range(chosen, nodes.n_rows)
        if productions.shape[0] != nodes.size:
            raise ValueError("each node needs a production")
        self.n_productions, self.n_columns = n_productions, chosen.shape[0]
        self.decay, self.sigma, self.unequal = decay, sigma, unequal
        counts, self.starts, self.arities, self.bases = np.zeros((4, n_productions + 1), np.int64)
        for column in range(self.n_columns):
            for node in range(nodes.starts[chosen[column]], nodes.starts[chosen[column] + 1]):
                own = productions[node]
                if not 0 <= own < n_productions:
                    raise ValueError("there is no such production")
                counts[own] += 1
                self.arities[own] = nodes.child_starts[node + 1] - nodes.child_starts[node]
        for own in range(n_productions):
            self.starts[own + 1] = self.starts[own] + counts[own]
            self.bases[own + 1] = self.bases[own] + counts[own] * self.arities[own]
            counts[own] = 0
        if self.starts[n_productions] >= INT32_MAX:
            raise MemoryError
        self.columns = np.empty(self.starts[n_productions] + 1, np.int32)
        self.weights = np.empty(self.starts[n_productions] + 1)
        self.children = np.empty(self.bases[n_productions] + 1, np.int32)
        cdef int32_t[::1] places = np.empty(nodes.size, np.int32)
        for column in range(self.n_columns):
            row = chosen[column]
            for node in range(nodes.starts[row], nodes.starts[row + 1]):
                own = productions[node]
                at, count = self.starts[own] + counts[own], self.starts[own + 1] - self.starts[own]
                places[node], self.columns[at] = <int32_t>at, <int32_t>column
                self.weights[at] = nodes.weights[node]
                for k in range(self.arities[own]):
                    child = nodes.child(row, node, k)
                    at = self.bases[own] + k * count + counts[own]
                    self.children[at] = INT32_MAX if child < 0 else places[child]
                counts[own] += 1

    def block(
        self,
        Nodes nodes not None,
        const int32_t[::1] productions not None,
        const int64_t[::1] rows not None,
        int64_t first,
        int64_t end,
    ):
        """Return the kernel between some rows and the columns from `first` to `end`.

        `productions` are in the columns' numbers, and -1 where they have none.
        """
        cdef Buffer equals = Buffer(), factors = Buffer()
        cdef int64_t i
        check_range(rows, nodes.n_rows)
        if productions.shape[0] != nodes.size or not 0 <= first <= end <= self.n_columns:
            raise ValueError("there is no such block")
        values = np.zeros((rows.shape[0], end - first))
        cdef double[:, ::1] out = values
        with nogil:
            for i in range(rows.shape[0] * (first < end)):
                self.add_row(
                    nodes, rows[i], &productions[0], first, end, equals, factors, &out[i, 0]
                )
        return values

    def diagonal(
        self,
        Nodes nodes not None,
        const int32_t[::1] productions not None,
        const int64_t[::1] rows not None,
    ):
        """Return the diagonal of the `block` that has a row for each column."""
        cdef Buffer equals = Buffer(), factors = Buffer()
        cdef double[::1] out = np.zeros(self.n_columns)
        cdef int64_t i
        check_range(rows, nodes.n_rows)
        if productions.shape[0] != nodes.size or rows.shape[0] != self.n_columns:
            raise ValueError("there is no such block")
        for i in range(self.n_columns):
            self.add_row(nodes, rows[i], &productions[0], i, i + 1, equals, factors, &out[i])
        return np.asarray(out)

    cdef int add_row(
        self, Nodes nodes, int64_t row, const int32_t* productions, int64_t first, int64_t end,
        Buffer own_equals, Buffer own_factors, double* out,
    ) except -1 nogil:
        cdef int64_t start = nodes.starts[row], n_nodes = nodes.starts[row + 1] - start
        cdef Equals* equals = <Equals*>own_equals.reserve(n_nodes * sizeof(Equals))
        cdef const int32_t* columns = &self.columns[0]
        cdef const double* weights = &self.weights[0]
        cdef const int32_t* children
        cdef const double* below
        cdef double* deltas
        cdef int64_t node, own, low, high, count, k, place, child, size = 0
        cdef double weight, decay = self.decay, sigma = self.sigma
        cdef Equals theirs
        for node in range(n_nodes):
            own, low, high = productions[start + node], 0, 0
            if 0 <= own < self.n_productions:
                low = first_from(columns, self.starts[own], self.starts[own + 1], first)
                high = first_from(columns, low, self.starts[own + 1], end)
            equals[node] = Equals(<uint32_t>low, <uint32_t>(high - low), size)
            size += high - low + 1
        cdef double* factors = <double*>own_factors.reserve(size * sizeof(double))

        for node in range(n_nodes):
            own, low, count = productions[start + node], equals[node].first, equals[node].count
            deltas = factors + equals[node].offset
            deltas[count] = self.unequal  # for any node outside the stretch
            if not count:
                continue
            for k in range(count):
                deltas[k] = decay
            for place in range(self.arities[own]):
                child = nodes.child(row, start + node, place)
                if child < 0 or (not equals[child - start].count and self.unequal == 1):
                    continue
                theirs = equals[child - start]
                below = factors + theirs.offset
                children = &self.children[self.bases[own] + low - self.starts[own]]
                children += place * (self.starts[own + 1] - self.starts[own])
                for k in range(count):
                    deltas[k] *= below[min(<uint32_t>(children[k] - theirs.first), theirs.count)]
            weight = nodes.weights[start + node]
            for k in range(count):
                out[columns[low + k] - first] += weight * weights[low + k] * deltas[k]
                deltas[k] += sigma
        return 0
