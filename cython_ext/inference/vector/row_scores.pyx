"""Every column's score for some input rows, from sparse weights."""

from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.api.rows cimport FeatureRows
from svmstruct_py.cython_ext.api.sparse_weights cimport SparseOracle


cdef class RowScores(SparseOracle):
    """w is one (features, width) table. It serves one thread, after `read_from`."""

    cdef FeatureRows rows

    def __init__(self, FeatureRows rows not None, width):
        if width < 1:
            raise ValueError("need a column")
        self.rows, self.size_psi = rows, rows.n_features * width
        self.tables[0] = rows.place(0, width)

    def write(self, int64_t first, double[:, ::1] out not None):
        """Fill `out` with the scores of the rows from `first` on."""
        if self.sparse is None or out.shape[1] != self.tables[0].width:
            raise ValueError("need sparse weights, and room for each of their columns")
        if not 0 <= first <= self.rows.n_rows - out.shape[0]:
            raise ValueError("there are too few rows")
        with nogil:
            self.score_table(0, first, out.shape[0], NULL, &out[0, 0])
