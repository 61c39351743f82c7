"""Several files, or parts of them, read as one text."""

import logging
import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakKeyDictionary

from svmstruct_py.data_formats.errors import InputError, Message, quote_some
from svmstruct_py.data_formats.io.contents import Content, content_of
from svmstruct_py.data_formats.io.paths import list_files, names_several
from svmstruct_py.data_formats.io.source import Chunk, Source

log = logging.getLogger(__name__)

# The names of what comes with a data set. Common words count only in capitals.
CERTAIN = re.compile(
    r"(?i:\d*readme(\.txt)?|.*\.(md|rst|names|md5|sha\d+)|(md5|sha\d+|check)sums?(\.txt)?)"
    r"|(LICEN[CS]E|COPYING|CHANGELOG|AUTHORS|NOTICE|CITATION|MANIFEST)(\.txt)?"
)
PAPERWORK = re.compile(
    r"(?i:(.*[-_. ])?(read[-_ ]?me|licen[cs]e|copying|copyright|changelog)([-_. ].*)?"
    r"|.*\.(pdf|xml|html?|docx?|bib|cff)|makefile|thumbs\.db|desktop\.ini)"
    r"|(CHANGES|CONTRIBUTING|CREDITS|NEWS|NOTES|VERSION)(\.txt)?"
)
EXAMPLES = (Content.DATA, Content.FEATURES, Content.COMPRESSED)

_listed: WeakKeyDictionary[Source, list[str]] = WeakKeyDictionary()


class Piece(NamedTuple):
    """A file less its first `skipped` units, up to unit `end`: lines, or a plug-in's examples.

    `name` is the path as the user gave it, and `size` the file's when it was listed.
    """

    path: str
    name: str
    size: int
    skipped: int = 0
    end: int | None = None

    @classmethod
    def whole(cls, name: str) -> "Piece":
        try:
            return cls(os.path.abspath(name), name, os.path.getsize(name))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}.", name) from None

    def source(self, encoding: str | None) -> Source:
        """Return the whole file."""
        source = Source(self.path, encoding)
        source.name = self.name
        return source

    def chunks(self, encoding: str | None) -> Iterator[Chunk]:
        for text, first_line in self.source(encoding).chunks():
            n_lines = text.count(b"\n")
            if self.end is not None and first_line > self.end:
                return
            if first_line + n_lines - 1 <= self.skipped:
                continue
            start = max(self.skipped + 1 - first_line, 0)
            stop = n_lines if self.end is None else min(self.end + 1 - first_line, n_lines)
            if stop - start < n_lines:
                text = b"\n".join([*text.split(b"\n")[start:stop], b""])
            yield Chunk(text, first_line + start)


class _Whole(str):
    """The name of a joined text, as distinct from that of any file in it."""

    __slots__ = ()


class Joined(Source):
    """The pieces in turn, with a blank line between two.

    Readers see lines numbered on from 1. Errors name the real file and its own line.
    """

    def __init__(self, name: str, pieces: Sequence[Piece], encoding: str | None) -> None:
        super().__init__(pieces[0].path, encoding)
        self.name, self.pieces = _Whole(name), pieces
        self._unread = self._join()

    def keeping(self, is_wanted: Callable[[Source], bool]) -> list[Piece]:
        if not (kept := [each for each in self.pieces if is_wanted(each.source(self._encoding))]):
            raise self.error(None, "the file has no examples.")
        return kept

    def error(
        self, line: int | None, message: str | Message, hint: str | Message = ""
    ) -> InputError:
        return self.locate(super().error(line, message, hint))

    def locate(self, error: InputError) -> InputError:
        if error.path is self.name and error.line and self._file_starts:
            number = bisect_right(self._file_starts, error.line) - 1
            error.path = self.pieces[number].name
            error.line += self.pieces[number].skipped + 1 - self._file_starts[number]
        return error

    def _join(self) -> Iterator[Chunk]:
        line, tail = 1, b"\n\n"
        for piece in self.pieces:
            gap = b"" if tail == b"\n\n" else b"\n"
            self._file_starts.append(line + len(gap))
            for text, _ in piece.chunks(self._encoding):
                yield Chunk(gap + text, line)
                line += len(gap) + text.count(b"\n")
                gap, tail = b"", (tail + text[-2:])[-2:]


def data_files(source: Source) -> list[str]:
    """Return the files that a source names, less a README and its like."""
    if source not in _listed:
        files = list_files(source.path)
        _listed[source] = [path for path in files if not _is_paperwork(path)] or files
        if others := sorted(set(files) - set(_listed[source])):
            log.info("Left out, as no data: %s", quote_some(list(map(os.path.basename, others))))
    return _listed[source]


def _is_paperwork(path: str) -> bool:
    """Where the name leaves a doubt, as `license.conll` does, the content decides."""
    name = re.sub(r"\.(gz|bz2|xz)$", "", os.path.basename(path))
    if CERTAIN.fullmatch(name):
        return True
    return bool(PAPERWORK.fullmatch(name)) and content_of(path) not in EXAMPLES


def join(source: Source) -> Source:
    """Return the files of a folder or a pattern as one text, and any other source as it is."""
    if isinstance(source, Joined) or not names_several(source.path):
        return source
    return Joined(source.name, list(map(Piece.whole, data_files(source))), source._encoding)


@contextmanager
def locating(source: object) -> Iterator[None]:
    """Correct the errors that were made from a joined text's name and a record's line."""
    try:
        yield
    except InputError as error:
        if isinstance(source, Joined):
            source.locate(error)
        raise
