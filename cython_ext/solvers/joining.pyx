"""The copies of w on which groups of working sets are visited at once, and joining them.

`learners/svm/proximal.py` has the method. A weight's share is 1 over the groups that move it.
"""

cimport cython
from libc.stdint cimport int64_t

cdef extern from "solvers/joining.h" nogil:
    ctypedef struct Vectors:
        double* centre
        double* sums
        double* mean
        double* copies
        float* shares
        int64_t size, n_copies, stride
        double damping

    void open_copies(const Vectors* vectors, double noise)
    void join_copies(const Vectors* vectors, double weight, double* lag)


@cython.final
cdef class Copies:
    """Threads may call the methods for different stretches of the vectors.

    The first row of `room` holds the mean of the centres, and the others are the copies.
    """

    cdef double[::1] centre, sums
    cdef double[:, ::1] room
    cdef float[::1] shares
    cdef double damping

    def __init__(self, centre, sums, room, shares, double damping):
        if not len(centre) == len(sums) <= min(room.shape[1], len(shares)) or len(room) < 2:
            raise ValueError("the vectors do not fit each other")
        self.centre, self.sums, self.room, self.shares = centre, sums, room, shares
        self.damping = damping

    def open(self, int64_t first, int64_t end, double noise):
        """Set the copies to the damped w. Where a sum is below `noise`, the weight starts at 0."""
        cdef Vectors vectors = self.stretch(first, end)
        with nogil:
            open_copies(&vectors, noise)

    def join(self, int64_t first, int64_t end, double weight):
        """Take in what the copies gained, move the mean by `weight`, and set the copies anew.

        Return ½‖sums - centre‖².
        """
        cdef Vectors vectors = self.stretch(first, end)
        cdef double lag
        with nogil:
            join_copies(&vectors, weight, &lag)
        return lag

    cdef Vectors stretch(self, int64_t first, int64_t end) except *:
        if not 0 <= first <= self.centre.shape[0]:
            raise IndexError(f"no weight {first}")
        return Vectors(
            &self.centre[first], &self.sums[first], &self.room[0, first], &self.room[1, first],
            &self.shares[first], min(end, self.centre.shape[0]) - first, self.room.shape[0] - 1,
            self.room.shape[1], self.damping,
        )
