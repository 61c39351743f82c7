"""The binary model that CRFsuite, python-crfsuite and sklearn-crfsuite write.

A header gives the places of a chunk of weights, and of two tables of strings. All is little-endian.
"""

import struct
from dataclasses import dataclass

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import InputError
from svmstruct_py.data_formats.io.streams import display_name
from svmstruct_py.data_formats.models import stored

MAGIC, FIRST_ORDER_CHAIN = b"lCRF", b"FOMC"
# The file's bytes, its kind, the counts of labels and attributes, and the three places.
HEADER = struct.Struct("<4xI4s8x5I8x")
CHUNK = struct.Struct("<4s4xI")  # its mark, and how many weights it has
STRINGS = struct.Struct("<4s16xI")  # its mark, and where in it the strings' places are listed
STRING = struct.Struct("<4xI")  # its bytes, with a NUL at the end
WEIGHT = np.dtype([("is_transition", "<u4"), ("row", "<u4"), ("label", "<u4"), ("value", "<f8")])


@dataclass(eq=False, repr=False)
class CrfsuiteModel:
    """A weight's row is an attribute, or after all of those the previous label."""

    labels: list[str]
    attributes: list[str]
    rows: Indices
    columns: Indices
    values: Floats


def read_crfsuite_model(data: bytes, path: str) -> CrfsuiteModel:
    try:
        return _read(data)
    except (struct.error, *stored.FAULTS) as error:
        raise InputError(f"the CRFsuite model is damaged: {error}.", display_name(path)) from None


def _read(data: bytes) -> CrfsuiteModel:
    size, kind, n_labels, n_attributes, at, labels_at, attributes_at = HEADER.unpack_from(data)
    if size != len(data):
        raise ValueError(f"it has {len(data):,} bytes, not {size:,}")
    mark, n_weights = CHUNK.unpack_from(data, at)
    if (kind, mark) != (FIRST_ORDER_CHAIN, b"FEAT") or not n_labels:
        raise ValueError("it holds no chain of labels")
    weights = np.frombuffer(data, WEIGHT, n_weights, at + CHUNK.size)
    is_transition, rows = weights["is_transition"] != 0, weights["row"].astype(np.int64)
    n_rows = np.where(is_transition, n_labels, n_attributes)
    if (rows >= n_rows).any() or (weights["label"] >= n_labels).any():
        raise ValueError("a weight is for no attribute or label")
    return CrfsuiteModel(
        _strings(data, labels_at, n_labels),
        _strings(data, attributes_at, n_attributes),
        rows + is_transition * n_attributes,
        weights["label"].astype(np.int64),
        stored.array(weights["value"].astype(np.float64), np.float64, n_weights),
    )


def _strings(data: bytes, start: int, count: int) -> list[str]:
    mark, listed_at = STRINGS.unpack_from(data, start)
    found, room = [], len(data)
    for place in np.frombuffer(data, "<u4", count, start + listed_at).tolist():
        (length,), first = STRING.unpack_from(data, start + place), start + place + STRING.size
        if (room := room - length) < 0 or data[first + length - 1] or not length:
            raise ValueError("a string has no end")
        found.append(data[first : first + length - 1].decode("utf-8", "backslashreplace"))
    if mark != b"CQDB" or len(set(found)) < count:
        raise ValueError("its strings are missing or repeated")
    return found
