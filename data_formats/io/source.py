"""Text input. Every reader sees the same thing: whole lines of UTF-8, ended by "\\n"."""

import codecs
import os
from collections import deque, namedtuple
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain

from svmstruct_py.cython_ext.text.scan_svmlight import count_lines
from svmstruct_py.data_formats.errors import InputError, Message
from svmstruct_py.data_formats.io.streams import display_name, read_blocks

MAX_LINE_BYTES = 256 << 20
MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

_errors = ContextVar("errors", default="strict")


@contextmanager
def any_bytes() -> Iterator[None]:
    """Let the sources that are opened meanwhile spell out a byte that is not UTF-8, as \\xe9."""
    token = _errors.set("backslashreplace")
    try:
        yield
    finally:
        _errors.reset(token)


class Chunk(namedtuple("Chunk", "text first_line")):
    text: bytes
    first_line: int


class Source:
    """A text file that is read once: a path, a pipe, or "-" for standard input.

    Compression and line ends are recognised. The text is UTF-8, unless its byte-order mark or
    else `encoding` says otherwise. A source is also a path, so a plug-in with a binary format
    can `open` it.
    """

    _encoding_hint = Message(
        "Name the encoding of the data, as in {encoding:cp1252} for Western Europe. "
        "Save any other file, such as templates, as UTF-8."
    )

    def __init__(self, path: str | os.PathLike[str], encoding: str | None = None) -> None:
        self.path = os.fspath(path)
        self.name = display_name(self.path)
        self._encoding = encoding
        self._format: str | None = None  # of a part of a file, as the file's start showed it
        self._is_continuation = False  # it is a part of a file, and not the first
        self._head = b""  # of a part of a file: the file's first lines
        self._file_starts: list[int] = []  # of several files: each one's first line, so far
        self._next_line, self._n_bytes = 1, 0
        self._errors = _errors.get()
        self._held: deque[Chunk] = deque()
        self._lacks_last_newline = False
        self._unread = self._read(read_blocks(self.path))

    @classmethod
    def _of_blocks(cls, path: str, blocks: Iterator[bytes]) -> "Source":
        """Go on with a file that is already open. It may hold any bytes."""
        with any_bytes():
            source = cls(path)
        source._unread = source._read(blocks)
        return source

    def __fspath__(self) -> str:
        return self.path

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number, from 1, and its text without the line end."""
        for chunk in self.chunks():
            yield from enumerate(chunk.text.decode().split("\n")[:-1], chunk.first_line)

    def error(
        self, line: int | None, message: str | Message, hint: str | Message = ""
    ) -> InputError:
        """Return an error to raise, which names this file and `line`."""
        return InputError(message, self.name, None if line is None else int(line), hint)

    def chunks(self) -> Iterator[Chunk]:
        while self._held:
            yield self._held.popleft()
        yield from self._unread

    def preview(self) -> Iterator[Chunk]:
        """Yield chunks from the start without using them up."""
        yield from list(self._held)
        for chunk in self._unread:
            self._held.append(chunk)
            yield chunk

    def _read(self, blocks: Iterator[bytes]) -> Iterator[Chunk]:
        pending: list[bytes] = []
        n_pending = 0
        for block in _unify_line_ends(self._as_utf8(blocks)):
            end = block.rfind(b"\n") + 1
            if n_pending + (block.find(b"\n") if end else len(block)) > MAX_LINE_BYTES:
                raise self.error(self._next_line, "the line is longer than the limit of 256 MiB.")
            if end:
                yield self._finish(b"".join([*pending, memoryview(block)[:end]]))
                pending, n_pending = [], 0
            pending.append(block[end:])
            n_pending += len(block) - end
        if n_pending:
            self._lacks_last_newline = True
            yield self._finish(b"".join([*pending, b"\n"]))

    def _as_utf8(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """UTF-8 passes as it is, and is checked once its lines are whole."""
        first = next(blocks, b"")
        blocks = chain([first], blocks)
        marked = (name for mark, name in MARKS.items() if first.startswith(mark))
        encoding = next(marked, self._encoding or "utf-8")
        if codecs.lookup(encoding).name == "utf-8":
            yield from blocks
            return
        try:
            yield from map(str.encode, codecs.iterdecode(blocks, encoding))
        except UnicodeError as error:
            raise self._undecodable(error, encoding) from None

    def _finish(self, text: bytes) -> Chunk:
        first_line = self._next_line
        if (nul := text.find(b"\0")) >= 0:
            raise self.error(
                first_line + text.count(b"\n", 0, nul),
                "this is not text: it holds a NUL byte.",
                Message("If it is UTF-16 without a byte-order mark, add {encoding:utf-16-le}."),
            )
        if not text.isascii():
            # Joining files leaves byte-order marks at the start of later lines too.
            text = text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
            try:
                checked = text.decode(errors=self._errors)
            except UnicodeError as error:
                raise self._undecodable(error, "UTF-8") from None
            if self._errors != "strict":
                text = checked.encode()
        self._next_line += count_lines(text)
        self._n_bytes += len(text)
        return Chunk(text, first_line)

    def _undecodable(self, error: UnicodeError, encoding: str) -> InputError:
        line = self._next_line
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        return self.error(line, f"the text is not valid {encoding}.", self._encoding_hint)


def _unify_line_ends(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Turn CRLF, CR, and the CRCRLF of a file converted twice, into LF."""
    held = b""
    for block in blocks:
        if held or b"\r" in block:
            block = held + block
            held = b"\r\r" if block.endswith(b"\r\r") else b"\r" * block.endswith(b"\r")
            block = block.removesuffix(held)
            for line_end in (b"\r\r\n", b"\r\n", b"\r"):
                block = block.replace(line_end, b"\n")
        yield block
    yield b"\n" * len(held)
