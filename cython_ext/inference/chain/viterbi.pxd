from libc.stdint cimport int64_t, uint8_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, Decoder

cdef extern from "inference/chain/maxima.h" nogil:
    int64_t first_best(const double* first, const double* second, int64_t count)


cdef inline bint is_simple(const Chain* chain) noexcept nogil:
    """Say whether a state is just a label, and all tokens have the same transitions."""
    return chain.order == chain.n_levels == 1 and not chain.pair_stride and chain.steps == NULL


cdef class Viterbi(Decoder):
    cdef Buffer lattice  # (n_tokens, n_levels, n_states), as far up as a path can have come
    cdef int64_t n_states
    cdef bint is_held
    cdef const double* transitions  # of a simple chain
    cdef Buffer column_storage
    cdef double* columns  # each is copied from the transitions when it is first needed
    cdef uint8_t* has_column

    cdef inline double* states(self, const Chain* chain, int64_t t, int64_t level) noexcept nogil:
        return <double*>self.lattice.data + (t * chain.n_levels + level) * self.n_states

    cdef inline const double* column(self, int64_t label, int64_t n) noexcept nogil:
        cdef double* out = self.columns + label * n
        cdef int64_t row
        if not self.has_column[label]:
            self.has_column[label] = True
            for row in range(n):
                out[row] = self.transitions[row * n + label]
        return out

    cdef int take_transitions(self, const Chain* chain) except -1 nogil
    cdef int64_t best_last_state(self, const Chain* chain, int64_t level) noexcept nogil
