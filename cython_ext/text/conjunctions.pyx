"""Template features: numbering tuples of nearby values, and packing them into rows.

A value is a string's number, UNKNOWN, or a place outside the sentence:
-2, -4, … before its start and -3, -5, … after its end.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from svmstruct_py.cython_ext.base import lazy_numpy as np
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.hashing cimport mix
from svmstruct_py.cython_ext.base.simd cimport prefetch
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range


cdef enum:
    UNKNOWN = -1
    TOKENS_A_BLOCK = 64


@cython.final
cdef class TupleIndex:
    """Numbers tuples in order of first appearance, starting with the rows of `keys`."""

    def __init__(self, const int32_t[:, ::1] keys not None):
        self.fill(&keys[0, 0], keys.shape[0], keys.shape[1])

    @staticmethod
    def of_flat(const int32_t[::1] keys not None, size, arity):
        if size < 0 or arity < 0 or size * arity != keys.shape[0]:
            raise ValueError("an array has the wrong type or shape")
        cdef TupleIndex index = TupleIndex.__new__(TupleIndex)
        index.fill(&keys[0], size, arity)
        return index

    cdef int fill(self, const int32_t* keys, int64_t size, int64_t arity) except -1:
        self.stored, self.slots, self.size, self.arity = Buffer(), Buffer(), size, arity
        cdef size_t n_bytes = size * arity * sizeof(int32_t)
        if n_bytes:
            memcpy(self.stored.reserve(n_bytes), keys, n_bytes)
        self.stored.reserve(0)
        return self.rehash()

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
        cdef int32_t[:, ::1] keys = np.empty((TOKENS_A_BLOCK, self.arity + 1), np.int32)
        cdef uint64_t hashes[TOKENS_A_BLOCK]
        cdef int64_t sentence = 0, block = 0, first, end, size, t, k, at
        with nogil:
            # A block's slots are on their way from memory before the first is needed.
            while block < values.shape[1]:
                size = min(values.shape[1] - block, <int64_t>TOKENS_A_BLOCK)
                for t in range(size):
                    while starts[sentence + 1] <= block + t:
                        sentence += 1
                    first, end = starts[sentence], starts[sentence + 1]
                    for k in range(self.arity):
                        at = block + t + shifts[k]
                        keys[t, k] = value_at(&values[tracks[k], 0], at, first, end)
                    hashes[t] = self.hash_of(&keys[t, 0])
                    prefetch(<int32_t*>self.slots.data + (hashes[t] & (self.n_slots - 1)))
                for t in range(size):
                    out[block + t] = self.number(&keys[t, 0], hashes[t], grow)
                block += size

    cdef int32_t find(self, const int32_t* key) noexcept nogil:
        return self.slot_of(key, self.hash_of(key))[0]

    cdef inline uint64_t hash_of(self, const int32_t* key) noexcept nogil:
        cdef uint64_t code = 0
        cdef int64_t k
        for k in range(self.arity):
            code = mix(code, <unsigned int>key[k])
        return code

    cdef inline int32_t* slot_of(self, const int32_t* key, uint64_t slot) noexcept nogil:
        cdef int32_t* slots = <int32_t*>self.slots.data
        cdef const int32_t* other
        cdef int64_t k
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

    cdef inline int32_t number(self, const int32_t* key, uint64_t code, bint grow) except -2 nogil:
        cdef int32_t* slot = self.slot_of(key, code)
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
        cdef const int32_t* key
        while n_slots < 4 * self.size:
            n_slots *= 2
        memset(self.slots.reserve(n_slots * sizeof(int32_t)), 255, n_slots * sizeof(int32_t))
        self.n_slots = n_slots
        for k in range(self.size):
            key = <int32_t*>self.stored.data + k * self.arity
            self.slot_of(key, self.hash_of(key))[0] = <int32_t>k
        return 0


def pack_rows(
    const int32_t[:, ::1] numbers not None,
    const int64_t[::1] bases not None,
    int64_t first,
    int64_t end,
    int32_t[::1] out not None,
):
    """Write some tokens of (n_templates, n_tokens) numbers row by row, leaving out each -1.

    `out` must have room for just those.
    """
    cdef int64_t t, k, count = 0, room = out.shape[0]
    if bases.shape[0] != numbers.shape[0] or not 0 <= first <= end <= numbers.shape[1]:
        raise ValueError("need one base a template, and tokens that exist")
    with nogil:
        for t in range(first, end):
            for k in range(numbers.shape[0]):
                if count < room:
                    out[count] = <int32_t>(bases[k] + numbers[k, t])
                count += numbers[k, t] != UNKNOWN
    if count != room:
        raise ValueError("the numbers do not fill their rows")
