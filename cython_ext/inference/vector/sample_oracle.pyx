"""Searches over the labellings or rankings of a whole sample, which is one example."""

from libc.stdint cimport INT32_MAX, int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.oracle cimport Rule, violation_of
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table
from svmstruct_py.cython_ext.inference.vector.scalar_oracle cimport ScalarOracle
from svmstruct_py.cython_ext.base.simd cimport prefetch
from svmstruct_py.cython_ext.base.sorting cimport Item, sort_first
from svmstruct_py.cython_ext.inference.vector.table_loss cimport Choices, TableLoss

# How many more rows of a class a shortlist takes than seem to be needed.
cdef int64_t SPARE_ROWS = 64


cdef class SampleOracle(ScalarOracle):
    """Lists each class by its margins, least first: the order in which rows are got wrong."""

    cdef const int64_t[::1] positive_rows, negative_rows
    cdef int64_t n_positives, n_negatives
    cdef Buffer items
    cdef Item* positives
    cdef Item* negatives

    def __init__(self, FeatureRows rows not None, positive, double bias):
        if len(positive) != rows.n_rows:
            raise ValueError("need one label a row")
        self.bind(rows, bias, 1)
        self.positive_rows = np.flatnonzero(positive).astype(np.int64)
        self.negative_rows = np.flatnonzero(np.logical_not(positive)).astype(np.int64)
        self.n_positives, self.n_negatives = len(self.positive_rows), len(self.negative_rows)
        self.items = Buffer()
        self.positives = <Item*>self.items.reserve(rows.n_rows * sizeof(Item))
        self.negatives = self.positives + self.n_positives

    cdef int list_margins(self, const double* w) except -1 nogil:
        """Sort the positives. The negatives are left as they come."""
        self.list_class(w, self.positive_rows, 1, self.positives)
        self.list_class(w, self.negative_rows, -1, self.negatives)
        sort_first(self.positives, self.n_positives, self.n_positives)
        return 0

    cdef int list_class(
        self, const double* w, const int64_t[::1] rows, double sign, Item* items
    ) except -1 nogil:
        cdef const Table* table = &self.tables[0]
        cdef int64_t k, at
        for k in range(rows.shape[0]):
            if k + 1 < rows.shape[0] and rows[k + 1] > rows[k] + 1:  # a jump, as in a shortlist
                for at in range(table.indptr[rows[k + 1]], table.indptr[rows[k + 1] + 1], 8):
                    prefetch(table.indices + at)
                    if table.values != NULL:
                        prefetch(table.values + at)
            items[k] = Item(sign * self.score(rows[k], w), rows[k])
        return 0


