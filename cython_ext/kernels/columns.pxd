cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from svmstruct_py.cython_ext.kernels.points cimport Points


cdef enum:
    TILE = 32  # columns whose dot products with one row are held in registers
    PANEL = 256  # columns that are worked on together
    MOST_INDICATORS = 255


@cython.final
cdef class Columns:
    cdef readonly Points sources
    cdef readonly int64_t size, n_panels
    cdef readonly bint counting
    cdef int32_t[::1] places  # by feature: its place in a tile, or -1
    cdef double[:, :, ::1] tiles
    cdef uint8_t[:, :, ::1] marks  # in place of the tiles when counting: a panel each
    cdef int64_t[::1] starts  # by feature: where its list starts
    cdef int32_t[::1] listed
    cdef double[::1] values
    cdef double[::1] squared_norms
    cdef int16_t[::1] lengths  # when counting: what each column adds to a place in `lookup`
    cdef double[::1] lookup
