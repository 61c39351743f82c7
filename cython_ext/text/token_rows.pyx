"""From Python's words, dicts and vectors straight to feature rows.

Whatever is not plainly well formed raises TypeError, ValueError or OverflowError.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.float cimport FLT_MAX
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from collections.abc import Mapping, Set
from unicodedata import normalize

from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table
from svmstruct_py.cython_ext.api.rows import check_offsets
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.numbering cimport Numbering
from svmstruct_py.cython_ext.base.plain cimport plain_codes, plain_floats, plain_indices
from svmstruct_py.cython_ext.text.conjunctions cimport TupleIndex, value_at
from svmstruct_py.cython_ext.text.symbols cimport Symbols
from svmstruct_py.cython_ext.text.word_views cimport view_number, view_of


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    int Py_EnterRecursiveCall(const char* where) except -1
    void Py_LeaveRecursiveCall()


class Unfit(TypeError):
    """The arguments are a token that has no named features, or a feature's name and value."""


cdef class TokenRows:
    """A few sequences' rows at a time, for one thread."""

    def __cinit__(self):
        self.ends, self.numbers, self.values = Buffer(), Buffer(), Buffer()

    def extend(self, bint is_marked, constant):
        """Add features for every token, the first and the last; or one of a `constant` value."""
        self.is_marked, self.has_constant = is_marked, constant is not None
        self.constant = constant or 0
        self.n_features = self.n_own + 3 * self.is_marked + self.has_constant

    cdef int start(self) except -1:
        self.n_rows = self.n_entries = 0
        (<int64_t*>self.ends.reserve(sizeof(int64_t)))[0] = 0
        return self.reserve(0)

    cdef int add_sequence(self, tokens) except -1:
        raise NotImplementedError

    cdef bint is_typical(self) except -1:
        """Say whether the rows since `start` are surely like those of training."""
        raise NotImplementedError

    cdef int reserve(self, int64_t count) except -1:
        """Make room for so many entries, and for those of `end_row`."""
        self.numbers.reserve((self.n_entries + count + 4) * sizeof(int32_t))
        self.values.reserve((self.n_entries + count + 4) * sizeof(double))
        return 0

    cdef inline void put(self, int64_t number, double value) noexcept:
        (<int32_t*>self.numbers.data)[self.n_entries] = <int32_t>number
        (<double*>self.values.data)[self.n_entries] = value
        self.n_entries += 1

    cdef int end_row(self, bint is_first, bint is_last) except -1:
        if self.is_marked:
            self.put(self.n_own, 1)
            if is_first:
                self.put(self.n_own + 1, 1)
            if is_last:
                self.put(self.n_own + 2, 1)
        if self.has_constant:
            self.put(self.n_features - 1, self.constant)
        self.n_rows += 1
        cdef int64_t* ends = <int64_t*>self.ends.reserve((self.n_rows + 1) * sizeof(int64_t))
        ends[self.n_rows] = self.n_entries
        return 0

    cdef int show_in(self, Table* table) except -1:
        """Only a damaged model gives a value with which a score could overflow."""
        cdef int64_t k, n_moderate = 0
        for k in range(self.n_entries):
            n_moderate += fabs((<double*>self.values.data)[k]) <= 1e100
        require(n_moderate == self.n_entries)
        table.indptr, table.indices = <int64_t*>self.ends.data, <int32_t*>self.numbers.data
        table.values, table.n_rows = <double*>self.values.data, self.n_rows
        return 0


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


