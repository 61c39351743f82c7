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
