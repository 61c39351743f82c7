"""Opening a path or standard input as bytes, decompressed according to its content."""

from __future__ import annotations

import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib import import_module

from svmstruct_py.data_formats.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


BLOCK_BYTES = 1 << 20
ARCHIVES = {
    "gzip": (b"\x1f\x8b",),
    # A level, and then the mark of a block or of the end.
    "bz2": tuple(b"BZh%d%b" % (n, end) for n in range(10) for end in (b"1AY&SY", b"\x17rE8P\x90")),
    "lzma": (b"\xfd7zXZ\x00",),
}


def display_name(path: str) -> str:
    return "standard input" if path == "-" else path


def is_stream(path: str) -> bool:
    if path in ("-", "/dev/stdout", "/dev/stderr") or path.startswith("/dev/fd/"):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def compression_of(start: bytes) -> str | None:
    """Return the module that opens a file with this start."""
    return next((name for name, magic in ARCHIVES.items() if start.startswith(magic)), None)


def read_blocks(path: str) -> Iterator[bytes]:
    """Yield the content once. From a pipe, yield whatever has arrived."""
    faults: tuple[type[Exception], ...] = (OSError, zlib.error)
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            read: Callable[[int], bytes]
            if compression := compression_of(file.peek(10)):
                module = import_module(compression)
                read = module.open(file).read
                faults += (getattr(module, "LZMAError", OSError),)
            else:
                read = file.read if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else file.read1
            while block := read(BLOCK_BYTES):
                yield block
    except EOFError:
        raise InputError("the archive is cut off.", display_name(path)) from None
    except faults as error:
        cause = getattr(error, "strerror", None) or f"the archive is damaged ({error})"
        raise InputError(f"cannot be read: {cause}.", display_name(path)) from None
