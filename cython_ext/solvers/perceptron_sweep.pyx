"""The perceptron's updates, and what its mean over time needs."""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport Part, add_atom
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table, add_row
from svmstruct_py.cython_ext.solvers.sweep cimport Sweep


cdef class PerceptronSweep(Sweep):
    """Each cut that the search finds is added to `weights`, times its example's rate.

    Without a kernel, `weights` is the w that is searched. With one, w has the rows' scores,
    of which those in focus are kept up to date. The mean is weights - lagged / n_visits.
    """

    cdef readonly object w, weights, lagged
    cdef public int64_t n_visits, n_mistakes
    cdef double[::1] scores, sums, late_sums
    cdef const double[::1] rates
    cdef bint has_kernel
    cdef FeatureRows corner
    cdef Table near
    moves_w = True

    def __init__(self, Oracle oracle not None, const double[::1] rates not None, bint has_kernel):
        self.rates, self.has_kernel = rates, has_kernel
        self.scores = self.w = np.zeros(oracle.size_psi)
        self.sums = self.weights = np.zeros(oracle.size_psi) if has_kernel else self.w
        self.late_sums = self.lagged = np.zeros(oracle.size_psi)
        self.bind(oracle)

    def bind(self, Oracle oracle not None):
        """Go on with another search of the same examples."""
        if (oracle.n_examples, oracle.size_psi) != (self.rates.shape[0], self.sums.shape[0]):
            raise ValueError("the search does not fit the rates and the weights")
        self.oracle, self.corner = oracle, None

    def focus(self, FeatureRows corner not None):
        """`corner` has, for each row in focus, its kernel values with those rows."""
        if not corner.n_rows == corner.n_features == self.oracle.tables[0].n_features:
            raise ValueError("the corner does not fit the rows")
        if self.oracle.n_examples > corner.n_rows:
            raise ValueError("the search's rows must be the kernel's points")
        self.corner, self.near = corner, corner.place(0, 1)

    cdef int keep(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef const Table* tables = self.oracle.tables
        cdef Part* part
        cdef double step
        self.n_visits += 1
        if not (self.oracle.cut.violation > 0 and self.oracle.cut.n_parts):
            return 0
        self.n_mistakes += 1
        for part in self.oracle.cut.parts[:self.oracle.cut.n_parts]:
            step = self.rates[example] * self.oracle.cut.factor * part.coefficient
            add_atom(tables, &part.atom, step, &self.sums[0])
            add_atom(tables, &part.atom, step * (self.n_visits - 1), &self.late_sums[0])
            if self.has_kernel and part.atom.table != 0:
                add_atom(tables, &part.atom, step, &self.scores[0])
            elif self.corner is not None:
                add_row(
                    &self.near, part.atom.row, step, &self.scores[part.atom.offset], tables.width
                )
        return 0
