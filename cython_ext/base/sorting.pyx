"""Sorting no more of a list than is needed (Martínez 2004, partial quicksort)."""

from libc.stdint cimport int64_t, uint64_t

from svmstruct_py.cython_ext.base.hashing cimport mix


cdef enum:
    SHORT = 12


cdef inline bint before(Item a, Item b) noexcept nogil:
    return (a.key < b.key) | ((a.key == b.key) & (a.row < b.row))


cdef inline int64_t choose_pivot(const Item* items, int64_t size, int64_t count) noexcept nogil:
    """Take the median of three scattered items, or the least if few are wanted."""
    cdef uint64_t state = mix(size, items[0].row + 1)
    cdef int64_t a = state % size, b = mix(state, 1) % size, c = mix(state, 2) % size
    if before(items[b], items[a]):
        a, b = b, a
    if before(items[c], items[b]):
        b, c = c, b
        if before(items[b], items[a]):
            a, b = b, a
    return a if 8 * count < size else b


cdef void sort_first(Item* items, int64_t size, int64_t count) noexcept nogil:
    """Put the `count` least items first, by key and then by row. Rows differ; no key is NaN.

    O(size + count log count) expected time.
    """
    cdef Item pivot, item
    cdef int64_t i, place
    while size > SHORT and count > 0:
        place = choose_pivot(items, size, count)
        pivot, items[place] = items[place], items[size - 1]
        place = 0
        for i in range(size - 1):  # always swaps, so that there is no branch to mispredict
            item, items[i] = items[i], items[place]
            items[place] = item
            place += before(item, pivot)
        items[size - 1] = items[place]
        items[place] = pivot
        if count <= place + 1:
            size = place
        elif 2 * place < size:
            sort_first(items, place, place)
            items, size, count = items + place + 1, size - place - 1, count - place - 1
        else:
            sort_first(items + place + 1, size - place - 1, count - place - 1)
            size = count = place
    for i in range(1, size if count > 0 else 0):
        item, place = items[i], i
        while place and before(item, items[place - 1]):
            items[place] = items[place - 1]
            place -= 1
        items[place] = item
