"""Searches over the orders of a group's rows, for measures of where its better rows stand.

A group is the rows starts[i] to starts[i + 1]. A split parts them into P upper and N lower ones.
Its loss is 1 less the measure, and a swapped pair adds 1/(P N) of its rows' difference to ΔΨ.
Each side keeps the order of its scores, so a search only interleaves the two (Yue et al. 2007).
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.rows cimport FeatureRows
from svmstruct_py.cython_ext.api.rows import check_offsets
from svmstruct_py.cython_ext.inference.vector.scalar_oracle cimport ScalarOracle
from svmstruct_py.cython_ext.base.sorting cimport Item, sort_first


cdef class SplitOracle(ScalarOracle):
    """A group is an example, whose slack is a weighted sum of its splits'. The margin is rescaled.

    `places` has each row's place in a right order of its group, from 0. The split whose upper
    rows are the first P of those has the weight weights[starts[i] + P].
    """

    cdef tuple arguments
    cdef const int64_t[::1] starts, places
    cdef const double[::1] weights
    cdef Buffer item_storage, number_storage, count_storage
    cdef int64_t n_upper, n_lower
    cdef double* upper  # the scores, falling
    cdef double* lower
    cdef int64_t* above  # by upper row: how many lower ones are put above it

    def __init__(self, FeatureRows rows not None, starts, places, weights):
        if not len(places) == len(weights) == rows.n_rows:
            raise ValueError("need one place and one weight a row")
        check_offsets(starts, rows.n_rows)
        self.arguments = (rows, starts, places, weights)
        self.bind(rows, 0, len(starts) - 1)
        self.starts, self.places, self.weights = starts, places, weights
        self.item_storage, self.number_storage, self.count_storage = Buffer(), Buffer(), Buffer()

    def fork(self):
        return type(self)(*self.arguments)

    cdef double interleave(self) except -1 nogil:
        """Fill `above`, which never falls, for the most violating order. Return its loss."""
        with gil:
            raise NotImplementedError

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t first = self.starts[example], size = self.starts[example + 1] - first, k
        cdef double loss = 0, gain = 0
        self.open_cut(0, 0)
        cdef Item* items = <Item*>self.item_storage.reserve(size * sizeof(Item))
        cdef double* sums = <double*>self.number_storage.reserve(3 * size * sizeof(double))
        self.upper, self.lower = sums + size, sums + 2 * size
        self.above = <int64_t*>self.count_storage.reserve(size * sizeof(int64_t))
        for k in range(size):
            items[k], sums[k] = Item(-self.score(first + k, w), first + k), 0
        sort_first(items, size, size)
        for k in range(1, size):
            if self.weights[first + k]:
                loss += self.add_split(items, size, k, self.weights[first + k], sums)
        for k in range(size):
            if sums[k]:
                self.add_part(0, items[k].row, 0, sums[k])
                gain += sums[k] * items[k].key
        self.cut.bound, self.cut.violation = loss, loss + gain
        return 0

    cdef double add_split(
        self, const Item* items, int64_t size, int64_t split, double weight, double* sums
    ) except? -1 nogil:
        """Add each row's coefficient in ΔΨ to `sums`, and return the weighted loss."""
        cdef int64_t k, i = 0, j = 0, unpassed = 0
        for k in range(size):
            if self.places[items[k].row] < split:
                self.upper[i], i = -items[k].key, i + 1
            else:
                self.lower[j], j = -items[k].key, j + 1
        if not i or not j:
            return 0
        self.n_upper, self.n_lower = i, j
        cdef double loss = self.interleave(), unit = weight / i / j
        i = j = 0
        for k in range(size):
            if self.places[items[k].row] < split:
                sums[k] += unit * self.above[i]
                i += 1
            else:
                while unpassed < self.n_upper and self.above[unpassed] <= j:
                    unpassed += 1
                sums[k] -= unit * (self.n_upper - unpassed)
                j += 1
        return weight * loss


cdef class AveragePrecisionOracle(SplitOracle):
    """Each lower row takes its best place among the upper ones on its own. Those places never
    cross, so halving the lower rows finds them all in O(m log m) (Mohapatra et al. 2018).
    """

    cdef double interleave(self) except -1 nogil:
        cdef int64_t i, above = 0
        cdef double loss = 0
        memset(self.above, 0, (self.n_upper + 1) * sizeof(int64_t))
        self.place(0, self.n_lower, 0, self.n_upper)
        for i in range(self.n_upper):
            above += self.above[i]
            self.above[i] = above
            loss += above / (above + i + 1.0)
        return loss / self.n_upper

    cdef void place(self, int64_t first, int64_t end, int64_t low, int64_t high) noexcept nogil:
        """Count the lower rows `first` to `end - 1` by their place, from `low` to `high`."""
        cdef int64_t i, middle = (first + end) // 2, best = high
        cdef double rank, total = 0, largest = 0
        if first == end or low == high:
            self.above[high] += end - first
            return
        for i in range(high - 1, low - 1, -1):
            rank = i + 1
            total += self.n_lower * rank / ((middle + rank) * (middle + rank + 1))
            total += self.lower[middle] - self.upper[i]
            if total > largest:
                best, largest = i, total
        self.above[best] += 1
        self.place(first, middle, low, best)
        self.place(middle + 1, end, best, high)


cdef class NdcgOracle(SplitOracle):
    """NDCG down to the k ranks that have `discounts`, which fall (Chakrabarti et al. 2008).

    Dynamic programming over the upper rows and how many lower ones are above each. With k or
    more, a row has no gain left to lose, and the scores alone place it. O(N + P k).
    """

    cdef const double[::1] discounts
    cdef Buffer value_storage, record_storage

    def __init__(self, rows, starts, places, weights, discounts):
        SplitOracle.__init__(self, rows, starts, places, weights)
        if not len(discounts):
            raise ValueError("need a discount")
        self.arguments += (discounts,)
        self.discounts, self.value_storage, self.record_storage = discounts, Buffer(), Buffer()

    cdef inline double discount(self, int64_t rank) noexcept nogil:
        return self.discounts[rank] if rank < self.discounts.shape[0] else 0

    cdef double interleave(self) except -1 nogil:
        cdef int64_t i, a, most = min(self.discounts.shape[0], self.n_lower), by_score = most
        cdef double ideal = 0, loss = 0, passed, beyond = 0, value, best
        # values[a] is the best for the upper rows so far, with at most a above the last of them.
        cdef double* values = <double*>self.value_storage.reserve((most + 1) * sizeof(double))
        cdef char* is_record = <char*>self.record_storage.reserve(self.n_upper * (most + 1))
        memset(values, 0, (most + 1) * sizeof(double))
        for i in range(self.n_upper):
            ideal += self.discount(i)
        cdef double worth = self.n_upper * self.n_lower / ideal
        for i in range(self.n_upper):
            while by_score < self.n_lower and self.lower[by_score] > self.upper[i]:
                beyond += self.lower[by_score]
                by_score += 1
            self.above[i], passed, best = by_score, 0, -INFINITY
            for a in range(most + 1):
                value = values[a] + passed + worth * (self.discount(i) - self.discount(i + a))
                if a < most:
                    passed += self.lower[a] - self.upper[i]
                else:
                    value += beyond - (by_score - most) * self.upper[i]
                is_record[i * (most + 1) + a] = value > best
                values[a] = best = max(best, value)
        a = most
        for i in range(self.n_upper - 1, -1, -1):
            while a and not is_record[i * (most + 1) + a]:
                a -= 1
            if a < most:
                self.above[i] = a
            loss += self.discount(i) - self.discount(i + a)
        return loss / ideal
