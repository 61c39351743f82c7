"""Pairs of sequences: Ψ of an alignment, part scores from weights, and prediction.

With K letters and a context of r, w is laid out as

    (inner and end gaps, 2)   (r + 1, 3)   (K (K + 1) / 2)   (K, if r > 0)

A gap counts once, and by its length. A pair, and each two letters up to r places along its
diagonal, count at their distance: as any two, as the same, and by their log-odds. A pair also
has its entry in a symmetric matrix. An inner gap counts the r letters on each side of it.
Letters numbered K or more have neither odds nor weights of their own.
"""

from libc.math cimport isfinite
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.alignment.gotoh cimport (
    FIRST, OVERRUN, PAIR, SECOND, Gaps, Gotoh
)
from svmstruct_py.cython_ext.inference.alignment.gotoh import table_bytes
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range


cdef enum:
    OPEN = 0
    LENGTH = 1
    AT_END = 2
    N_GAP_WEIGHTS = 4


cdef enum:
    ANY = 0
    SAME = 1
    ODDS = 2
    N_SHARED = 3


# What the features that all letters share count for, against 1 for a letter's own. They are
# thus regularised less, and the matrix shrinks towards the log-odds instead of towards 0.
cdef enum:
    OPEN_VALUE = 16
    LENGTH_VALUE = 4
    PAIR_VALUE = 2
    ODDS_VALUE = 8


