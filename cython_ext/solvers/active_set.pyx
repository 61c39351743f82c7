"""The 1-slack dual by Newton steps on the constraints with α > 0 (Wolfe 1976; Kiwiel 1989).

    maximise  b·α - ½ αᵀGα   subject to  α >= 0,  Σα <= cap

The members' Cholesky factor is kept between solves, so a constraint comes or goes in
quadratic time. G may be singular, so the factor has a ridge. That only shortens the steps:
the gradient is the true one.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memmove

import numpy as np

from svmstruct_py.cython_ext.base.simd cimport add_scaled

# The ridge, as shares of a constraint's squared length and of its bound over the cap.
cdef double RIDGE = 1e-11, BOUND_RIDGE = 1e-7
cdef double ROUNDING = 1e-13
# Give up after so many rounds in a row that leave the members as they are.
cdef int MOST_REFINEMENTS = 4


@cython.final
cdef class ActiveSet:
    def __cinit__(self):
        self.allocate(16)

    def renumber(self, kept):
        """Of the constraints, only `kept` remain, in ascending order. All members are kept."""
        members = np.asarray(self.members)[:self.count]
        members[:] = np.searchsorted(kept, members)

    def solve(
        self,
        const double[:, ::1] gram not None,
        const double[::1] bounds not None,
        double[::1] alpha not None,
        double cap,
        double tolerance,
    ):
        """Change `alpha` until no constraint's gradient is `tolerance` above an active one's.

        Return False if rounding or an indefinite G prevents it. `alpha` may then be worse.
        """
        cdef Py_ssize_t size = alpha.shape[0]
        cdef bint done
        if not gram.shape[0] == gram.shape[1] == bounds.shape[0] == size:
            raise ValueError("the arrays differ in size")
        self.prepare(size, size)
        cdef Dual dual = Dual(size, size, &gram[0, 0], &bounds[0], &alpha[0], cap)
        with nogil:
            done = self.improve(&dual, tolerance)
        return done

    cdef int prepare(self, Py_ssize_t size, Py_ssize_t most) except -1:
        """There are `size` constraints, and may come to be `most`."""
        members = np.asarray(self.members)[:self.count].tolist()
        if len(set(members)) < self.count or not all([0 <= k < size for k in members]):
            raise ValueError("the members are not distinct constraints")
        if most > self.members.shape[0]:
            self.allocate(most + most // 4)
        return 0

    cdef bint improve(self, const Dual* dual, double tolerance) noexcept nogil:
        if self.follow(dual) and self.ascend(dual, tolerance):
            return True
        self.count = 0
        return False

    cdef int allocate(self, Py_ssize_t capacity) except -1:
        members, factor = np.zeros(capacity, np.int64), np.zeros((capacity, capacity))
        if self.count:
            members[:self.count] = self.members[:self.count]
            factor[:self.count, :self.count] = self.factor[:self.count, :self.count]
        self.members, self.factor = members, factor
        self.gradient, self.slopes, self.step, self.ones = np.zeros((4, capacity))
        return 0

    cdef bint follow(self, const Dual* dual) noexcept nogil:
        """Make the members those with α > 0."""
        cdef Py_ssize_t k
        self.gradient[:] = 0  # marks the present ones
        for k in range(self.count):
            self.gradient[self.members[k]] = 1
        self.drop_idle(dual)
        for k in range(dual.size):
            if dual.alpha[k] > 0 and not self.gradient[k] and not self.insert(dual, k):
                return False
        return True

    cdef bint ascend(self, const Dual* dual, double tolerance) noexcept nogil:
        cdef Py_ssize_t k, entering, refinements = 0
        cdef double level, least, most, largest_bound = 0
        cdef double* gradient = &self.gradient[0]
        for k in range(dual.size):
            largest_bound = max(largest_bound, fabs(dual.bounds[k]))
        tolerance = max(tolerance, ROUNDING * largest_bound)
        for _ in range(20 + 4 * dual.size):
            memcpy(gradient, dual.bounds, dual.size * sizeof(double))
            least, most = INFINITY, 0
            for k in (&self.members[0])[:self.count]:
                add_scaled(gradient, -dual.alpha[k], dual.gram + k * dual.stride, dual.size)
            for k in (&self.members[0])[:self.count]:
                least, most = min(least, gradient[k]), max(most, gradient[k])
            level, entering = max(least, 0) if self.count else 0, -1
            # The true output is a constraint too, with the gradient 0 and the α that is left.
            if self.room(dual) > ROUNDING * dual.cap:
                least = min(least, 0)
            for k in range(dual.size):
                if gradient[k] > most:
                    most, entering = gradient[k], k
            if most - least <= tolerance:
                return True
            refinements = refinements + 1 if entering < 0 else 0
            if refinements > MOST_REFINEMENTS:
                return False
            if entering >= 0 and not self.insert(dual, entering):
                return False
            if not self.climb(dual, level):
                return False
        return False

    cdef bint climb(self, const Dual* dual, double level) noexcept nogil:
        """Go to the members' optimum, dropping each whose α reaches 0 on the way.

        `level` guesses the cap's multiplier. Slopes are taken from it, which keeps their digits.
        """
        cdef Py_ssize_t k, n, blocking
        cdef double shift, length, room
        cdef double* step = &self.step[0]
        cdef double* ones = &self.ones[0]
        cdef double* alpha = dual.alpha
        cdef int64_t* members = &self.members[0]
        for k in range(self.count):
            self.slopes[k] = self.gradient[members[k]] - level
        while self.count:
            n = self.count
            for k in range(n):
                step[k], ones[k] = self.slopes[k], 1
            self.solve_lower(step)
            self.solve_lower(ones)
            shift = (multiply(ones, step, n) - self.room(dual)) / multiply(ones, ones, n)
            shift = max(shift, -level)
            level += shift
            add_scaled(step, -shift, ones, n)
            self.solve_upper(step)
            length, blocking = 1, -1
            for k in range(n):
                if not fabs(step[k]) < INFINITY:
                    return False
                if alpha[members[k]] + length * step[k] < 0:
                    length, blocking = alpha[members[k]] / -step[k], k
            for k in range(n):
                alpha[members[k]] = max(alpha[members[k]] + length * step[k], 0)
                self.slopes[k] = (1 - length) * (self.slopes[k] - shift)
            if blocking < 0:
                break
            alpha[members[blocking]] = 0
            self.remove(blocking)
        self.drop_idle(dual)
        room = self.room(dual)
        for k in range(self.count if room < 0 else 0):
            alpha[members[k]] *= dual.cap / (dual.cap - room)
        return True

    cdef double room(self, const Dual* dual) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(self.count):
            total += dual.alpha[self.members[k]]
        return dual.cap - total

    cdef bint insert(self, const Dual* dual, Py_ssize_t constraint) noexcept nogil:
        """Return False if the factor has no positive pivot for it."""
        cdef const double* row = dual.gram + constraint * dual.stride
        cdef double* column = &self.step[0]
        cdef double pivot = (1 + RIDGE) * row[constraint]
        cdef Py_ssize_t k, n = self.count
        for k in range(n):
            column[k] = row[self.members[k]]
        self.solve_lower(column)
        pivot += BOUND_RIDGE * fabs(dual.bounds[constraint]) / dual.cap
        pivot -= multiply(column, column, n)
        if not 0 < pivot < INFINITY:
            return False
        for k in range(n):
            self.factor[k, n] = column[k]
        self.factor[n, n], self.members[n], self.count = sqrt(pivot), constraint, n + 1
        return True

    cdef void drop_idle(self, const Dual* dual) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.count - 1, -1, -1):
            if not dual.alpha[self.members[k]] > 0:
                self.remove(k)

    cdef void remove(self, Py_ssize_t place) noexcept nogil:
        """Close up a column, and rotate the rows below it back into a triangle."""
        cdef Py_ssize_t i, j, n = self.count - 1
        cdef double norm, cosine, sine
        cdef double* upper
        cdef double* lower
        for i in range(n + 1):
            j = max(place, i - 1)
            memmove(&self.factor[i, j], &self.factor[i, j] + 1, (n - j) * sizeof(double))
        for i in range(place, n):
            self.members[i], self.slopes[i] = self.members[i + 1], self.slopes[i + 1]
            upper, lower = &self.factor[i, 0], &self.factor[i + 1, 0]
            norm = sqrt(upper[i] * upper[i] + lower[i] * lower[i])
            cosine, sine = upper[i] / norm, lower[i] / norm
            for j in range(i, n):
                upper[j], lower[j] = (
                    cosine * upper[j] + sine * lower[j], cosine * lower[j] - sine * upper[j]
                )
        self.count = n

    cdef void solve_lower(self, double* x) noexcept nogil:
        """x = R⁻ᵀx"""
        cdef Py_ssize_t k
        for k in range(self.count):
            x[k] /= self.factor[k, k]
            add_scaled(x + k + 1, -x[k], &self.factor[k, k] + 1, self.count - k - 1)

    cdef void solve_upper(self, double* x) noexcept nogil:
        """x = R⁻¹x"""
        cdef Py_ssize_t k
        for k in range(self.count - 1, -1, -1):
            x[k] -= multiply(&self.factor[k, k] + 1, x + k + 1, self.count - k - 1)
            x[k] /= self.factor[k, k]


cdef inline double multiply(const double* a, const double* b, Py_ssize_t size) noexcept nogil:
    cdef double[4] sums = [0, 0, 0, 0]
    cdef Py_ssize_t k, j
    for k in range(0, size - 3, 4):
        for j in range(4):
            sums[j] += a[k + j] * b[k + j]
    for k in range(size - size % 4, size):
        sums[0] += a[k] * b[k]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])
