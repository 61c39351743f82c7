"""Template features: numbering tuples of nearby values, and packing them into rows.

A value is a string's number, UNKNOWN, or a place outside the sentence:
-2, -4, … before its start and -3, -5, … after its end.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.hashing cimport mix
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range


cdef enum:
    UNKNOWN = -1


@cython.final
cdef class TupleIndex:
    """Numbers tuples in order of first appearance, starting with the rows of `keys`."""

    cdef Buffer stored, slots
    cdef int64_t arity, n_slots
    cdef readonly int64_t size

    def __init__(self, const int32_t[:, ::1] keys not None):
        self.stored, self.slots = Buffer(), Buffer()
        self.size, self.arity = keys.shape[0], keys.shape[1]
        cdef size_t n_bytes = self.size * self.arity * sizeof(int32_t)
        memcpy(self.stored.reserve(n_bytes), &keys[0, 0], n_bytes)
        self.rehash()

    def __reduce__(self):
        return TupleIndex, (self.keys(),)

    def keys(self):
        keys = np.empty((self.size, self.arity), np.int32)
        cdef int32_t[:, ::1] out = keys
        memcpy(&out[0, 0], self.stored.data, self.size * self.arity * sizeof(int32_t))
        return keys

    def look_up(
        self,
        const int32_t[:, ::1] values not None,
        const int64_t[::1] starts not None,
        const int64_t[::1] tracks not None,
        const int64_t[::1] shifts not None,
        bint grow,
        int32_t[::1] out not None,
    ):
        """out[t] = the number of (values[tracks[k], t + shifts[k]] for each k), or -1."""
        check_offsets(starts, values.shape[1])
        check_range(tracks, values.shape[0])
        check_range(np.abs(shifts), 1 << 29)
        if not tracks.shape[0] == shifts.shape[0] == self.arity or out.shape[0] != values.shape[1]:
            raise ValueError("the arrays do not fit the index")
        cdef int32_t[::1] key = np.empty(self.arity + 1, np.int32)
        cdef int64_t sentence, first, end, t, k, at
        with nogil:
            for sentence in range(starts.shape[0] - 1):
                first, end = starts[sentence], starts[sentence + 1]
                for t in range(first, end):
                    for k in range(self.arity):
                        at = t + shifts[k]
                        if at < first:
                            key[k] = <int32_t>(2 * (at - first))
                        elif at >= end:
                            key[k] = <int32_t>(2 * (end - at) - 3)
                        else:
                            key[k] = values[tracks[k], at]
                    out[t] = self.number(&key[0], grow)

    cdef inline int32_t* slot_of(self, const int32_t* key) noexcept nogil:
        cdef int32_t* slots = <int32_t*>self.slots.data
        cdef const int32_t* other
        cdef uint64_t slot = 0
        cdef int64_t k
        for k in range(self.arity):
            slot = mix(slot, <unsigned int>key[k])
        while True:
            slot &= self.n_slots - 1
            if slots[slot] < 0:
                return slots + slot
            other, k = <int32_t*>self.stored.data + slots[slot] * self.arity, 0
            while k < self.arity and other[k] == key[k]:
                k += 1
            if k == self.arity:
                return slots + slot
            slot += 1

    cdef inline int32_t number(self, const int32_t* key, bint grow) except -2 nogil:
        cdef int32_t* slot = self.slot_of(key)
        if slot[0] >= 0 or not grow:
            return slot[0]
        if self.size == INT32_MAX:
            with gil:
                raise MemoryError
        cdef size_t n_bytes = self.arity * sizeof(int32_t)
        cdef char* stored = <char*>self.stored.reserve((self.size + 1) * n_bytes)
        memcpy(stored + self.size * n_bytes, key, n_bytes)
        slot[0] = <int32_t>self.size
        self.size += 1
        if 2 * self.size > self.n_slots:
            self.rehash()
        return <int32_t>(self.size - 1)

    cdef int rehash(self) except -1 nogil:
        cdef int64_t k, n_slots = 1024
        while n_slots < 4 * self.size:
            n_slots *= 2
        memset(self.slots.reserve(n_slots * sizeof(int32_t)), 255, n_slots * sizeof(int32_t))
        self.n_slots = n_slots
        for k in range(self.size):
            self.slot_of(<int32_t*>self.stored.data + k * self.arity)[0] = <int32_t>k
        return 0


def pack_rows(const int32_t[:, ::1] numbers not None, const int64_t[::1] bases not None):
    """Turn (n_templates, n_tokens) numbers into CSR rows, leaving out each -1."""
    cdef int64_t n_tokens = numbers.shape[1], t, k, count = 0
    if bases.shape[0] != numbers.shape[0]:
        raise ValueError("need one base a template")
    check_range(np.add(bases, np.max(numbers, axis=1, initial=0)), INT32_MAX)
    indptr = np.zeros(n_tokens + 1, np.int64)
    indices = np.empty(numbers.shape[0] * n_tokens + 1, np.int32)
    cdef int64_t[::1] ends = indptr
    cdef int32_t[::1] out = indices
    with nogil:
        for t in range(n_tokens):
            for k in range(numbers.shape[0]):
                out[count] = <int32_t>(bases[k] + numbers[k, t])
                count += numbers[k, t] != UNKNOWN
            ends[t + 1] = count
    return indptr, indices[:count]
