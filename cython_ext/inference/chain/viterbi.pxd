from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, Decoder


cdef class Viterbi(Decoder):
    cdef Buffer lattice  # (n_tokens, n_levels, n_states), as far up as a path can have come
    cdef int64_t n_states

    cdef inline double* states(self, const Chain* chain, int64_t t, int64_t level) noexcept nogil:
        return <double*>self.lattice.data + (t * chain.n_levels + level) * self.n_states

    cdef int64_t best_last_state(self, const Chain* chain, int64_t level) noexcept nogil
