"""Choosing the few vectors in whose span a low-rank kernel model lies."""

import math

import numpy as np

from svmstruct_py.core.kernel_matrix import AnyPoints, KernelMatrix
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import Fitting, Gathered, Same, View, whole
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.kernels.points import Points
from svmstruct_py.data_formats.records import Vectors, offsets_of
from svmstruct_py.features.kernels.kernel import Kernel

# A vector this close to the span, against its own squared length, adds only rounding.
LEAST_NOVELTY = 1e-8
FIXED_POINT_STEPS = 10


def choose_basis(
    rows: View[FeatureRows], kernel: Kernel, how: str, size: int, seed: int
) -> Fitting[FeatureRows]:
    """`how` is random, spaced, or cholesky: each time the row furthest from the span so far."""
    sizes, width = yield lambda data: (Gathered([(own := rows(data)).n_rows]), Same(own.n_features))
    size = min(size, n_rows := sum(sizes))
    if how == "cholesky":
        points = Points((yield from whole(rows)), kernel)
        return points.rows.take((yield from whole(lambda data: _furthest(points, size, data.pool))))
    chosen = _by_number(n_rows, how, size, seed)
    found = Vectors.join((yield lambda data: _take(rows(data), chosen - data.first(sizes))))
    return FeatureRows(found.indptr, found.ids.astype(np.int32), found.values, width.value)


def choose_points(points: AnyPoints, how: str, size: int, seed: int, pool: Pool) -> Indices:
    """As `choose_basis`, on one machine."""
    if how == "cholesky":
        return _furthest(points, size, pool)
    return _by_number(points.n_rows, how, size, seed)


