"""Checks on the values in a model file. A right checksum does not show that we wrote them.

Each returns its value, or raises the ValueError that the loader reports as damage.
"""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping

from svmstruct_py.cython_ext.base import lazy_numpy, packing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    import numpy as np
    from numpy.typing import NDArray

    from svmstruct_py.cython_ext.base.arrays import AnyFloats, AnyIndices

    T = TypeVar("T")
    Scalar = TypeVar("Scalar", bound=np.generic)
else:
    np = lazy_numpy

# Far above any weight whose square is finite, and so far below overflow that no score gets there.
LARGEST = 1e200
# What a loader can expect from values of a wrong kind.
FAULTS = (KeyError, IndexError, TypeError, ValueError, AttributeError, ArithmeticError)


def array(
    value: Any, dtype: type[Scalar], *shape: int | None, largest: float = LARGEST
) -> NDArray[Scalar]:
    """None in `shape` stands for any length. `largest` bounds the size of floats."""
    if not (
        isinstance(value, np.ndarray)
        and value.dtype == dtype
        and value.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, value.shape, strict=True))
    ):
        raise ValueError("an array has the wrong type or shape")
    if value.dtype.kind == "f" and not (
        -largest <= value.min(initial=0) and value.max(initial=0) <= largest
    ):
        raise ValueError(f"a number is not between -{largest:g} and {largest:g}")
    return value


def weights(arrays: Mapping[str, Any], size: int) -> tuple[AnyIndices, AnyFloats]:
    """Return the places and values of a model's weights, from arrays of NumPy or plain ones."""
    if (places := arrays.get("places")) is None:
        places = packing.set_bits(arrays["nonzero"], size)
    elif size <= 2**32:
        if (view := memoryview(places)).format != "I" or view.ndim != 1:
            raise ValueError("an array has the wrong type or shape")
        places = packing.widened(view.tobytes(), "<u4", "<i8")
    packing.check_sparse(size, places, arrays["weights"], LARGEST)
    return places, arrays["weights"]


def scattered(size: Any, bits: Any, values: Any) -> NDArray[np.float64]:
    """Return the vector that has `values` where its bit is set, and 0 elsewhere."""
    found = weights({"nonzero": bits, "weights": values}, whole(size))
    return np.asarray(packing.scattered(size, *found))


def under(state: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """Return the entries whose keys start with the prefix, without it."""
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


def of_type(value: Any, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise _unfit(value, f"of type {kind.__name__}")
    return value


def strings(value: Any) -> list[str]:
    if not set(map(type, of_type(value, list))) <= {str}:
        raise _unfit(value, "a list of strings")
    return list(value)


def writable(value: Any) -> list[str]:
    """Strings that predictions will hold. JSON can also spell half of a surrogate pair."""
    "".join(strings(value)).encode()
    return list(value)


def whole(value: Any, low: int = 0, high: int = 2**63 - 1) -> int:
    if type(value) is not int or not low <= value <= high:
        raise _unfit(value, f"a whole number from {low} to {high}")
    return value


def real(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < math.inf:
        raise _unfit(value, "a finite number")
    return float(value)


def _unfit(value: Any, wanted: str) -> ValueError:
    return ValueError(f"{reprlib.repr(value)} is not {wanted}")
