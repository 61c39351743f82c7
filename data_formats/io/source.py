"""Text input. Every reader sees the same thing: whole lines of UTF-8, ended by "\\n"."""

import codecs
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from svmstruct_py.cython_ext.text.scan_svmlight import count_lines
from svmstruct_py.data_formats.errors import InputError, Message
from svmstruct_py.data_formats.io.streams import display_name, read_blocks

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 256 << 20
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Windows-1252 leaves five bytes undefined; they keep their Latin-1 meaning.
WINDOWS_1252 = "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(256))


class Chunk(NamedTuple):
    text: bytes
    first_line: int


class Source:
    """A text file that is read once: a path, a pipe, or "-" for standard input.

    Compression, line ends and byte-order marks are recognised. Without `encoding`,
    a line that is not UTF-8 is read as Windows-1252, which covers Latin-1. A source
    is also a path, so a plug-in with a binary format can `open` it.
    """

    def __init__(self, path: str | os.PathLike[str], encoding: str | None = None) -> None:
        self.path = os.fspath(path)
        self.name = display_name(self.path)
        self._encoding = encoding
        self._format: str | None = None  # of a part of a file, as the file's start showed it
        self._file_starts: list[int] = []  # of several files: each one's first line, so far
        self._next_line, self._n_bytes = 1, 0
        self._warned = False
        self._held: deque[Chunk] = deque()
        self._lacks_last_newline = False
        self._unread = self._read(read_blocks(self.path))

    @classmethod
    def _of_blocks(cls, path: str, blocks: Iterator[bytes]) -> "Source":
        """Go on with a file that is already open."""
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
        for block in _unify_line_ends(self._ascii_compatible(blocks)):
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

    def _ascii_compatible(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        first = next(blocks, b"")
        marked = next((name for mark, name in MARKS.items() if first.startswith(mark)), None)
        encoding = marked or self._encoding
        if encoding is None or first.startswith(codecs.BOM_UTF8):
            yield from chain([first], blocks)
            return
        decoder = codecs.getincrementaldecoder(encoding)()
        try:
            for block in chain([first], blocks):
                yield decoder.decode(block).encode()
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            line = self._next_line
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].count(b"\n")
            hint = "Name the file's encoding with --encoding."
            raise self.error(line, f"the text is not valid {encoding}.", hint) from None

    def _finish(self, text: bytes) -> Chunk:
        first_line = self._next_line
        if (nul := text.find(b"\0")) >= 0:
            raise self.error(
                first_line + text.count(b"\n", 0, nul),
                "this is not text: it holds a NUL byte.",
                "If it is UTF-16 without a byte-order mark, add --encoding utf-16-le.",
            )
        if not text.isascii():
            # Joining files leaves byte-order marks at the start of later lines too.
            text = text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
            try:
                text.decode()
            except UnicodeDecodeError:
                lines = enumerate(text.split(b"\n"), first_line)
                text = b"\n".join(self._as_utf8(number, line) for number, line in lines)
        self._next_line += count_lines(text)
        self._n_bytes += len(text)
        return Chunk(text, first_line)

    def _as_utf8(self, number: int, line: bytes) -> bytes:
        try:
            line.decode()
        except UnicodeDecodeError:
            if not self._warned:
                self._warned = True
                log.warning(
                    "%s:%d: not UTF-8, so Latin-1 (Windows-1252) is assumed; --encoding overrides.",
                    self.name,
                    number,
                )
            return codecs.charmap_decode(line, "strict", WINDOWS_1252)[0].encode()
        return line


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