def _by_number(n_rows: int, how: str, size: int, seed: int) -> Indices:
    if how == "spaced":
        return (np.arange(size) * n_rows + size // 2) // size
    return np.sort(np.random.default_rng(seed).choice(n_rows, size, False))


def _furthest(points: AnyPoints, size: int, pool: Pool) -> Indices:
    span, chosen = Span(points, size, pool), list[int]()
    while len(chosen) < size and (not chosen or span.is_new.any()):
        chosen.append(int(span.distances.argmax()))
        span.add_row(chosen[-1])
    return np.array(chosen)


def _take(rows: FeatureRows, chosen: Indices) -> Gathered:
    """Places outside the rows are another shard's."""
    indptr, indices, values = rows.take(chosen[(chosen >= 0) & (chosen < rows.n_rows)]).arrays()
    return Gathered([Vectors(indptr, indices.astype(np.int64), values)])


def pursue(
    rows: FeatureRows, kernel: Kernel, coefficients: Floats, size: int, free: bool, pool: Pool
) -> FeatureRows:
    """Return a basis whose span holds much of w = Σ coefficient * row (matching pursuit).

    Each step takes the row that explains most of what the span still misses. If `free`,
    which needs the RBF kernel, it is then moved to explain more (Schölkopf et al. 1999).
    """
    if rows.n_rows <= size:
        return rows
    span, basis = Span(Points(rows, kernel), size, pool), list[tuple[Indices, Floats]]()
    missed = span.matrix.combine(coefficients[:, None])[:, 0]  # its product with each row
    mover = Mover(rows, kernel.gamma, coefficients, size) if free else None
    while len(basis) < size and (not basis or span.is_new.any()):
        gains = np.where(span.is_new, missed**2 / np.maximum(span.distances, 1e-300), -1)
        row = int(gains.argmax())
        vector = rows.combine((np.arange(rows.n_rows) == row).astype(np.float64))
        if mover is None:
            share = missed[row] / math.sqrt(max(span.distances[row], 1e-300))
            direction = span.add_row(row)
        else:
            vector, products, coordinates, share = mover.add(vector)
            direction = span.add(products, coordinates, 1.0)
        missed -= share * direction
        basis.append((np.flatnonzero(vector), vector[vector != 0]))
    indices, values = (np.concatenate(column) for column in zip(*basis, strict=True))
    offsets = offsets_of([len(own) for own, _ in basis])
    return FeatureRows(offsets, indices.astype(np.int32), values, rows.n_features)


class Span:
    """The points' coordinates in an orthonormal basis that grows: an incomplete Cholesky factor."""

    def __init__(self, points: AnyPoints, size: int, pool: Pool) -> None:
        require_memory(size * points.n_rows, "choosing a basis", "Ask for a smaller one.")
        self.matrix, self.diagonal = KernelMatrix(points, pool), points.diagonal()
        self.distances = self.diagonal.copy()  # squared, from the span
        self.coordinates, self.size = np.zeros((size, points.n_rows)), 0

    @property
    def is_new(self) -> Mask:
        return np.asarray(self.distances > LEAST_NOVELTY * np.abs(self.diagonal))

    def add_row(self, row: int) -> Floats:
        chosen: Indices = np.array([row])
        own = self.coordinates[: self.size, row]
        return self.add(self.matrix.rows(chosen)[0], own, float(self.diagonal[row]))

    def add(self, products: Floats, own: Floats, squared_norm: float) -> Floats:
        """Add a vector, given its kernel values and coordinates; return the points' new ones."""
        length = math.sqrt(max(squared_norm - float(own @ own), 1e-300))
        direction: Floats = (products - own @ self.coordinates[: self.size]) / length
        self.coordinates[self.size], self.size = direction, self.size + 1
        self.distances -= direction**2
        return direction


class Mover:
    """Free basis vectors under the RBF kernel, and w's projection on them."""

    def __init__(self, rows: FeatureRows, gamma: float, coefficients: Floats, size: int) -> None:
        require_memory(size * rows.n_features, "a basis of free vectors", "Ask for a smaller one.")
        self.rows, self.gamma, self.coefficients = rows, gamma, coefficients
        self.norms, self.own_norms = rows.squared_norms(), np.zeros(size)
        self.vectors, self.size = np.zeros((size, rows.n_features)), 0
        self.whitening = np.zeros((size, size))  # from kernel values to coordinates
        self.projection = np.zeros(size)  # w's coordinates

    def add(self, vector: Floats) -> tuple[Floats, Floats, Floats, float]:
        """Improve `vector` and add it. Return it, its kernel values, coordinates and share of w."""
        k = self.size
        own_coefficients = self.projection[:k] @ self.whitening[:k, :k]
        best = None
        for _ in range(FIXED_POINT_STEPS + 1):
            products = self._kernel(self.rows.scores(vector, 1)[:, 0], self.norms, vector)
            own_products = self._kernel(self.vectors[:k] @ vector, self.own_norms[:k], vector)
            coordinates = self.whitening[:k, :k] @ own_products
            novelty = 1 - float(coordinates @ coordinates)
            weights, own_weights = self.coefficients * products, own_coefficients * own_products
            total = weights.sum() - own_weights.sum()
            share = total / math.sqrt(max(novelty, LEAST_NOVELTY))
            if best is not None and (abs(share) <= abs(best[3]) or novelty < LEAST_NOVELTY):
                break
            best = vector, products, coordinates, float(share), max(novelty, LEAST_NOVELTY)
            if abs(total) < 1e-12:
                break
            vector = (self.rows.combine(weights) - own_weights @ self.vectors[:k]) / total
        assert best is not None
        vector, products, coordinates, share, novelty = best
        self.whitening[k, : k + 1] = np.append(-coordinates @ self.whitening[:k, :k], 1)
        self.whitening[k] /= np.sqrt(novelty)
        self.vectors[k], self.own_norms[k], self.projection[k] = vector, vector @ vector, share
        self.size += 1
        return vector, products, coordinates, share

    def _kernel(self, dots: Floats, norms: Floats, vector: Floats) -> Floats:
        return np.exp(-self.gamma * np.maximum(norms + vector @ vector - 2 * dots, 0))
