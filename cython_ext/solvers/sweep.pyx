"""One thread's share of a pass of the search."""

from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.api.oracle cimport Cut, Oracle
from svmstruct_py.cython_ext.api.rows import check_range


cdef class Sweep:
    """Measures slacks. Subclasses also keep the constraints that the search finds."""

    moves_w = False  # `keep` changes it

    def __init__(self, Oracle oracle not None):
        self.oracle = oracle

    def run(
        self,
        const int64_t[::1] examples not None,
        const double[::1] w not None,
        double[::1] slacks not None,
        double[::1] bounds not None,
    ):
        """Search `examples`; write each one's slack and its constraint's right-hand side."""
        cdef Py_ssize_t k, example
        cdef const Cut* cut = &self.oracle.cut
        check_range(examples, min(self.oracle.n_examples, slacks.shape[0], bounds.shape[0]))
        self.oracle.check(0, w)
        self.oracle.expect(examples)
        self.oracle.hold(not self.moves_w)
        try:
            with nogil:
                for k in range(examples.shape[0]):
                    example = examples[k]
                    self.oracle.search(example, &w[0])
                    slacks[example] = 0 if cut.violation < 0 else cut.violation
                    bounds[example] = cut.bound
                    self.keep(example, &w[0])
        finally:
            self.oracle.hold(False)

    cdef int keep(self, Py_ssize_t example, const double* w) except -1 nogil:
        """Called while the oracle holds the example's cut."""
        return 0
