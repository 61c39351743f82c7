"""A program's standard streams, made to fail as its files do, whoever writes to them."""

from __future__ import annotations

import io
import os
import sys

from svmstruct_py.data_formats.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TextIO


CLOSED_PIPE = 141


class _Guarded(io.RawIOBase):
    """After a fault the rest is dropped, so that no later flush repeats it.

    Lost results end the program. Lost messages are no reason to give up its work.
    """

    def __init__(self, stream: Any, has_results: bool) -> None:
        self._stream = stream  # which closes its file once it is collected
        self._raw = getattr(stream.buffer, "raw", stream.buffer)
        self._has_results, self._has_failed = has_results, False

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._raw.fileno())

    def isatty(self) -> bool:
        return bool(self._raw.isatty())

    def write(self, data: Any) -> int | None:
        try:
            return len(data) if self._has_failed else self._raw.write(data)
        except OSError as error:
            self._has_failed = True
            if not self._has_results:
                return len(data)
            if isinstance(error, BrokenPipeError):
                raise SystemExit(CLOSED_PIPE) from None
            raise InputError(f"cannot be written: {error.strerror}.", "standard output") from None


def guard() -> None:
    """Only a program may call this, and before it opens any file."""
    if sys.stdin is None:
        sys.stdin = _stand_in(0, "r")
    sys.stdout = _guarded(sys.stdout or _stand_in(1, "w"), has_results=True)
    sys.stderr = _guarded(sys.stderr or _stand_in(2, "w"), has_results=False)


def _stand_in(number: int, mode: str) -> TextIO:
    """Hold a closed stream's number, which the next file would get. Using it still fails."""
    os.dup2(held := os.open(os.devnull, os.O_WRONLY if mode == "r" else os.O_RDONLY), number)
    os.set_inheritable(number, True)
    if held != number:
        os.close(held)
    return io.TextIOWrapper(open(number, mode + "b", closefd=False), "utf-8", "backslashreplace")


def _guarded(stream: Any, has_results: bool) -> TextIO:
    buffer = io.BufferedWriter(_Guarded(stream, has_results))
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, None, by_line)
