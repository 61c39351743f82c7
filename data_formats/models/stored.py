"""Checks on the values in a model file. A right checksum does not show that we wrote them.

Each returns its value, or raises the ValueError that the loader reports as damage.
"""

import reprlib
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Scalar = TypeVar("Scalar", bound=np.generic)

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


def set_bits(bits: Any, size: Any) -> NDArray[np.int64]:
    """Return the places of the bits that are set, of `size` packed ones."""
    bits = array(bits, np.uint8, -(-whole(size) // 8))
    return np.flatnonzero(np.unpackbits(bits, count=size).view(bool))


def ascending(places: Any, size: int) -> NDArray[np.int64]:
    """Return distinct places below `size`, which have 32 bits if that is enough."""
    found = array(places, np.uint32 if size <= 2**32 else np.int64, None).astype(np.int64)
    if len(found) and (found[0] < 0 or found[-1] >= size or (found[1:] <= found[:-1]).any()):
        raise ValueError("the places of the weights are out of order or range")
    return found


def scattered(size: Any, bits: Any, values: Any) -> NDArray[np.float64]:
    """Return the vector that has `values` where its bit is set, and 0 elsewhere."""
    places = set_bits(bits, size)
    vector = np.zeros(size)
    vector[places] = array(values, np.float64, len(places))
    return vector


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
    if type(value) not in (int, float) or not abs(value) < np.inf:
        raise _unfit(value, "a finite number")
    return float(value)


def _unfit(value: Any, wanted: str) -> ValueError:
    return ValueError(f"{reprlib.repr(value)} is not {wanted}")
