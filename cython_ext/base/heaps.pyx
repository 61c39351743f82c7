"""Any number of priority queues in one block of memory (pairing heaps; Fredman et al. 1986)."""

cimport cython
from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer


@cython.final
cdef class Heaps:
    """Entries are numbered as they come, and a heap goes by the number of its top, or EMPTY.

    The top has the highest score, and of those the lowest number. Set `size` to 0 to start again.
    """

    def __cinit__(self):
        self.storage = Buffer()

    cdef int64_t add(self, double score) except -1 nogil:
        """Return a heap of one new entry."""
        self.entries = <Entry*>self.storage.reserve((self.size + 1) * sizeof(Entry))
        self.entries[self.size] = Entry(score, EMPTY, EMPTY)
        self.size += 1
        return self.size - 1

    cdef int64_t meld(self, int64_t a, int64_t b) noexcept nogil:
        if a == EMPTY or b == EMPTY:
            return max(a, b)
        cdef Entry* entries = self.entries
        if entries[b].score > entries[a].score or (entries[b].score == entries[a].score and b < a):
            a, b = b, a
        entries[b].sibling, entries[a].child = entries[a].child, b
        return a

    cdef int64_t without_top(self, int64_t heap) noexcept nogil:
        """Meld the top's children two by two, and then those pairs from the last one back."""
        cdef int64_t rest = self.entries[heap].child, pairs = EMPTY, a, b
        while rest != EMPTY:
            a, b = rest, self.entries[rest].sibling
            rest = EMPTY if b == EMPTY else self.entries[b].sibling
            a = self.meld(a, b)
            self.entries[a].sibling, pairs = pairs, a
        heap = EMPTY
        while pairs != EMPTY:
            a, pairs = pairs, self.entries[pairs].sibling
            heap = self.meld(heap, a)
        return heap
