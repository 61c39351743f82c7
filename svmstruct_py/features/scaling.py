"""Standardising features, so that their units and origins do not decide the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from svmstruct_py.core.automatic import AUTO, Automatic
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.sparse_vector import SparseVector, W
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.base.columns import standardised
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Vectors

SCALE = Automatic(
    "scale",
    "none",
    "Standardise the features, or take them as they are.",
    choices=("standard", "none"),
    methods=("svm", "crf", "perceptron"),
)
NO_LIMIT = 1e50


def choose_scale(settings: dict[str, Any], has_values: bool = True) -> bool:
    """Say whether to standardise. A given γ is in the units of the data as it is."""
    if settings["scale"] == AUTO:
        settings["scale"] = "standard" if has_values and settings.get("gamma") is None else "none"
    if settings["scale"] == "standard" and not has_values:
        raise UsageError(Message("{scale} applies to features with values; this data has words."))
    return bool(settings["scale"] == "standard")


@dataclass(eq=False, repr=False)
class Scaling:
    """A feature's value becomes (value - centre) / unit, and at most its limit in size."""

    centres: Floats
    units: Floats
    limits: Floats

    @classmethod
    def from_state(cls, state: Mapping[str, Any], size: int, prefix: str = "") -> "Scaling | None":
        if f"{prefix}units" not in state:
            return None
        names = [prefix + each.name for each in fields(cls)]
        found = cls(*(stored.array(state[name], np.float64, size) for name in names))
        if found.units.min() <= 0:
            raise ValueError("a feature's unit is not above 0")
        return found

    def get_state(self, prefix: str = "") -> dict[str, Any]:
        return {prefix + name: array for name, array in vars(self).items()}

    def apply(self, rows: FeatureRows) -> FeatureRows:
        rows = standardised(rows, self.centres, self.units)
        if self.limits.min() < NO_LIMIT:
            _, features, values = rows.arrays()
            assert values is not None
            values = values.clip(-self.limits[features], self.limits[features])
            rows = FeatureRows(rows.arrays()[0], features, values, rows.n_features)
        return rows

    def of_limits(self) -> "Scaling | None":
        """Return the limits alone, in the features' own units, if there are any."""
        if not (is_limited := self.limits < NO_LIMIT).any():
            return None
        limits = np.where(is_limited, self.limits * self.units, NO_LIMIT)
        return Scaling(self.centres * is_limited, np.ones(len(limits)), limits)

    def pull_in(self, rows: FeatureRows) -> FeatureRows:
        """Apply what `of_limits` gave, and put the centres back."""
        return standardised(self.apply(rows), -self.centres, self.units)

    def keeping(self, kept: Mask) -> "Scaling":
        return Scaling(self.centres[kept], self.units[kept], self.limits[kept])

    def fold(self, table: W) -> tuple[W, Floats]:
        """Make a flat (features, labels) fit the values as given. Add the biases' change."""
        width = len(table) // len(self.units)
        if isinstance(table, SparseVector):
            rows, columns = np.divmod(table.places, width)
            values = table.values / self.units[rows]
            change = np.bincount(columns, self.centres[rows] * values, width)
            return SparseVector(table.size, table.places, values), -change.astype(np.float64)
        folded = table.reshape(-1, width) / self.units[:, None]
        return folded.ravel(), -np.einsum("f,fl->l", self.centres, folded)

    def unfold(self, table: Floats) -> tuple[Floats, Floats]:
        """Undo `fold`."""
        folded = table.reshape(len(self.units), -1)
        return (folded * self.units[:, None]).ravel(), np.einsum("f,fl->l", self.centres, folded)


# `Scaling.fold` or `Scaling.unfold`.
Conversion = Callable[[Scaling, Any], tuple[Any, Floats]]


def with_unit_length(vectors: Vectors) -> Vectors:
    """Every id counts, whether or not the model has a weight for it."""
    values, sizes = vectors.filled_values(), np.diff(vectors.indptr)
    owners = np.repeat(np.arange(len(vectors)), sizes)
    lengths = np.sqrt(np.bincount(owners, values**2, len(vectors)))
    return replace(vectors, values=values / np.repeat(np.where(lengths > 0, lengths, 1), sizes))
