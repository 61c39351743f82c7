"""The regularised bias: the weight of a feature that every input has."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from svmstruct_py.core.automatic import AUTO, Automatic, rounded
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.objective import dot
from svmstruct_py.core.statistics import Fitting, Mean, View
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.features.ids import LARGEST_VALUE

BIAS_VALUE = Automatic("bias_value", 1.0, "The constant feature of a regularised bias.")
FREE_BIAS = "{bias:free} ties all the examples together ({bias:{}} does not)"


def bias_value(settings: Mapping[str, Any]) -> float:
    """Return the feature's value, or 0 if there is none."""
    value = BIAS_VALUE.default if settings["bias_value"] == AUTO else settings["bias_value"]
    if not 1 / LARGEST_VALUE <= value <= LARGEST_VALUE:
        raise UsageError(
            Message("{bias_value} must be above 0, and at most 3.4e38. Or give {bias:none}.")
        )
    if settings["bias"] in ("regularised", AUTO):
        return float(value)
    if value != BIAS_VALUE.default:
        raise UsageError(Message("{bias_value} needs {bias:regularised}."))
    return 0.0


def choose_bias(settings: dict[str, Any], is_needed: bool) -> None:
    if settings.get("bias") == AUTO:
        settings["bias"] = "regularised" if is_needed else "none"


def choose_bias_value(settings: dict[str, Any], rows: View[FeatureRows] | None) -> Fitting[None]:
    """The constant is as long as a typical row, so it follows the features' units.

    `rows` is None where 1 will do: under a kernel, and for scaled features.
    """
    if settings.get("bias_value") != AUTO:
        return
    length = 1.0
    if rows is not None and settings["bias"] == "regularised":
        length = rounded(math.sqrt((yield lambda data: _squared_length(rows(data))).value))
    settings["bias_value"] = length if 1 / LARGEST_VALUE <= length <= LARGEST_VALUE else 1.0


def _squared_length(rows: FeatureRows) -> Mean:
    indices, values = rows.arrays()[1:]
    return Mean(len(indices) if values is None else dot(values, values), rows.n_rows)


def with_constant(rows: FeatureRows, value: float) -> FeatureRows:
    """Give every row one more feature, the last, unless its value is 0."""
    if not value:
        return rows
    indptr, indices, values = rows.arrays()
    if values is not None or value != 1:
        values = np.insert(np.ones(len(indices)) if values is None else values, indptr[1:], value)
    indices = np.insert(indices, indptr[1:], rows.n_features)
    return FeatureRows(indptr + np.arange(len(indptr)), indices, values, rows.n_features + 1)
