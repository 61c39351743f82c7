"""Steps of the 1-slack solver on one example whose search is quicker than Python is."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport Part, add_atom
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.solvers.active_set cimport ActiveSet, Dual
from svmstruct_py.cython_ext.solvers.joint_cuts cimport (
    Entries, SparseCut, add, multiply, views_of,
)


@cython.final
cdef class QuickSteps:
    """A step solves the QP, searches part of the way from the best weights to its optimum, and
    adds the cut. `w` are the best weights, and `gap` their primal less the QP's dual.
    """

    cdef Oracle oracle
    cdef double c, least_reach, qp_share, primal
    cdef double[::1] best, trial, total, values
    cdef int64_t[::1] places
    cdef Buffer view_storage
    cdef readonly double reach, gap, slack, bound

    def __init__(self, Oracle oracle not None, double c, double least_reach, double qp_share):
        self.oracle, self.c, self.least_reach, self.qp_share = oracle, c, least_reach, qp_share
        self.best, self.trial, self.total = np.zeros((3, oracle.size_psi))
        self.values = np.empty(oracle.size_psi + 1)
        self.places, self.view_storage = np.empty(oracle.size_psi + 1, np.int64), Buffer()

    @property
    def w(self):
        return np.array(self.best)

    def start(self, const double[::1] w not None, double slack, double bound, reach, gap):
        self.oracle.check(0, w)
        self.best[:] = w
        self.slack, self.bound, self.reach, self.gap = slack, bound, reach, gap
        self.primal = squared_norm(&w[0], w.shape[0]) / 2 + self.c * slack

    def run(
        self,
        list cuts not None,
        double[:, ::1] gram not None,
        double[:, ::1] columns not None,
        ActiveSet active not None,
        double wanted_gap,
    ):
        """Add cuts until the gap is as wanted, the arrays are full, or the QP fails.

        `columns` starts with the rows of the bounds, α, and the solves since α was above 0.
        """
        cdef Py_ssize_t k, n = len(cuts), most = gram.shape[0]
        if not 0 < n <= most == gram.shape[1] == columns.shape[1] or columns.shape[0] < 3:
            raise ValueError("the arrays differ in size")
        active.prepare(n, most)
        self.view_storage.reserve(most * sizeof(Entries))
        cdef Entries* views = views_of(cuts, self.oracle.size_psi, self.view_storage)
        cdef Dual dual = Dual(n, most, &gram[0, 0], &columns[0, 0], &columns[1, 0], self.c)
        cdef double[::1] earlier = np.empty(most)
        with nogil:
            while dual.size < most:
                n = dual.size
                memcpy(&earlier[0], dual.alpha, n * sizeof(double))
                if not active.improve(&dual, self.qp_share * self.gap / self.c):
                    memcpy(dual.alpha, &earlier[0], n * sizeof(double))
                    break
                for k in range(n):
                    columns[2, k] = 0 if dual.alpha[k] > 0 else columns[2, k] + 1
                self.gap = min(self.gap, self.primal - value(&dual))
                if self.gap <= wanted_gap:
                    break
                self.search(views, &dual)
                self.add_cut(cuts, views, n, gram)
                columns[0, n], dual.size = self.oracle.cut.bound, n + 1

    cdef int search(self, const Entries* views, const Dual* dual) except -1 nogil:
        cdef Py_ssize_t k, size = self.best.shape[0]
        cdef double* w = &self.trial[0]
        cdef const double* best = &self.best[0]
        cdef double primal, rest = 1 - self.reach
        for k in range(size):
            w[k] = rest * best[k]
        for k in range(dual.size):
            if dual.alpha[k]:
                add(views[k], self.reach * dual.alpha[k], w)
        self.oracle.search(0, w)
        primal = squared_norm(w, size) / 2 + self.c * self.oracle.cut.violation
        if primal < self.primal:
            memcpy(&self.best[0], w, size * sizeof(double))
            self.primal, self.reach = primal, min(self.reach * 1.3, 1)
            self.slack, self.bound = self.oracle.cut.violation, self.oracle.cut.bound
        else:
            self.reach = max(self.reach * 0.7, self.least_reach)
        return 0

    cdef int add_cut(
        self, list cuts, Entries* views, Py_ssize_t n, double[:, ::1] gram
    ) except -1 nogil:
        """Append the oracle's cut, and write its products. `total` is 0 before and after."""
        cdef double* total = &self.total[0]
        cdef int64_t* places = &self.places[0]
        cdef Py_ssize_t k, count = 0
        cdef Part* part
        for part in self.oracle.cut.parts[:self.oracle.cut.n_parts]:
            add_atom(
                self.oracle.tables, &part.atom, self.oracle.cut.factor * part.coefficient, total
            )
        for k in range(n):
            gram[n, k] = gram[k, n] = multiply(views[k], total)
        for k in range(self.total.shape[0]):  # always writes, so that there is no branch
            places[count] = k
            count += total[k] != 0
        for k in range(count):
            self.values[k], total[places[k]] = total[places[k]], 0
        gram[n, n] = squared_norm(&self.values[0], count)
        with gil:
            views[n] = self.keep(cuts, count)
        return 0

    cdef Entries keep(self, list cuts, Py_ssize_t count) except *:
        cdef SparseCut cut = SparseCut.__new__(SparseCut)
        places, values = self.places.base[:count].copy(), self.values.base[:count].copy()
        cut.hold(places, values, self.total.shape[0])
        cuts.append(cut)
        return cut.view


cdef double value(const Dual* dual) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double total = 0, product
    for i in range(dual.size):
        if dual.alpha[i]:
            product = dual.alpha[i] * dual.gram[i * dual.stride + i] / 2
            for j in range(i):
                product += dual.alpha[j] * dual.gram[i * dual.stride + j]
            total += dual.alpha[i] * (dual.bounds[i] - product)
    return total


cdef double squared_norm(const double* vector, Py_ssize_t size) noexcept nogil:
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef Py_ssize_t k, j
    for k in range(0, size - 7, 8):
        for j in range(8):
            sums[j] += vector[k + j] * vector[k + j]
    for k in range(size - size % 8, size):
        sums[0] += vector[k] * vector[k]
    for j in range(1, 8):
        sums[0] += sums[j]
    return sums[0]
