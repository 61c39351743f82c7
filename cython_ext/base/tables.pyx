"""Leaving out what is empty: the zeros of a table of weights, and features that have no row."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.api.rows import check_offsets


def nonzero_rows(const double[:, ::1] table not None):
    """Return which rows have an entry other than 0."""
    cdef unsigned char[::1] found = np.empty(table.shape[0], np.uint8)
    cdef int64_t row, column, count
    with nogil:
        for row in range(table.shape[0]):
            count = 0
            for column in range(table.shape[1]):
                count += table[row, column] != 0
            found[row] = count > 0
    return np.asarray(found).view(bool)


def entries_by_column(
    const double[:, ::1] table not None,
    const int64_t[::1] row_offsets not None,
    const int64_t[::1] column_offsets not None,
):
    """Return the places and values of the entries other than 0, column after column.

    An entry's place is the sum of its row's offset and its column's.
    """
    cdef int64_t row, column, at, n_rows = table.shape[0], width = table.shape[1]
    if row_offsets.shape[0] != n_rows or column_offsets.shape[0] != width:
        raise ValueError("each row and column needs an offset")
    cdef int64_t[::1] ends = np.zeros(width, np.int64)
    with nogil:
        for row in range(n_rows):
            for column in range(width):
                ends[column] += table[row, column] != 0
    counts = np.array(ends)
    ends = np.cumsum(counts) - counts
    cdef int64_t[::1] places = np.empty(counts.sum(), np.int64), used = np.empty(width, np.int64)
    cdef double[::1] values = np.empty(counts.sum())
    cdef int64_t k, n_used
    with nogil:
        for row in range(n_rows):
            # Which entries are 0 cannot be predicted, so the others are listed without a branch.
            n_used = 0
            for column in range(width):
                used[n_used] = column
                n_used += table[row, column] != 0
            for k in range(n_used):
                column = used[k]
                at = ends[column]
                places[at] = row_offsets[row] + column_offsets[column]
                values[at] = table[row, column]
                ends[column] += 1
    return np.asarray(places), np.asarray(values)


def without_unknown(
    const int64_t[:] indptr not None, const int32_t[:] numbers not None, const double[:] values
):
    """Return the three arrays of a CSR matrix, less the entries whose number is below 0."""
    cdef bint weighted = values is not None
    check_offsets(indptr, numbers.shape[0])
    if weighted and values.shape[0] != numbers.shape[0]:
        raise ValueError("each entry needs one value")
    cdef int64_t[::1] ends = np.zeros(indptr.shape[0], np.int64)
    cdef int32_t[::1] known = np.empty(numbers.shape[0], np.int32)
    cdef double[::1] kept = np.empty(numbers.shape[0] * weighted)
    cdef int64_t row, k, count = 0
    with nogil:
        for row in range(indptr.shape[0] - 1):
            for k in range(indptr[row], indptr[row + 1]):
                known[count] = numbers[k]
                if weighted:
                    kept[count] = values[k]
                count += numbers[k] >= 0
            ends[row + 1] = count
    kept_values = np.asarray(kept)[:count] if weighted else None
    return np.asarray(ends), np.asarray(known)[:count], kept_values
