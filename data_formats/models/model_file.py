"""The model container: JSON and arrays under a checksum. See docs/reference/formats.md."""

import json
import math
import re
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.data_formats.errors import InputError, Message
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.io.streams import display_name, read_blocks
from svmstruct_py.data_formats.models import stored

MAGIC = b"svmstruct model\n"
VERSION = 2
PREFIX = struct.Struct("<16sIQQ")  # magic, version, bytes of JSON, bytes of the whole file
CHECKSUM = struct.Struct("<I")
NUMERIC_KINDS = "biuf"
TYPE_CODE = re.compile(f"[<|][{NUMERIC_KINDS}][0-9]+")
MOST_AXES = 64

Arrays = Mapping[str, NDArray[Any]]


class Kind(NamedTuple):
    """Checkpoints use the container too. `hint` is for a file of another kind."""

    noun: str
    magic: bytes
    version: int
    hint: str | Message


MODEL = Kind(
    "model",
    MAGIC,
    VERSION,
    "A model is what `svmstruct learn` writes. Check the order of the arguments.",
)


def write_model(path: str, document: Mapping[str, Any], arrays: Arrays, kind: Kind = MODEL) -> None:
    little = {
        name: np.asarray(array, array.dtype.newbyteorder("<"), order="C")
        for name, array in arrays.items()
    }
    listing = [[name, array.dtype.str, array.shape] for name, array in little.items()]
    header = json.dumps({**document, "arrays": listing}, allow_nan=False).encode()
    body = [header, *(array.reshape(-1).view(np.uint8).data for array in little.values())]
    size = PREFIX.size + sum(map(len, body)) + CHECKSUM.size

    def pieces() -> Iterator[bytes | memoryview]:
        checksum = 0
        for piece in [PREFIX.pack(kind.magic, kind.version, len(header), size), *body]:
            checksum = zlib.crc32(piece, checksum)  # type: ignore[arg-type]
            yield piece  # type: ignore[misc]
        yield CHECKSUM.pack(checksum)

    write_file(path, pieces())


def read_model(
    path: str, blocks: Iterator[bytes] | None = None, kind: Kind = MODEL
) -> tuple[dict[str, Any], Arrays]:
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
    try:
        return _unpack(data, header_size)
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"the {kind.noun} is damaged: {error}.", name) from None


def _unpack(data: bytes, header_size: int) -> tuple[dict[str, Any], Arrays]:
    at = PREFIX.size + header_size
    document = json.loads(data[PREFIX.size : at], parse_float=_finite, parse_constant=_finite)
    arrays = {}
    for name, code, shape in document.pop("arrays"):
        if not TYPE_CODE.fullmatch(code):
            raise ValueError(f"the array {name} is not numeric")
        dtype = np.dtype(code)
        count = math.prod(stored.whole(length) for length in shape[:MOST_AXES])
        array = np.frombuffer(data, dtype, count, at)
        arrays[name] = array.reshape(shape).astype(dtype.newbyteorder("="))
        at += array.nbytes
    if at != len(data) - CHECKSUM.size:
        raise ValueError("its arrays do not fill the file")
    return document, arrays


def _finite(text: str) -> float:
    return stored.real(float(text))
