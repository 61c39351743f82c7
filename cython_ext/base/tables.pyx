"""Finding the empty rows of a table of weights."""

from libc.stdint cimport int64_t

import numpy as np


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
