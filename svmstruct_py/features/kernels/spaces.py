"""Where a problem's input rows live, so that its oracle and decoder need not know of kernels.

A problem's w starts with a table: a row for each dimension of the space, and a column
for each label. The rest of w is always linear.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.kernel_matrix import AnyPoints, KernelMatrix
from svmstruct_py.core.limits import available_memory, require_memory
from svmstruct_py.core.names import Names, Numbered
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import SparseVector, W, joined
from svmstruct_py.core.statistics import First, Fitting, View, fit_on, variance_of, whole
from svmstruct_py.core.task import KernelRows
from svmstruct_py.core.weights import FEATURES, SUPPORT, WeightBlock
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.base.tables import nonzero_rows
from svmstruct_py.cython_ext.kernels.points import Points
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.models import stored
from svmstruct_py.features.kernels.bases import choose_basis
from svmstruct_py.features.kernels.kernel import CACHE_MEGABYTES, Kernel

log = logging.getLogger(__name__)

VARIANCE_SAMPLE = 500
# Directions of the landmarks' matrix this far below the largest are rounding, or negative.
LEAST_EIGENVALUE = 1e-10
ROWS_A_PRODUCT = 4096
LARGEST_KERNEL_VALUE = 1e100
# A distance is a difference of squared lengths, so its exponent is good to 1e-16 of this.
LARGEST_EXPONENT = 1e13


@dataclass(eq=False, repr=False)
class Embedding:
    """The training rows as an oracle sees them.

    Under an exact kernel they are the identity, so the table that the oracle reads is the
    rows' scores: `matrix` times the table of coefficients.
    """

    rows: FeatureRows
    variance: float
    matrix: KernelMatrix | None = None

    def kernel(self, width: int = 1, starts: Indices | None = None) -> KernelRows | None:
        return KernelRows(self.matrix, width, starts) if self.matrix else None


@dataclass(eq=False, repr=False)
class Space:
    """The linear space: a dimension is a feature. Only here may w be a `SparseVector`."""

    size: int

    def features(self, rows: FeatureRows) -> FeatureRows:
        """Return the rows' coordinates, whose products with the table are their scores."""
        return rows

    def linearise(
        self, rows: FeatureRows, w: Any, width: int, pool: Pool, hidden: Floats | float = 0
    ) -> tuple[FeatureRows, Any]:
        """Return rows and weights that score as `features` and w do, in less memory.

        `hidden` is each row's squared length in features that the space lacks.
        """
        return rows, w

    def compact(self, w: W, width: int) -> tuple["Space", Mask | None, W]:
        """Drop the table's empty rows. Return the space, the features kept (None: all), and w."""
        kept, w = used_rows(w[: self.size * width], width, w[self.size * width :])
        return Space(int(kept.sum())), kept, w

    def get_state(self) -> dict[str, Any]:
        return {}


@dataclass(eq=False, repr=False)
class KernelSpace(Space):
    """A dimension is the kernel with one support vector, or, until `compact`, a mixture of them."""

    kernel: Kernel
    support: Points
    mixtures: Floats | None = None

    def points(self, rows: FeatureRows, hidden: Floats | float = 0) -> Points:
        return Points(rows, self.kernel, hidden)

    def spanned_by(self, chosen: Indices) -> "KernelSpace":
        """Return the space of some of the support vectors."""
        return KernelSpace(len(chosen), self.kernel, self.points(self.support.rows.take(chosen)))

    def features(self, rows: FeatureRows, pool: Pool | None = None) -> FeatureRows:
        matrix = KernelMatrix(self.points(rows), pool or Pool(1), targets=self.support)
        values = np.empty((n_rows := matrix.n_rows, self.size))
        for at in range(0, n_rows, ROWS_A_PRODUCT):
            block = matrix.rows(np.arange(at, min(at + ROWS_A_PRODUCT, n_rows)))
            values[at : at + len(block)] = block if self.mixtures is None else block @ self.mixtures
        if not np.abs(values).max(initial=0) < LARGEST_KERNEL_VALUE:
            raise _overflow()
        indices = np.tile(np.arange(self.size, dtype=np.int32), n_rows)
        offsets = np.arange(n_rows + 1) * self.size
        return FeatureRows(offsets, indices, values.ravel(), self.size)

    def linearise(
        self, rows: FeatureRows, w: Floats, width: int, pool: Pool, hidden: Floats | float = 0
    ) -> tuple[FeatureRows, Floats]:
        matrix = KernelMatrix(self.support, pool, targets=self.points(rows, hidden))
        try:
            scores = matrix.combine(self._coefficients(w, width))
        except OverflowError:
            raise _overflow() from None
        if np.abs(scores).max(initial=0) > stored.LARGEST:
            raise _overflow()
        return identity(len(scores)), np.concatenate([scores.ravel(), w[self.size * width :]])

    def compact(self, w: Any, width: int) -> tuple[Space, None, Any]:
        kept, table = used_rows(self._coefficients(w, width).ravel(), width)
        space = self.spanned_by(np.flatnonzero(kept))
        return space, None, np.concatenate([table, w[self.size * width :]])

    def get_state(self) -> dict[str, Any]:
        kernel = self.kernel.get_state()
        return {"kernel": kernel, **self.support_state(), "mixtures": self.mixtures}

    def support_state(self) -> dict[str, Any]:
        indptr, indices, values = self.support.rows.arrays()
        return {"support.indptr": indptr, "support.indices": indices, "support.values": values}

    def _coefficients(self, w: Floats, width: int) -> Floats:
        table = w[: self.size * width].reshape(-1, width)
        return table if self.mixtures is None else self.mixtures @ table


