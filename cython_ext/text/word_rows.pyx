"""The rows of tokens that are words: the features of templates, and of word vectors."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from unicodedata import normalize

from svmstruct_py.cython_ext.api.rows cimport FeatureRows, Table
from svmstruct_py.cython_ext.api.rows import check_offsets
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.plain cimport plain_codes, plain_floats, plain_indices
from svmstruct_py.cython_ext.text.conjunctions cimport TupleIndex, value_at
from svmstruct_py.cython_ext.text.token_rows cimport TokenRows, require
from svmstruct_py.cython_ext.text.word_views cimport view_number, view_of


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
        self,
        int64_t n_columns,
        dict strings not None,
        tracks,
        templates,
        list witnesses not None,
        Windows windows,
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
        cdef str word
        if len(columns) != self.n_columns:
            raise TypeError(token)
        for k in range(self.n_columns):
            if not isinstance(columns[k], str):
                raise TypeError(token)
            word = columns[k] if type(columns[k]) is str else str.__str__(columns[k])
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
