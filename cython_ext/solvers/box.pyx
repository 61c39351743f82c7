"""The dual of an SVM on a dense Gram matrix K, by steps in one or two coordinates:

    maximise  targets·β - ½ βᵀKβ   subject to  lower <= β <= upper
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer

cdef extern from "solvers/box.h" nogil:
    int64_t first_largest(const double* values, int64_t count)
    void move_pair(
        double* slopes, double* gradient, double step, const double* up, const double* down,
        const double* ceiling, int64_t count,
    )
    void move_one(
        double* slopes, double* gradient, double step, const double* row, const double* ceiling,
        const double* floor, int64_t count,
    )
    void pair_gains(
        double* gains, const double* gradient, const double* floor, const double* diagonal,
        double top, const double* row, double own, int64_t count,
    )

# Stands in for a curvature of 0 or less, so that the step runs to a bound.
cdef double FLAT = 1e-300


@cython.final
cdef class Box:
    """β and its gradient are improved in place. If `balanced`, Σβ is kept."""

    cdef const double[:, ::1] gram
    cdef double[::1] beta, gradient
    cdef const double[::1] lower, upper
    cdef bint balanced
    cdef int64_t n
    cdef Buffer storage
    cdef double* diagonal
    cdef double* ceiling
    cdef double* floor
    cdef double* slopes
    cdef readonly double gain  # of the objective, so far

    def __init__(self, gram, beta, gradient, lower, upper, bint balanced):
        cdef int64_t k, n = len(beta)
        if not n or gram.shape != (n, n) or not n == len(gradient) == len(lower) == len(upper):
            raise ValueError("need a square matrix, and one value of each kind for each row")
        self.gram, self.beta, self.gradient = gram, beta, gradient
        self.lower, self.upper, self.balanced, self.n = lower, upper, balanced, n
        self.storage = Buffer()
        self.diagonal = <double*>self.storage.reserve(4 * n * sizeof(double))
        self.ceiling, self.floor = self.diagonal + n, self.diagonal + 2 * n
        self.slopes = self.diagonal + 3 * n
        for k in range(n):
            self.diagonal[k] = self.gram[k, k]
            self.shift(k, 0)

    cpdef double violation(self) noexcept nogil:
        """Return the steepest slope: of one coordinate, or if `balanced` of a pair."""
        cdef double top = -INFINITY, bottom = INFINITY
        cdef int64_t k
        for k in range(self.n):
            top = max(top, self.gradient[k] + self.ceiling[k])
            bottom = min(bottom, self.gradient[k] + self.floor[k])
        return max(top - bottom if self.balanced else max(top, -bottom), 0)

    def run(self, double tolerance, int64_t max_steps, double enough=INFINITY):
        """Step until the violation is within the tolerance, or the gain is more than `enough`."""
        with nogil:
            if self.balanced:
                self.run_pairs(tolerance, max_steps, enough)
            else:
                self.run_singles(tolerance, max_steps, enough)

    cdef void run_pairs(self, double tolerance, int64_t max_steps, double enough) noexcept nogil:
        """The steepest coordinate that can rise is paired with the one that promises the most
        gain (Fan, Chen and Lin 2005).
        """
        cdef double* gradient = &self.gradient[0]
        cdef double step = 0, slope, curvature, top
        cdef int64_t up = 0, down = 0, n = self.n
        while True:
            move_pair(
                self.slopes, gradient, step, &self.gram[up, 0], &self.gram[down, 0], self.ceiling, n
            )
            up = first_largest(self.slopes, n)
            top = self.slopes[up]
            if max_steps <= 0 or self.gain > enough or top == -INFINITY:
                return
            pair_gains(
                self.slopes, gradient, self.floor, self.diagonal,
                top, &self.gram[up, 0], self.diagonal[up], n,
            )
            down = first_largest(self.slopes, n)
            slope = top - (gradient[down] + self.floor[down])
            if not slope > 0 or (slope <= tolerance and self.violation() <= tolerance):
                return
            curvature = self.diagonal[up] + self.diagonal[down] - 2 * self.gram[up, down]
            step = min(
                slope / max(curvature, FLAT),
                self.upper[up] - self.beta[up],
                self.beta[down] - self.lower[down],
            )
            self.shift(up, step)
            self.shift(down, -step)
            self.gain += step * (slope - step * curvature / 2)
            max_steps -= 1

    cdef void run_singles(self, double tolerance, int64_t max_steps, double enough) noexcept nogil:
        cdef double* gradient = &self.gradient[0]
        cdef double step = 0
        cdef int64_t k = 0, n = self.n
        while True:
            move_one(self.slopes, gradient, step, &self.gram[k, 0], self.ceiling, self.floor, n)
            k = first_largest(self.slopes, n)
            if max_steps <= 0 or self.gain > enough or not self.slopes[k] > tolerance:
                return
            step = gradient[k] / max(self.diagonal[k], FLAT)
            step = min(max(step, self.lower[k] - self.beta[k]), self.upper[k] - self.beta[k])
            self.shift(k, step)
            self.gain += step * (gradient[k] - step * self.diagonal[k] / 2)
            max_steps -= 1

    cdef inline void shift(self, int64_t k, double step) noexcept nogil:
        """Move one coordinate, exactly onto a bound that it reaches."""
        if step >= self.upper[k] - self.beta[k]:
            self.beta[k] = self.upper[k]
        elif step <= self.lower[k] - self.beta[k]:
            self.beta[k] = self.lower[k]
        else:
            self.beta[k] += step
        self.ceiling[k] = 0 if self.beta[k] < self.upper[k] else -INFINITY
        self.floor[k] = 0 if self.beta[k] > self.lower[k] else INFINITY
