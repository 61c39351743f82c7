"""From Python's tokens straight to feature rows.

Whatever is not plainly well formed raises TypeError, ValueError or OverflowError.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.base.buffer cimport Buffer


cdef class TokenRows:
    """A few sequences' rows at a time, for one thread."""

    def __cinit__(self):
        self.ends, self.numbers, self.values = Buffer(), Buffer(), Buffer()

    def extend(self, bint is_marked, constant):
        """Add features for every token, the first and the last; or one of a `constant` value."""
        self.is_marked, self.has_constant = is_marked, constant is not None
        self.constant = constant or 0
        self.n_features = self.n_own + 3 * self.is_marked + self.has_constant

    cdef int start(self) except -1:
        self.n_rows = self.n_entries = 0
        (<int64_t*>self.ends.reserve(sizeof(int64_t)))[0] = 0
        return self.reserve(0)

    cdef int add_sequence(self, tokens) except -1:
        raise NotImplementedError

    cdef bint is_typical(self) except -1:
        """Say whether the rows since `start` are surely like those of training."""
        raise NotImplementedError

    cdef int reserve(self, int64_t count) except -1:
        """Make room for so many entries, and for those of `end_row`."""
        self.numbers.reserve((self.n_entries + count + 4) * sizeof(int32_t))
        self.values.reserve((self.n_entries + count + 4) * sizeof(double))
        return 0

    cdef int end_row(self, bint is_first, bint is_last) except -1:
        if self.is_marked:
            self.put(self.n_own, 1)
            if is_first:
                self.put(self.n_own + 1, 1)
            if is_last:
                self.put(self.n_own + 2, 1)
        if self.has_constant:
            self.put(self.n_features - 1, self.constant)
        self.n_rows += 1
        cdef int64_t* ends = <int64_t*>self.ends.reserve((self.n_rows + 1) * sizeof(int64_t))
        ends[self.n_rows] = self.n_entries
        return 0

    cdef int show_in(self, Table* table) except -1:
        """Only a damaged model gives a value with which a score could overflow."""
        cdef int64_t k, n_moderate = 0
        for k in range(self.n_entries):
            n_moderate += fabs((<double*>self.values.data)[k]) <= 1e100
        require(n_moderate == self.n_entries)
        table.indptr, table.indices = <int64_t*>self.ends.data, <int32_t*>self.numbers.data
        table.values, table.n_rows = <double*>self.values.data, self.n_rows
        return 0
