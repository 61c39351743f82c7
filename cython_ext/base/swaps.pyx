"""Counting the pairs of a ranking that are in the wrong order, by merge sort (Knight 1966)."""

from libc.math cimport isfinite
from libc.stdint cimport int64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.plain cimport plain_indices


cdef struct Row:
    int64_t query
    double grade
    double score


cdef int compare(const void* first, const void* second) noexcept nogil:
    """By query, by rising grade, and by falling score, so that scores rise only between grades."""
    cdef const Row* a = <const Row*>first
    cdef const Row* b = <const Row*>second
    if a.query != b.query:
        return 1 if a.query > b.query else -1
    if a.grade != b.grade:
        return 1 if a.grade > b.grade else -1
    return (a.score < b.score) - (a.score > b.score)


cdef int64_t count_rises(double* scores, double* spare, int64_t size) noexcept nogil:
    """Return the pairs whose later score is the higher, and sort the scores."""
    if size < 2:
        return 0
    cdef int64_t half = size // 2, left = 0, right = half, k
    cdef int64_t count = count_rises(scores, spare, half)
    count += count_rises(scores + half, spare, size - half)
    for k in range(size):
        if right == size or (left < half and scores[left] < scores[right]):
            spare[k] = scores[left]
            left += 1
        else:
            spare[k] = scores[right]
            right += 1
            count += left
    memcpy(scores, spare, size * sizeof(double))
    return count


def count_swaps(
    const double[:] scores not None, const double[:] grades not None,
    const int64_t[:] queries not None,
):
    """Return the swapped pairs of each query, by ascending query, and all its pairs.

    A pair is two rows with different grades. It is swapped unless the higher one scores more.
    """
    cdef int64_t k, size = scores.shape[0], first = 0, level = 0, n_queries = 0, n_pairs = 0
    if not size == grades.shape[0] == queries.shape[0]:
        raise ValueError("need a score, a grade and a query for each row")
    cdef Buffer row_storage = Buffer(), score_storage = Buffer()
    cdef Row* rows = <Row*>row_storage.reserve(size * sizeof(Row))
    cdef double* ranked = <double*>score_storage.reserve(2 * size * sizeof(double))
    for k in range(size):
        if not (isfinite(scores[k]) and isfinite(grades[k])):
            raise ValueError("the scores and grades must be finite")
        rows[k] = Row(queries[k], grades[k], scores[k])
    qsort(rows, size, sizeof(Row), compare)
    all_swaps, all_pairs = plain_indices(size), plain_indices(size)
    cdef int64_t[::1] swaps = all_swaps, pairs = all_pairs
    for k in range(size):
        ranked[k] = rows[k].score
        level = level if rows[k].grade == rows[level].grade else k
        n_pairs += level - first
        if k + 1 == size or rows[k + 1].query != rows[k].query:
            pairs[n_queries] = n_pairs
            swaps[n_queries] = n_pairs - count_rises(ranked + first, ranked + size, k + 1 - first)
            first, level, n_pairs = k + 1, k + 1, 0
            n_queries += 1
    return all_swaps[:n_queries], all_pairs[:n_queries]
