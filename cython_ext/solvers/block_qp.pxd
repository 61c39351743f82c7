cdef struct BlockQP:
    Py_ssize_t size
    const double* gram  # (size, size)
    double* alpha
    double* gradient
    double cap
    double coupling


cdef double ascend(
    BlockQP* qp, double tolerance, double shrinkage, Py_ssize_t max_steps
) noexcept nogil


cdef inline void move(BlockQP* qp, Py_ssize_t constraint, double step) noexcept nogil:
    cdef const double* row = qp.gram + constraint * qp.size
    cdef double coupling = qp.coupling
    cdef Py_ssize_t c
    qp.alpha[constraint] += step
    for c in range(qp.size):
        qp.gradient[c] -= step * (row[c] + coupling)
