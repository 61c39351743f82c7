"""All that the CRF sees of a problem: P(y | x) = exp(w·Ψ(x, y)) / Z(x), bound to a data set."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES, SINGLE, Part
from svmstruct_py.cython_ext.base.probabilities cimport scale, spread_row
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.api.rows import check_range


def tables_of(Oracle oracle not None):
    """Return (base, features, width) of each table. They lie at the start of w, in order."""
    cdef Table* table
    return [(table.base, table.n_features, table.width) for table in oracle.tables[:MAX_TABLES]]


@cython.final
cdef class Support:
    """The weights that may be other than 0: the `kept` ones of the tables, and all the rest."""

    def __init__(self, Oracle oracle not None, kept):
        cdef int64_t[::1] starts
        cdef const int64_t[::1] places
        cdef int32_t[::1] columns
        cdef int64_t base, height, width, feature, at = 0
        tables = tables_of(oracle)
        if kept.shape != (oracle.size_psi,):
            raise ValueError("need a flag for each weight")
        end = sum([height * width for _, height, width in tables])
        within = np.flatnonzero(kept[:end])
        self.indices = np.concatenate([within, np.arange(end, oracle.size_psi)])
        self.size_psi, self.n_dropped = oracle.size_psi, end - len(within)
        places = np.append(within, end)
        columns = by_place = np.zeros(len(within) + 1, np.int32)
        self.columns, self.arrays = &columns[0], [by_place]
        for number, (base, height, width) in enumerate(tables):
            starts = offsets = np.full(height + 1, at, np.int64)
            for feature in range(height):
                while places[at] < base + (feature + 1) * width:
                    columns[at] = <int32_t>(places[at] - base - feature * width)
                    at += 1
                starts[feature + 1] = at
            self.arrays.append(offsets)
            self.starts[number] = &starts[0]
            self.heights[number], self.widths[number] = height, width

    def first_table(self):
        """Return how many weights each feature of the first table keeps, and all their columns."""
        columns, offsets = self.arrays[:2]
        return np.diff(offsets), columns[:offsets[self.heights[0]]]


cdef void add_rows(
    const Sums* sums, int table, int64_t first, int64_t count, double* by_column, double factor
) noexcept nogil:
    """Add some rows of a table, times (count, width) coefficients, which are spoilt."""
    cdef const Table* rows = sums.tables + table
    cdef int64_t row, start
    if not rows.n_features:
        return
    scale(by_column, count * rows.width, factor)
    for row in range(first, first + count):
        start = rows.indptr[row]
        spread_row(
            sums.values,
            sums.starts[table],
            sums.columns,
            by_column + (row - first) * rows.width,
            rows.width,
            rows.indices + start,
            rows.values + start if rows.values != NULL else NULL,
            rows.indptr[row + 1] - start,
            rows.indptr[first + count] - start,
        )


cdef class Likelihood:
    """`outputs` lays out w and holds the parts. Like it, a likelihood serves one thread.

    If it has only the first table, of which example i owns the rows `row_starts[i]` to
    `row_starts[i + 1]`, it may say so and offer `infer`. That allows dual coordinate ascent.
    """

    def fork(self):
        """Return a likelihood for another thread, or None if there can be only one."""
        return None

    def sizes(self):
        """Return the first table's entries and width, and how many weights lie after it."""
        cdef Table table = self.outputs.tables[0]
        n_entries = table.indptr[table.n_rows] if table.n_rows else 0
        return n_entries, table.width, self.outputs.size_psi - table.n_features * table.width

    def seen(self, const int64_t[::1] examples not None, int table):
        """Return which weights of a table the examples' true Ψ have, and each feature's count."""
        check_range(examples, self.outputs.n_examples)
        check_range([table], MAX_TABLES)
        cdef Table rows = self.outputs.tables[table]
        cdef uint8_t[:, ::1] marks = np.zeros((rows.n_features, rows.width), np.uint8)
        cdef int64_t[::1] counts = np.zeros(rows.n_features, np.int64)
        cdef int64_t at, k
        cdef Part* part
        with nogil:
            for at in range(examples.shape[0]):
                self.outputs.open_cut(1, 0)
                self.observe(examples[at])
                for part in self.outputs.cut.parts[:self.outputs.cut.n_parts]:
                    if part.atom.table != table or not part.coefficient:
                        continue
                    for k in range(rows.indptr[part.atom.row], rows.indptr[part.atom.row + 1]):
                        if rows.values == NULL or rows.values[k]:
                            marks[rows.indices[k], part.atom.offset - rows.base] = True
                            counts[rows.indices[k]] += 1
        return np.asarray(marks).view(bool), np.asarray(counts)

    def add_truths(
        self, const double[::1] factors not None, int exponent, double[::1] out not None
    ):
        """Add to `out` the terms of each true Ψ, to the power 1 or 2, times its factor."""
        cdef Py_ssize_t example
        cdef Part* part
        cdef Table* table
        cdef int64_t k
        self.outputs.check(0, out)
        if factors.shape[0] != self.outputs.n_examples:
            raise ValueError("need one factor an example")
        with nogil:
            for example in range(self.outputs.n_examples):
                self.outputs.open_cut(1, 0)
                if factors[example]:
                    self.observe(example)
                for part in self.outputs.cut.parts[:self.outputs.cut.n_parts]:
                    if part.atom.table == SINGLE:
                        out[part.atom.offset] += factors[example] * raised(
                            part.coefficient, exponent
                        )
                        continue
                    table = &self.outputs.tables[part.atom.table]
                    for k in range(table.indptr[part.atom.row], table.indptr[part.atom.row + 1]):
                        out[part.atom.offset + table.indices[k] * table.width] += (
                            factors[example] * raised(
                                part.coefficient * (table.values[k] if table.values != NULL else 1),
                                exponent,
                            )
                        )

    def add_expectations(
        self,
        const int64_t[::1] examples not None,
        const double[::1] factors not None,
        const double[::1] w not None,
        Support support not None,
        double[::1] out not None,
    ):
        """Add factor * E Ψ of each example to `out`, on the support. Return Σ factor * log Z."""
        cdef Sums sums
        cdef Py_ssize_t k
        cdef double total = 0
        check_range(examples, min(self.outputs.n_examples, factors.shape[0]))
        self.outputs.check(0, w)
        shapes = [(support.heights[k], support.widths[k]) for k in range(MAX_TABLES)]
        if shapes != [table[1:] for table in tables_of(self.outputs)]:
            raise ValueError("the support is for other tables")
        if not out.shape[0] + support.n_dropped == support.size_psi == w.shape[0]:
            raise ValueError("the sums do not fit the support")
        sums.values, sums.n_dropped = &out[0], support.n_dropped
        sums.tables, sums.starts = self.outputs.tables, support.starts
        sums.columns = support.columns
        with nogil:
            for k in range(examples.shape[0]):
                total += factors[examples[k]] * self.expect(
                    examples[k], &w[0], &sums, factors[examples[k]]
                )
        return total

    cdef int observe(self, Py_ssize_t example) except -1 nogil:
        """Add the parts of Ψ(x, truth) to the cut of `outputs`."""
        with gil:
            raise NotImplementedError

    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil:
        """Add factor * E Ψ to the sums, and return log Z."""
        with gil:
            raise NotImplementedError

    cdef double infer(
        self, int64_t n_rows, const double* scores, double* marginals
    ) except? -1 nogil:
        """Return log Z, and write its gradient by the `scores` to `marginals`, unless that is NULL.

        Both hold an example's rows by column, and then the single weights.
        """
        with gil:
            raise NotImplementedError


cdef inline double raised(double value, int exponent) noexcept nogil:
    return value * value if exponent == 2 else value
