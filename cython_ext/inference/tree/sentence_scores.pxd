"""The scores of a sentence's parts, from which the parsers work. They never see w."""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node


# A role's positions are words, or lengths less 1. The word at a split is the right child's first.
cdef enum:
    FIRST
    LAST
    SPLIT
    LENGTH


# Scores by position and by rule or real chain, each a sum that is taken only when it is read.
cdef struct RuleScores:
    const double** rows  # (positions, depth)
    size_t depth


cdef struct SentenceScores:
    int64_t n_words
    # Word i may take the tags from candidate_starts[i] to candidate_starts[i + 1].
    const int64_t* candidate_starts
    const int32_t* tags
    const double* tag_scores  # from the sentence's first candidate on
    const double* rules  # then the chains'
    RuleScores by_role[4]  # all of depth 0, or none
    int64_t n_columns
    # By span, and by the word after a split, and then by label column. Both NULL, or neither.
    const double* span_labels
    const double* split_labels
    const int32_t* true_chains  # by span, or -1; NULL outside training


cdef inline int require_finite(double score) except -1 nogil:
    if not isfinite(score):
        with gil:
            raise OverflowError("a score overflowed")
    return 0


cdef inline int64_t span_number(int64_t n_words, int64_t start, int64_t end) noexcept nogil:
    """Spans are numbered by length, and then by start."""
    cdef int64_t shorter = end - start - 1
    return shorter * n_words - shorter * (shorter - 1) // 2 + start


cdef inline double score_at(RuleScores scores, int64_t position, int64_t column) noexcept nogil:
    cdef const double** rows = scores.rows + position * scores.depth
    cdef double score = 0
    cdef size_t k
    if scores.depth == 1:
        return rows[0][column]
    if scores.depth == 4:
        return rows[0][column] + rows[1][column] + rows[2][column] + rows[3][column]
    for k in range(scores.depth):
        score += rows[k][column]
    return score


cdef inline bint has_rule_features(const SentenceScores* scores) noexcept nogil:
    return scores.by_role[FIRST].depth > 0


cdef inline double placed_score(
    const SentenceScores* scores, int64_t column, int64_t start, int64_t end
) noexcept nogil:
    """Return a rule's or a real chain's score at a span, less its split's and its labels'."""
    if not has_rule_features(scores):
        return scores.rules[column]
    return (
        scores.rules[column]
        + score_at(scores.by_role[LENGTH], end - start - 1, column)
        + score_at(scores.by_role[FIRST], start, column)
        + score_at(scores.by_role[LAST], end - 1, column)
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
    if has_rule_features(scores):
        score = score_at(scores.by_role[SPLIT], split, rule)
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


cdef inline int64_t chain_loss(
    const SentenceScores* scores, Grammar grammar, int64_t chain, int64_t start, int64_t end
) noexcept nogil:
    """Return a chain's wrong brackets less its right ones, or 0 outside training."""
    if scores.true_chains == NULL:
        return 0
    cdef int64_t truth = scores.true_chains[span_number(scores.n_words, start, end)]
    return grammar.n_brackets(chain) - (2 * grammar.n_shared(chain, truth) if truth >= 0 else 0)


cdef inline double chained(
    const SentenceScores* scores,
    Grammar grammar,
    double below,
    int64_t chain,
    int64_t start,
    int64_t end,
) noexcept nogil:
    """Add a chain's score to its bottom's, and in training its share of the loss."""
    cdef double score = below + chain_score(scores, grammar, chain, start, end)
    return score + chain_loss(scores, grammar, chain, start, end)


cdef inline double bottom_score(
    const SentenceScores* scores, Grammar grammar, const Node* node
) noexcept nogil:
    """Return the score of a node's rule, binary or lexical."""
    cdef const int64_t* starts = scores.candidate_starts
    if not node.split:
        return scores.tag_scores[starts[node.start] - starts[0] + node.rule]
    cdef double score = rule_score(scores, grammar, node.rule, node.start, node.end)
    return score + split_score(scores, grammar, node.rule, node.split)
