"""The heads of lines of edges:  [qid:n] node node,  before their id:value pairs."""

from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memchr, memset, strncmp

import numpy as np

from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.cython_ext.text.symbols cimport is_blank


cdef inline bint ends_field(char c) noexcept nogil:
    return c == c'\n' or c == c'#' or is_blank(c)


cdef inline char* skip_blanks(char* p) noexcept nogil:
    while is_blank(p[0]):
        p += 1
    return p


cdef inline char* read_whole(char* p, int64_t* out) noexcept nogil:
    """Read a field such as 12, -3 or 12.0. Return where the next starts, or NULL."""
    cdef int64_t sign = -1 if p[0] == c'-' else 1, value = 0
    p += sign < 0
    if not c'0' <= p[0] <= c'9':
        return NULL
    while c'0' <= p[0] <= c'9':
        if value > (INT64_MAX - (p[0] - c'0')) // 10:
            return NULL
        value = 10 * value + (p[0] - c'0')
        p += 1
    if p[0] == c'.':
        p += 1
        while p[0] == c'0':
            p += 1
    out[0] = sign * value
    return skip_blanks(p) if ends_field(p[0]) else NULL


def scan_edges(bytes text not None):
    """Scan whole lines, each ended by a newline.

    Return a row for each edge: its line from 0, whether it has a qid, the qid, and its nodes.
    Also return the text as SVM-light lines whose label is 0, or None if no edge has more fields.
    """
    if not text.endswith(b"\n"):
        raise ValueError("the text must end with a newline")
    cdef bytearray rest = bytearray(text)
    cdef int64_t[:, ::1] heads = np.zeros((text.count(b"\n"), 5), np.int64)
    cdef char* p = rest
    cdef char* end = p + len(rest)
    cdef char* start = p
    cdef int64_t line = 0, count = 0
    cdef bint has_more = False
    with nogil:
        while p < end:
            start = p = skip_blanks(p)
            if p[0] != c'\n' and p[0] != c'#':
                heads[count, 0], heads[count, 1] = line, strncmp(p, "qid:", 4) == 0
                if heads[count, 1]:
                    p = read_whole(p + 4, &heads[count, 2])
                p = p if p == NULL else read_whole(p, &heads[count, 3])
                p = p if p == NULL else read_whole(p, &heads[count, 4])
                if p == NULL:
                    break
                if p[0] != c'\n' and p[0] != c'#':
                    has_more = True
                memset(start, c' ', p - start)
                start[0], count = c'0', count + 1
            p = <char*>memchr(p, c'\n', end - p) + 1
            line += 1
    if p == NULL:
        raise ScanError("head", line, text.split(b"\n")[line].strip().decode("utf-8", "replace"))
    return np.asarray(heads[:count]), bytes(rest) if has_more else None
