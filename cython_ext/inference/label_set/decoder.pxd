from libc.stdint cimport int32_t, int64_t, uint8_t


# A set scores its labels' `unary`, and `pairs[e]` for each edge e with both ends on.
cdef struct SetScores:
    const double* unary
    const double* pairs


cdef class LabelSearch:
    cdef readonly int64_t n_labels
    cdef readonly object edges
    cdef const int32_t[:, ::1] ends

    cdef int best(self, SetScores scores, uint8_t* on) except -1 nogil
    cdef double marginals(self, SetScores scores, double* unary, double* pairs) noexcept nogil
    cdef const double* best_by_counts(
        self, SetScores scores, const uint8_t* truth, int64_t n_true
    ) except NULL nogil
    cdef void trace(self, SetScores scores, int64_t tp, int64_t fp, uint8_t* on) noexcept nogil
