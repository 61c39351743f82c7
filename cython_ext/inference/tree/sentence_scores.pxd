"""The scores of a sentence's parts, from which the parsers work. They never see w."""

from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar


cdef struct SentenceScores:
    int64_t n_words
    # Word i may take the tags from candidate_starts[i] to candidate_starts[i + 1].
    const int64_t* candidate_starts
    const int32_t* tags
    const double* tag_scores  # from the sentence's first candidate on
    const double* rules  # then the chains'
    # By word or by length less 1, and then by rule or real chain. All NULL, or none.
    const double* first_word
    const double* last_word
    const double* split_word  # the right child's first
    const double* length
    int64_t n_columns
    # By span, and by the word after a split, and then by label column. Both NULL, or neither.
    const double* span_labels
    const double* split_labels
    const int32_t* true_chains  # by span, or -1; NULL outside training


cdef inline int64_t span_number(int64_t n_words, int64_t start, int64_t end) noexcept nogil:
    """Spans are numbered by length, and then by start."""
    cdef int64_t shorter = end - start - 1
    return shorter * n_words - shorter * (shorter - 1) // 2 + start


cdef inline double placed_score(
    const SentenceScores* scores, int64_t column, int64_t start, int64_t end
) noexcept nogil:
    """Return a rule's or a real chain's score at a span, less its split's and its labels'."""
    cdef int64_t width = scores.n_columns
    if scores.first_word == NULL:
        return scores.rules[column]
    return (
        scores.rules[column]
        + scores.length[(end - start - 1) * width + column]
        + scores.first_word[start * width + column]
        + scores.last_word[(end - 1) * width + column]
    )


cdef inline double label_score(
    const SentenceScores* scores, Grammar grammar, int64_t column, int64_t start, int64_t end
) noexcept nogil:
    if scores.span_labels == NULL:
        return 0
    cdef int64_t span = span_number(scores.n_words, start, end)
    return scores.span_labels[span * 3 * grammar.n_labels + column]


cdef inline double split_score(
    const SentenceScores* scores, Grammar grammar, int64_t rule, int64_t split
) noexcept nogil:
    cdef double score = 0
    if scores.split_word != NULL:
        score = scores.split_word[split * scores.n_columns + rule]
    if scores.split_labels != NULL:
        score += scores.split_labels[
            split * 3 * grammar.n_labels + grammar.classes[grammar.rules[rule, 0]]
        ]
    return score


cdef inline double rule_score(
    const SentenceScores* scores, Grammar grammar, int64_t rule, int64_t start, int64_t end
) noexcept nogil:
    """Return all of a binary rule's score but its split's."""
    cdef int64_t column = grammar.classes[grammar.rules[rule, 0]]
    return placed_score(scores, rule, start, end) + label_score(scores, grammar, column, start, end)


cdef inline double chain_score(
    const SentenceScores* scores, Grammar grammar, int64_t chain, int64_t start, int64_t end
) noexcept nogil:
    if chain >= grammar.n_real_chains:
        return scores.rules[grammar.n_rules + chain]
    cdef double score = placed_score(scores, grammar.n_rules + chain, start, end)
    cdef int64_t k
    for k in range(grammar.upper_starts[chain], grammar.upper_starts[chain + 1]):
        score += label_score(scores, grammar, 2 * grammar.n_labels + grammar.uppers[k], start, end)
    return score
