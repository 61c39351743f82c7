"""Initial constraints, added to another oracle's search."""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport SINGLE, Part
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range


cdef class ConstrainedOracle(Oracle):
    """Lets fixed constraints compete with the search for each slack.

    Slack i has the constraints groups[i] to groups[i + 1], rows of a CSR matrix.
    Slacks past the inner oracle's examples have those constraints alone. The
    inner oracle's parts must be single weights, as the constraints' are.
    """

    cdef Oracle inner
    cdef const int64_t[::1] groups, indptr, indices
    cdef const double[::1] values, bounds

    def __init__(self, Oracle inner not None, groups, indptr, indices, values, bounds):
        check_offsets(groups, len(bounds))
        check_offsets(indptr, len(indices))
        check_range(indices, inner.size_psi)
        if len(indptr) != len(bounds) + 1 or len(values) != len(indices):
            raise ValueError("the constraints' arrays differ in length")
        if len(groups) <= inner.n_examples or inner.tables[0].indptr != NULL:
            raise ValueError("the constraints do not fit the oracle")
        self.inner = inner
        self.groups, self.indptr, self.indices = groups, indptr, indices
        self.values, self.bounds = values, bounds
        self.n_examples = len(groups) - 1
        self.size_psi = inner.size_psi

    def expect(self, examples):
        examples = np.asarray(examples)
        self.inner.expect(examples[examples < self.inner.n_examples])

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t row, k, worst = -1
        cdef double violation, largest = 0
        cdef Part* part
        if example < self.inner.n_examples:
            self.inner.search(example, w)
            largest = max(self.inner.cut.violation, 0)
        for row in range(self.groups[example], self.groups[example + 1]):
            violation = self.bounds[row]
            for k in range(self.indptr[row], self.indptr[row + 1]):
                violation -= self.values[k] * w[self.indices[k]]
            if violation > largest:
                worst, largest = row, violation

        self.open_cut(0, 0)
        self.cut.violation = largest
        if worst >= 0:
            self.cut.bound = self.bounds[worst]
            for k in range(self.indptr[worst], self.indptr[worst + 1]):
                self.add_part(SINGLE, 0, self.indices[k], self.values[k])
        elif largest > 0:
            self.cut.bound, self.cut.factor = self.inner.cut.bound, self.inner.cut.factor
            for part in self.inner.cut.parts[:self.inner.cut.n_parts]:
                self.add_part(SINGLE, 0, part.atom.offset, part.coefficient)
        return 0
