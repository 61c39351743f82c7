"""The columns of sparse rows: their moments, and their values in other units."""

from libc.math cimport fmax, fmin
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table

# A test value may be any multiple of its column's unit, and its square must stay finite.
cdef double LARGEST = 1e50

cdef enum:
    COUNT, MEAN, SQUARES, LOW, N_LOW, HIGH, N_HIGH, N_MOMENTS


def moments(FeatureRows rows not None):
    """Describe each column's entries that are not 0, in seven rows.

    They are the count, the mean and the squared distances from the mean of the entries between
    the extremes; the lowest value and its count; and the highest value and its count.
    No row may repeat a feature.
    """
    cdef Table table = rows.place(0, 1)
    result = np.zeros((rows.n_features, N_MOMENTS))
    result[:, LOW], result[:, HIGH] = np.inf, -np.inf
    cdef double[:, ::1] out = result
    cdef double* own
    cdef double value, step
    cdef int64_t k
    with nogil:
        for k in range(table.indptr[table.n_rows]):
            own, value = &out[table.indices[k], 0], 1 if table.values == NULL else table.values[k]
            if value:
                own[LOW] = value if value < own[LOW] else own[LOW]
                own[HIGH] = value if value > own[HIGH] else own[HIGH]
        for k in range(table.indptr[table.n_rows]):
            own, value = &out[table.indices[k], 0], 1 if table.values == NULL else table.values[k]
            own[N_LOW] += value == own[LOW]
            own[N_HIGH] += value == own[HIGH]
            if value and own[LOW] < value < own[HIGH]:  # Welford's (1962) update
                own[COUNT] += 1
                step = value - own[MEAN]
                own[MEAN] += step / own[COUNT]
                own[SQUARES] += step * (value - own[MEAN])
    return np.ascontiguousarray(result.T)


def standardised(
    FeatureRows rows not None, const double[::1] centres not None, const double[::1] units not None
):
    """Return the rows with (value - centre) / unit for each value, the absent ones included."""
    if not centres.shape[0] == units.shape[0] == rows.n_features:
        raise ValueError("need one centre and unit a feature")
    cdef Table table = rows.place(0, 1)
    cdef const int32_t[::1] centred = np.flatnonzero(centres).astype(np.int32)
    cdef int64_t row, k, size = 0
    cdef int32_t feature
    cdef double value
    cdef int64_t room = table.indptr[table.n_rows] + table.n_rows * centred.shape[0]
    cdef int64_t[::1] indptr = np.zeros(table.n_rows + 1, np.int64)
    cdef int32_t[::1] indices = np.empty(room, np.int32)
    cdef double[::1] values = np.empty(room), held = np.zeros(rows.n_features)
    with nogil:
        for row in range(table.n_rows):
            for k in range(table.indptr[row], table.indptr[row + 1]):
                feature, value = table.indices[k], 1 if table.values == NULL else table.values[k]
                if centres[feature]:
                    held[feature] = value
                elif value:
                    indices[size], values[size] = feature, in_units(value, units[feature])
                    size += 1
            for k in range(centred.shape[0]):
                feature = centred[k]
                value, held[feature] = held[feature] - centres[feature], 0
                if value:
                    indices[size], values[size] = feature, in_units(value, units[feature])
                    size += 1
            indptr[row + 1] = size
    return FeatureRows(indptr, indices[:size], values[:size], rows.n_features)


cdef inline double in_units(double value, double unit) noexcept nogil:
    value /= unit
    return value if -LARGEST < value < LARGEST else fmax(fmin(value, LARGEST), -LARGEST)
