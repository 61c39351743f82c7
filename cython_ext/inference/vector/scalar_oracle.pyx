"""What the searches share that give each row one score. w is the features, then the bias."""

from libc.math cimport isfinite
from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, dot_row


cdef class ScalarOracle(Oracle):
    """`bias` is the value of a feature that every row has; 0 for none."""

    cdef int bind(self, FeatureRows rows, double bias, Py_ssize_t n_examples) except -1:
        self.rows, self.bias, self.n_examples = rows, bias, n_examples
        self.size_psi = rows.n_features + 1
        self.tables[0] = rows.place(0, 1)
        return 0

    cdef double score(self, int64_t row, const double* w) except? -1 nogil:
        cdef double score = dot_row(&self.tables[0], row, w, 1) + self.bias * w[self.size_psi - 1]
        if not isfinite(score):
            with gil:
                raise OverflowError("a score overflowed")
        return score

    cdef int add_bias(self, double coefficient) except -1 nogil:
        """`coefficient` is the sum of those of the cut's rows."""
        if self.bias * coefficient != 0:
            self.add_part(SINGLE, 0, self.size_psi - 1, self.bias * coefficient)
        return 0
