"""The model container: JSON and arrays under a checksum. See docs/reference/formats.md."""

from __future__ import annotations

import json
import math
import re
import struct
import sys
import zlib
from collections import namedtuple
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from svmstruct_py.cython_ext.base import lazy_numpy
from svmstruct_py.cython_ext.base.packing import widened
from svmstruct_py.data_formats.errors import InputError
from svmstruct_py.data_formats.io.streams import display_name, read_blocks
from svmstruct_py.data_formats.models import stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import numpy as np
    from numpy.typing import NDArray

    from svmstruct_py.data_formats.errors import Message

    Arrays = Mapping[str, NDArray[Any]]
else:
    np = lazy_numpy

MAGIC = b"svmstruct model\n"
VERSION = 2
PREFIX = struct.Struct("<16sIQQ")  # magic, version, bytes of JSON, bytes of the whole file
CHECKSUM = struct.Struct("<I")
NUMERIC_KINDS = "biuf"
TYPE_CODE = re.compile(f"[<|][{NUMERIC_KINDS}][0-9]+")
MOST_AXES = 64

# A model's JSON is deflated from this length on.
LONG_JSON = 1 << 14
# The types in which a model's array may be stored, if they hold its numbers exactly.
NARROWER = {
    "<i8": ("|u1", "<u2", "<i2", "<u4"),
    "<i4": ("|u1", "<u2", "<i2"),
    "<f8": ("<f2", "<f4"),
}
# What Python's own buffers call the types.
FORMATS: dict[str, Any] = {"<f8": "d", "<f4": "f", "<i8": "q", "<i4": "i", "<u4": "I"}
FORMATS |= {"|u1": "B", "|b1": "B"}


class Kind(namedtuple("Kind", "noun magic version hint")):
    """Checkpoints use the container too. `hint` is for a file of another kind."""

    noun: str
    magic: bytes
    version: int
    hint: str | Message


class Stored(namedtuple("Stored", "code shape data narrow")):
    """An array as it lies in the file: in the type `narrow`, if it has one."""

    code: str
    shape: list[int]
    data: memoryview
    narrow: str | None

    def array(self) -> NDArray[Any]:
        if self.narrow and self.narrow not in NARROWER.get(self.code, ()):
            raise ValueError("an array is stored in an unknown way")
        found = np.frombuffer(self.data, self.narrow or self.code).reshape(self.shape)
        with np.errstate(invalid="ignore"):  # what is no number is refused later
            return found.astype(np.dtype(self.code).newbyteorder("="))

    def flat(self) -> memoryview[Any]:
        """Return the numbers without NumPy. The copy aligns them."""
        if self.narrow:
            return widened(self.data, self.narrow, self.code)
        if sys.byteorder != "little":
            return self.array().ravel().data
        found: memoryview[Any] = memoryview(bytearray(self.data)).cast(FORMATS[self.code])
        return found


class Contents(namedtuple("Contents", "document arrays")):
    document: dict[str, Any]
    arrays: dict[str, Stored]

    def numpy_arrays(self) -> Arrays:
        return {name: each.array() for name, each in self.arrays.items()}


MODEL = Kind(
    "model",
    MAGIC,
    VERSION,
    "A model is what `svmstruct learn` writes. Check the order of the arguments.",
)


def write_model(path: str, document: Mapping[str, Any], arrays: Arrays, kind: Kind = MODEL) -> None:
    from svmstruct_py.data_formats.io.output import write_file

    write_file(path, pieces_of(document, arrays, kind))


def pieces_of(
    document: Mapping[str, Any], arrays: Arrays, kind: Kind = MODEL
) -> list[bytes | memoryview]:
    listing, body = [], list["bytes | memoryview"]()
    for name, given in arrays.items():
        array = np.asarray(given, given.dtype.newbyteorder("<"), order="C")
        own = _narrowest(array) if kind is MODEL else array
        listing.append([name, array.dtype.str, array.shape, *[own.dtype.str] * (own is not array)])
        body.append(own.reshape(-1).view(np.uint8).data)
    header = json.dumps({**document, "arrays": listing}, allow_nan=False).encode()
    if kind is MODEL and len(header) >= LONG_JSON:
        header = zlib.compress(header, 1)
    size = PREFIX.size + len(header) + sum(map(len, body)) + CHECKSUM.size
    pieces, checksum = [PREFIX.pack(kind.magic, kind.version, len(header), size), header, *body], 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    return [*pieces, CHECKSUM.pack(checksum)]


