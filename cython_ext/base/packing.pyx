"""From the compact arrays of a model file to those that compute, without NumPy."""

from libc.math cimport NAN, fabs
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from svmstruct_py.cython_ext.base.plain cimport plain_codes, plain_floats, plain_indices


cdef inline uint32_t little_endian(const uint8_t* data, int size) noexcept nogil:
    if size == 1:
        return data[0]
    if size == 2:
        return data[0] | <uint32_t>data[1] << 8
    return data[0] | <uint32_t>data[1] << 8 | <uint32_t>data[2] << 16 | <uint32_t>data[3] << 24


cdef inline double real_of(uint32_t bits, int size) noexcept nogil:
    cdef float single
    if size == 4:
        memcpy(&single, &bits, 4)
        return single
    cdef int exponent = bits >> 10 & 31
    cdef int64_t digits = (bits & 1023) + (1024 if exponent else 0)
    cdef double value = <double>(digits << max(exponent, 1)) / (1 << 25)
    return NAN if exponent == 31 else -value if bits >> 15 else value


def widened(const uint8_t[::1] data not None, str narrow, str wide):
    """Return little-endian numbers as those of a wider type. Both are as NumPy names them."""
    cdef bint is_real = wide == "<f8", is_long = wide == "<i8", is_signed = narrow[1:2] == "i"
    known = ("<f2", "<f4") if is_real else ("|u1", "<u2", "<i2", "<u4", "<i4")
    if narrow not in known or wide not in ("<f8", "<i8", "<i4"):
        raise ValueError("an array is stored in an unknown way")
    cdef int size = int(narrow[2:])
    cdef int64_t k, value, count = data.shape[0] // size
    result = plain_floats(count) if is_real else plain_indices(count) if is_long else (
        plain_codes(count)
    )
    if not count:
        return result
    cdef uint8_t[::1] out = result.cast("B")
    cdef uint32_t bits
    for k in range(count):
        value = bits = little_endian(&data[k * size], size)
        if is_signed:
            value = <int16_t>bits if size == 2 else <int32_t>bits
        if is_real:
            (<double*>&out[0])[k] = real_of(bits, size)
        elif is_long:
            (<int64_t*>&out[0])[k] = value
        else:
            (<int32_t*>&out[0])[k] = <int32_t>value
    return result


def set_bits(const uint8_t[::1] bits not None, int64_t size):
    """Return the places of the bits that are set, of `size` packed ones, the highest first."""
    cdef int64_t k, place, count = 0
    if size < 0 or bits.shape[0] != size // 8 + (size % 8 > 0):
        raise ValueError("an array has the wrong type or shape")
    for k in range(bits.shape[0]):
        count += (bits[k] * <uint64_t>0x08040201 >> 3 & 0x11111111) * 0x11111111 >> 28 & 15
    result = plain_indices(count + 1)
    cdef int64_t[::1] places = result
    count = 0
    for k in range(bits.shape[0]):
        if bits[k]:
            for place in range(8 * k, min(8 * k + 8, size)):
                places[count] = place
                count += bits[k] >> (7 - place % 8) & 1
    return result[:count]


def check_sparse(
    int64_t size, const int64_t[::1] places not None, const double[::1] values not None, largest
):
    """Raise ValueError unless these are a vector's `values` at their `places`.

    The values must lie within ±largest, unless that is None.
    """
    cdef int64_t k
    cdef double limit = largest or 0
    if places.shape[0] != values.shape[0]:
        raise ValueError("an array has the wrong type or shape")
    for k in range(places.shape[0]):
        if not (places[k - 1] if k else -1) < places[k] < size:
            raise ValueError("the places of the weights are out of order or range")
        if limit and not fabs(values[k]) <= limit:
            raise ValueError(f"a number is not between -{largest:g} and {largest:g}")


def scattered(int64_t size, const int64_t[::1] places not None, const double[::1] values not None):
    """Return the vector that has `values` at `places`, and 0 elsewhere."""
    cdef int64_t k
    check_sparse(size, places, values, None)
    result = plain_floats(size)
    cdef double[::1] vector = result
    memset(&vector[0], 0, size * sizeof(double))
    for k in range(places.shape[0]):
        vector[places[k]] = values[k]
    return result