def learn_space(
    rows: View[FeatureRows],
    n_features: int,
    settings: Mapping[str, Any],
    seed: int,
    basis: FeatureRows | None = None,
    costs: View[Floats | None] = lambda _: None,
) -> Fitting[tuple[Space, float]]:
    """Return the space, and the rows' variance in it. Rows whose cost is 0 have no say."""

    def typical(data: TrainingData) -> FeatureRows:
        return weighty(rows(data), costs(data))

    if settings["kernel"] == "linear":
        return Space(n_features), (yield from variance_of(typical))
    kernel = yield from Kernel.fitted(settings, typical)
    log.info("Kernel: %s", kernel)
    n_rows = yield lambda data: _check_lengths(typical(data), kernel)
    if rank := basis.n_rows if basis else min(settings["low_rank"] or 0, n_rows):
        yield lambda data: require_low_rank_memory(rank, rows(data).n_rows)
        how = settings["basis"] or "random"
        basis = basis or (yield from choose_basis(typical, kernel, how, rank, seed))
        space = yield from _low_rank_space(basis, kernel)
        variance = yield from variance_of(
            lambda data: weighty(embedded(space, rows(data), settings, data).rows, costs(data))
        )
        return space, variance
    points = Points((yield from whole(rows)), kernel)
    space = KernelSpace(points.n_rows, kernel, points)
    own = yield from whole(costs)
    counted = np.arange(space.size) if own is None else np.flatnonzero(own)
    return space, (yield from whole(lambda data: sample_variance(points, counted, data.pool)))


def sample_variance(points: AnyPoints, counted: Indices, pool: Pool) -> float:
    """Return the variance of some points in the kernel's space."""
    n_rows, diagonal = len(counted), points.diagonal()
    sample = counted[np.linspace(0, n_rows - 1, min(n_rows, VARIANCE_SAMPLE)).astype(np.int64)]
    spread = diagonal[sample].mean() - KernelMatrix(points, pool, chosen=sample).rows(sample).mean()
    return float(max(spread, np.abs(diagonal[counted]).mean() / 1000))


def require_low_rank_memory(rank: int, n_rows: int) -> None:
    hint = Message("Lower {low_rank}.")
    require_memory(2 * rank * (n_rows + 2 * rank), "the low-rank kernel", hint)


def embedded(
    space: Space,
    rows: Any,
    settings: Mapping[str, Any],
    data: TrainingData,
    variance: float = 0.0,
) -> Embedding:
    """Return the training rows in the space that was learned from them."""
    if not isinstance(space, KernelSpace):
        return Embedding(rows, variance)
    if space.mixtures is not None:
        return Embedding(data.encoded(space, lambda: space.features(rows, data.pool)), variance)
    megabytes = CACHE_MEGABYTES if settings["cache_size"] is None else settings["cache_size"]
    size = min(1e6 * megabytes, available_memory() / 3)
    matrix = data.encoded(space, lambda: KernelMatrix(space.support, data.pool, size))
    return Embedding(identity(space.size), variance, matrix)


def embed_alone(rows: FeatureRows, settings: Mapping[str, Any], pool: Pool) -> Embedding:
    data = TrainingData((), pool)
    space, variance = fit_on(learn_space(lambda _: rows, rows.n_features, settings, 0), data)
    return embedded(space, rows, settings, data, variance)


