from libc.stdint cimport int32_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.dependency.forest cimport Forest


cdef int best_projective(Forest forest, Buffer scratch, int32_t* tree) except -1 nogil
cdef void climb(Forest forest, int32_t* tree) noexcept nogil
