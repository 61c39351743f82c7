"""The interface of a chain search. It decodes part scores and never sees weights."""

from libc.stdint cimport int32_t, int64_t


cdef class Decoder:
    cdef void hold(self, bint is_held) noexcept nogil:
        """With True, promise that no table of transitions changes in place until the next call."""

    cdef int forward(self, const Chain* chain, double* best_by_level) except -1 nogil:
        """Write the best score found at each level, or -inf where there is no path."""
        with gil:
            raise NotImplementedError

    cdef void trace(self, const Chain* chain, int64_t level, int32_t* path) noexcept nogil:
        """Write the path behind a finite score of the last `forward`."""
