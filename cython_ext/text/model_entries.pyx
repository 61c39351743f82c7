"""The entries of a linear text model, each times its line's coefficient, as tables of weights."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from svmstruct_py.cython_ext.base.plain cimport plain_floats, plain_indices


def zeros(int64_t size):
    result = plain_floats(size)
    cdef double[::1] view = result
    view[:] = 0
    return result


@cython.final
cdef class Entries:
    """Those whose ids are `first` to `last`. Each `period` of ids is a column of the table,
    in which the features count from `lowest`.
    """

    cdef readonly object features
    cdef int64_t[::1] columns
    cdef double[::1] values

    def __init__(
        self, vectors, const double[:] coefficients not None,
        int64_t first, int64_t last, uint64_t period, int64_t lowest,
    ):
        cdef const int64_t[:] indptr = vectors.indptr
        cdef const int64_t[:] ids = vectors.ids
        cdef const double[:] values = vectors.values
        cdef bint weighted = values is not None
        cdef int64_t row, k, count = 0, size = ids.shape[0]
        cdef uint64_t place, column = 0
        if indptr.shape[0] != coefficients.shape[0] + 1 or (weighted and values.shape[0] != size):
            raise ValueError("need one coefficient a line, and one value an id")
        if first <= last and (first < 0 or period == 0):
            raise ValueError("the ids make no table")
        all_features = plain_indices(size)
        cdef int64_t[::1] features = all_features
        self.columns, self.values = plain_indices(size), plain_floats(size)
        for row in range(coefficients.shape[0]):
            if not 0 <= indptr[row] <= indptr[row + 1] <= size:
                raise ValueError("the offsets must climb among the entries")
            for k in range(indptr[row], indptr[row + 1]):
                if first <= ids[k] <= last:
                    place = ids[k] - first
                    if place - column * period >= period:  # seldom, since a line's ids ascend
                        column = place // period
                    features[count], self.columns[count] = place - column * period + lowest, column
                    self.values[count] = coefficients[row] * (values[k] if weighted else 1)
                    count += 1
        self.features = all_features[:count]

    def add_to(self, double[::1] table not None, const int32_t[::1] rows not None, int64_t width):
        """Add each entry to its column, in the row that is given for it."""
        cdef int64_t k, n_rows = table.shape[0] // max(width, 1)
        if rows.shape[0] != len(self.features):
            raise ValueError("need one row an entry")
        for k in range(rows.shape[0]):
            if not (0 <= rows[k] < n_rows and self.columns[k] < width):
                raise ValueError("an entry lies outside the table")
            table[rows[k] * width + self.columns[k]] += self.values[k]
