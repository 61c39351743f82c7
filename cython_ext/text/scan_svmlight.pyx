"""SVM-light lines to arrays:  label [qid:n] [sid:n] [cost:x] id:value … [# comment]"""

cimport cython
from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport fabs
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memchr, strncmp

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.plain cimport (
    plain_codes, plain_flags, plain_floats, plain_indices
)
from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.cython_ext.text.symbols cimport Symbols, is_blank

cdef extern from "text/digits.h" nogil:
    void count_byte(int64_t* out, const char* text, int64_t size, char byte)
    int leading_digits(const char* text, const char* end, uint64_t* value)

# The largest 32-bit float. Products of larger values would overflow in the solvers.
cdef double LARGEST = 3.4028235e38
cdef double POWERS[23]
POWERS[:] = [float(f"1e{k}") for k in range(23)]
cdef uint64_t WHOLE_POWERS[9]
WHOLE_POWERS[:] = [int(f"1{'0' * k}") for k in range(9)]


cdef struct Feature:
    int64_t id
    double value


cdef inline bint is_digit(char c) noexcept nogil:
    return c'0' <= c <= c'9'


cdef inline bint ends_field(char c) noexcept nogil:
    return c == c' ' or c == c'\n' or c == c'#' or is_blank(c)


cdef inline const char* read_integer(const char* p, int64_t* out) noexcept nogil:
    """Read digits; return where they end, or NULL if there are none or too many."""
    cdef uint64_t value = 0
    if not is_digit(p[0]):
        return NULL
    while is_digit(p[0]):
        if value > <uint64_t>INT64_MAX // 10:
            return NULL
        value = value * 10 + (p[0] - c'0')
        p += 1
    out[0] = <int64_t>value
    return p if value <= <uint64_t>INT64_MAX else NULL


cdef inline int64_t append_digits(const char* p, const char* limit, uint64_t* out) noexcept nogil:
    """Add a run of digits to the end of a number, which may wrap around; return their count."""
    cdef uint64_t digits
    cdef int64_t total = 0
    cdef int count
    while True:
        count = leading_digits(p + total, limit, &digits)
        out[0] = out[0] * WHOLE_POWERS[count] + digits
        total += count
        if not is_digit(p[total]):
            return total


cdef inline const char* read_real(const char* p, const char* limit, double* out) noexcept nogil:
    """Read a decimal number, correctly rounded; return where it ends, or NULL."""
    cdef const char* start = p
    cdef uint64_t mantissa = 0
    cdef int64_t n_digits = 0, exponent = 0, written = 0
    cdef bint negative_exponent
    cdef char* end
    p += (p[0] == c'-') | (p[0] == c'+')
    while is_digit(p[0]):
        mantissa = mantissa * 10 + (p[0] - c'0')
        n_digits += 1
        p += 1
    if p[0] == c'.':
        exponent = -append_digits(p + 1, limit, &mantissa)
        n_digits -= exponent
        p += 1 - exponent
    if n_digits == 0:
        return NULL
    if p[0] == c'e' or p[0] == c'E':
        negative_exponent = p[1] == c'-'
        p = read_integer(p + 1 + (p[1] == c'-' or p[1] == c'+'), &written)
        if p == NULL:
            return NULL
        written = min(written, <int64_t>1 << 40)
        exponent += -written if negative_exponent else written
    # Both operands are exact doubles here, so one operation rounds correctly (Clinger 1990).
    if n_digits <= 19 and mantissa <= <uint64_t>1 << 53 and -22 <= exponent <= 22:
        out[0] = <double><int64_t>mantissa
        if exponent:
            out[0] = out[0] / POWERS[-exponent] if exponent < 0 else out[0] * POWERS[exponent]
        out[0] *= 1 - 2 * <int>(start[0] == c'-')
    else:
        with gil:
            out[0] = PyOS_string_to_double(start, &end, NULL)
    return p if fabs(out[0]) <= LARGEST else NULL


cdef int compare_features(const void* a, const void* b) noexcept nogil:
    return ((<Feature*>a).id > (<Feature*>b).id) - ((<Feature*>a).id < (<Feature*>b).id)


