"""Swapped pairs within groups of rows, counted by sorting (Joachims 2006; Airola et al. 2011).

A group is the rows starts[i] to starts[i + 1]. A pair is two of them on different levels.
Levels count from 0 in each group, so they are below its size.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.rows cimport FeatureRows
from svmstruct_py.cython_ext.api.rows import check_offsets
from svmstruct_py.cython_ext.inference.vector.scalar_oracle cimport ScalarOracle
from svmstruct_py.cython_ext.base.sorting cimport Item, sort_first


@cython.final
cdef class Groups:
    """Sums the costs of the rows seen so far by level, in a Fenwick tree."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] levels
    cdef int64_t[::1] n_levels
    cdef Buffer item_storage, tree_storage
    cdef double* tree
    cdef int64_t size

    def __init__(self, starts, levels):
        check_offsets(starts, len(levels))
        sizes = np.diff(starts)
        if not sizes.all() or (levels < 0).any() or (levels >= np.repeat(sizes, sizes)).any():
            raise ValueError("each group needs a row, and levels from 0 to below its size")
        self.starts, self.levels = starts, levels
        self.n_levels = np.maximum.reduceat(levels, starts[:len(sizes)]).astype(np.int64) + 1
        self.item_storage, self.tree_storage = Buffer(), Buffer()

    cdef Item* items(self, int64_t group) except NULL nogil:
        cdef int64_t count = self.starts[group + 1] - self.starts[group]
        return <Item*>self.item_storage.reserve(count * sizeof(Item))

    cdef int clear(self, int64_t group) except -1 nogil:
        self.size = self.n_levels[group]
        self.tree = <double*>self.tree_storage.reserve(self.size * sizeof(double))
        memset(self.tree, 0, self.size * sizeof(double))
        return 0

    cdef inline void see(self, int64_t level, double cost) noexcept nogil:
        while level < self.size:
            self.tree[level] += cost
            level |= level + 1

    cdef inline double below(self, int64_t level) noexcept nogil:
        cdef double total = 0
        while level:
            total += self.tree[level - 1]
            level &= level - 1
        return total


cdef class PairOracle(ScalarOracle):
    """A group is an example, and a pair weighs the group's unit times its two rows' costs.

    A swapped pair adds its weight to the loss, and that times the difference of its rows to ΔΨ.
    The margin is rescaled. O(m log m) for m rows.
    """

    cdef tuple arguments
    cdef Groups groups
    cdef const double[::1] units, costs
    cdef Buffer counts

    def __init__(self, FeatureRows rows not None, starts, levels, units, costs):
        if not len(levels) == len(costs) == rows.n_rows or len(units) != len(starts) - 1:
            raise ValueError("need one level and one cost a row, and one unit a group")
        self.arguments = (rows, starts, levels, units, costs)
        self.bind(rows, 0, len(units))
        self.groups, self.units, self.costs = Groups(starts, levels), units, costs
        self.counts = Buffer()

    def fork(self):
        return PairOracle(*self.arguments)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t first = self.groups.starts[example], top = self.groups.n_levels[example] - 1
        cdef int64_t size = self.groups.starts[example + 1] - first, k, row, seen = 0
        cdef double swaps = 0, gain = 0, unit = self.units[example]
        self.open_cut(0, 0)
        if not top:
            return 0
        cdef Item* items = self.groups.items(example)
        cdef double* counts = <double*>self.counts.reserve(size * sizeof(double))
        for k in range(size):
            items[k] = Item(self.score(first + k, w), first + k)
        sort_first(items, size, size)

        # A pair is swapped if its higher row scores less than its lower row plus 1.
        self.groups.clear(example)
        for k in range(size):
            while seen < size and items[seen].key < items[k].key + 1:
                row = items[seen].row
                self.groups.see(top - self.groups.levels[row], self.costs[row])
                seen += 1
            row = items[k].row
            counts[k] = -self.costs[row] * self.groups.below(top - self.groups.levels[row])
            swaps -= counts[k]
        self.groups.clear(example)
        seen = size
        for k in range(size - 1, -1, -1):
            while seen and items[k].key < items[seen - 1].key + 1:
                seen -= 1
                self.groups.see(self.groups.levels[items[seen].row], self.costs[items[seen].row])
            row = items[k].row
            counts[k] += self.costs[row] * self.groups.below(self.groups.levels[row])
            if counts[k]:
                self.add_part(0, row, 0, unit * counts[k])
                gain -= counts[k] * items[k].key
        self.cut.bound, self.cut.violation = unit * swaps, unit * (swaps + gain)
        return 0