cdef class Alignments(Oracle):
    """Pair k is sequences 2k and 2k + 1, and sequence s is letters starts[s] to starts[s + 1].

    `odds` is a lower triangle. If `local`, the gaps before the first pair and after the last
    have no features.
    """

    def __init__(
        self, letters not None, starts not None, n_letters, odds not None, context, bint local
    ):
        self.letters, self.starts, self.odds = letters, starts, odds
        check_offsets(starts, len(letters))
        check_range(letters, INT32_MAX)
        if len(starts) % 2 == 0 or np.diff(starts).max(initial=0) >= INT32_MAX:
            raise ValueError("need pairs of sequences, each with fewer than 2^31 letters")
        if n_letters < 0 or len(odds) != n_letters * (n_letters + 1) // 2:
            raise ValueError("need the odds of each two letters")
        if not 0 <= context < 2**10:
            raise ValueError("need a context from 0 to 1023")
        self.arguments = (letters, starts, n_letters, odds, context, local)
        self.n_examples, self.n_letters, self.context = len(starts) // 2, n_letters, context
        self.matrix_base = N_GAP_WEIGHTS + N_SHARED * (self.context + 1)
        self.flank_base = self.matrix_base + len(odds)
        self.size_psi = self.flank_base + (n_letters if context else 0)
        self.grid.local, self.grid.n_terms = local, 2 * context + 1
        self.decoder, self.path, self.touched = Gotoh(), Buffer(), Buffer()
        self.profiles, self.terms, self.gap_scores = Buffer(), Buffer(), Buffer()
        self.slots = np.zeros(int(np.max(letters, initial=0)) + 1, np.int32)
        self.sums = np.zeros(self.size_psi)

    def fork(self):
        return Alignments(*self.arguments)

    def bytes_needed(self, n_levels):
        """Return the memory that each pair's search needs."""
        n, m = np.diff(self.starts).astype(float).reshape(-1, 2).T
        n_profiles = np.minimum(n, self.slots.shape[0]) * (self.context + 1)
        n_floats = (n_profiles + 4) * (m + self.grid.n_terms) + (self.grid.n_terms + 3) * n
        return table_bytes(n, m, n_levels) + sizeof(double) * n_floats

    def scores(self, const double[::1] w not None):
        """Return the matrix, and (inner, end) gaps' scores for their (first, next) column.

        What the context adds is left out.
        """
        if w.shape[0] != self.size_psi:
            raise ValueError(f"expected {self.size_psi} weights, not {w.shape[0]}")
        cdef double[:, ::1] matrix = np.zeros((self.n_letters, self.n_letters))
        cdef int32_t a, b
        for a in range(self.n_letters):
            for b in range(self.n_letters):
                matrix[a, b] = pair_score(self, &w[0], 0, a, b)
        gaps = [(open_score(&w[base]), extend_score(&w[base])) for base in (0, <int>AT_END)]
        return np.asarray(matrix), np.array(gaps)

    def psi(self, Py_ssize_t example, const uint8_t[::1] path not None):
        """Return Ψ as indices and values."""
        check_range([example], self.n_examples)
        self.check_paths(path, [0, path.shape[0]], example)
        self.select(example)
        self.open_cut(1, 0)
        self.tally_whole(&path[0], path.shape[0])
        return self.flatten()

    def predict(self, Py_ssize_t example, const double[::1] w not None):
        """Return the path with the highest score."""
        cdef int64_t length
        self.check(example, w)
        with nogil:
            self.score(example, &w[0])
            self.decoder.forward(&self.grid)
            length = self.trace(0)
        return self.copy_path(self.path.data, length)

    cdef int check_paths(self, paths, columns, Py_ssize_t first) except -1:
        """Require that the paths use up the pairs from `first` on, one each."""
        paths, columns = np.asarray(paths), np.asarray(columns)
        check_range(paths, 3)
        check_offsets(columns, len(paths))
        lengths = np.diff(self.starts).reshape(-1, 2)[first:first + len(columns) - 1]
        for side, gap in enumerate((<int>SECOND, <int>FIRST)):
            used = np.diff(np.append(0, np.cumsum(paths != gap))[columns])
            if not np.array_equal(used, lengths[:, side]):
                raise ValueError("a path does not fit its sequences")
        return 0

    cdef void select(self, Py_ssize_t example) noexcept nogil:
        cdef const int64_t* starts = &self.starts[2 * example]
        cdef int side
        for side in range(2):
            self.sequences[side].letters = &self.letters[0] + starts[side]
            self.sequences[side].length = starts[side + 1] - starts[side]
        self.grid.n, self.grid.m = self.sequences[0].length, self.sequences[1].length

    cdef int score(self, Py_ssize_t example, const double* w) except -1 nogil:
        """Select a pair, and fill in its grid."""
        self.select(example)
        cdef size_t n_bytes = 2 * (self.grid.n + self.grid.m + 2 + 2 * OVERRUN) * sizeof(double)
        cdef double* room = <double*>memset(self.gap_scores.reserve(n_bytes), 0, n_bytes)
        cdef int64_t side, size
        for side in range(2):
            size = self.sequences[side].length + 1 + OVERRUN
            self.grid.gaps[side] = Gaps(room, room + size)
            score_gaps(self, self.sequences[side], w, self.grid.gaps[side])
            room += 2 * size
        self.grid.partners, self.grid.n_levels = NULL, 1
        return score_pairs(self, w)

    cdef int64_t trace(self, int64_t level) except -1 nogil:
        """Put a level's best path in `path`, and return its length."""
        if not isfinite(self.decoder.ends[level].score):
            with gil:
                raise OverflowError("a score overflowed")
        self.path.reserve(self.grid.n + self.grid.m)
        return self.decoder.trace(&self.grid, level, <uint8_t*>self.path.data)

    cdef object copy_path(self, const void* path, int64_t length):
        return np.frombuffer((<const char*>path)[:length], np.uint8)

    cdef int tally_whole(self, const uint8_t* path, int64_t length) except -1 nogil:
        """Add a path's Ψ to the cut."""
        self.tally_stretch(Cursor(path, 0, 0), Cursor(path + length, self.grid.n, self.grid.m), 1)
        return self.add_tallies()

    cdef int tally_stretch(self, Cursor at, Cursor end, double sign) except -1 nogil:
        """Sum the terms of some columns that have a pair, or the path's end, on either side."""
        cdef const uint8_t* stop = end.move
        cdef int last = PAIR
        if self.grid.local and at.i == at.j == 0:
            while at.move < stop and at.move[0] != PAIR:
                advance(&at)
        if self.grid.local and end.i == self.grid.n and end.j == self.grid.m:
            while at.move < stop and (stop - 1)[0] != PAIR:
                stop -= 1
        while at.move < stop:
            if at.move[0] == PAIR:
                tally_pair(self, at.i, at.j, sign)
            elif at.move[0] == FIRST:
                tally_gap(self, self.sequences[1], at.j, last != FIRST, sign)
            else:
                tally_gap(self, self.sequences[0], at.i, last != SECOND, sign)
            last = at.move[0]
            advance(&at)
        return 0

    cdef int add_tallies(self) except -1 nogil:
        """Move the sums that have not cancelled into the cut."""
        cdef int64_t weight
        for weight in (<int64_t*>self.touched.reserve(0))[:self.n_touched]:
            if self.sums[weight] != 0:
                self.add_part(SINGLE, 0, weight, self.sums[weight])
                self.sums[weight] = 0
        self.n_touched = 0
        return 0


cdef inline int64_t triangle(int64_t a, int64_t b) noexcept nogil:
    return max(a, b) * (max(a, b) + 1) // 2 + min(a, b)


cdef inline int64_t gap_base(Sequence gapped, int64_t place) noexcept nogil:
    return AT_END if place == 0 or place == gapped.length else 0


cdef inline double extend_score(const double* w) noexcept nogil:
    return w[<int>LENGTH] * <int>LENGTH_VALUE


cdef inline double open_score(const double* w) noexcept nogil:
    return w[<int>OPEN] * <int>OPEN_VALUE + extend_score(w)


