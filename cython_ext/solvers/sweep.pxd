from svmstruct_py.cython_ext.api.oracle cimport Oracle


cdef class Sweep:
    cdef Oracle oracle

    cdef int keep(self, Py_ssize_t example, const double* w) except -1 nogil
