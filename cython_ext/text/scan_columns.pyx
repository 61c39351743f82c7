"""Lines of columns, as in CoNLL and CoNLL-U, to a matrix of numbered fields."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memchr, memcmp, strncmp

import numpy as np

from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.cython_ext.text.symbols cimport Symbols, is_blank


cdef enum Line:
    WORD
    BREAK
    OTHER
    HASH
    BAD_ID


cdef struct Row:
    int64_t width
    const int64_t* place  # of each column among those wanted, or -1
    int64_t* bounds  # out: where each wanted field starts and ends in `text`
    const char* text


cdef Line kind_of(const char* p, const char* end, bint numbered) noexcept nogil:
    """Classify a line that has no white space at its ends."""
    cdef const char* start = p
    if p == end:
        return BREAK
    if p[0] == c'-' and strncmp(p, "-DOCSTART-", 10) == 0 and (p + 10 == end or is_blank(p[10])):
        return BREAK
    if p[0] == c'#':
        return OTHER if numbered else HASH
    if not numbered:
        return WORD
    while c'0' <= p[0] <= c'9':
        p += 1
    if p == start:
        return BAD_ID
    return OTHER if p[0] == c'-' or p[0] == c'.' else WORD


cdef inline void note(Row* row, int64_t column, const char* p, const char* end) noexcept nogil:
    if column < row.width and row.place[column] >= 0:
        row.bounds[2 * row.place[column]] = p - row.text
        row.bounds[2 * row.place[column] + 1] = end - row.text


cdef inline int64_t split_at_blanks(
    Row* row, const char* p, const char* end, int64_t column
) noexcept nogil:
    """Note the fields as `column` and those after it, and return the column after the last."""
    cdef const char* field
    while p < end:
        field = p
        while p < end and not is_blank(p[0]):
            p += 1
        note(row, column, field, p)
        column += 1
        while p < end and is_blank(p[0]):
            p += 1
    return column


cdef inline int64_t split_at_tabs(Row* row, const char* p, const char* end) noexcept nogil:
    """Return the number of fields, less blank ones at the end that lie beyond the width.

    A field loses the spaces around it, unless it has nothing else.
    """
    cdef const char* field
    cdef const char* last
    cdef int64_t column = 0, count = 0
    while p <= end:
        field = p
        while p < end and p[0] != c'\t':
            p += 1
        last = p
        while last > field and is_blank((last - 1)[0]):
            last -= 1
        if last == field:
            note(row, column, field, p)
        else:
            while is_blank(field[0]):
                field += 1
            note(row, column, field, last)
        column += 1
        if last > field or column <= row.width:
            count = column
        p += 1
    return count


def scan_columns(
    bytes text not None,
    Py_ssize_t width,
    columns,
    bint tabs,
    bint numbered,
    bint ragged,
    bytes header not None,
    is_comment,
):
    """Scan whole lines of UTF-8, each ended by a newline, with `width` fields a word.

    With `tabs`, white space parts only those lines that tabs do not. `numbered` lines start with
    a word's id, or are comments. Of the others that start with #, `is_comment(line, is_inside)`
    is asked. A `ragged` sentence may have further fields, as many on each line. `header` is
    skipped wherever it stands above a sentence.

    Return the distinct strings, their numbers as (n_words, len(columns)), each
    word's line, and where each sentence starts. `columns` must be distinct.
    """
    cdef const char* start = text
    cdef const char* stop = start + len(text)
    cdef const char* titles = header
    cdef const char* newline
    cdef const char* p
    cdef const char* end
    cdef int64_t line = -1, n_words = 0, n_sentences = 0, header_length = len(header)
    cdef int64_t count, wanted = width, k
    cdef bint inside = False, indented = False, by_tabs
    cdef Line kind
    if text and not text.endswith(b"\n"):
        raise ValueError("the text must end with a newline")
    check_range(columns, width)
    # A word takes a byte a field, so a wide first line cannot cause a huge matrix.
    most = min(text.count(b"\n"), len(text) // max(width, 1) + 1)
    places = np.full(width + 1, -1, np.int64)
    places[list(columns)] = np.arange(len(columns))
    codes = np.empty((most, len(columns)), np.int32)
    lines, starts = np.empty(most, np.int64), np.empty(most + 1, np.int64)
    cdef int64_t[::1] place = places, line_of = lines, start_of = starts
    cdef int64_t[::1] bounds = np.zeros(2 * len(columns) + 1, np.int64)
    cdef int32_t[:, ::1] out = codes
    cdef Symbols symbols = Symbols()
    cdef Row row = Row(width, &place[0], &bounds[0], start)

    with nogil:
        while start < stop:
            line += 1
            p = start
            end = newline = <const char*>memchr(p, c'\n', stop - p)
            while p < end and is_blank(p[0]):
                p += 1
            while p < end and is_blank((end - 1)[0]):
                end -= 1
            kind = kind_of(p, end, numbered)
            if not inside and p < end and end - p == header_length:
                kind = OTHER if memcmp(p, titles, header_length) == 0 else kind
            if kind == HASH:
                with gil:
                    kind = OTHER if is_comment(p[:newline - p], inside) else WORD
            if kind == BAD_ID:
                with gil:
                    raise ScanError("id", line, "")
            if kind == WORD:
                count = split_at_tabs(&row, p if numbered else start, newline) if tabs else 0
                by_tabs = count == width or (count > 1 and (numbered or ragged))
                if not by_tabs:
                    k = split_at_blanks(&row, p, end, 0)
                    if k + 1 == width and start[0] == c' ' and not (indented or numbered):
                        note(&row, 0, start, start + 1)  # the word is a space
                        k = split_at_blanks(&row, p, end, 1)
                    else:
                        indented = p > start
                    count = k if k == width or count < 2 else count
                if ragged and not inside:
                    wanted = max(count, width)
                if count != wanted:
                    with gil:
                        raise ScanError("width", line, f"{count} {wanted}")
                for k in range(out.shape[1]):
                    out[n_words, k] = symbols.intern(
                        row.text + bounds[2 * k], bounds[2 * k + 1] - bounds[2 * k]
                    )
                if not inside:
                    start_of[n_sentences] = n_words
                    n_sentences += 1
                line_of[n_words] = line
                n_words += 1
            if kind != OTHER:
                inside = kind == WORD
            start = newline + 1
        start_of[n_sentences] = n_words
    return symbols.strings(), codes[:n_words], lines[:n_words], starts[:n_sentences + 1]
