"""The candidate arcs of some sentences, and the parts that trees of them consist of.

A part is a labelled arc, or in the second order two: neighbouring siblings (McDonald and
Pereira 2006), or an arc and the one above it (Carreras 2007). Each part has two rows of features.
The first ignores the relations, and is kept only with the part that has the first candidates
between the same words. The second has the rest.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memset

import numpy as np

from svmstruct_py.cython_ext.api.rows import check_offsets, check_range
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.simd cimport prefetch
from svmstruct_py.cython_ext.inference.dependency.hashing cimport (
    OTHER_RELATION, PLACE, RELATION, SIDE, Context, Hasher
)

cdef enum:
    FEATURES_AHEAD = 48


# Where the next row goes. With no `indices`, the rows are only measured.
cdef struct Writer:
    int64_t* end
    int32_t* indices


cdef inline void write(
    Writer* writer, Hasher hasher, bint is_wanted, const Arc* arc, int64_t other, Context* context
) noexcept nogil:
    cdef int64_t at = writer.end[0]
    if is_wanted and writer.indices == NULL:
        at += hasher.count(arc.head, arc.dependent, context.tags_between)
    elif is_wanted:
        at += hasher.emit(arc.head, arc.dependent, other, context, writer.indices + at)
    writer.end += 1
    writer.end[0] = at


@cython.final
cdef class Forest:
    """One thread's view of the candidates. Word i has rows `offsets[i]` to `offsets[i + 1]`.

    Those are in the order of their heads, and must allow a projective tree. `relations` has each
    one's hash. `hashers` are for the two rows of an arc, and in the second order for those of an
    outermost arc, siblings and a grandparent. A tree is an arc for each word, from place 1.
    """

    def __init__(self, hashers, offsets, table, relations, bint projective):
        self.arguments = hashers, offsets, table, relations, projective
        self.offsets, self.table, self.relations = offsets, table, relations
        self.projective, self.order = projective, 1 + (len(hashers) > 2)
        self.arc_hasher, self.labelled_arc = hashers[:2]
        if self.order == 2:
            self.outermost, self.labelled_outermost = hashers[2:4]
            self.sibling, self.labelled_sibling = hashers[4:6]
            self.grandparent, self.labelled_grandparent = hashers[6:]
        self.starts = starts = hashers[0].starts
        self.n_sentences, self.size_psi = len(starts) - 1, 1 << hashers[0].bits
        self.storage, self.part_storage, self.row_storage = Buffer(), Buffer(), Buffer()
        check_offsets(offsets, len(table))
        check_range(table[:, 1], len(relations))
        lengths, counts = np.diff(starts), np.diff(offsets)
        places = np.arange(1, lengths.sum() + 1) - np.repeat(starts[:len(lengths)], lengths)
        heads = table[:, 0]
        if (
            any([each.starts is not starts or each.bits != hashers[0].bits for each in hashers])
            or table.shape[1] * sizeof(int32_t) != sizeof(Candidate)
            or len(counts) != len(places)
            or not counts.all()
            or ((heads < 0) | (heads > np.repeat(np.repeat(lengths, lengths), counts))).any()
            or (heads == np.repeat(places, counts)).any()
        ):
            raise ValueError("each word needs candidates, whose heads are others of its sentence")

    def fork(self):
        return Forest([each.fork() for each in self.arguments[0]], *self.arguments[1:])

    def row_starts(self):
        """Return each sentence's first row, and the number of all."""
        cdef int64_t[::1] starts = np.zeros(self.n_sentences + 1, np.int64)
        cdef int64_t k
        with nogil:
            for k in range(self.n_sentences):
                self.open(k)
                starts[k + 1] = starts[k] + 2 * self.n_parts
        return np.asarray(starts)

    def measure_rows(self, int64_t n_rows):
        """Return where each row's features start, and where the last's end."""
        cdef int64_t[::1] indptr = np.zeros(n_rows + 1, np.int64)
        cdef int64_t k, row = 0
        with nogil:
            for k in range(self.n_sentences):
                self.open(k)
                if row + 2 * self.n_parts > n_rows:
                    with gil:
                        raise ValueError("there are more rows")
                self.hash_parts(&indptr[row], NULL)
                row += 2 * self.n_parts
        return np.asarray(indptr)

    def write_rows(self, int64_t first, int64_t end, int32_t[::1] indices not None):
        """Write the features of the sentences from `first` up to `end`, which fill `indices`."""
        cdef int64_t k, at = 0
        cdef int64_t* indptr
        check_range([first, end], self.n_sentences + 1)
        with nogil:
            for k in range(first, end):
                self.open(k)
                indptr = self.measure()
                if at + indptr[2 * self.n_parts] > indices.shape[0]:
                    with gil:
                        raise ValueError("there are more features")
                self.hash_parts(indptr, &indices[at])
                at += indptr[2 * self.n_parts]

    cdef int open(self, int64_t sentence) except -1 nogil:
        """Number the sentence's arcs and parts."""
        self.sentence, self.first_word = sentence, self.starts[sentence]
        self.n_words = self.starts[sentence + 1] - self.first_word
        self.first_arc = self.offsets[self.first_word]
        self.n_arcs = self.offsets[self.first_word + self.n_words] - self.first_arc
        self.candidates = <const Candidate*>&self.table[self.first_arc, 0]
        cdef int64_t n = self.n_words, n_fans = 2 * (n + 1), a, d, k, fan, n_parts = 0
        cdef Arc* arcs = <Arc*>self.storage.reserve(
            self.n_arcs * (sizeof(Arc) + sizeof(int32_t)) + (n + n_fans + 4) * sizeof(int32_t)
        )
        cdef Arc* arc
        self.arcs, self.fans = arcs, <int32_t*>(arcs + self.n_arcs)
        self.into = self.fans + self.n_arcs
        self.fan_starts = self.into + n + 2
        memset(self.fan_starts, 0, (n_fans + 2) * sizeof(int32_t))
        self.into[0] = 0
        for d in range(1, n + 2):
            self.into[d] = <int32_t>(self.offsets[self.first_word + d - 1] - self.first_arc)
        for d in range(1, n + 1):
            for a in range(self.into[d], self.into[d + 1]):
                arc = arcs + a
                arc.head, arc.dependent, arc.lead = self.candidates[a].head, <int32_t>d, <int32_t>a
                if a > self.into[d] and arcs[a - 1].head == arc.head:
                    arc.lead = arcs[a - 1].lead
        # Rightward fans fill from the left, and leftward ones from the right.
        for k in range(2 * n):
            d = k + 1 if k < n else 2 * n - k
            for a in range(self.into[d], self.into[d + 1]):
                if (arcs[a].head < d) == (k < n):
                    fan = fan_of(arcs + a)
                    arcs[a].place = self.fan_starts[fan + 1]
                    arcs[a].n_inner = arcs[arcs[a].lead].place if arcs[a].head else 0
                    self.fan_starts[fan + 1] += 1
        for fan in range(n_fans):
            self.fan_starts[fan + 1] += self.fan_starts[fan]
        for a in range(self.n_arcs):
            arc = arcs + a
            self.fans[self.fan_starts[fan_of(arc)] + arc.place] = <int32_t>a
            arc.first_part, n_parts = n_parts, n_parts + 1
            if self.order == 2:
                n_parts += INNERMOST + arc.n_inner
                arc.first_grandparent = n_parts - self.into[arc.head]
                n_parts += self.into[arc.head + 1] - self.into[arc.head]
        if 2 * n_parts > INT32_MAX:
            with gil:
                raise MemoryError
        self.n_parts = n_parts
        return 0

    cdef int list_leads(self) except -1 nogil:
        """Make room for the scores of the parts and their rows too."""
        self.scores = <double*>self.part_storage.reserve(
            self.n_parts * (3 * sizeof(double) + sizeof(int32_t))
        )
        self.leads = <int32_t*>(self.scores + 3 * self.n_parts)
        cdef const Arc* arcs = self.arcs
        cdef int64_t a, b, k, lead
        for a in range(self.n_arcs):
            lead = arcs[a].lead
            for k in range(1 if self.order == 1 else INNERMOST + 1):
                self.leads[arcs[a].first_part + k] = <int32_t>(arcs[lead].first_part + k)
            if self.order == 1:
                continue
            for k in range(arcs[a].n_inner):
                b = self.fans[self.fan_starts[fan_of(arcs + a)] + k]
                self.leads[sibling_part(arcs, b, a)] = <int32_t>sibling_part(
                    arcs, arcs[b].lead, lead
                )
            for b in range(self.into[arcs[a].head], self.into[arcs[a].head + 1]):
                self.leads[grandparent_part(arcs, b, a)] = <int32_t>grandparent_part(
                    arcs, arcs[b].lead, lead
                )
        return 0

    cdef int64_t* measure(self) except NULL nogil:
        """Return where the sentence's rows start, from 0."""
        cdef int64_t* indptr = <int64_t*>self.row_storage.reserve(
            (2 * self.n_parts + 1) * sizeof(int64_t)
        )
        indptr[0] = 0
        self.hash_parts(indptr, NULL)
        return indptr

    cdef int hash_parts(self, int64_t* indptr, int32_t* indices) except -1 nogil:
        """Write the rows, from `indptr[0]` on. With no `indices`, only write where they end.

        A part of two arcs gets no features where it is plain that the search has no tree with it.
        """
        cdef Writer writer = Writer(indptr, indices)
        cdef const Arc* arc
        cdef const Arc* other
        cdef Context own, shared
        cdef int64_t a, b, k, word, least = 0, none = self.n_words + 1, described = 0
        cdef bint is_hashed = indices != NULL, leads, both_lead, is_possible
        self.arc_hasher.open(self.sentence, is_hashed)
        self.labelled_arc.open(self.sentence, is_hashed)
        if self.order == 2:
            self.outermost.open(self.sentence, is_hashed)
            self.labelled_outermost.open(self.sentence, is_hashed)
            self.sibling.open(self.sentence, is_hashed)
            self.labelled_sibling.open(self.sentence, is_hashed)
            self.grandparent.open(self.sentence, is_hashed)
            self.labelled_grandparent.open(self.sentence, is_hashed)
        for a in range(self.n_arcs):
            arc = self.arcs + a
            leads = arc.lead == a
            if leads:
                self.arc_hasher.describe(arc.head, arc.dependent, &own)
                least = self.innermost_sibling(arc) if self.order == 2 else 0
            own.values[RELATION] = self.relations[self.candidates[a].relation]
            write(&writer, self.arc_hasher, leads, arc, none, &own)
            write(&writer, self.labelled_arc, True, arc, none, &own)
            if self.order == 1:
                continue
            write(&writer, self.outermost, leads, arc, none, &own)
            write(&writer, self.labelled_outermost, True, arc, none, &own)
            write(&writer, self.sibling, leads and least == 0, arc, none, &own)
            write(&writer, self.labelled_sibling, least == 0, arc, none, &own)
            # Between siblings, the inner one takes the head's place in what is described.
            shared, described = own, 0
            for k in range(arc.n_inner):
                b = self.fans[self.fan_starts[fan_of(arc)] + k]
                other, word = self.arcs + b, self.arcs[b].dependent
                is_possible = max(word - arc.head, arc.head - word) >= least
                if is_possible and word != described:
                    self.arc_hasher.describe(word, arc.dependent, &shared)
                    shared.values[RELATION], described = own.values[RELATION], word
                shared.values[OTHER_RELATION] = self.relations[self.candidates[b].relation]
                both_lead = leads and other.lead == b
                write(&writer, self.sibling, is_possible and both_lead, arc, word, &shared)
                write(&writer, self.labelled_sibling, is_possible, arc, word, &shared)
            shared = own
            for b in range(self.into[arc.head], self.into[arc.head + 1]):
                other, word = self.arcs + b, self.arcs[b].head
                is_possible = word != arc.dependent and not (
                    self.projective and (word < arc.head) != (word < arc.dependent)
                )
                shared.values[PLACE] = own.values[SIDE] + 4 * (
                    1 + (word < arc.head) + 2 * (word < arc.dependent) if word else 0
                )
                shared.values[OTHER_RELATION] = self.relations[self.candidates[b].relation]
                both_lead = leads and other.lead == b
                write(&writer, self.grandparent, is_possible and both_lead, arc, word, &shared)
                write(&writer, self.labelled_grandparent, is_possible, arc, word, &shared)
        return 0

    cdef int64_t innermost_sibling(self, const Arc* arc) noexcept nogil:
        """Return the least distance from the head that the arc's inner neighbour can have.

        A word between the two cannot hang from the head, nor from outside them if no arcs cross.
        0 allows the arc to have no inner neighbour.
        """
        cdef int64_t step = 1 if arc.head < arc.dependent else -1, word, b, reach
        cdef int64_t length = step * (arc.dependent - arc.head), distance
        cdef bint has_other
        if arc.head == 0:
            return 0
        for distance in range(length - 1, 0, -1):
            word, has_other = arc.head + step * distance, False
            for b in range(self.into[word], self.into[word + 1]):
                reach = step * (self.arcs[b].head - arc.head)
                has_other |= 0 < reach <= length if self.projective else reach != 0
            if not has_other:
                return distance
        return 0

    cdef int score(
        self, const int64_t* indptr, const int32_t* ids, const double* w
    ) except -1 nogil:
        """Fill `scores`, from the sentence's rows."""
        cdef int64_t part, row, k = indptr[0], last = indptr[2 * self.n_parts] - 1
        cdef double total, size = 0
        self.list_leads()
        cdef double* by_row = self.scores + self.n_parts
        for row in range(2 * self.n_parts):
            total = 0
            while k < indptr[row + 1]:
                prefetch(w + ids[min(k + FEATURES_AHEAD, last)])
                total, k = total + w[ids[k]], k + 1
            by_row[row] = total
        for part in range(self.n_parts):
            self.scores[part] = by_row[2 * self.leads[part]] + by_row[2 * part + 1]
            size += fabs(self.scores[part])
        if not size < 1e300:
            with gil:
                raise OverflowError
        return 0

    cdef int64_t list_parts(self, const int32_t* tree, int32_t* parts) noexcept nogil:
        """Write a tree's parts, and return how many there are: at most four a word."""
        cdef int64_t count = 0, d, fan, k, a, inner
        for d in range(1, self.n_words + 1):
            a = tree[d]
            parts[count], count = <int32_t>self.arcs[a].first_part, count + 1
            if self.order == 2 and self.arcs[a].head:
                parts[count] = <int32_t>grandparent_part(self.arcs, tree[self.arcs[a].head], a)
                count += 1
        for fan in range(2 * (self.n_words + 1) if self.order == 2 else 0):
            inner = NONE
            for k in range(self.fan_starts[fan], self.fan_starts[fan + 1]):
                a = self.fans[k]
                if tree[self.arcs[a].dependent] == a:
                    parts[count] = <int32_t>sibling_part(self.arcs, inner if fan > 1 else NONE, a)
                    count, inner = count + 1, a
            if inner != NONE:
                parts[count], count = <int32_t>(self.arcs[inner].first_part + OUTERMOST), count + 1
        return count
