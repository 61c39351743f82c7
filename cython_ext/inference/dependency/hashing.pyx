"""The features of a tree's parts, hashed to places in w.

A template's key is a sum, modulo 2³², of each value that it sees times an odd factor, and its
place is the key's high bits (Dietzfelbinger et al. 1997). So each word's share of the keys is
worked out once a sentence, and a part adds up those of its words. Models depend on all of this.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

from svmstruct_py.cython_ext.api.rows import FeatureRows, check_offsets, check_range
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.hashing cimport mix


cdef extern from "inference/dependency/sums.h" nogil:
    void sum_keys(
        uint32_t* keys, int64_t width, const uint32_t* a, const uint32_t* b, const uint32_t* c,
        const uint32_t* factors, const uint32_t* values, const int32_t* used, int64_t n_used,
    )

VALUES = (
    "side", "distance", "verbs", "punctuation", "conjunctions", "like-head", "like-dependent",
    "agreement", "place", "relation", "other-relation",
)
MOST_TAGS, MOST_FEATURES, MOST_WORDS, REACH = N_TAGS, N_FEATURES, 2000, WINDOW

cdef enum:
    N_ROLES = 3
    WINDOW = 3
    # Stand in for any attribute.
    OF_ROOT = 1
    OF_NONE = 2
    OF_START = 3
    OF_END = 4
    # A term's fields.
    SLOT = 0
    SHIFT = 1
    COLUMN = 2
    FACTOR = 3
    # The rows of `factors`, before those of the values.
    SEEDS = 0
    OF_EACH = 1


cdef uint32_t hash_of(str text) except? 0:
    cdef uint64_t state = 1
    cdef Py_UCS4 character
    for character in text:
        state = mix(state, <uint32_t>character)
    return <uint32_t>(mix(state, len(text)) >> 32)


def hashed(strings):
    """Return each string's hash."""
    cdef list texts = list(strings)
    cdef uint32_t[::1] hashes = np.empty(len(texts), np.uint32)
    cdef Py_ssize_t k
    for k in range(len(texts)):
        hashes[k] = hash_of(str(texts[k]))
    return np.asarray(hashes)


cdef inline uint32_t bucket_of(int64_t distance) noexcept nogil:
    if distance <= 5:
        return <uint32_t>distance
    return 6 + (distance > 7) + (distance > 10) + (distance > 15) + (distance > 25)


