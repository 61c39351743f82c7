from svmstruct_py.cython_ext.solvers.block cimport Block
from svmstruct_py.cython_ext.api.oracle cimport Oracle


cdef dict dump_blocks(Block** heads, Py_ssize_t n_examples)
cdef int load_blocks(Block** heads, Oracle oracle, arrays) except -1
