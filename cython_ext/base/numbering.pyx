"""From the user's feature ids to their places among the ids that a model knows."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from svmstruct_py.cython_ext.base.plain cimport (
    plain_codes, plain_flags, plain_floats, plain_indices
)


cpdef bint is_compact(int64_t largest, int64_t count):
    """Say whether a table with a place for every number up to the largest is affordable."""
    return largest < 4 * count + (1 << 22)


cdef int compare(const void* a, const void* b) noexcept nogil:
    return ((<int64_t*>a)[0] > (<int64_t*>b)[0]) - ((<int64_t*>a)[0] < (<int64_t*>b)[0])


def distinct(const int64_t[::1] ids not None):
    """Return the ids that occur, ascending."""
    cdef int64_t k, largest = 0, count = 0, size = ids.shape[0]
    cdef unsigned char[::1] seen
    for k in range(size):
        if ids[k] < 0:
            raise ValueError("an id is below 0")
        largest = max(largest, ids[k])
    result = plain_indices(size)
    cdef int64_t[::1] found = result
    if is_compact(largest, size):
        seen = plain_flags(largest + 1)
        memset(&seen[0], 0, largest + 1)
        for k in range(size):
            seen[ids[k]] = True
        for k in range(largest + 1):
            if seen[k]:
                found[count] = k
                count += 1
    else:
        found[:] = ids
        qsort(&found[0], size, sizeof(int64_t), compare)
        for k in range(size):
            if count == 0 or found[k] != found[count - 1]:
                found[count] = found[k]
                count += 1
    return result[:count]


@cython.final
cdef class Numbering:
    """An id's number is its place in `ids`, which ascend."""

    def __init__(self, ids):
        self.ids = ids
        self.known = ids
        cdef int64_t k, count = self.known.shape[0]
        for k in range(count):
            if self.known[k] <= (self.known[k - 1] if k else -1):
                raise ValueError("the ids must ascend from 0 or more")
        cdef int64_t largest = self.known[count - 1] if count else 0
        self.table = plain_codes(largest + 2 if is_compact(largest, count) else 0)
        self.table[:] = -1
        for k in range(count if self.table.shape[0] else 0):
            self.table[self.known[k]] = <int32_t>k

    def __len__(self):
        return self.known.shape[0]

    def __reduce__(self):
        return Numbering, (self.ids,)

    cdef int32_t search(self, int64_t id_) noexcept nogil:
        cdef int64_t low = 0, size = self.known.shape[0]
        while size > 1:
            low += size // 2 if self.known[low + size // 2] <= id_ else 0
            size -= size // 2
        return <int32_t>low if self.known[low] == id_ else -1

    cdef int32_t number(self, int64_t id_) noexcept nogil:
        cdef int64_t last = self.table.shape[0] - 1
        return self.search(id_) if last < 0 else self.table[min(<size_t>id_, <size_t>last)]

    def numbers(self, const int64_t[:] ids not None):
        """Return each id's number, or -1."""
        result = plain_codes(ids.shape[0])
        cdef int32_t[::1] numbers = result
        cdef const int32_t* table = &self.table[0]
        cdef int64_t k, last = self.table.shape[0] - 1
        with nogil:
            if last < 0:
                for k in range(ids.shape[0]):
                    numbers[k] = self.search(ids[k])
            else:
                for k in range(ids.shape[0]):
                    numbers[k] = table[min(<size_t>ids[k], <size_t>last)]
        return result

    def rows(self, indptr, ids, values):
        """Return the three arrays of a CSR matrix, with numbers for ids, less the unknown ids."""
        numbers = self.numbers(ids)
        cdef const int32_t[::1] view = numbers
        cdef int32_t signs = 0
        cdef int64_t k
        for k in range(view.shape[0]):
            signs |= view[k]
        return without_unknown(indptr, numbers, values) if signs < 0 else (indptr, numbers, values)


cdef tuple without_unknown(const int64_t[:] indptr, all_numbers, const double[:] values):
    """The numbers move up in their own array."""
    cdef int32_t[::1] numbers = all_numbers
    cdef bint weighted = values is not None
    cdef int64_t row, k, count = 0, size = numbers.shape[0]
    if weighted and values.shape[0] != size:
        raise ValueError("each entry needs one value")
    for row in range(indptr.shape[0]):
        if not (indptr[row - 1] if row else 0) <= indptr[row] <= (size if row else 0):
            raise ValueError("the offsets must climb from 0 among the entries")
    offsets, kept_values = plain_indices(indptr.shape[0]), plain_floats(size * weighted)
    cdef int64_t[::1] ends = offsets
    cdef double[::1] kept = kept_values
    with nogil:
        for row in range(indptr.shape[0]):
            for k in range(indptr[row - 1] if row else 0, indptr[row]):
                numbers[count] = numbers[k]
                if weighted:
                    kept[count] = values[k]
                count += numbers[k] >= 0
            ends[row] = count
    return offsets, all_numbers[:count], kept_values[:count] if weighted else None
