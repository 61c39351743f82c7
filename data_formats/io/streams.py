"""Opening a path or standard input as bytes, decompressed according to its content."""

import io
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import cast

from svmstruct_py.data_formats.errors import InputError

BLOCK_BYTES = 1 << 20


def display_name(path: str) -> str:
    return "standard input" if path == "-" else path


def is_stream(path: str) -> bool:
    if path in ("-", "/dev/stdout", "/dev/stderr") or path.startswith("/dev/fd/"):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def compression_of(start: bytes) -> str | None:
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    if start.startswith(b"BZh") and start[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return "bzip2"
    return "xz" if start.startswith(b"\xfd7zXZ\x00") else None


def read_blocks(path: str) -> Iterator[bytes]:
    """Yield the content once. From a pipe, yield whatever has arrived."""
    faults: tuple[type[Exception], ...] = (OSError, zlib.error)
    try:
        with ExitStack() as stack:
            file = cast(
                "io.BufferedReader",
                sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb")),
            )
            read: Callable[[int], bytes]
            compression = compression_of(file.peek(10))
            if compression == "gzip":
                import gzip

                read = gzip.GzipFile(fileobj=file).read
            elif compression == "bzip2":
                import bz2

                read = bz2.BZ2File(file).read
            elif compression == "xz":
                import lzma

                read = lzma.LZMAFile(file).read  # noqa: SIM115
                faults += (lzma.LZMAError,)
            else:
                read = file.read if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else file.read1
            while block := read(BLOCK_BYTES):
                yield block
    except EOFError:
        raise InputError("the archive is cut off.", display_name(path)) from None
    except faults as error:
        cause = getattr(error, "strerror", None) or f"the archive is damaged ({error})"
        raise InputError(f"cannot be read: {cause}.", display_name(path)) from None
