"""A kernel matrix that is never held whole: its rows are computed in batches, and cached."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.cython_ext.kernel_points import Points
from svmstruct_py.cython_ext.kernel_rows import Targets, accumulate
from svmstruct_py.pool import Pool

# A batch of rows should stay in the processor's last cache until it has been summed.
BATCH_VALUES, LEAST_BATCH = 2_000_000, 16
ROWS_A_CALL = 16
# Fewer values than this are not worth waking a thread for.
VALUES_A_JOB = 100_000


class KernelMatrix:
    """Has a row for each of `sources`, and a column for each `chosen` one of `targets`.

    No result depends on the size of the cache or on the number of threads.
    """

    def __init__(
        self,
        sources: Points,
        pool: Pool,
        cache_bytes: float = 0,
        targets: Points | None = None,
        chosen: Indices | None = None,
    ) -> None:
        self.sources, self.pool, self.cache_bytes = sources, pool, cache_bytes
        self._points = targets or sources
        self._chosen = np.arange(self._points.rows.n_rows) if chosen is None else chosen
        self.n_rows = sources.rows.n_rows

    def columns(self, chosen: Indices, cached: bool = False) -> "KernelMatrix":
        """Return some columns of the whole matrix."""
        cache_bytes = self.cache_bytes if cached else 0
        return KernelMatrix(self.sources, self.pool, cache_bytes, self._points, chosen)

    def rows(self, rows: Indices) -> Floats:
        """Return some rows, past the cache."""
        return self.padded_rows(rows)[:, : self._targets.size]

    def padded_rows(self, rows: Indices) -> Floats:
        """As `rows`, but contiguous, with a few columns of no meaning at the end."""
        out = np.empty((len(rows), self._targets.padded_size))
        self._fill(rows, out, np.arange(len(rows)))
        return out

    def combine(self, coefficients: Floats, rows: Indices | None = None) -> Floats:
        """Return K[rows]ᵀ @ coefficients, skipping the zeros. By default, all rows are meant."""
        places, columns = np.nonzero(coefficients)
        values = coefficients[places, columns]
        needed, starts, places = np.unique(places, return_index=True, return_inverse=True)
        needed = needed if rows is None else rows[needed]
        starts, columns = np.append(starts, len(values)), np.ascontiguousarray(columns)
        out = np.zeros((coefficients.shape[1], self._targets.size))
        cache = self._cache
        cache.protect(needed)
        for first in range(0, len(needed), cache.batch):
            batch = needed[first : first + cache.batch]
            slots, missing = cache.assign(batch)
            self._fill(batch[missing], cache.values, slots[missing])
            entries = slice(starts[first], starts[first + len(batch)])
            self._accumulate(slots[places[entries] - first], columns[entries], values[entries], out)
        if not np.isfinite(out).all():
            raise OverflowError
        return out.T

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self._points, self._chosen)

    @cached_property
    def _cache(self) -> "RowCache":
        return RowCache(self.n_rows, self._targets.padded_size, self.cache_bytes)

    def _fill(self, rows: Indices, out: Floats, slots: Indices) -> None:
        targets = self._targets
        size = max(VALUES_A_JOB // (targets.size + 1), ROWS_A_CALL)

        def fill(_: object, at: int) -> None:
            targets.fill(self.sources, rows[at : at + size], out, slots[at : at + size])

        self.pool.share(fill, range(self.pool.threads), range(0, len(rows), size))

    def _accumulate(self, slots: Indices, columns: Indices, values: Floats, out: Floats) -> None:
        stored, size = self._cache.values, out.shape[1]
        n_jobs = min(size * len(slots) // VALUES_A_JOB + 1, self.pool.threads)
        self.pool.share(
            lambda _, span: accumulate(stored, slots, columns, values, out, *span),
            range(n_jobs),
            pairwise(size * job // n_jobs for job in range(n_jobs + 1)),
        )


class RowCache:
    """Gives rows their slots. The last `batch` slots hold rows that there is no room to keep.

    The least recently used row gives way, but never to a row of the same product:
    a product larger than the cache would otherwise find nothing in it.
    """

    def __init__(self, n_rows: int, width: int, n_bytes: float) -> None:
        self.batch = min(max(BATCH_VALUES // (width + 1), LEAST_BATCH), n_rows + 1)
        self.capacity = int(min(max(n_bytes / (8 * width + 1) - self.batch, 0), n_rows))
        self.values = np.empty((self.capacity + self.batch, width))
        self.slot_of = np.full(n_rows + 1, -1)
        self.row_in = np.full(self.capacity, n_rows)
        self.last_used = np.zeros(self.capacity, np.int64)
        self.clock = 0
        self.spare: Indices = np.arange(0)

    def protect(self, rows: Indices) -> None:
        """Start a product of these rows."""
        self.clock += 1
        slots = self.slot_of[rows]
        self.last_used[slots[slots >= 0]] = self.clock
        by_age = np.argsort(self.last_used, kind="stable")
        self.spare = by_age[self.last_used[by_age] < self.clock]

    def assign(self, rows: Indices) -> tuple[Indices, Indices]:
        """Return a slot for each of a batch of rows, and which of them must be computed."""
        slots = self.slot_of[rows]
        missing = np.flatnonzero(slots < 0)
        taken, self.spare = self.spare[: len(missing)], self.spare[len(missing) :]
        kept = rows[missing[: len(taken)]]
        self.slot_of[self.row_in[taken]] = -1
        self.slot_of[kept], self.row_in[taken], self.last_used[taken] = taken, kept, self.clock
        slots[missing] = np.append(taken, self.capacity + np.arange(len(missing) - len(taken)))
        return slots, missing
