"""Numbering the distinct fields of a text, so that Python sees each only once."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.hashing cimport mix


cdef inline uint64_t hash_of(const char* text, int64_t length) noexcept nogil:
    """The last eight bytes overlap those before."""
    cdef uint64_t code = length, word = 0
    cdef int64_t k = 0
    if length < 8:
        for k in range(length):
            word = word << 8 | <unsigned char>text[k]
    else:
        while k + 8 < length:
            memcpy(&word, text + k, 8)
            code, k = mix(code, word), k + 8
        memcpy(&word, text + length - 8, 8)
    return mix(mix(code, word), 0)


@cython.final
cdef class Symbols:
    """A hash table of slices of UTF-8 text, which must outlive it."""

    def __cinit__(self):
        self.entries, self.slots = Buffer(), Buffer()
        self.n_slots = 64
        self.grow()

    cdef inline int32_t* slot_of(
        self, const char* text, int64_t length, uint64_t code
    ) noexcept nogil:
        cdef int32_t* slots = <int32_t*>self.slots.data
        cdef Symbol* entry
        cdef int64_t slot = code & (self.n_slots - 1)
        while slots[slot] >= 0:
            entry = <Symbol*>self.entries.data + slots[slot]
            if entry.hash == code and entry.length == length:
                if memcmp(entry.text, text, length) == 0:
                    break
            slot = (slot + 1) & (self.n_slots - 1)
        return slots + slot

    cdef int32_t find(self, const char* text, int64_t length) noexcept nogil:
        """Return -1 for a new text."""
        return self.slot_of(text, length, hash_of(text, length))[0]

    cdef int32_t intern(self, const char* text, int64_t length) except -1 nogil:
        cdef uint64_t code = hash_of(text, length)
        cdef int32_t* slot = self.slot_of(text, length, code)
        if slot[0] >= 0:
            return slot[0]
        cdef Symbol* entry = <Symbol*>self.entries.reserve((self.count + 1) * sizeof(Symbol))
        entry[self.count] = Symbol(text, length, code)
        slot[0] = <int32_t>self.count
        self.count += 1
        if 2 * self.count > self.n_slots:
            self.grow()
        return <int32_t>(self.count - 1)

    cdef int grow(self) except -1 nogil:
        cdef int32_t* slots = <int32_t*>self.slots.reserve(4 * self.n_slots * sizeof(int32_t))
        cdef int64_t k, slot
        self.n_slots *= 4
        memset(slots, 255, self.n_slots * sizeof(int32_t))
        for k in range(self.count):
            slot = (<Symbol*>self.entries.data)[k].hash & (self.n_slots - 1)
            while slots[slot] >= 0:
                slot = (slot + 1) & (self.n_slots - 1)
            slots[slot] = <int32_t>k
        return 0

    cdef list strings(self):
        cdef Symbol* entries = <Symbol*>self.entries.data
        return [entries[k].text[:entries[k].length].decode("utf-8") for k in range(self.count)]
