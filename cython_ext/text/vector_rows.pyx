"""The rows of tokens that are vectors, or that have named features."""

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.float cimport FLT_MAX
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from collections.abc import Mapping, Set

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.numbering cimport Numbering
from svmstruct_py.cython_ext.base.plain cimport plain_floats, plain_indices
from svmstruct_py.cython_ext.text.symbols cimport Symbols
from svmstruct_py.cython_ext.text.token_rows cimport TokenRows, require


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    int Py_EnterRecursiveCall(const char* where) except -1
    void Py_LeaveRecursiveCall()


class Unfit(TypeError):
    """The arguments are a token that has no named features, or a feature's name and value."""


cdef struct Entry:
    int64_t id
    double value


@cython.final
cdef class NameIndex:
    """Finds the `ids` of names by their UTF-8, so that no string is made to look one up."""

    cdef dict ids
    cdef Symbols symbols
    cdef Buffer by_symbol
    cdef list texts

    def __init__(self, dict ids not None):
        self.ids, self.symbols, self.by_symbol, self.texts = ids, Symbols(), Buffer(), []
        for name, id_ in ids.items():
            self.enter((<str?>name).encode("utf-8", "surrogatepass"), id_)

    cdef int enter(self, bytes text, int64_t id_) except -1:
        require(id_ > 0)
        self.texts.append(text)
        cdef int64_t* ids = <int64_t*>self.by_symbol.reserve(len(self.texts) * sizeof(int64_t))
        ids[self.symbols.intern(text, len(text))] = id_
        return 0

    cdef inline int64_t id_of(self, const char* text, int64_t length, bint grows) except -1:
        """A new name gets the next id, or else 0."""
        cdef int32_t symbol = self.symbols.find(text, length)
        if symbol >= 0 or not grows:
            return (<int64_t*>self.by_symbol.data)[symbol] if symbol >= 0 else 0
        id_ = self.ids[text[:length].decode("utf-8", "surrogatepass")] = len(self.ids) + 1
        self.enter(text[:length], id_)
        return id_


@cython.final
cdef class Entries:
    """The ids and values of tokens, in turn. A name that is not in `names` is left out, or added.

    Features are named as python-crfsuite does: {"a": "b", "c": {"d": 2}} is a:b 1, and c:d 2.
    The name at hand lies at the start of `name`.
    """

    cdef Buffer storage, name
    cdef int64_t count, width
    cdef NameIndex names
    cdef bint grows

    def __init__(self, NameIndex names, bint grows):
        self.storage, self.name, self.names, self.grows = Buffer(), Buffer(), names, grows

    def of_named(self, tokens):
        """Return the three arrays of a CSR matrix."""
        cdef Buffer ends = Buffer()
        cdef int64_t n_rows = 0, k
        (<int64_t*>ends.reserve(sizeof(int64_t)))[0] = self.count = 0
        for token in tokens:
            self.add_named(token, 0)
            n_rows += 1
            (<int64_t*>ends.reserve((n_rows + 1) * sizeof(int64_t)))[n_rows] = self.count
        arrays = plain_indices(n_rows + 1), plain_indices(self.count), plain_floats(self.count)
        cdef int64_t[::1] indptr = arrays[0], ids = arrays[1]
        cdef double[::1] values = arrays[2]
        cdef Entry* entries = <Entry*>self.storage.data
        memcpy(&indptr[0], ends.data, (n_rows + 1) * sizeof(int64_t))
        for k in range(self.count):
            ids[k], values[k] = entries[k].id, entries[k].value
        return arrays

    cdef inline int add(self, int64_t id_, double value) except -1:
        if id_ < 0 or not fabs(value) <= FLT_MAX:
            raise OverflowError("an id is below 0, or a value too large")
        cdef Entry* entries = <Entry*>self.storage.reserve((self.count + 1) * sizeof(Entry))
        entries[self.count] = Entry(id_, value)
        self.count += 1
        return 0

    cdef inline int64_t extend_name(self, int64_t length, part) except -1:
        """Write a part of the name and a colon; return the length without that."""
        cdef Py_ssize_t size = 0
        cdef const char* text
        if type(part) is str and PyUnicode_IS_ASCII(part):
            text, size = <char*>PyUnicode_DATA(part), PyUnicode_GET_LENGTH(part)
        else:
            encoded = text_of(part).encode("utf-8", "surrogatepass")
            text, size = encoded, len(encoded)
        cdef char* name = <char*>self.name.reserve(length + size + 1)
        memcpy(name + length, text, size)
        name[length + size] = c":"
        return length + size

    cdef inline int add_name(self, int64_t length, double value) except -1:
        cdef int64_t id_ = self.names.id_of(<char*>self.name.data, length, self.grows)
        return self.add(id_, value) if id_ else 0

    cdef int add_named(self, token, int64_t prefix) except -1:
        if type(token) is dict:
            for key, value in (<dict>token).items():
                self.add_feature(self.extend_name(prefix, key), value)
        elif isinstance(token, (list, tuple)) and are_names(token):
            for name in token:
                self.add_name(self.extend_name(prefix, name), 1)
        elif isinstance(token, Set):
            # The order of a set differs between runs, and would change a model's last digits.
            self.add_named(sorted([text_of(each) for each in token]), prefix)
        elif isinstance(token, Mapping):
            self.add_named(dict(token), prefix)
        else:
            raise Unfit(token)
        return 0

    cdef inline int add_feature(self, int64_t length, value) except -1:
        if value is True or value is False:
            # Only training needs the names of features that are 0.
            return self.add_name(length, value is True) if self.grows or value is True else 0
        if isinstance(value, (str, bytes)):
            return self.add_name(self.extend_name(length + 1, value), 1)
        if is_number(value):
            return self.add_name(length, value)
        if not (
            isinstance(value, Mapping) or isinstance(value, (list, tuple, Set)) and are_names(value)
        ):
            raise Unfit((<char*>self.name.data)[:length].decode("utf-8", "surrogatepass"), value)
        Py_EnterRecursiveCall("")  # a dict may hold itself
        try:
            return self.add_named(value, length + 1)
        finally:
            Py_LeaveRecursiveCall()

    cdef int add_vector(self, vector) except -1:
        """Set `width` to its length if it is dense, and else to -1."""
        cdef int64_t place = 0
        self.width = -1
        if type(vector) is dict:
            pairs = (<dict>vector).items()
        elif getattr(vector, "format", None) == "csr" and len(vector.indptr) == 2:
            if not vector.has_canonical_format:
                raise ValueError("a vector repeats an id")
            pairs = zip((vector.indices + 1).tolist(), vector.data.tolist())
        else:
            for value in vector if isinstance(vector, (list, tuple)) else listed(vector):
                place += 1
                self.add(place, number_of(value))
            self.width = place
            return 0
        for id_, value in pairs:
            self.add(id_ if type(id_) is int else listed(id_, int), number_of(value))
        return 0


