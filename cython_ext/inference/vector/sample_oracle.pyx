"""Searches over the labellings of a whole sample, which is one example."""

from libc.stdint cimport INT32_MAX, int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.oracle cimport Rule, violation_of
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table
from svmstruct_py.cython_ext.inference.vector.scalar_oracle cimport ScalarOracle
from svmstruct_py.cython_ext.base.simd cimport prefetch
from svmstruct_py.cython_ext.base.sorting cimport Item, sort_first
from svmstruct_py.cython_ext.inference.vector.table_loss cimport (
    Choices, Quantification, Range, TableLoss
)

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
    cdef int64_t n_sorted, reach, best_misses, best_fp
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
        cdef int64_t k, n_wrong = 0
        self.list_margins(w)
        self.n_sorted = 0
        for k in range(self.n_negatives):
            n_wrong += self.negatives[k].key < 0
        self.sort_negatives(self.reach)
        self.reach = self.best_misses = self.best_fp = 0
        self.open_cut(0, 0)
        self.choose(n_wrong)
        for k in range(self.best_misses):
            self.add_part(0, self.positives[k].row, 0, self.unit)
            self.erred[self.positives[k].row] = True
        for k in range(self.best_fp):
            self.add_part(0, self.negatives[k].row, 0, -self.unit)
            self.erred[self.negatives[k].row] = True
        return self.add_bias(self.unit * (self.best_misses - self.best_fp))

    cdef void choose(self, int64_t n_wrong) noexcept nogil:
        """Open the cut of the most violated table. `n_wrong` negatives have a margin below 0."""
        cdef int64_t tp, fp, misses, guess = 0
        cdef double gain = 0, violation, largest = 0
        cdef Choices choices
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
                    largest, self.best_misses, self.best_fp = violation, misses, fp
                    self.open_cut(self.loss.at(tp, fp), gain + self.gains[fp])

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


cdef class QuantificationOracle(TableOracle):
    """These losses have a valley where the two kinds of error cancel, and no one peak.

    If only the number of predicted positives matters, those are the best scores: O(n log n).
    Otherwise the tables are searched by branch and bound, in rectangles. Each class's gain is
    greatest nearest to its number of wrong rows, and the loss has a bound of its own.
    """

    cdef Quantification quantification
    cdef double[::1] missed  # the gain of making the first k positives negative
    cdef int64_t n_missed, n_wrong
    cdef double largest

    def __init__(self, rows, positive, double bias, Quantification loss not None, rule):
        TableOracle.__init__(self, rows, positive, bias, loss, rule)
        self.quantification, self.missed = loss, np.zeros(self.n_positives + 1)

    cdef void choose(self, int64_t n_wrong) noexcept nogil:
        cdef int64_t k
        self.n_missed, self.n_wrong, self.largest = 0, n_wrong, 0
        for k in range(self.n_positives):
            self.missed[k + 1] = self.missed[k] - self.unit * self.positives[k].key
            self.n_missed += self.positives[k].key < 0
        if self.quantification.counts_only:
            self.lower_threshold()
        else:
            self.branch(Range(0, self.n_positives), Range(0, self.n_negatives))
        self.reach = self.best_fp

    cdef void lower_threshold(self) noexcept nogil:
        cdef int64_t misses = self.n_positives, fp = 0
        self.sort_negatives(self.n_negatives)
        self.consider(misses, fp)
        while misses or fp < self.n_negatives:
            if fp == self.n_negatives or (
                misses and self.positives[misses - 1].key >= -self.negatives[fp].key
            ):
                misses -= 1
            else:
                fp += 1
            self.consider(misses, fp)

    cdef double bound(self, Range fn, Range fp) noexcept nogil:
        cdef int64_t added = min(max(self.n_wrong, fp.first), fp.last)
        if added > self.n_sorted:
            self.sort_negatives(added)
        cdef double gain = self.missed[min(max(self.n_missed, fn.first), fn.last)]
        return violation_of(self.rule, self.quantification.most(fn, fp), gain + self.gains[added])

    cdef void branch(self, Range fn, Range fp) noexcept nogil:
        """Halve the longer side, and take the better half first. Either may be ruled out."""
        cdef Range fns[2]
        cdef Range fps[2]
        cdef double bounds[2]
        cdef int k, half
        if fn.first == fn.last and fp.first == fp.last:
            self.consider(fn.first, fp.first)
            return
        fns[0] = fns[1] = fn
        fps[0] = fps[1] = fp
        cdef Range* cut = &fns[0] if fn.last - fn.first > fp.last - fp.first else &fps[0]
        cut[0].last = (cut[0].first + cut[0].last) // 2
        cut[1].first = cut[0].last + 1
        for k in range(2):
            bounds[k] = self.bound(fns[k], fps[k])
        for k in range(2):
            half = k ^ (bounds[1] > bounds[0])
            if bounds[half] > self.largest:
                self.branch(fns[half], fps[half])

    cdef void consider(self, int64_t misses, int64_t fp) noexcept nogil:
        cdef double loss = self.loss.at(self.loss.n_positives - misses, fp)
        cdef double gain = self.missed[misses] + self.gains[fp]
        if loss > 0 and violation_of(self.rule, loss, gain) > self.largest:
            self.open_cut(loss, gain)
            self.largest, self.best_misses, self.best_fp = self.cut.violation, misses, fp
