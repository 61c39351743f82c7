"""What a search over sets of labels offers. It works from part scores, and serves one thread."""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t


cdef class LabelSearch:
    """`edges` is (n_edges, 2): the pairs of labels that have a weight."""

    def fork(self):
        raise NotImplementedError

    cdef int best(self, SetScores scores, uint8_t* on) except -1 nogil:
        """Write a highest-scoring set to `on`. Ties leave labels off."""
        with gil:
            raise NotImplementedError

    cdef double marginals(self, SetScores scores, double* unary, double* pairs) noexcept nogil:
        """Write how likely each label is to be on, and both ends of each edge. Return log Z."""
        return NAN

    cdef const double* best_by_counts(
        self, SetScores scores, const uint8_t* truth, int64_t n_true
    ) except NULL nogil:
        """Return the best score by (true labels on, other labels on), each from none to all."""
        with gil:
            raise NotImplementedError

    cdef void trace(self, SetScores scores, int64_t tp, int64_t fp, uint8_t* on) noexcept nogil:
        """Write the set behind one entry of the last `best_by_counts`."""
