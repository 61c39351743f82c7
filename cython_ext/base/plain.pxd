# Arrays that need no NumPy: Python's memoryviews, which `np.asarray` wraps without a copy.
# Their entries are not set.

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int64_t


cdef inline object plain(int64_t size, int64_t item_bytes, str kind):
    # An empty bytearray is not aligned.
    storage = PyByteArray_FromStringAndSize(NULL, max(size, 1) * item_bytes)
    return memoryview(storage).cast(kind)[:size]


cdef inline object plain_floats(int64_t size):
    return plain(size, 8, "d")


cdef inline object plain_indices(int64_t size):
    return plain(size, 8, "l" if sizeof(long) == 8 else "q")


cdef inline object plain_codes(int64_t size):
    return plain(size, 4, "i")


cdef inline object plain_flags(int64_t size):
    return plain(size, 1, "B")