def seal_of(document: Mapping[str, Any], arrays: Mapping[str, Any]) -> int:
    """Return a checksum of the JSON and the arrays' shapes, which a file may hold as its `seal`."""
    shapes = {name: array.shape for name, array in arrays.items()}
    return zlib.crc32(json.dumps([{**document, "seal": None}, shapes]).encode())


def _narrowest(array: NDArray[Any]) -> NDArray[Any]:
    """A few of the numbers rule most types out."""
    flat = array.reshape(-1)
    with np.errstate(all="ignore"):
        for code in NARROWER.get(array.dtype.str, ()):
            samples = flat[:: len(flat) // 64 + 1], flat
            if all(((own := each.astype(code)) == each).all() for each in samples):
                return own if np.isfinite(own).all() else array
    return array


def read_model(
    path: str, blocks: Iterator[bytes] | None = None, kind: Kind = MODEL
) -> tuple[dict[str, Any], Arrays]:
    contents = read_contents(path, blocks, kind)
    with _damage(path, kind):
        return contents.document, contents.numpy_arrays()


def read_contents(path: str, blocks: Iterator[bytes] | None = None, kind: Kind = MODEL) -> Contents:
    """`blocks` is the file's content, if it is already open."""
    name = display_name(path)
    blocks = blocks or read_blocks(path)
    start = next(blocks, b"")
    if not start or not kind.magic.startswith(start[: len(kind.magic)]):
        raise InputError(f"this is not a {kind.noun} file.", name, hint=kind.hint)
    data = b"".join([start, *blocks])
    if len(data) < PREFIX.size + CHECKSUM.size:
        raise InputError(f"the {kind.noun} is truncated.", name)
    _, version, header_size, size = PREFIX.unpack_from(data)
    if version > kind.version:
        message = (
            f"the {kind.noun} has the newer format {version}; "
            f"this release reads up to {kind.version}."
        )
        raise InputError(message, name, hint="Upgrade svmstruct-py.")
    if len(data) < size:
        raise InputError(f"the {kind.noun} is truncated: {len(data):,} of {size:,} bytes.", name)
    end = len(data) - CHECKSUM.size
    if len(data) > size or (zlib.crc32(memoryview(data)[:end]),) != CHECKSUM.unpack_from(data, end):
        raise InputError(f"the {kind.noun} is damaged: its checksum does not match.", name)
    with _damage(path, kind):
        return _unpack(data, header_size)


def inflated(header: bytes) -> bytes:
    """Return the JSON, which a model may hold deflated."""
    return zlib.decompress(header) if header.startswith(b"x") else header


@contextmanager
def _damage(path: str, kind: Kind) -> Iterator[None]:
    try:
        yield
    except (*stored.FAULTS, RecursionError, zlib.error) as error:
        raise InputError(f"the {kind.noun} is damaged: {error}.", display_name(path)) from None


def _unpack(data: bytes, header_size: int) -> Contents:
    at = PREFIX.size + header_size
    header = inflated(data[PREFIX.size : at])
    document, arrays = json.loads(header, parse_float=_finite, parse_constant=_finite), {}
    for name, code, shape, *others in document.pop("arrays"):
        (narrow,) = others or [None]
        if not TYPE_CODE.fullmatch(narrow or code):
            raise ValueError(f"the array {name} is not numeric")
        count = math.prod(stored.whole(length) for length in shape[:MOST_AXES])
        end = at + count * int((narrow or code)[2:])
        arrays[name], at = Stored(code, shape, memoryview(data)[at:end], narrow), end
    if at != len(data) - CHECKSUM.size:
        raise ValueError("its arrays do not fill the file")
    return Contents(document, arrays)


def _finite(text: str) -> float:
    return stored.real(float(text))
