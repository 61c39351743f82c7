cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport MAX_ORDER, Chain


@cython.final
cdef class ForwardBackward:
    cdef int64_t n_labels, n_states
    cdef int order
    # What `run` finds: by token and label; by token and pair, if the pairs' scores vary;
    # and by order, each transition's expected count.
    cdef double* unary
    cdef double* pairs
    cdef double* counts[MAX_ORDER + 1]

    # By order: the transitions last seen; and the exponentials of their sums up to that
    # order, less `shifts`, as they are and with the oldest label last.
    cdef double* seen[MAX_ORDER + 1]
    cdef double* factors[MAX_ORDER + 1]
    cdef double* transposed[MAX_ORDER + 1]
    cdef double shifts[MAX_ORDER + 1]
    cdef bint is_moderate
    cdef double* alphas
    cdef double* betas
    cdef double* scratch
    cdef int32_t* steps
    cdef int32_t* jumps
    cdef Buffer table_storage, storage, step_storage

    cdef double run(self, const Chain* chain) except? -1 nogil
    cdef double log_partition(self, const Chain* chain) except? -1 nogil
    cdef bint allows_products(self, const Chain* chain) noexcept nogil
    cdef int lay_out(self, const Chain* chain) except -1 nogil
    cdef void clique_scores(self, const Chain* chain, int64_t t, double* out) noexcept nogil
    cdef bint update_factors(self, const Chain* chain) noexcept nogil
    cdef double scaled_forward(self, const Chain* chain) noexcept nogil
    cdef void scaled_backward(self, int64_t n_tokens) noexcept nogil
    cdef void scaled_counts(self, int64_t n_tokens) noexcept nogil
    cdef void extend(self, const Chain* chain, int64_t t) noexcept nogil
    cdef double in_logarithms(self, const Chain* chain) noexcept nogil
