"""Standardising features, so that their units and origins do not decide the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from svmstruct_py.core.automatic import AUTO, Automatic
from svmstruct_py.core.errors import UsageError
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.base.columns import standardised
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.models import stored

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
    def from_state(cls, state: Mapping[str, Any], size: int) -> "Scaling | None":
        if "units" not in state:
            return None
        found = cls(*(stored.array(state[each.name], np.float64, size) for each in fields(cls)))
        if found.units.min() <= 0:
            raise ValueError("a feature's unit is not above 0")
        return found

    def get_state(self) -> dict[str, Any]:
        return dict(vars(self))

    def apply(self, rows: FeatureRows) -> FeatureRows:
        rows = standardised(rows, self.centres, self.units)
        if self.limits.min() < NO_LIMIT:
            _, features, values = rows.arrays()
            assert values is not None
            values = values.clip(-self.limits[features], self.limits[features])
            rows = FeatureRows(rows.arrays()[0], features, values, rows.n_features)
        return rows

    def keeping(self, kept: Mask) -> "Scaling":
        return Scaling(self.centres[kept], self.units[kept], self.limits[kept])

    def fold(self, table: Floats) -> Floats:
        """Make (features, labels) fit the values as given, in place. Return the biases' change."""
        table /= self.units[:, None]
        return np.asarray(-np.einsum("f,fl->l", self.centres, table))

    def unfold(self, table: Floats) -> Floats:
        """Undo `fold`."""
        change = np.einsum("f,fl->l", self.centres, table)
        table *= self.units[:, None]
        return np.asarray(change)


# `Scaling.fold` or `Scaling.unfold`.
Conversion = Callable[[Scaling, Floats], Floats]
