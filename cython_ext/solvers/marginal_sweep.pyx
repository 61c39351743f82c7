"""The loops of the CRF's dual coordinate ascent, which `learners.crf.sdca` explains.

A batch has two phases. First its examples are visited at the same x, in pieces. Then their changes
are added to x, in segments. Each weight gets them in the batch's order, so it matters neither how
the work is cut up nor which thread takes which part.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.api.likelihood cimport Likelihood
from svmstruct_py.cython_ext.api.parts cimport SINGLE, Part
from svmstruct_py.cython_ext.api.rows import check_offsets, check_range
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.probabilities cimport fill
from svmstruct_py.cython_ext.base.simd cimport add_scaled
from svmstruct_py.cython_ext.solvers.split_rows cimport SplitRows, Thresholds


cdef extern from "solvers/marginal_sweep.h" nogil:
    double inner_product(const double* a, const double* b, int64_t count)
    void take_step(double* change, double* held, double step, double factor, int64_t count)
    void pull(
        double* x, double* centre, const double* steps, double l1, double l2, double share,
        int64_t count,
    )


cdef extern from "solvers/turns.h" nogil:
    bint advance_from(long* counter, long count)
    long count_of(long* counter)
    void count_up(long* counter)
    void wait_for(long* counter, long count)


@cython.final
cdef class Batches:
    """Batch b is `examples[bounds[b]:bounds[b + 1]]`, and moves the centre by `pulls[b]`.

    `offsets` says where the examples' changes would lie, end to end. `changes` holds one batch's.
    """

    cdef const int64_t[::1] examples, bounds, offsets
    cdef const double[::1] pulls
    cdef double[::1] changes
    cdef double caution
    cdef long n_pieces, begun, ended

    def __init__(self, examples, bounds, pulls, offsets, double caution, long n_pieces, changes):
        check_offsets(bounds, len(examples))
        if len(pulls) != len(bounds) - 1 or np.diff(offsets[bounds]).max() > len(changes):
            raise ValueError("need a pull for each batch, and room for its changes")
        self.examples, self.bounds, self.pulls, self.offsets = examples, bounds, pulls, offsets
        self.caution, self.n_pieces, self.changes = caution, n_pieces, changes


@cython.final
cdef class MarginalSweep:
    """Serves one thread. The arrays are those of `dual` and its damping, and are shared."""

    cdef Likelihood likelihood
    cdef SplitRows rows
    cdef const int64_t[::1] offsets, segments, holes, hole_segments
    cdef const double[::1] prices, row_norms, single_norms, steps, feature_steps, single_steps
    cdef double l1, l2
    cdef double[::1] x, centre, marginals, entropies, gaps
    cdef Buffer storage

    def __init__(self, Likelihood likelihood not None, dual):
        damping = dual.damping
        self.likelihood, self.rows, self.storage = likelihood, damping.rows, Buffer()
        self.row_norms, self.single_norms = damping.row_norms, damping.single_norms
        self.steps, self.feature_steps = damping.steps, damping.feature_steps
        self.single_steps, self.l1, self.l2 = damping.single_steps, damping.l1, damping.l2
        self.offsets, self.prices, self.segments = dual.offsets, damping.prices, dual.segments
        self.x, self.centre = dual.moving, dual.centre
        self.marginals, self.entropies, self.gaps = dual.marginals, dual.entropies, dual.gaps
        self.holes = self.rows.holes
        ends = self.rows.dense_base + dual.segments * self.rows.stride
        self.hole_segments = np.searchsorted(self.rows.holes, ends)

    def start(self, const int64_t[::1] examples not None):
        """Put all of each example's probability on its truth."""
        cdef int64_t at
        check_range(examples, self.prices.shape[0])
        with nogil:
            for at in range(examples.shape[0]):
                self.write_truth(examples[at], &self.marginals[self.offsets[examples[at]]])

    def measure(
        self,
        const int64_t[::1] examples not None,
        const double[::1] x not None,
        double[::1] losses not None,
    ):
        """Write -log P(truth) at x, for each of the examples."""
        cdef int64_t at, example, size
        cdef double* scores
        check_range(examples, min(self.prices.shape[0], losses.shape[0]))
        if x.shape[0] != self.rows.size:
            raise ValueError("x does not fit the rows")
        with nogil:
            for at in range(examples.shape[0]):
                example = examples[at]
                size, scores = self.size_of(example), self.scores_of(example, &x[0], 0)
                self.write_truth(example, scores + size)
                losses[example] = (
                    self.likelihood.infer(self.n_rows(example), scores, NULL)
                    - inner_product(scores, scores + size, size)
                )

    def work(self, Batches batches not None):
        """Take parts of the batches, until none is left."""
        cdef long n_parts = batches.n_pieces + self.segments.shape[0], turn, part
        cdef int64_t batch
        check_range(batches.examples, self.prices.shape[0])
        with nogil:
            while True:
                turn = count_of(&batches.begun)
                batch, part = turn // n_parts, turn % n_parts
                if batch == batches.bounds.shape[0] - 1:
                    break
                wait_for(
                    &batches.ended, turn - part + batches.n_pieces * (part >= batches.n_pieces)
                )
                if not advance_from(&batches.begun, turn):
                    continue
                try:
                    if part < batches.n_pieces:
                        self.visit_piece(batches, batch, part)
                    elif part < n_parts - 1:
                        self.add_segment(batches, batch, part - batches.n_pieces)
                    else:
                        self.add_others(batches, batch)
                finally:
                    count_up(&batches.ended)

    cdef inline int64_t size_of(self, int64_t example) noexcept nogil:
        return self.offsets[example + 1] - self.offsets[example]

    cdef inline int64_t n_rows(self, int64_t example) noexcept nogil:
        return self.rows.starts[example + 1] - self.rows.starts[example]

    cdef double* scores_of(self, int64_t example, const double* x, double l1) except NULL nogil:
        """As much room again follows the scores."""
        cdef int64_t room = 2 * self.size_of(example) + self.rows.stride
        cdef double* scores = <double*>self.storage.reserve(room * sizeof(double))
        self.rows.score(example, x, Thresholds(l1, &self.feature_steps[0], &self.steps[0]), scores)
        return scores

    cdef int write_truth(self, int64_t example, double* out) except -1 nogil:
        cdef int64_t first = self.rows.starts[example], width = self.rows.width
        cdef int64_t shift = (self.n_rows(example) - self.rows.table.n_features) * width
        cdef Part* part
        fill(out, self.size_of(example), 0)
        self.likelihood.outputs.open_cut(1, 0)
        self.likelihood.observe(example)
        for part in self.likelihood.outputs.cut.parts[:self.likelihood.outputs.cut.n_parts]:
            if part.atom.table == SINGLE:
                out[part.atom.offset + shift] += part.coefficient
            else:
                out[part.atom.offset + (part.atom.row - first) * width] += part.coefficient
        return 0

    cdef int visit_piece(self, Batches batches, int64_t batch, int64_t piece) except -1 nogil:
        cdef int64_t first = batches.bounds[batch], count = batches.bounds[batch + 1] - first, at
        for at in range(
            first + count * piece // batches.n_pieces,
            first + count * (piece + 1) // batches.n_pieces,
        ):
            self.visit(
                batches.examples[at],
                batches.caution,
                &batches.changes[batches.offsets[at] - batches.offsets[first]],
            )
        return 0

    cdef int visit(self, int64_t example, double caution, double* change) except -1 nogil:
        """Move the marginals towards those at x. Write what that adds to v, by row and column."""
        cdef int64_t size = self.size_of(example), n_rows = self.n_rows(example), k
        cdef int64_t width = self.rows.width, first = self.rows.starts[example]
        cdef double* held = &self.marginals[self.offsets[example]]
        cdef const double* scores = self.scores_of(example, &self.x[0], self.l1)
        cdef double* weighted = <double*>scores + size
        cdef double gap = self.likelihood.infer(n_rows, scores, change) - self.entropies[example]
        gap -= inner_product(scores, held, size)
        add_scaled(change, -1, held, size)
        for k in range(self.rows.n_singles):
            weighted[k] = self.single_norms[k] * change[n_rows * width + k]
        cdef double norm = inner_product(weighted, change + n_rows * width, self.rows.n_singles)
        for k in range(n_rows):
            norm += self.row_norms[first + k] * inner_product(
                change + k * width, change + k * width, width
            )
        cdef double step = gap / (gap + caution * self.prices[example] * norm) if gap > 0 else 0
        # The entropy is concave, so a mixture has at least the mixture of the entropies.
        self.entropies[example] += step * (gap - inner_product(scores, change, size))
        self.gaps[example] = gap
        take_step(change, held, step, -self.prices[example], size)
        return 0

    cdef void add_segment(self, Batches batches, int64_t batch, int64_t segment) noexcept nogil:
        cdef const double* change = &batches.changes[0]
        cdef int64_t at, first = self.segments[segment], end = self.segments[segment + 1]
        cdef int64_t base = self.rows.dense_base, stride = self.rows.stride
        for at in range(batches.bounds[batch], batches.bounds[batch + 1]):
            self.rows.add_dense(
                batches.examples[at], change, &self.feature_steps[0],
                <int32_t>first, <int32_t>end, &self.x[0],
            )
            change += self.size_of(batches.examples[at])
        for at in range(self.hole_segments[segment], self.hole_segments[segment + 1]):
            self.x[self.holes[at]] = 0
        self.move_centre(base + first * stride, base + end * stride, batches.pulls[batch])

    cdef void add_others(self, Batches batches, int64_t batch) noexcept nogil:
        """The rare features' weights, and the single ones."""
        cdef int64_t at, k, n_singles = self.rows.n_singles
        cdef const double* change = &batches.changes[0]
        cdef const double* steps = &self.single_steps[0]
        cdef double* x = &self.x[0]
        for at in range(batches.bounds[batch], batches.bounds[batch + 1]):
            self.rows.add_rare(batches.examples[at], change, x)
            change += self.size_of(batches.examples[at])
            for k in range(n_singles):
                x[k] += steps[k] * change[k - n_singles]
        self.move_centre(0, n_singles, batches.pulls[batch])
        self.move_centre(self.rows.rare_base, self.rows.size, batches.pulls[batch])

    cdef void move_centre(self, int64_t first, int64_t end, double share) noexcept nogil:
        end = min(end, self.centre.shape[0])
        if share and first < end:
            pull(
                &self.x[first], &self.centre[first], &self.steps[first], self.l1, self.l2, share,
                end - first,
            )
