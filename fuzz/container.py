"""Damaging models and checkpoints behind their checksum, so that the damage reaches the loader."""

import json
import math
import random
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstruct_py.data_formats.models.model_file import CHECKSUM, MODEL, PREFIX, Kind, inflated

NUMBERS = [0, 1, -1, 2, 3, 100, 2**31 - 1, 2**31, 2**62, 2**63 - 1, -(2**63), 2**64]
REALS = [0.5, -0.5, 1e-320, 1e30, 1e100, 1e199, -1e199, 1.7e308, -1.7e308, math.inf, math.nan]
OTHERS: list[Any] = [None, True, False, "", "a b", "%", "\ud800", "\n", [], {}, [[]], [None], [""]]
TYPES = ["<f8", "<f4", "<f2", "<i8", "<i4", "<u8", "|u1", "|i1", "|b1", ">i8"]


def unwrap(model: bytes) -> bytes:
    """Return a file's JSON, a newline, and its arrays."""
    end = PREFIX.size + PREFIX.unpack_from(model)[2]
    return inflated(model[PREFIX.size : end]) + b"\n" + model[end : -CHECKSUM.size]


def wrap(content: bytes, kind: Kind = MODEL) -> bytes:
    """Undo `unwrap`, with the lengths and the checksum that the content now needs."""
    header, _, arrays = content.partition(b"\n")
    size = PREFIX.size + len(header) + len(arrays) + CHECKSUM.size
    start = PREFIX.pack(kind.magic, kind.version, len(header), size) + header + arrays
    return start + CHECKSUM.pack(zlib.crc32(start))


def split(content: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    header, _, body = content.partition(b"\n")
    document, arrays, at = json.loads(header), {}, 0
    for name, code, shape, *narrow in document.pop("arrays"):
        found = np.frombuffer(body, [*narrow, code][0], math.prod(shape), at)
        arrays[name], at = found.reshape(shape).astype(code), at + found.nbytes
    return document, arrays


def join(document: dict[str, Any], arrays: dict[str, Any]) -> bytes:
    listing = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
    header = json.dumps(document | {"arrays": listing}).encode()
    return header + b"\n" + b"".join(array.tobytes() for array in arrays.values())


def mutate(content: bytes, rng: random.Random) -> bytes | None:
    """Change one JSON value or one array. Return None if the content has lost that structure."""
    try:
        document, arrays = split(content)
        name = rng.choice(list(arrays))
        if rng.random() < 0.55:
            _change_value(document, rng)
        elif rng.random() < 0.05:
            document["state"][name.removeprefix("state.")] = rng.choice(
                [arrays.pop(name).tolist(), None]
            )
        else:
            with np.errstate(all="ignore"):
                arrays[name] = _changed_array(arrays[name], rng)
        return join(document, arrays)
    except Exception:
        return None


def _places(node: Any) -> Iterator[tuple[Any, Any]]:
    """Yield (container, key). A long list gives only its ends, or it would get every change."""
    if isinstance(node, dict | list):
        keys = list(node) if isinstance(node, dict) else [0, -1][: len(node)]
        for key in keys:
            yield node, key
            yield from _places(node[key])


def _change_value(document: dict[str, Any], rng: random.Random) -> None:
    state = document["state" if "state" in document else "states"]
    places = list(_places(state if rng.random() < 0.6 else document))
    (node, key), (other, other_key) = rng.choice(places), rng.choice(places)
    old, how = node[key], rng.randrange(6)
    if how == 0:
        del node[key]
    elif how == 1:
        node[key] = other[other_key] if other is node else json.loads(json.dumps(other[other_key]))
    elif how == 2 and isinstance(old, list):
        node[key] = rng.choice([old[::-1], old + old[:1], rng.sample(old, len(old))])
    elif how == 2 and isinstance(old, int):
        node[key] = rng.choice([old - 1, old + 1, float(old), str(old)])
    else:
        node[key] = rng.choice([*NUMBERS, *REALS, *OTHERS])


def _changed_array(array: Any, rng: random.Random) -> Any:
    how = rng.randrange(8)
    if how == 0:
        return array.astype(rng.choice(TYPES))
    if how == 1:
        return rng.choice([array[:0], array[1:], array[:-1], array[::-1], array.repeat(2, -1)])
    if how == 2:
        return rng.choice([array.ravel(), array[None], array[..., None], array.T, array.ravel()[0]])
    values = np.array(REALS if array.dtype.kind == "f" else NUMBERS[:-1]).astype(array.dtype)
    for _ in range(rng.choice([1, 1, 2, array.size])):
        choices = values if rng.random() < 0.7 else array.ravel()
        array.flat[rng.randrange(array.size)] = choices[rng.randrange(len(choices))]
    return array
