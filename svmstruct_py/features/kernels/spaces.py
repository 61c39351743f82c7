"""Where a problem's input rows live, so that its oracle and decoder need not know of kernels.

A problem's w starts with a table: a row for each dimension of the space, and a column
for each label. The rest of w is always linear.
"""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from svmstruct_py.core import sharing
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.limits import available_memory, require_memory
from svmstruct_py.core.names import Names, Numbered
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.weights import FEATURES, SUPPORT, WeightBlock
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.base.tables import nonzero_rows
from svmstruct_py.cython_ext.kernels.points import Points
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


@dataclass(frozen=True)
class Embedding:
    """The training rows as an oracle sees them.

    Under an exact kernel they are the identity, so the table that the oracle reads is the
    rows' scores: `matrix` times the table of coefficients.
    """

    rows: FeatureRows
    variance: float
    matrix: KernelMatrix | None = None


@dataclass(frozen=True)
class Space:
    """The linear space: a dimension is a feature."""

    size: int

    def features(self, rows: FeatureRows) -> FeatureRows:
        """Return the rows' coordinates, whose products with the table are their scores."""
        return rows

    def linearise(
        self, rows: FeatureRows, w: Floats, width: int, pool: Pool, hidden: Floats | float = 0
    ) -> tuple[FeatureRows, Floats]:
        """Return rows and weights that score as `features` and w do, in less memory.

        `hidden` is each row's squared length in features that the space lacks.
        """
        return rows, w

    def compact(self, w: Floats, width: int) -> tuple["Space", Mask | None, Floats]:
        """Drop the table's empty rows. Return the space, the features kept (None: all), and w."""
        kept, w = used_rows(w[: self.size * width], width, w[self.size * width :])
        return Space(int(kept.sum())), kept, w

    def get_state(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class KernelSpace(Space):
    """A dimension is the kernel with one support vector, or, until `compact`, a mixture of them."""

    kernel: Kernel
    support: Points
    mixtures: Floats | None = None

    def features(self, rows: FeatureRows, pool: Pool | None = None) -> FeatureRows:
        matrix = KernelMatrix(Points(rows, self.kernel), pool or Pool(1), targets=self.support)
        values = np.empty((rows.n_rows, self.size))
        for at in range(0, rows.n_rows, ROWS_A_PRODUCT):
            block = matrix.rows(np.arange(at, min(at + ROWS_A_PRODUCT, rows.n_rows)))
            values[at : at + len(block)] = block if self.mixtures is None else block @ self.mixtures
        if not np.abs(values).max(initial=0) < LARGEST_KERNEL_VALUE:
            raise _overflow()
        indices = np.tile(np.arange(self.size, dtype=np.int32), rows.n_rows)
        offsets = np.arange(rows.n_rows + 1) * self.size
        return FeatureRows(offsets, indices, values.ravel(), self.size)

    def linearise(
        self, rows: FeatureRows, w: Floats, width: int, pool: Pool, hidden: Floats | float = 0
    ) -> tuple[FeatureRows, Floats]:
        matrix = KernelMatrix(self.support, pool, targets=Points(rows, self.kernel, hidden))
        try:
            scores = matrix.combine(self._coefficients(w, width))
        except OverflowError:
            raise _overflow() from None
        if np.abs(scores).max(initial=0) > stored.LARGEST:
            raise _overflow()
        return identity(rows.n_rows), np.concatenate([scores.ravel(), w[self.size * width :]])

    def compact(self, w: Floats, width: int) -> tuple[Space, None, Floats]:
        kept, table = used_rows(self._coefficients(w, width).ravel(), width)
        support = Points(self.support.rows.take(np.flatnonzero(kept)), self.kernel)
        space = KernelSpace(support.rows.n_rows, self.kernel, support)
        return space, None, np.concatenate([table, w[self.size * width :]])

    def get_state(self) -> dict[str, Any]:
        indptr, indices, values = self.support.rows.arrays()
        return {
            "kernel": asdict(self.kernel),
            "support.indptr": indptr,
            "support.indices": indices,
            "support.values": values,
            "mixtures": self.mixtures,
        }

    def _coefficients(self, w: Floats, width: int) -> Floats:
        table = w[: self.size * width].reshape(-1, width)
        return table if self.mixtures is None else self.mixtures @ table


def learn_space(
    rows: FeatureRows,
    settings: Mapping[str, Any],
    pool: Pool,
    seed: int,
    basis: FeatureRows | None = None,
    costs: Floats | None = None,
) -> tuple[Space, Embedding]:
    """Rows whose cost is 0 have no say in γ, the basis or the variance."""
    counted = np.arange(rows.n_rows) if costs is None else np.flatnonzero(costs)
    if settings["kernel"] == "linear":
        return Space(rows.n_features), Embedding(rows, weighty(rows, costs).variance(sharing.total))
    kernel = Kernel.fitted(settings, typical := weighty(rows, costs))
    log.info("Kernel: %s", kernel)
    points = Points(rows, kernel)
    diagonal = points.diagonal()[counted]
    if not np.abs(diagonal).max(initial=0) < LARGEST_KERNEL_VALUE:
        raise _overflow()
    if (
        kernel.name == "rbf"
        and kernel.gamma * typical.squared_norms().max(initial=0) > LARGEST_EXPONENT
    ):
        raise InputError(
            "the vectors are so long, for this gamma, that rounding would swamp their distances.",
            hint="Give --scale standard.",
        )
    rank = basis.n_rows if basis else min(settings["low_rank"] or 0, sharing.total(len(counted)))
    if rank:
        require_memory(
            2 * rank * (rows.n_rows + 2 * rank), "the low-rank kernel", "Lower --low-rank."
        )
        how = settings["basis"] or "random"
        basis = basis or choose_basis(typical, kernel, how, rank, pool, seed)
        space = _low_rank_space(basis, kernel, pool)
        features = space.features(rows, pool)
        return space, Embedding(features, weighty(features, costs).variance(sharing.total))

    megabytes = CACHE_MEGABYTES if settings["cache_size"] is None else settings["cache_size"]
    matrix = KernelMatrix(points, pool, min(1e6 * megabytes, available_memory() / 3))
    places = np.unique(np.linspace(0, len(counted) - 1, VARIANCE_SAMPLE).astype(np.int64))
    spread = diagonal[places].mean() - matrix.columns(counted[places]).rows(counted[places]).mean()
    variance = float(max(spread, np.abs(diagonal).mean() / 1000))
    embedding = Embedding(identity(rows.n_rows), variance, matrix)
    return KernelSpace(rows.n_rows, kernel, points), embedding


def restore_space(state: Mapping[str, Any], n_features: int) -> Space:
    if "kernel" not in state:
        return Space(n_features)
    kernel, mixtures = Kernel.from_state(state["kernel"]), state["mixtures"]
    if (values := state["support.values"]) is not None:
        stored.array(values, np.float64, None, largest=LARGEST_KERNEL_VALUE)
    rows = FeatureRows(state["support.indptr"], state["support.indices"], values, n_features)
    size = stored.whole(rows.n_rows, 1)
    if mixtures is not None:
        stored.array(mixtures, np.float64, size, None, largest=LARGEST_KERNEL_VALUE)
        size = stored.whole(mixtures.shape[1], 1)
    return KernelSpace(size, kernel, Points(rows, kernel), mixtures)


def used_rows(w: Floats, width: int, tail: Floats | tuple[()] = ()) -> tuple[Mask, Floats]:
    """Return which rows of a flat matrix are not all zero (always one at least), and those rows.

    `tail` follows them, which saves a copy.
    """
    matrix = np.ascontiguousarray(w).reshape(-1, width)
    kept = nonzero_rows(matrix)
    kept[:1] |= not kept.any()
    rows = np.flatnonzero(kept)
    out = np.empty((size := len(rows) * width) + len(tail))
    matrix.take(rows, axis=0, out=out[:size].reshape(-1, width), mode="clip")
    out[size:] = tail
    return kept, out


def _low_rank_space(basis: FeatureRows, kernel: Kernel, pool: Pool) -> KernelSpace:
    """Make some vectors orthonormal (Williams and Seeger 2001)."""
    landmarks, rank = Points(basis, kernel), basis.n_rows
    matrix = KernelMatrix(landmarks, pool)
    values, vectors = sharing.decided(lambda: np.linalg.eigh(matrix.rows(np.arange(rank))))
    kept = values > LEAST_EIGENVALUE * np.abs(values).max()
    if not kept.any():
        hint = "Raise --low-rank, or change --coef0."
        raise InputError("the kernel gives none of the chosen rows a length.", hint=hint)
    # In the order in which a model stores it, since BLAS rounds differently in the other.
    mixtures = np.ascontiguousarray(vectors[:, kept] / np.sqrt(values[kept]))
    return KernelSpace(int(kept.sum()), kernel, landmarks, mixtures)


def weighty(rows: FeatureRows, costs: Floats | None) -> FeatureRows:
    """Return the rows that the defaults follow: all but those of cost 0."""
    return rows if costs is None or costs.all() else rows.take(np.flatnonzero(costs))


def identity(size: int) -> FeatureRows:
    return FeatureRows(np.arange(size + 1), np.arange(size, dtype=np.int32), None, size)


def _overflow() -> InputError:
    return InputError("the kernel overflowed.", hint="Lower --gamma or --degree.")


def input_block(space: Space, features: Names, columns: Names) -> WeightBlock:
    """Return the table that w starts with."""
    if not isinstance(space, KernelSpace):
        return WeightBlock(FEATURES, features, columns)
    name = SUPPORT if space.mixtures is None else "directions"
    numbers = Numbered(np.arange(1, space.size + 1))
    return WeightBlock(name, numbers, columns, space=space, inputs=features)