cdef void score_gaps(Alignments own, Sequence gapped, const double* w, Gaps gaps) noexcept nogil:
    cdef int64_t place, k, base, reach
    for place in range(gapped.length + 1):
        base = gap_base(gapped, place)
        gaps.open[place], gaps.extend[place] = open_score(w + base), extend_score(w + base)
        reach = 0 if base else own.context
        for k in range(max(place - reach, 0), min(place + reach, gapped.length)):
            if gapped.letters[k] < own.n_letters:
                gaps.open[place] += w[own.flank_base + gapped.letters[k]]


cdef inline double pair_score(
    Alignments own, const double* w, int64_t distance, int32_t a, int32_t b
) noexcept nogil:
    cdef const double* shared = w + N_GAP_WEIGHTS + N_SHARED * distance
    cdef double score = (shared[<int>ANY] + (a == b) * shared[<int>SAME]) * <int>PAIR_VALUE
    if max(a, b) < own.n_letters:
        score += shared[<int>ODDS] * (own.odds[triangle(a, b)] * <int>ODDS_VALUE)
        if distance == 0:
            score += w[own.matrix_base + triangle(a, b)]
    return score


cdef int score_pairs(Alignments own, const double* w) except -1 nogil:
    """Score each distinct letter of the first sequence against the second, at each distance.

    These profiles have zeros on both sides, so a row of the grid is a sum of shifted ones.
    """
    cdef const int32_t* first = own.sequences[0].letters
    cdef const int32_t* second = own.sequences[1].letters
    cdef int64_t n = own.grid.n, m = own.grid.m, reach = own.context
    cdef int64_t stride = m + 1 + OVERRUN + 2 * reach, n_slots = 0, i, j, distance, shift
    cdef double* profile
    for i in range(n):
        own.slots[first[i]] = -1
    for i in range(n):
        if own.slots[first[i]] < 0:
            own.slots[first[i]], n_slots = n_slots, n_slots + 1
    cdef size_t n_bytes = n_slots * (reach + 1) * stride * sizeof(double)
    cdef double* profiles = <double*>memset(own.profiles.reserve(n_bytes), 0, n_bytes) + reach
    cdef const double** term = <const double**>own.terms.reserve(
        n * own.grid.n_terms * sizeof(double*)
    )
    own.grid.terms, n_slots = term, 0
    for i in range(n):
        if own.slots[first[i]] == n_slots:
            for distance in range(reach + 1):
                profile = profiles + (n_slots * (reach + 1) + distance) * stride + 1
                for j in range(m):
                    profile[j] = pair_score(own, w, distance, first[i], second[j])
            n_slots += 1
        for j in range(own.grid.n_terms):
            distance = (j + 1) // 2
            shift, term[0] = distance if j % 2 else -distance, NULL
            if 0 <= i + shift < n:
                profile = profiles + (own.slots[first[i + shift]] * (reach + 1) + distance) * stride
                term[0] = profile + shift
            term += 1
    return 0


cdef inline int tally(Alignments own, int64_t weight, double amount) except -1 nogil:
    cdef size_t needed = (own.n_touched + 1) * sizeof(int64_t)
    if own.sums[weight] == 0:
        if needed > own.touched.capacity:
            own.touched.reserve(needed)
        (<int64_t*>own.touched.data)[own.n_touched] = weight
        own.n_touched += 1
    own.sums[weight] += amount
    return 0


cdef int tally_pair(Alignments own, int64_t i, int64_t j, double sign) except -1 nogil:
    cdef int64_t shift, shared, after = min(own.context, own.grid.n - i - 1, own.grid.m - j - 1)
    cdef int32_t a, b
    for shift in range(-min(own.context, i, j), after + 1):
        a, b = own.sequences[0].letters[i + shift], own.sequences[1].letters[j + shift]
        shared = N_GAP_WEIGHTS + N_SHARED * max(shift, -shift)
        tally(own, shared + ANY, sign * <int>PAIR_VALUE)
        if a == b:
            tally(own, shared + SAME, sign * <int>PAIR_VALUE)
        if max(a, b) < own.n_letters:
            tally(own, shared + ODDS, sign * own.odds[triangle(a, b)] * <int>ODDS_VALUE)
            if shift == 0:
                tally(own, own.matrix_base + triangle(a, b), sign)
    return 0


cdef int tally_gap(
    Alignments own, Sequence gapped, int64_t place, bint opens, double sign
) except -1 nogil:
    cdef int64_t k, base = gap_base(gapped, place), reach = 0 if base else own.context
    tally(own, base + LENGTH, sign * <int>LENGTH_VALUE)
    if opens:
        tally(own, base + OPEN, sign * <int>OPEN_VALUE)
        for k in range(max(place - reach, 0), min(place + reach, gapped.length)):
            if gapped.letters[k] < own.n_letters:
                tally(own, own.flank_base + gapped.letters[k], sign)
    return 0