def _check_lengths(rows: FeatureRows, kernel: Kernel) -> int:
    """Refuse rows that are too long for the kernel. Return how many there are."""
    if not np.abs(Points(rows, kernel).diagonal()).max(initial=0) < LARGEST_KERNEL_VALUE:
        raise _overflow()
    is_rbf = kernel.name == "rbf"
    if is_rbf and kernel.gamma * rows.squared_norms().max(initial=0) > LARGEST_EXPONENT:
        raise InputError(
            "the vectors are so long, for this gamma, that rounding would swamp their distances.",
            hint=Message("Give {scale:standard}."),
        )
    return rows.n_rows


def restore_space(state: Mapping[str, Any], n_features: int) -> Space:
    if "kernel" not in state:
        return Space(n_features)
    kernel, mixtures = Kernel.from_state(state["kernel"]), state["mixtures"]
    if (values := state["support.values"]) is not None:
        stored.array(values, np.float64, None, largest=LARGEST_KERNEL_VALUE)
    rows = FeatureRows(state["support.indptr"], state["support.indices"], values, n_features)
    return KernelSpace(checked_size(rows.n_rows, mixtures), kernel, Points(rows, kernel), mixtures)


def checked_size(n_support: int, mixtures: Any) -> int:
    """Return the dimensions of a stored space."""
    size = stored.whole(n_support, 1)
    if mixtures is None:
        return size
    stored.array(mixtures, np.float64, size, None, largest=LARGEST_KERNEL_VALUE)
    return stored.whole(mixtures.shape[1], 1)


def used_rows(w: W, width: int, tail: W | None = None) -> tuple[Mask, W]:
    """Return which rows of a flat matrix are not all zero (always one at least), and those rows.

    `tail` follows them, which saves a copy.
    """
    tail = w[:0] if tail is None else tail
    if isinstance(w, SparseVector):
        kept, table = w.used_rows(width)
        return kept, joined(table, [tail])
    matrix = np.ascontiguousarray(w).reshape(-1, width)
    kept = nonzero_rows(matrix)
    kept[:1] |= not kept.any()
    rows = np.flatnonzero(kept)
    out = np.empty((size := len(rows) * width) + len(tail))
    matrix.take(rows, axis=0, out=out[:size].reshape(-1, width), mode="clip")
    out[size:] = tail
    return kept, out


def _low_rank_space(basis: FeatureRows, kernel: Kernel) -> Fitting[KernelSpace]:
    """Make some vectors orthonormal (Williams and Seeger 2001)."""
    landmarks, rank = Points(basis, kernel), basis.n_rows

    def decomposed(data: TrainingData) -> First:
        """Once for all, since another machine's LAPACK may choose other signs."""
        if data.shard:
            return First(None)
        return First(np.linalg.eigh(KernelMatrix(landmarks, data.pool).rows(np.arange(rank))))

    mixtures = whitening(*(yield decomposed).value)
    return KernelSpace(mixtures.shape[1], kernel, landmarks, mixtures)


def whitening(values: Floats, vectors: Floats) -> Floats:
    """Return the mixtures of some points that are orthonormal, given their matrix's spectrum."""
    kept = values > LEAST_EIGENVALUE * np.abs(values).max()
    if not kept.any():
        hint = Message("Raise {low_rank}, or change {coef0}.")
        raise InputError("the kernel gives none of the chosen rows a length.", hint=hint)
    # In the order in which a model stores it, since BLAS rounds differently in the other.
    return np.ascontiguousarray(vectors[:, kept] / np.sqrt(values[kept]))


def weighty(rows: FeatureRows, costs: Floats | None) -> FeatureRows:
    """Return the rows that the defaults follow: all but those of cost 0."""
    return rows if costs is None or costs.all() else rows.take(np.flatnonzero(costs))


def identity(size: int) -> FeatureRows:
    return FeatureRows(np.arange(size + 1), np.arange(size, dtype=np.int32), None, size)


def _overflow() -> InputError:
    return InputError("the kernel overflowed.", hint=Message("Lower {gamma} or {degree}."))


def input_block(space: Space, features: Names, columns: Names) -> WeightBlock:
    """Return the table that w starts with."""
    if not isinstance(space, KernelSpace):
        return WeightBlock(FEATURES, features, columns)
    name = SUPPORT if space.mixtures is None else "directions"
    numbers = Numbered(np.arange(1, space.size + 1))
    return WeightBlock(name, numbers, columns, space=space, inputs=features)
