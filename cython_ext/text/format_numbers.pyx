"""Numbers to the text that printf would give, without its cost."""

from cpython.conversion cimport PyOS_double_to_string
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, strlen

from svmstruct_py.cython_ext.base.buffer cimport Buffer

cdef enum:
    # " -9223372036854775808:-1.2345678e-308", and what write_real may scribble after its end.
    ENTRY_BYTES = 48

cdef double POWERS[23]
POWERS[:] = [float(f"1e{k}") for k in range(23)]
cdef char PAIRS[200]
PAIRS[:] = b"".join([b"%02d" % k for k in range(100)])


cdef inline void write_eight(char* p, uint32_t number) noexcept nogil:
    cdef uint32_t high = number // 10000u, low = number % 10000u
    memcpy(p, &PAIRS[2 * (high // 100u)], 2)
    memcpy(p + 2, &PAIRS[2 * (high % 100u)], 2)
    memcpy(p + 4, &PAIRS[2 * (low // 100u)], 2)
    memcpy(p + 6, &PAIRS[2 * (low % 100u)], 2)


cdef inline char* write_whole(char* p, int64_t number) noexcept nogil:
    cdef uint64_t rest = -<uint64_t>number if number < 0 else <uint64_t>number
    cdef char digits[48]
    cdef int first = 24
    while first == 24 or rest:
        first -= 8
        write_eight(digits + first, rest % 100000000u)
        rest //= 100000000u
    while first < 23 and digits[first] == c'0':
        first += 1
    p[0] = c'-'
    p += number < 0
    memcpy(p, digits + first, 20)
    return p + 24 - first


cdef inline char* write_real(char* p, double value) noexcept nogil:
    """Write as %.8g does; return where the text ends, or NULL to leave the value to Python.

    One multiplication by an exact power of ten gives the eight digits to within 1e-8, which
    settles their rounding unless it is nearly a tie.
    """
    cdef double size = fabs(value), scaled
    cdef char digits[16]
    cdef int shift = 0, exponent, count = 8
    cdef uint32_t rounded
    if not 1e-14 <= size < 1e7:
        return NULL
    for exponent in range(22):
        shift += size * POWERS[exponent] < 1e7
    scaled = size * POWERS[shift]
    rounded = <uint32_t>(scaled + 0.5)
    if fabs(scaled - rounded) > 0.499999 or not 10000000 <= rounded < 100000000:
        return NULL
    write_eight(digits, rounded)
    while digits[count - 1] == c'0':
        count -= 1
    exponent = 7 - shift
    p[0] = c'-'
    p += value < 0
    if -4 <= exponent < 0:
        memcpy(p, b"0.000", 5)
        memcpy(p + 1 - exponent, digits, 8)
        return p + 1 - exponent + count
    shift = max(exponent, 0) + 1
    memcpy(p, digits, 8)
    p[shift] = c'.'
    memcpy(p + shift + 1, digits + shift, 8)
    p += count + 1 if count > shift else shift
    if exponent < 0:
        memcpy(p, b"e-", 2)
        memcpy(p + 2, &PAIRS[-2 * exponent], 2)
        p += 4
    return p


cdef char* write_any_real(char* p, double value) except NULL:
    cdef char* text = PyOS_double_to_string(value, b"g", 8, 0, NULL)
    cdef size_t length = strlen(text)
    memcpy(p, text, length)
    PyMem_Free(text)
    return p + length


def format_reals(list values not None):
    """Return a line of "%.8g" for each value."""
    cdef Buffer buffer = Buffer()
    cdef char* start = <char*>buffer.reserve(len(values) * ENTRY_BYTES)
    cdef char* p = start
    cdef char* end
    cdef double value
    for value in values:
        end = write_real(p, value)
        p = end if end != NULL else write_any_real(p, value)
        p[0] = c'\n'
        p += 1
    return start[:p - start]


def format_entries(const int64_t[:] cuts not None, const int64_t[:] ids not None,
                   const double[:] values):
    """Return, from each cut to the next, " %d:%.8g" of each id and its value. None is all 1."""
    cdef bint weighted = values is not None
    if weighted and values.shape[0] != ids.shape[0]:
        raise ValueError("each id needs one value")
    cdef Buffer buffer = Buffer()
    cdef char* start
    cdef char* p
    cdef char* end
    cdef int64_t piece, k
    texts = []
    for piece in range(cuts.shape[0] - 1):
        if not 0 <= cuts[piece] <= cuts[piece + 1] <= ids.shape[0]:
            raise ValueError("the cuts must ascend among the entries")
        p = start = <char*>buffer.reserve((cuts[piece + 1] - cuts[piece]) * ENTRY_BYTES)
        for k in range(cuts[piece], cuts[piece + 1]):
            p[0] = c' '
            p = write_whole(p + 1, ids[k])
            p[0] = c':'
            if weighted:
                end = write_real(p + 1, values[k])
                p = end if end != NULL else write_any_real(p + 1, values[k])
            else:
                p[1] = c'1'
                p += 2
        texts.append(start[:p - start])
    return texts
