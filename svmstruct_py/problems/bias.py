"""The regularised bias: the weight of a feature that every input has."""

from collections.abc import Mapping
from typing import Any

from svmstruct_py.errors import UsageError
from svmstruct_py.features.ids import LARGEST_VALUE
from svmstruct_py.options import Option

BIAS_VALUE = Option("bias_value", 1.0, "The constant feature of a regularised bias.")
FREE_BIAS = "--bias free ties all the examples together (--bias regularised does not)"


def bias_value(settings: Mapping[str, Any]) -> float:
    """Return the feature's value, or 0 if there is none."""
    value = float(settings["bias_value"])
    if not 1 / LARGEST_VALUE <= value <= LARGEST_VALUE:
        raise UsageError("--bias-value must be above 0, and at most 3.4e38. Or give --bias none.")
    if settings["bias"] == "regularised":
        return value
    if value != BIAS_VALUE.default:
        raise UsageError("--bias-value needs --bias regularised.")
    return 0.0
