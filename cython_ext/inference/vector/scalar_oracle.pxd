from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.rows cimport FeatureRows


cdef class ScalarOracle(Oracle):
    cdef FeatureRows rows
    cdef double bias

    cdef int bind(self, FeatureRows rows, double bias, Py_ssize_t n_examples) except -1
    cdef double score(self, int64_t row, const double* w) except? -1 nogil
    cdef int add_bias(self, double coefficient) except -1 nogil