cdef class TableOracle(SampleOracle):
    """A loss over the contingency table, with Ψ = 50/n Σ sign * x (Joachims 2005).

    Of the labellings with one table, the best gets the least margins wrong. With the
    true positives fixed, the gain is concave in the false positives. If the loss is too,
    and never falls, then every rule's violation rises to one peak, which bisection finds:
    O(n + P log n) steps, and only as many negatives are sorted as are looked at.
    """

    cdef TableLoss loss
    cdef double unit
    cdef double[::1] gains  # of making the first k negatives positive, for k up to n_sorted
    cdef int64_t n_sorted, reach
    cdef const int64_t[::1] all_positives, all_negatives
    cdef unsigned char[::1] erred  # by row

    def __init__(self, rows, positive, double bias, TableLoss loss not None, rule):
        SampleOracle.__init__(self, rows, positive, bias)
        if (loss.n_positives, loss.n_negatives) != (self.n_positives, self.n_negatives):
            raise ValueError("the loss is for another sample")
        self.loss, self.rule = loss, Rule(rule.rescale_slack, rule.squared)
        self.unit, self.gains = 100.0 / max(len(positive), 1), np.zeros(self.n_negatives + 1)
        self.all_positives, self.all_negatives = self.positive_rows, self.negative_rows
        self.erred = np.zeros(rows.n_rows, np.uint8)

    def active_rows(self, int64_t most=INT32_MAX):
        """Mark the rows of each class that were got wrong since the last call, and about twice
        as many of its least margins in the last search.

        If the negatives would outnumber all the positives by over `most`, their least alone count.
        """
        if not self.n_sorted:  # no search has ranked the negatives
            return np.ones(self.rows.n_rows, bool)
        chosen = np.array(self.erred)
        cdef unsigned char[::1] flags = chosen
        cdef int64_t k, n_missed = np.count_nonzero(chosen[self.all_positives])
        cdef int64_t count = max(2 * (np.count_nonzero(chosen) - n_missed), self.reach) + SPARE_ROWS
        if min(count, self.n_negatives) > most + self.n_positives:
            count, chosen[self.all_negatives] = most + self.n_positives, False
        if count > self.n_sorted:
            self.sort_negatives(count)
        for k in range(min(count, self.n_negatives)):
            flags[self.negatives[k].row] = True
        for k in range(min(2 * n_missed + SPARE_ROWS, self.n_positives)):
            flags[self.positives[k].row] = True
        self.erred[:] = False
        return chosen.view(bool)

    def restrict(self, rows):
        """Let searches get no row wrong but those in `rows`. None lifts the restriction."""
        positives, negatives = np.asarray(self.all_positives), np.asarray(self.all_negatives)
        self.positive_rows = positives if rows is None else positives[rows[positives]]
        self.negative_rows = negatives if rows is None else negatives[rows[negatives]]
        self.n_positives, self.n_negatives = len(self.positive_rows), len(self.negative_rows)
        self.n_sorted = 0

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t k, tp, fp, misses, n_wrong = 0, guess = 0, best_misses = 0, best_fp = 0
        cdef double gain = 0, violation, largest = 0
        cdef Choices choices
        self.list_margins(w)
        self.n_sorted = 0
        for k in range(self.n_negatives):
            n_wrong += self.negatives[k].key < 0
        self.sort_negatives(self.reach)
        self.reach = 0
        self.open_cut(0, 0)
        for misses in range(self.n_positives + 1):
            if misses:
                gain -= self.unit * self.positives[misses - 1].key
            tp = self.loss.n_positives - misses
            choices = self.loss.choices(tp)
            choices.most = min(choices.most, self.n_negatives)
            if choices.fewest > choices.most:
                continue
            if choices.concave:
                fp = min(max(n_wrong, choices.fewest), choices.most)
                choices.fewest = choices.most = guess = self.peak(tp, gain, fp, choices.most, guess)
            for fp in range(choices.fewest, choices.most + 1):
                violation = self.violation(tp, gain, fp)
                if violation > largest and self.loss.at(tp, fp) > 0:
                    largest, best_misses, best_fp = violation, misses, fp
                    self.open_cut(self.loss.at(tp, fp), gain + self.gains[fp])
        for k in range(best_misses):
            self.add_part(0, self.positives[k].row, 0, self.unit)
            self.erred[self.positives[k].row] = True
        for k in range(best_fp):
            self.add_part(0, self.negatives[k].row, 0, -self.unit)
            self.erred[self.negatives[k].row] = True
        return self.add_bias(self.unit * (best_misses - best_fp))

    cdef void sort_negatives(self, int64_t count) noexcept nogil:
        cdef int64_t k, done = self.n_sorted
        self.n_sorted = min(count + count // 2 + 16, self.n_negatives)
        sort_first(self.negatives + done, self.n_negatives - done, self.n_sorted - done)
        for k in range(done, self.n_sorted):
            self.gains[k + 1] = self.gains[k] - self.unit * self.negatives[k].key

    cdef inline double violation(self, int64_t tp, double gain, int64_t fp) noexcept nogil:
        """`gain` is that of the missed positives."""
        if fp > self.n_sorted:
            self.sort_negatives(fp)
        self.reach = max(self.reach, fp)
        return violation_of(self.rule, self.loss.at(tp, fp), gain + self.gains[fp])

    cdef inline bint rises(self, int64_t tp, double gain, int64_t fp) noexcept nogil:
        return self.violation(tp, gain, fp + 1) > self.violation(tp, gain, fp)

    cdef int64_t peak(
        self, int64_t tp, double gain, int64_t low, int64_t high, int64_t guess
    ) noexcept nogil:
        """Gallop away from `guess`, and then bisect."""
        cdef int64_t middle = min(guess, high), step = 1
        while middle > low:
            if self.rises(tp, gain, middle - 1):
                low = middle
            else:
                high = middle - 1
                middle, step = middle - step, 2 * step
        step = 1
        while low < high:
            middle = min(low + step - 1, (low + high) // 2)
            if self.rises(tp, gain, middle):
                low, step = middle + 1, 2 * step
            else:
                high = middle
        return low


cdef class AveragePrecisionOracle(SampleOracle):
    """The loss 100 (1 - AP), with ROC area's Ψ and a rescaled margin (Yue et al. 2007).

    Each class keeps the order of its scores, and each negative takes its best place among
    the positives on its own. Those places never cross, so halving the negatives finds
    them all in O(n log n) (Mohapatra et al. 2018).
    """

    cdef int64_t[::1] passed  # by negative: how many positives it is put above
    cdef int64_t[::1] passers  # by that number: how many negatives
    cdef double unit

    def __init__(self, rows, positive):
        SampleOracle.__init__(self, rows, positive, 0)
        self.unit = 100.0 / max(self.n_positives * self.n_negatives, 1)
        self.passed = np.zeros(self.n_negatives, np.int64)
        self.passers = np.zeros(self.n_positives + 1, np.int64)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t k, above = 0
        cdef double loss = 0, gain = 0
        self.list_margins(w)
        sort_first(self.negatives, self.n_negatives, self.n_negatives)
        self.place(0, self.n_negatives, 0, self.n_positives)
        self.open_cut(0, 0)
        self.passers[:] = 0
        for k in range(self.n_negatives):
            self.passers[self.passed[k]] += 1
            if self.passed[k]:
                self.add_part(0, self.negatives[k].row, 0, -self.unit * self.passed[k])
                gain -= self.unit * self.passed[k] * self.negatives[k].key
        for k in range(self.n_positives - 1, -1, -1):
            above += self.passers[k + 1]
            if above:
                self.add_part(0, self.positives[k].row, 0, self.unit * above)
                gain -= self.unit * above * self.positives[k].key
                loss += 100.0 * above / (above + self.n_positives - k) / self.n_positives
        self.cut.bound, self.cut.violation = loss, loss + gain
        return 0

    cdef void place(self, int64_t first, int64_t end, int64_t low, int64_t high) noexcept nogil:
        """Place negatives `first` to `end - 1`, each above `low` to `high` positives."""
        cdef int64_t k, middle = (first + end) // 2, best = low
        cdef double rank, total = 0, largest = 0
        if first == end:
            return
        for k in range(low, high):
            rank = self.n_positives - k
            total += self.n_negatives * rank / ((middle + rank) * (middle + rank + 1))
            total -= self.positives[k].key + self.negatives[middle].key
            if total > largest:
                best, largest = k + 1, total
        self.passed[middle] = best
        self.place(first, middle, best, high)
        self.place(middle + 1, end, low, best)