@cython.final
cdef class Windows:
    """The features of the dense vectors around a token. Threads may share it.

    A token's vector is a row of `table`, or zeros, and then `n_given` numbers of its own. Each
    entry is multiplied by its factor. `kept` is by place of the window, and entry.
    """

    cdef dict rows
    cdef const float[::1] table
    cdef const double[::1] factors
    cdef const uint8_t[::1] kept
    cdef int64_t n_words, n_listed, n_given, window
    cdef readonly int64_t n_features

    def __init__(self, list words, table, int64_t n_given, int64_t window, factors, kept):
        self.rows = {word: row for row, word in enumerate(words)}
        self.table, self.factors, self.kept, self.n_words = table, factors, kept, len(words)
        self.n_listed, self.n_given, self.window = len(factors) - n_given, n_given, window
        if min(self.n_listed, n_given, window) < 0 or (len(table), len(kept)) != (
            len(words) * <object>self.n_listed, (2 * <object>window + 1) * len(factors)
        ):
            raise ValueError("the vectors do not fit their window")
        self.n_features = len(kept) - bytes(kept).count(0)

    cpdef int64_t row_of(self, str word) except? -1:
        """Look a word in NFC up as written, and then in lower case. -1 is for neither."""
        row = self.rows.get(word)
        return self.rows.get(word.lower(), -1) if row is None else row

    cdef int64_t write(
        self, const int64_t* found, const double* given, int64_t t, int64_t n_tokens,
        int64_t number, int32_t* numbers, double* values,
    ) noexcept nogil:
        """Write token t's values that are not 0, numbering on from `number`; return how many."""
        cdef int64_t at, k, count = 0, width = self.n_listed + self.n_given
        cdef const uint8_t* kept = &self.kept[0]
        cdef double value
        for at in range(t - self.window, t + self.window + 1):
            for k in range(width):
                if not 0 <= at < n_tokens or not kept[k]:
                    value = 0
                elif k >= self.n_listed:
                    value = given[at * self.n_given + k - self.n_listed]
                else:
                    value = self.table[found[at] * self.n_listed + k] if found[at] >= 0 else 0
                value *= self.factors[k]
                if value:
                    numbers[count], values[count] = <int32_t>number, value
                    count += 1
                number += kept[k] != 0
            kept += width
        return count

    def after(
        self,
        FeatureRows rows not None,
        const int64_t[::1] found not None,
        const double[::1] given not None,
        const int64_t[::1] starts not None,
    ):
        """Return rows of ones with these features after their own. `found` is from `row_of`."""
        cdef Table own = rows.place(0, 1)
        cdef int64_t sequence, first, row, k, count = 0
        check_offsets(starts, own.n_rows)
        for k in range(found.shape[0]):
            require(found[k] < self.n_words)
        if (found.shape[0], given.shape[0]) != (own.n_rows, own.n_rows * self.n_given):
            raise ValueError("need a vector for each row")
        # Only the pages that are written take memory.
        room = own.indptr[own.n_rows] + own.n_rows * self.n_features
        arrays = plain_indices(own.n_rows + 1), plain_codes(room), plain_floats(room)
        cdef int64_t[::1] ends = arrays[0]
        cdef int32_t[::1] numbers = arrays[1]
        cdef double[::1] values = arrays[2]
        ends[0] = 0
        with nogil:
            for sequence in range(starts.shape[0] - 1):
                first = starts[sequence]
                for row in range(first, starts[sequence + 1]):
                    for k in range(own.indptr[row], own.indptr[row + 1]):
                        numbers[count], values[count] = own.indices[k], 1
                        count += 1
                    count += self.write(
                        &found[first], &given[first * self.n_given], row - first,
                        starts[sequence + 1] - first, own.n_features, &numbers[count],
                        &values[count],
                    )
                    ends[row + 1] = count
        size = own.n_features + self.n_features
        return FeatureRows(arrays[0], arrays[1][:count], arrays[2][:count], size)


cdef struct Track:
    int64_t column, view, length


cdef struct Template:
    int64_t base, first_macro, n_macros, n_hits


cdef struct Macro:
    int64_t track, shift