cdef inline str text_of(value):
    if type(value) is str:
        return <str>value
    if isinstance(value, bytes):
        return (<bytes>value).decode("utf-8", "backslashreplace")
    return str.__str__(value) if isinstance(value, str) else f"{value}"


cdef bint are_names(items) except -1:
    for item in items:
        if not isinstance(item, (str, bytes)):
            return False
    return True


cdef inline bint is_number(value) except -1:
    """Other real scalars count too, such as NumPy's."""
    if isinstance(value, (float, int)):
        return True
    kind = getattr(getattr(value, "dtype", None), "kind", "f")
    return hasattr(value, "__float__") and not getattr(value, "ndim", 0) and kind in "biuf"


cdef inline double number_of(value) except? -1:
    if not is_number(value):
        raise TypeError(value)
    return value


cdef listed(value, type kind=list):
    """Return NumPy's array or scalar as Python's own."""
    if not hasattr(value, "dtype") or not hasattr(value, "tolist"):
        raise TypeError(value)
    if type(found := value.tolist()) is not kind:
        raise TypeError(value)
    return found


cdef void sort_entries(Entry* entries, int64_t count) noexcept nogil:
    """Shell's sort, since most rows are short or in order."""
    cdef int64_t gap = 1, k, at
    cdef Entry entry
    while 9 * gap < count:
        gap = 3 * gap + 1
    while gap:
        for k in range(gap, count):
            entry, at = entries[k], k
            while at >= gap and entries[at - gap].id > entry.id:
                entries[at] = entries[at - gap]
                at -= gap
            entries[at] = entry
        gap //= 3


@cython.final
cdef class VectorRows(TokenRows):
    """Tokens are vectors, or with `names` have named features. Dense ones had `length`, or 0.

    A value is pulled in to within its feature's limit of its centre, if those are given.
    """

    cdef Entries entries
    cdef Numbering features
    cdef const double[::1] centres, limits
    cdef int64_t length, n_required, width, n_known
    cdef bint has_limits

    def __init__(
        self, Numbering features not None, NameIndex names, int64_t length, centres, limits
    ):
        cdef int64_t k
        self.entries, self.features, self.length = Entries(names, False), features, length
        self.n_features = self.n_own = len(features)
        self.centres, self.limits, self.has_limits = centres, limits, limits is not None
        if self.has_limits and not len(centres) == len(limits) == self.n_own:
            raise ValueError("need a centre and a limit for each feature")
        for k in range(self.n_own if self.has_limits else 0):
            self.n_required += fabs(self.centres[k]) > self.limits[k]

    cdef int start(self) except -1:
        self.n_known = 0
        return TokenRows.start(self)

    cdef int add_sequence(self, tokens) except -1:
        cdef int64_t t, n_tokens = len(<tuple?>tokens)
        for t in range(n_tokens):
            self.entries.count = 0
            if self.entries.names is not None:
                self.entries.add_named((<tuple>tokens)[t], 0)
            else:
                self.entries.add_vector((<tuple>tokens)[t])
                self.check_width(self.entries.width)
            self.add_entries(<Entry*>self.entries.storage.data, self.entries.count)
            self.end_row(t == 0, t == n_tokens - 1)
        return 0

    cdef int check_width(self, int64_t width) except -1:
        cdef int64_t highest = self.features.known[self.n_own - 1] if self.n_own else 0
        if 0 <= width < highest or 0 < self.length < width or (self.n_rows and width != self.width):
            raise ValueError("a vector has another length")
        self.width = width
        return 0

    cdef int add_entries(self, Entry* entries, int64_t count) except -1:
        """They are put in order, so that scores have the same last digits as those of a file."""
        cdef int64_t k, n_kept = 0, n_missing = self.n_required
        cdef double value, centre, limit
        for k in range(count):
            entries[n_kept] = Entry(self.features.number(entries[k].id), entries[k].value)
            n_kept += entries[n_kept].id >= 0 and entries[n_kept].value != 0
        sort_entries(entries, n_kept)
        self.reserve(n_kept)
        for k in range(n_kept):
            value = entries[k].value
            if self.has_limits:
                centre, limit = self.centres[entries[k].id], self.limits[entries[k].id]
                value = min(max(value, centre - limit), centre + limit)
                n_missing -= fabs(centre) > limit
            self.put(entries[k].id, value)
        if n_missing:
            raise ValueError("a value of 0 is beyond its limit")
        self.n_known += n_kept
        return 0

    cdef bint is_typical(self) except -1:
        return self.n_known > 0 and (not self.length or self.width == self.length)
