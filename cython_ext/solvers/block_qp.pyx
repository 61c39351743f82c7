"""The dual over the constraints that share one slack, by pairwise steps (SMO).

    maximise  b·α - ½ αᵀ(G + coupling)α   subject to  α >= 0,  Σα <= cap

`coupling` is added to every entry of G; it is how a squared slack enters. The
true output is an implicit constraint with gradient 0 that holds cap - Σα, so every
step moves mass between two constraints. The second is chosen by the gain it
promises (Fan, Chen and Lin 2005).
"""

from libc.math cimport INFINITY


cdef enum:
    TRUTH = -1


cdef double ascend(
    BlockQP* qp, double tolerance, double shrinkage, Py_ssize_t max_steps
) noexcept nogil:
    """Improve α and keep its gradient up to date; return the last spread of the gradient.

    Stops when the spread is down to `tolerance`, or to `shrinkage` times its first value.
    """
    cdef Py_ssize_t n = qp.size, c, up, down
    cdef double* alpha = qp.alpha
    cdef double* gradient = qp.gradient
    cdef double top, room, spread = 0, slope, curvature, own, step, gain, best_gain, best_step
    cdef Py_ssize_t n_steps
    for n_steps in range(max_steps):
        up, top, room = TRUTH, 0, qp.cap
        for c in range(n):
            room -= alpha[c]
            if gradient[c] > top:
                up, top = c, gradient[c]
        own = 0 if up == TRUTH else qp.gram[up * n + up]

        down, spread, best_gain, best_step = up, 0, 0, 0
        if up != TRUTH and (room > 1e-15 * qp.cap or qp.cap == INFINITY):
            curvature = own + qp.coupling
            best_step = top / curvature if top < room * curvature else room
            down, spread = TRUTH, top
            best_gain = best_step * (top - 0.5 * best_step * curvature)
        for c in range(n):
            slope = top - gradient[c]
            if alpha[c] <= 0 or slope <= 0:
                continue
            curvature = own + qp.gram[c * n + c]
            curvature += qp.coupling if up == TRUTH else -2 * qp.gram[up * n + c]
            step = slope / curvature if slope < alpha[c] * curvature else alpha[c]
            gain = step * (slope - 0.5 * step * curvature)
            spread = max(spread, slope)
            if gain > best_gain:
                down, best_gain, best_step = c, gain, step
        if n_steps == 0:
            tolerance = max(tolerance, shrinkage * spread)
        if spread <= tolerance or down == up:
            break
        if up != TRUTH:
            move(qp, up, best_step)
        if down != TRUTH:
            move(qp, down, -best_step)
    return spread


def solve_block(
    const double[:, ::1] gram not None,
    double[::1] alpha not None,
    double[::1] gradient not None,
    double cap,
    double tolerance,
    Py_ssize_t max_steps,
):
    """Run `ascend` in place, with no coupling; return whether it reached `tolerance`."""
    if not gram.shape[0] == gram.shape[1] == alpha.shape[0] == gradient.shape[0]:
        raise ValueError("the arrays differ in size")
    cdef BlockQP qp = BlockQP(alpha.shape[0], &gram[0, 0], &alpha[0], &gradient[0], cap, 0)
    cdef double spread
    with nogil:
        spread = ascend(&qp, tolerance, 0, max_steps)
    return spread <= tolerance
