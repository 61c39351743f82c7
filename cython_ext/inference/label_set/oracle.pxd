from libc.stdint cimport int64_t, uint8_t

from svmstruct_py.cython_ext.inference.label_set.decoder cimport LabelSearch, SetScores
from svmstruct_py.cython_ext.api.oracle cimport Oracle


cdef class LabelSets(Oracle):
    cdef tuple arguments
    cdef LabelSearch searcher
    cdef int64_t n_labels, bias_base
    cdef double bias
    cdef double[::1] unary

    cdef inline int both(self, const uint8_t* on, int64_t edge) noexcept nogil:
        return on[self.searcher.ends[edge, 0]] & on[self.searcher.ends[edge, 1]]

    cdef int score(self, int64_t example, const double* w, SetScores* scores) except -1 nogil
    cdef int add_differences(
        self, int64_t example, const uint8_t* truth, const uint8_t* found
    ) except -1 nogil
