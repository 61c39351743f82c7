"""CoNLL and CoNLL-U lines to a matrix of numbered fields."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memchr, strncmp

import numpy as np

from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.cython_ext.text.symbols cimport Symbols, is_blank


cdef enum Line:
    WORD
    BREAK
    OTHER
    BAD_ID


cdef Line kind_of(const char* p, const char* end, bint conllu) noexcept nogil:
    """Classify a line that has no white space at its ends."""
    cdef const char* start = p
    if p == end:
        return BREAK
    if not conllu:
        if strncmp(p, "-DOCSTART-", 10) == 0 and (p + 10 == end or is_blank(p[10])):
            return BREAK
        return WORD
    if p[0] == c'#':
        return OTHER
    while c'0' <= p[0] <= c'9':
        p += 1
    if p == start:
        return BAD_ID
    return OTHER if p[0] == c'-' or p[0] == c'.' else WORD


def scan_columns(bytes text not None, bint conllu, Py_ssize_t width, columns):
    """Scan whole lines of UTF-8, each ended by a newline, with `width` fields a word.

    Return the distinct strings, their numbers as (n_words, len(columns)), each
    word's line, and where each sentence starts. `columns` must be distinct.
    """
    cdef const char* p = text
    cdef const char* stop = p + len(text)
    cdef const char* newline
    cdef const char* end
    cdef const char* field
    cdef int64_t line = -1, n_words = 0, n_sentences = 0, column
    cdef bint inside = False
    cdef Line kind
    if text and not text.endswith(b"\n"):
        raise ValueError("the text must end with a newline")
    check_range(columns, width)
    # A word takes two bytes a field, so a wide first line cannot cause a huge matrix.
    most = min(text.count(b"\n"), len(text) // max(width, 1) + 1)
    places = np.full(width, -1, np.int64)
    places[list(columns)] = np.arange(len(columns))
    codes = np.empty((most, len(columns)), np.int32)
    lines, starts = np.empty(most, np.int64), np.empty(most + 1, np.int64)
    cdef int64_t[::1] place = places, line_of = lines, start_of = starts
    cdef int32_t[:, ::1] out = codes
    cdef Symbols symbols = Symbols()

    with nogil:
        while p < stop:
            line += 1
            end = newline = <const char*>memchr(p, c'\n', stop - p)
            while p < end and is_blank(p[0]):
                p += 1
            while p < end and is_blank((end - 1)[0]):
                end -= 1
            kind = kind_of(p, end, conllu)
            if kind == BAD_ID:
                with gil:
                    raise ScanError("id", line, "")
            if kind == WORD:
                column = 0
                while p < end:
                    field = p
                    while p < end and not (p[0] == c'\t' if conllu else is_blank(p[0])):
                        p += 1
                    if column < width and place[column] >= 0:
                        out[n_words, place[column]] = symbols.intern(field, p - field)
                    column += 1
                    p += 1
                    while p < end and not conllu and is_blank(p[0]):
                        p += 1
                if column != width:
                    with gil:
                        raise ScanError("width", line, str(column))
                if not inside:
                    start_of[n_sentences] = n_words
                    n_sentences += 1
                line_of[n_words] = line
                n_words += 1
            if kind != OTHER:
                inside = kind == WORD
            p = newline + 1
        start_of[n_sentences] = n_words
    return symbols.strings(), codes[:n_words], lines[:n_words], starts[:n_sentences + 1]