@cython.final
cdef class Scanner:
    cdef Symbols labels
    cdef Buffer sorting
    cdef int64_t first_line, line, n_rows, n_features
    cdef const char* limit
    cdef bint weighted  # until then `values` is not written
    cdef int32_t[::1] label_codes
    cdef int64_t[::1] numbers, indptr, ids, qids, sids
    cdef unsigned char[::1] has_qid
    cdef double[::1] values, costs

    cdef int fail(self, const char* kind, const char* field) except -1 with gil:
        cdef const char* end = field
        while not ends_field(end[0]):
            end += 1
        raise ScanError(kind.decode(), self.line, field[:end - field].decode("utf-8", "replace"))

    cdef const char* read_label(self, const char* p) except NULL nogil:
        """The label is all that precedes the first field with a colon; it may be empty."""
        cdef const char* start = p
        cdef const char* end = p
        cdef const char* field
        while p[0] != c'\n' and p[0] != c'#':
            field = p
            while not ends_field(p[0]) and p[0] != c':':
                p += 1
            if p[0] == c':':
                p = field
                break
            end = p
            while is_blank(p[0]):
                p += 1
        self.label_codes[self.n_rows] = self.labels.intern(start, end - start)
        return p

    cdef const char* read_keyword(self, const char* field) except NULL nogil:
        cdef const char* p = NULL
        cdef int64_t row = self.n_rows
        if strncmp(field, "qid:", 4) == 0:
            p = read_integer(field + 4 + (field[4] == c'-'), &self.qids[row])
            if field[4] == c'-':
                self.qids[row] = -self.qids[row]
            self.has_qid[row] = True
        elif strncmp(field, "sid:", 4) == 0:
            p = read_integer(field + 4, &self.sids[row])
        elif strncmp(field, "cost:", 5) == 0:
            p = read_real(field + 5, self.limit, &self.costs[row])
            if self.costs[row] < 0:
                p = NULL
        else:
            self.fail("field", field)
        if p == NULL or not ends_field(p[0]):
            self.fail("keyword", field)
        return p

    cdef const char* read_features(self, const char* p) except NULL nogil:
        cdef int64_t* ids = &self.ids[0]
        cdef double* values = &self.values[0]
        cdef int64_t count = self.n_features, previous = -1, feature = 0, k
        cdef uint64_t digits
        cdef double value = 0
        cdef bint ascending = True, weighted = self.weighted
        cdef const char* limit = self.limit
        cdef const char* field
        while p[0] != c'\n' and p[0] != c'#':
            field = p
            if is_digit(p[0]):
                p += leading_digits(p, limit, &digits)
                feature = digits
                if p[0] != c':':
                    p = read_integer(field, &feature)
                    if p == NULL or p[0] != c':':
                        self.fail("field", field)
                if p[1] == c'1' and p[2] == c' ':
                    p, value = p + 3, 1
                else:
                    p = read_real(p + 1, limit, &value)
                    if p == NULL or not ends_field(p[0]):
                        self.fail("value", field)
                    if not weighted and value != 1:
                        self.weighted = weighted = True
                        for k in range(count):
                            values[k] = 1
                if weighted:
                    values[count] = value
                ascending &= feature > previous
                ids[count] = previous = feature
                count += 1
            else:
                p = self.read_keyword(p)
            while is_blank(p[0]):
                p += 1
        if not ascending:
            self.sort(self.n_features, count)
        self.n_features = count
        return p

    cdef int sort(self, int64_t start, int64_t end) except -1 nogil:
        cdef Feature* row = <Feature*>self.sorting.reserve((end - start) * sizeof(Feature))
        cdef int64_t k
        for k in range(end - start):
            row[k] = Feature(self.ids[start + k], self.values[start + k] if self.weighted else 1)
        qsort(row, end - start, sizeof(Feature), compare_features)
        for k in range(end - start):
            if k and row[k].id == row[k - 1].id:
                with gil:
                    raise ScanError("repeat", self.line, str(row[k].id))
            self.ids[start + k], self.values[start + k] = row[k].id, row[k].value
        return 0

    cdef int read(self, const char* p, const char* end) except -1 nogil:
        while p < end:
            while is_blank(p[0]):
                p += 1
            if p[0] != c'\n' and p[0] != c'#':
                self.qids[self.n_rows] = self.sids[self.n_rows] = self.has_qid[self.n_rows] = 0
                self.costs[self.n_rows] = 1
                p = self.read_features(self.read_label(p))
                self.numbers[self.n_rows] = self.first_line + self.line
                self.n_rows += 1
                self.indptr[self.n_rows] = self.n_features
            p = <const char*>memchr(p, c'\n', end - p) + 1
            self.line += 1
        return 0


@cython.final
cdef class Scanned:
    """Some lines, column by column, in plain arrays. `numbers` are the lines' own in their file.

    Ids ascend within each row. `values` is None if all are 1.
    """

    cdef readonly object label_names, label_codes, numbers, qids, has_qid, sids, costs
    cdef readonly object indptr, ids, values

    def __len__(self):
        return len(self.numbers)

    @property
    def highest_id(self):
        cdef const int64_t[::1] ids = self.ids
        cdef int64_t k, highest = 0
        for k in range(ids.shape[0]):
            highest = max(highest, ids[k])
        return highest


def count_lines(bytes text not None):
    """Return the number of newlines."""
    cdef int64_t count
    count_byte(&count, text, len(text), c'\n')
    return count


def scan_svmlight(bytes text not None, int64_t first_line):
    """Scan whole lines of UTF-8, each ended by a newline."""
    cdef const char* start = text
    cdef int64_t size = len(text), n_lines, n_colons
    if size and start[size - 1] != c'\n':
        raise ValueError("the text must end with a newline")
    with nogil:
        count_byte(&n_lines, start, size, c'\n')
        count_byte(&n_colons, start, size, c':')

    cdef Scanner scanner = Scanner()
    scanner.labels, scanner.sorting, scanner.limit = Symbols(), Buffer(), start + size
    scanner.first_line = first_line
    scanner.label_codes = label_codes = plain_codes(n_lines)
    scanner.numbers = numbers = plain_indices(n_lines)
    scanner.indptr = indptr = plain_indices(n_lines + 1)
    scanner.qids = qids = plain_indices(n_lines)
    scanner.has_qid = has_qid = plain_flags(n_lines)
    scanner.sids = sids = plain_indices(n_lines)
    scanner.costs = costs = plain_floats(n_lines)
    scanner.ids = ids = plain_indices(n_colons)
    scanner.values = values = plain_floats(n_colons)
    scanner.indptr[0] = 0
    with nogil:
        scanner.read(start, start + size)

    cdef Scanned found = Scanned()
    n = scanner.n_rows
    found.label_names, found.label_codes = scanner.labels.strings(), label_codes[:n]
    found.numbers, found.qids, found.has_qid = numbers[:n], qids[:n], has_qid[:n]
    found.sids, found.costs = sids[:n], costs[:n]
    found.indptr, found.ids = indptr[:n + 1], ids[:scanner.n_features]
    found.values = values[:scanner.n_features] if scanner.weighted else None
    return found


def round_to_single(double[::1] values):
    """Round values in place, as the SVM-light programs do when they read them."""
    cdef int64_t k
    for k in range(0 if values is None else values.shape[0]):
        values[k] = <float>values[k]
