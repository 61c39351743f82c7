from libc.stdint cimport int64_t


cdef int64_t view_number(str view) except -1
cdef str view_of(str word, int64_t view, Py_ssize_t length)