@cython.final
cdef class WordRows(TokenRows):
    """Tokens are words, or tuples of `n_columns` strings, whose views `strings` numbers.

    A track is (column, view, length). A template is (its index, the index's first feature, its
    macros), and a macro (track, shift). `witnesses` has, for each column that is used, a template
    of just its value, or None. The features of `windows` follow the templates'.
    """

    cdef dict strings
    cdef list indexes, witnesses, firsts
    cdef Windows windows
    cdef Buffer tracks, templates, macros, scratch
    cdef int64_t n_columns, n_tracks, n_templates, n_macros, n_templated, n_known

    def __init__(
        self, int64_t n_columns, dict strings not None, tracks, templates, witnesses, Windows windows
    ):
        cdef TupleIndex index
        self.tracks = Buffer()
        cdef Track* track = <Track*>self.tracks.reserve(len(tracks) * sizeof(Track))
        self.n_columns, self.strings, self.witnesses = n_columns, strings, witnesses
        self.n_tracks, self.n_templates, self.windows = len(tracks), len(templates), windows
        self.templates, self.macros, self.scratch = Buffer(), Buffer(), Buffer()
        self.indexes = [each[0] for each in templates]
        for column, view, length in tracks:
            require(0 <= column < n_columns)
            track[0] = Track(column, view_number(view), length)
            track += 1
        cdef Template* template = <Template*>self.templates.reserve(
            self.n_templates * sizeof(Template)
        )
        cdef Macro* macros
        for index, base, own in templates:
            require(base >= 0 and index.arity == len(own))
            template[0] = Template(base, self.n_macros, len(own), 0)
            template += 1
            self.n_templated = max(self.n_templated, base + index.size)
            for number, shift in own:
                require(0 <= number < self.n_tracks and abs(shift) < 1 << 29)
                macros = <Macro*>self.macros.reserve((self.n_macros + 1) * sizeof(Macro))
                macros[self.n_macros] = Macro(number, shift)
                self.n_macros += 1
        require(n_columns > 0 and (windows is None or not windows.n_given))
        require(all([each is None or 0 <= each < self.n_templates for each in witnesses]))
        self.n_features = self.n_own = self.n_templated + (windows.n_features if windows else 0)

    cdef int start(self) except -1:
        cdef int64_t k
        for k in range(self.n_templates):
            (<Template*>self.templates.data)[k].n_hits = 0
        self.n_known, self.firsts = 0, None
        return TokenRows.start(self)

    cdef int add_sequence(self, tokens) except -1:
        cdef int64_t n = len(<tuple?>tokens), t
        cdef int64_t* found = <int64_t*>self.scratch.reserve(
            n * sizeof(int64_t) + (n * self.n_tracks + self.n_macros) * sizeof(int32_t)
        )
        cdef int32_t* values = <int32_t*>(found + n)
        for t in range(n):
            columns = self.columns_of((<tuple>tokens)[t])
            self.look_at(columns, values + t, n)
            if self.windows is not None:
                found[t] = self.windows.row_of(columns[0])
        for t in range(n):
            self.reserve(self.n_templates + self.n_own - self.n_templated)
            self.add_templates(values, t, n, values + n * self.n_tracks)
            if self.windows is not None:
                self.n_entries += self.windows.write(
                    found, NULL, t, n, self.n_templated,
                    <int32_t*>self.numbers.data + self.n_entries,
                    <double*>self.values.data + self.n_entries,
                )
            self.end_row(t == 0, t == n - 1)
        return 0

    cdef list columns_of(self, token):
        """`firsts` keeps each column's first value, until another one comes."""
        cdef list columns = list(token) if isinstance(token, (tuple, list)) else [token]
        cdef int64_t k
        if len(columns) != self.n_columns:
            raise TypeError(token)
        for k in range(self.n_columns):
            if not isinstance(columns[k], str):
                raise TypeError(token)
            word = text_of(columns[k])
            columns[k] = word if word.isascii() else normalize("NFC", word)
        if self.firsts is None:
            self.firsts = columns[:]
        for k in range(self.n_columns):
            if self.firsts[k] is not None and self.firsts[k] != columns[k]:
                self.firsts[k] = None
        return columns

    cdef int look_at(self, list columns, int32_t* values, int64_t stride) except -1:
        cdef const Track* tracks = <Track*>self.tracks.data
        cdef int64_t k
        for k in range(self.n_tracks):
            view = view_of(columns[tracks[k].column], tracks[k].view, tracks[k].length)
            values[k * stride] = self.strings.get(view, -1)
            self.n_known += values[k * stride] >= 0
        return 0

    cdef int add_templates(
        self, const int32_t* values, int64_t t, int64_t n_tokens, int32_t* key
    ) except -1:
        cdef Template* templates = <Template*>self.templates.data
        cdef const Macro* macros
        cdef int64_t number, k, j
        for k in range(self.n_templates):
            macros = <Macro*>self.macros.data + templates[k].first_macro
            for j in range(templates[k].n_macros):
                key[j] = value_at(
                    values + macros[j].track * n_tokens, t + macros[j].shift, 0, n_tokens
                )
            number = (<TupleIndex>self.indexes[k]).find(key)
            if number >= 0:
                self.put(templates[k].base + number, 1)
                templates[k].n_hits += 1
        return 0

    cdef bint is_typical(self) except -1:
        """No column is constant, and all but one have mostly known values."""
        cdef const Template* templates = <Template*>self.templates.data
        cdef int64_t n_strange = 0
        for each in self.witnesses:
            n_strange += each is None or 2 * templates[<int64_t>each].n_hits < self.n_rows
        return self.n_known > 0 and n_strange < 2 and self.firsts.count(None) == self.n_columns


cdef int require(bint condition) except -1:
    if not condition:
        raise ValueError("a number is out of range")
    return 0
