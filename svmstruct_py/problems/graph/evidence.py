"""What the training labels say of the edges: whether they have a direction, and attract."""

from typing import NamedTuple

import numpy as np

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats

# In standard errors.
CLEAR, CERTAIN = 3.0, 5.0
# The difference of the two ways, over their sum: two edges go one way for each that goes back.
LOPSIDED = 1 / 3
# A feature that is less correlated with agreement than this says nothing of it.
FAINT = 0.05


class Tally(NamedTuple):
    """By (feature, label of the edge's start, label of its end): sums of values and squares.

    The last feature is a constant. `n_negative` counts the values below 0.
    """

    sums: Floats
    squares: Floats
    n_negative: int

    @classmethod
    def of(cls, rows: FeatureRows, kinds: Codes | None, labels: Codes, n_labels: int) -> "Tally":
        """`labels` has two for each edge, and `kinds` its row, if the edges share theirs."""
        cells, size = labels[:, 0].astype(np.int64) * n_labels + labels[:, 1], n_labels**2
        counts = np.bincount(cells, minlength=size)
        rows = rows if kinds is None else rows.take(kinds.astype(np.int64))
        indptr, features, values = rows.arrays()
        places = features.astype(np.int64) * size + np.repeat(cells, np.diff(indptr))
        sums = np.bincount(places, values, rows.n_features * size)
        squares = sums if values is None else np.bincount(places, values**2, len(sums))
        tables = np.array([np.append(each, counts) for each in (sums, squares)], np.float64)
        tables = tables.reshape(2, -1, n_labels, n_labels)
        return cls(tables[0], tables[1], 0 if values is None else int(np.sum(values < 0)))

    @property
    def has_ways(self) -> bool:
        """Say whether the first two features, a grid's across and down, have other labels."""
        counts = self.sums[:2].reshape(2, -1)
        if not (totals := counts.sum(axis=1, keepdims=True)).all():
            return False
        across, down = counts * totals.min() / totals
        excess, size = (across - down) ** 2, across + down
        return bool(((excess > CERTAIN**2 * size) & (excess > (LOPSIDED * size) ** 2)).any())

    def of_constant(self) -> "Tally":
        return Tally(self.sums[-1:], self.squares[-1:], 0)

    @property
    def is_directed(self) -> bool:
        """Say whether edges between two labels go one way far more than chance would have it.

        Akaike's criterion judges all pairs of labels together, unless one of them settles it.
        """
        first, second = np.triu_indices(self.sums.shape[1], 1)
        forth, back = self.sums[:, first, second], self.sums[:, second, first]
        variances = self.squares[:, first, second] + self.squares[:, second, first]
        used = variances > 0
        excess, size = (
            (each[used] ** 2 / variances[used]) for each in (forth - back, forth + back)
        )
        if ((excess > CERTAIN**2) & (excess > LOPSIDED**2 * size)).any():
            return True
        return bool((excess - 1).sum() > max(len(excess), LOPSIDED**2 * size.sum()))

    @property
    def is_attractive(self) -> bool:
        """Say whether no weight for agreement would be negative, if it were free.

        Two labels must agree more often than by chance. A line through the agreement against each
        feature must not fall, as it does for a distance, nor start below chance.
        """
        if self.n_negative or self.sums.shape[1] != 2 or not (n := self.sums[-1].sum()):
            return False
        shares = self.sums[-1] / n
        agreement, chance = np.trace(shares), shares.sum(axis=0) @ shares.sum(axis=1)
        means = self.sums.sum(axis=(1, 2)) / n
        covariances = np.trace(self.sums, axis1=1, axis2=2) / n - means * agreement
        variances = self.squares.sum(axis=(1, 2)) / n - means**2
        varies = variances > 1e-9 * means**2
        slopes = covariances[varies] / variances[varies]
        allowed = max(FAINT, CLEAR / np.sqrt(n)) * np.sqrt(
            agreement * (1 - agreement) / variances[varies]
        )
        starts = agreement - (slopes - allowed).clip(0) * means[varies]
        return bool(agreement > chance and (slopes >= -allowed).all() and (starts >= chance).all())