@cython.final
cdef class Hasher:
    """One thread's templates, bound to sentences. `words` has a row of attributes for each word.

    In a sentence, the words count from 1. Before them is the root, and after them "no word".
    The templates are in four groups, which `ends` part: those with one feature, and those with
    one for each tag between, each feature of the dependent, and each of the head.
    """

    def __init__(self, templates, words not None, starts not None, int64_t bits):
        self.templates, self.words, self.starts, self.bits = templates, words, starts, bits
        self.table, self.offsets, self.storage = words, starts, Buffer()
        self.terms, self.factors, self.used = templates.terms, templates.factors, templates.used
        self.width, self.n_columns = self.factors.shape[1], self.table.shape[1]
        self.n_sentences, self.ends = len(starts) - 1, templates.ends
        sizes = np.diff([0, *templates.ends])
        self.most = sizes @ [1, N_TAGS, N_FEATURES, N_FEATURES]
        check_offsets(starts, self.table.shape[0])
        check_range(np.diff(starts) - 1, MOST_WORDS)
        check_range(self.used, N_VALUES)
        for field, size in enumerate([N_ROLES * self.width, 2 * WINDOW + 1, self.n_columns]):
            check_range(templates.terms[:, field], size)
        if not (
            0 < bits < 31
            and self.n_columns >= FEATURES + N_FEATURES
            and self.terms.shape[1] == FACTOR + 1
            and self.factors.shape[0] == OF_EACH + 1 + self.used.shape[0]
            and self.width % 8 == 0
            and sizes.min() >= 0
            and self.ends[3] <= self.width
        ):
            raise ValueError("the templates do not fit the words")

    def fork(self):
        return Hasher(self.templates, self.words, self.starts, self.bits)

    def rows(self, const int64_t[::1] dependents not None, const int32_t[::1] heads not None):
        """Return the features of some arcs. `dependents` ascend, and count through all words."""
        cdef int64_t[::1] indptr = np.zeros(heads.shape[0] + 1, np.int64)
        cdef int32_t[::1] indices = np.empty(0, np.int32)
        cdef int64_t k, d, sentence
        cdef Context context
        cdef bint is_counted
        check_range(dependents, self.table.shape[0])
        owners = np.searchsorted(self.starts, dependents, "right") - 1
        cdef const int64_t[::1] sentences = owners
        if sentences.shape[0] != heads.shape[0] or (np.diff(self.starts)[owners] < heads).any():
            raise ValueError("need a head in its sentence for each dependent")
        check_range(heads, MOST_WORDS + 1)
        for is_counted in (False, True):
            indices, sentence = np.empty(indptr[heads.shape[0]], np.int32), -1
            with nogil:
                for k in range(heads.shape[0]):
                    if sentences[k] != sentence:
                        sentence = sentences[k]
                        self.open(sentence, is_counted)
                    d = dependents[k] - self.offsets[sentence] + 1
                    self.describe(heads[k], d, &context)
                    if is_counted:
                        self.emit(heads[k], d, 0, &context, &indices[indptr[k]])
                    else:
                        indptr[k + 1] = indptr[k] + self.count(heads[k], d, context.tags_between)
        return FeatureRows(indptr, indices, None, 1 << self.bits)

    cdef int open(self, int64_t sentence, bint will_emit) except -1 nogil:
        """For `emit`, work out each word's share of the keys, in each role."""
        self.n_words = self.offsets[sentence + 1] - self.offsets[sentence]
        self.first_word = &self.table[self.offsets[sentence], 0]
        if not will_emit:
            return 0
        cdef int64_t n = self.n_words, size = N_ROLES * self.width, word, k, at
        cdef uint32_t* shares = <uint32_t*>self.storage.reserve((n + 3) * size * sizeof(uint32_t))
        cdef const uint32_t* near[2 * WINDOW + 1]
        cdef uint32_t outside[2 * WINDOW + 1]
        cdef const uint32_t* term
        cdef const uint32_t* row
        for word in range(n + 2):
            for k in range(2 * WINDOW + 1):
                at = word + k - WINDOW
                if word == 0 or word > n:
                    near[k], outside[k] = NULL, OF_NONE if word else OF_ROOT
                elif at < 1 or at > n:
                    near[k], outside[k] = NULL, OF_START if at < 1 else OF_END
                else:
                    near[k] = self.first_word + (at - 1) * self.n_columns
            memset(shares, 0, size * sizeof(uint32_t))
            memcpy(shares, &self.factors[SEEDS, 0], self.width * sizeof(uint32_t))
            for k in range(self.terms.shape[0]):
                term = &self.terms[k, 0]
                row = near[term[SHIFT]]
                shares[term[SLOT]] += term[FACTOR] * (
                    outside[term[SHIFT]] if row == NULL else row[term[COLUMN]]
                )
            shares += size
        return 0

    cdef void extend(self, Between* between, int64_t word) noexcept nogil:
        cdef const uint32_t* row = self.first_word + (word - 1) * self.n_columns
        cdef uint32_t tag = row[TAG_NUMBER] % N_TAGS, kind = row[KIND] % 4
        between.tags |= (<uint64_t>1) << tag
        between.of_tag[tag] += between.of_tag[tag] < 3
        between.of_kind[kind] += between.of_kind[kind] < 3

    cdef void summarise(
        self, const Between* between, int64_t head, int64_t dependent, Context* context
    ) noexcept nogil:
        """Set the values that the two words and those between them decide, and clear the rest."""
        cdef const uint32_t* own = self.first_word + (dependent - 1) * self.n_columns
        cdef const uint32_t* other = self.first_word + max(head - 1, 0) * self.n_columns
        cdef uint32_t* values = <uint32_t*>memset(context.values, 0, sizeof(context.values))
        cdef uint32_t a, b
        cdef int k
        context.tags_between = between.tags
        values[SIDE] = 1 + (head < dependent) if head else 0
        values[DISTANCE] = 16 * values[SIDE] + bucket_of(max(head - dependent, dependent - head))
        values[VERBS], values[PUNCTUATION] = min(between.of_kind[1], 2), between.of_kind[2]
        values[CONJUNCTIONS] = min(between.of_kind[3], 1)
        values[LIKE_DEPENDENT] = min(between.of_tag[own[TAG_NUMBER] % N_TAGS], 2)
        if head:
            values[LIKE_HEAD] = min(between.of_tag[other[TAG_NUMBER] % N_TAGS], 2)
            for k in range(0, 32, 8):
                a, b = (own[AGREEING] >> k) & 255, (other[AGREEING] >> k) & 255
                values[AGREEMENT] = 4 * values[AGREEMENT] + (a != 0) * (b != 0) * (1 + (a == b))

    cdef void describe(self, int64_t head, int64_t dependent, Context* context) noexcept nogil:
        cdef Between between
        cdef int64_t word
        memset(&between, 0, sizeof(between))
        for word in range(min(head, dependent) + 1, max(head, dependent)):
            self.extend(&between, word)
        self.summarise(&between, head, dependent, context)

    cdef int64_t count(self, int64_t head, int64_t dependent, uint64_t tags) noexcept nogil:
        """Return what `emit` would."""
        cdef int64_t total = self.ends[0]
        if total == self.ends[3]:
            return total
        while tags:
            total, tags = total + self.ends[1] - self.ends[0], tags & (tags - 1)
        total += (self.ends[2] - self.ends[1]) * count_features(self, dependent)
        return total + (self.ends[3] - self.ends[2]) * count_features(self, head)

    cdef int64_t emit(
        self, int64_t head, int64_t dependent, int64_t other, const Context* context, int32_t* out
    ) noexcept nogil:
        """Write a part's places in w, and return how many there are: at most `most`."""
        cdef int64_t width = self.width, size = N_ROLES * width, total = self.ends[0], t, k, word
        cdef uint32_t* shares = <uint32_t*>self.storage.data
        cdef uint32_t* keys = shares + (self.n_words + 2) * size
        cdef const uint32_t* each = &self.factors[OF_EACH, 0]
        cdef uint32_t value, shift = <uint32_t>(32 - self.bits)
        cdef uint64_t tags
        cdef int group
        sum_keys(
            keys,
            width,
            shares + head * size,
            shares + dependent * size + width,
            shares + other * size + 2 * width,
            each + width,
            context.values,
            &self.used[0],
            self.used.shape[0],
        )
        for t in range(total):
            out[t] = <int32_t>(keys[t] >> shift)
        for t in range(self.ends[0], self.ends[1]):
            tags = context.tags_between
            while tags:
                # The lowest bit, as a remainder that differs for each of the 64.
                value = <uint32_t>((tags & (~tags + 1)) % 67)
                out[total] = <int32_t>((keys[t] + each[t] * value) >> shift)
                total, tags = total + 1, tags & (tags - 1)
        for group in range(2, 4):
            word = dependent if group == 2 else head
            for t in range(self.ends[group - 1], self.ends[group]):
                for k in range(count_features(self, word)):
                    value = self.first_word[(word - 1) * self.n_columns + FEATURES + k]
                    out[total] = <int32_t>((keys[t] + each[t] * value) >> shift)
                    total += 1
        return total


cdef inline int64_t count_features(Hasher hasher, int64_t word) noexcept nogil:
    cdef int64_t count = 0, first = (word - 1) * hasher.n_columns + FEATURES
    while word and count < N_FEATURES and hasher.first_word[first + count]:
        count += 1
    return count
