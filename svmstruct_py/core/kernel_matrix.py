"""A kernel matrix that is never held whole: its rows are computed in batches, and cached."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from svmstruct_py.core.kernel_blocks import BlockBatch, BlockColumns, BlockPoints
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.kernels.columns import Columns
from svmstruct_py.cython_ext.kernels.points import Points
from svmstruct_py.cython_ext.kernels.rows import RowBatch, gather
from svmstruct_py.data_formats.records import offsets_of

ROWS_A_BATCH = 512
# Fewer values than this are not worth waking a thread for.
VALUES_A_JOB = 200_000
JOBS_A_THREAD = 4

AnyPoints = Points | BlockPoints


class KernelMatrix:
    """Has a row for each of `sources`, and a column for each `chosen` one of `targets`.

    No result depends on the size of the cache or on the number of threads.
    """

    def __init__(
        self,
        sources: AnyPoints,
        pool: Pool,
        cache_bytes: float = 0,
        targets: AnyPoints | None = None,
        chosen: Indices | None = None,
    ) -> None:
        self.sources, self.pool, self.cache_bytes = sources, pool, cache_bytes
        self._targets = targets or sources
        self._chosen = np.arange(self._targets.n_rows) if chosen is None else chosen
        self.n_rows = sources.n_rows
        self._kinds: tuple[Any, Any] = (
            (Columns, RowBatch) if isinstance(sources, Points) else (BlockColumns, BlockBatch)
        )

    def columns(self, chosen: Indices, cached: bool = False) -> "KernelMatrix":
        """Return some columns of the whole matrix."""
        if isinstance(self.sources, BlockPoints) and self.cache_bytes >= 4 * self.n_rows**2:
            return SomeColumns(self, chosen)
        cache_bytes = self.cache_bytes if cached else 0
        return KernelMatrix(self.sources, self.pool, cache_bytes, self._targets, chosen)

    def rows(self, rows: Indices) -> Floats:
        """Return some rows, past the cache."""
        out, fresh = np.empty((len(rows), self._columns.size)), np.zeros(len(rows), bool)
        self.sources.n_evaluations += out.size
        self._run(self._batch(rows, out, np.arange(len(rows)), fresh), len(rows))
        return out

    def among(self, mixtures: FeatureRows) -> Floats:
        """Return the square matrix among some sums of the points, each a row of factors."""
        indptr, used, factors = mixtures.arrays()
        points, places = np.unique(used.astype(np.int64), return_inverse=True)
        gram = self.columns(points).rows(points)
        if factors is None and np.array_equal(points, used):
            return gram
        local = FeatureRows(indptr, places.astype(np.int32), factors, len(points))
        return local.scores(local.scores(gram.ravel(), len(points)).T.ravel(), local.n_rows)

    def corner(self, rows: Indices) -> FeatureRows:
        """Return the square matrix with only the values among some rows."""
        rows, lengths = np.sort(rows), np.zeros(self.n_rows, np.int64)
        lengths[rows] = len(rows)
        indices = np.tile(rows.astype(np.int32), len(rows))
        values = self.columns(rows).rows(rows).ravel()
        return FeatureRows(offsets_of(lengths), indices, values, self.n_rows)

    def within(self, starts: Indices) -> Points:
        """Return points from which compiled code gets the values within each run of rows."""
        if isinstance(self.sources, Points):
            return self.sources
        sizes = np.diff(starts)
        require_memory(4 * int(sizes @ sizes), "the kernel values within each example", "")
        if (sizes == 1).all():
            values = self.sources.diagonal()
        else:
            runs = (np.arange(*span) for span in pairwise(starts))
            values = np.concatenate([self.columns(run).rows(run).ravel() for run in runs])
        offsets = offsets_of(lengths := sizes.repeat(sizes))
        indices = np.arange(len(values)) + (starts[:-1].repeat(sizes) - offsets[:-1]).repeat(
            lengths
        )
        return Points(FeatureRows(offsets, indices.astype(np.int32), values, self.n_rows), None)

    def combine(self, coefficients: Floats, rows: Indices | None = None) -> Floats:
        """Return K[rows]ᵀ @ coefficients, skipping the zeros. By default, all rows are meant."""
        used = np.flatnonzero((coefficients != 0).any(axis=1))
        rows, coefficients = used if rows is None else rows[used], coefficients[used]
        out = np.zeros((coefficients.shape[1], self._columns.size))
        slots, stored = self._cache.assign(rows)
        self.sources.n_evaluations += int(np.sum(~stored)) * self._columns.size
        for at in range(0, len(rows), ROWS_A_BATCH):
            span = slice(at, at + ROWS_A_BATCH)
            batch = self._batch(rows[span], self._cache.values, slots[span], stored[span])
            batch.add_to(out, coefficients[span])
            self._run(batch, len(rows[span]))
        if not np.isfinite(out).all():
            raise OverflowError
        return out.T

    @cached_property
    def _columns(self) -> Any:
        return self._kinds[0](self.sources, self._targets, self._chosen)

    def _batch(self, rows: Indices, store: Floats, slots: Indices, stored: Mask) -> Any:
        return self._kinds[1](self._columns, rows, store, slots, stored)

    @cached_property
    def _cache(self) -> "RowCache":
        """Counting a row is quicker than fetching it from memory."""
        row_bytes = 8 * max(self._columns.size, 1)
        capacity = 0 if self._columns.counting else int(self.cache_bytes // row_bytes)
        return RowCache(self.n_rows, self._columns.size, min(capacity, self.n_rows))

    def _run(self, batch: RowBatch | BlockBatch, n_rows: int) -> None:
        n_panels, threads = self._columns.n_panels, self.pool.threads
        n_jobs = n_rows * self._columns.size // VALUES_A_JOB + 1
        n_jobs = max(min(n_jobs, n_panels, JOBS_A_THREAD * threads), 1)
        spans = pairwise(n_panels * job // n_jobs for job in range(n_jobs + 1))
        self.pool.share(lambda _, span: batch.run(*span), range(threads), spans)


class SomeColumns(KernelMatrix):
    """Reads the whole matrix's cache, where values are dear and half the rows or more fit."""

    def __init__(self, whole: KernelMatrix, chosen: Indices) -> None:
        super().__init__(whole.sources, whole.pool, 0, whole._targets, chosen)
        self.whole = whole

    def columns(self, chosen: Indices, cached: bool = False) -> KernelMatrix:
        return self.whole.columns(chosen)

    def rows(self, rows: Indices) -> Floats:
        cache, out = self.whole._cache, np.empty((len(rows), len(self._chosen)))
        stored = (slots := cache.slot_of[rows]) >= 0
        threads = range(n_jobs := min(self.pool.threads, out.size // VALUES_A_JOB + 1))
        jobs = zip(np.array_split(slots, n_jobs), np.array_split(out, n_jobs), strict=True)
        self.pool.share(
            lambda _, job: gather(cache.values, job[0], self._chosen, job[1]), threads, jobs
        )
        if not stored.all():
            out[~stored] = super().rows(rows[~stored])
        return out

    def combine(self, coefficients: Floats, rows: Indices | None = None) -> Floats:
        return self.whole.combine(coefficients, rows)[self._chosen]


class RowCache:
    """The least recently used row gives way, but never to a row of the same product:
    a product larger than the cache would otherwise find nothing in it.
    """

    def __init__(self, n_rows: int, width: int, capacity: int) -> None:
        self.values = np.empty((capacity, width))
        self.slot_of = np.full(n_rows + 1, -1)
        self.row_in = np.full(capacity, n_rows)
        self.last_used = np.zeros(capacity, np.int64)
        self.clock = 0

    def assign(self, rows: Indices) -> tuple[Indices, Mask]:
        """Return the slots of a product's rows, -1 where there is none, and which are filled."""
        self.clock += 1
        stored = self.slot_of[rows] >= 0
        self.last_used[self.slot_of[rows[stored]]] = self.clock
        by_age = np.argsort(self.last_used, kind="stable")
        taken = by_age[self.last_used[by_age] < self.clock][: np.count_nonzero(~stored)]
        kept = rows[~stored][: len(taken)]
        self.slot_of[self.row_in[taken]] = -1
        self.slot_of[kept], self.row_in[taken], self.last_used[taken] = taken, kept, self.clock
        return self.slot_of[rows], stored
