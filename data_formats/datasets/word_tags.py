"""A sentence a line, as word/TAG or word_TAG."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.tokens import (
    BLANK_LINE,
    DATA_LINE,
    SETTING,
    Dialect,
    Like,
    Predicted,
    Sentences,
    Style,
    head,
    short_lines,
)
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded

# The last mark parts them, unless it is itself the tag.
TAGGED = {mark: re.compile(rf"(.+){mark}([^{mark}]+|{mark})", re.DOTALL) for mark in "/_"}
# More likely those of a table than a tag.
CELLS = re.compile(r"\w[,;]|[,;]\w")
FIELD = re.compile(r"\S+", re.ASCII)


@dataclass(frozen=True)
class WordTags(Dialect):
    """The columns are the word and its tag, or the word alone.

    If `is_vertical`, each word has a line, and a blank one ends the sentence.
    """

    is_vertical: bool = False

    format: ClassVar[str] = "tagged"

    @property
    def by_line(self) -> bool:
        return not self.is_vertical

    @property
    def remarks(self) -> list[str]:
        return [f"the mark {self.style.mark}", *["a word a line"] * self.is_vertical]

    @property
    def bars_notes(self) -> str:
        return "has no place in a word/TAG; give the words in a column, or as JSON Lines"

    def usual_label(self) -> int | None:
        return 1

    def scan(self, source: Source, chunk: Chunk, columns: Sequence[int]) -> Sentences:
        found = Sentences.of(chunk, 1, self._lines(source, chunk))
        tokens = found.fields
        parts = [self._parts(token) for token in tokens.names]
        if None in parts:
            at = int(np.argmax(tokens.codes == (bad := parts.index(None))))
            message = f"{quote(tokens.names[bad])} is not a word{self.style.mark}TAG."
            raise source.error(found.numbers[at], message)
        fields = Coded.of(part[column] for part in parts if part for column in columns)
        fields.codes = fields.codes.reshape(-1, len(columns))[tokens.codes[:, 0]]
        if self.is_vertical:
            gaps = np.diff(found.numbers, prepend=-1, append=-2)
            found.starts = np.flatnonzero((gaps > 1) | (gaps < 0))
        return replace(found, fields=fields)

    def write(self, sentences: Sentences, predicted: Predicted) -> bytes:
        lines, mark = sentences.chunk.text.split(b"\n"), self.style.mark
        pairs = zip(sentences.fields.column(0).tolist(), predicted.labels.tolist(), strict=True)
        tokens = [f"{word}{mark}{label}" for word, label in pairs]
        numbers, firsts, counts = np.unique(
            sentences.numbers, return_index=True, return_counts=True
        )
        for number, first, count in zip(numbers.tolist(), firsts, counts, strict=True):
            line = " ".join(tokens[first : first + count])
            lines[number - sentences.chunk.first_line] = line.encode()
        return b"\n".join(lines)

    def _lines(self, source: Source, chunk: Chunk) -> Iterator[tuple[int, list[list[str]]]]:
        for number, line in short_lines(source, chunk):
            if (fields := FIELD.findall(line.decode())) and not self._is_comment(line, fields[0]):
                yield number, [fields]

    def _is_comment(self, line: bytes, first: str) -> bool:
        return first[0] == "#" and bool(SETTING.match(line) or not self._parts(first))

    def _parts(self, token: str) -> Sequence[str] | None:
        if self.width == 1:
            return [token]
        return match.groups() if (match := TAGGED[self.style.mark].fullmatch(token)) else None


def recognise(sample: Sample) -> str | None:
    """Lines of one width may be columns, unless their tags are in capitals."""
    if not sample.mostly(r"\S+[/_]"):
        return None
    rows = [FIELD.findall(line) for line in sample.data]
    if not (mark := _mark([field for row in rows for field in row])):
        return None
    widths, tags = set(map(len, rows)), [field.rpartition(mark)[2] for row in rows for field in row]
    if 10 * sum(bool(CELLS.search(tag)) for tag in tags) > len(tags):
        return None
    if widths == {1}:
        return "tagged" if "" in sample.lines[1:-1] else None
    return "tagged" if len(widths) > 1 or "".join(tags).isupper() else None


def dialect(source: Source, like: Like | None = None) -> WordTags:
    """With `like`, the file may have the words alone."""
    rows = _rows(text := head(source, like and DATA_LINE).decode())
    fields = [field for row in rows for field in row]
    mark = _mark(fields, 0.6 if like else 0.0)
    is_vertical = len(fields) == len(rows) > 1 and bool(BLANK_LINE.search(text.strip().encode()))
    line = next((at for at, line in enumerate(text.split("\n"), 1) if line.strip()), 0)
    style = Style(mark=mark or (like and like.style.mark) or "/")
    return WordTags(2 if mark else 1, style, line, is_vertical=is_vertical)


def are_columns(source: Source, like: Like) -> bool:
    """Say whether a test file has a word a line, alone or before one of the labels."""
    rows = _rows(head(source, DATA_LINE).decode())
    if len(rows) < 2 or _mark([field for row in rows for field in row], 0.6):
        return False
    widths = set(map(len, rows))
    return widths == {1} or (
        widths == {2} and 2 * sum(x[1] in like.labels for x in rows) > len(rows)
    )


def _rows(text: str) -> list[list[str]]:
    return [row for row in map(FIELD.findall, text.split("\n")) if row and row[0][0] != "#"]


def _mark(fields: Sequence[str], least: float = 0.9) -> str:
    """Return the one that most fields have, if more than the `least` share of them do."""
    counts = {mark: sum(map(bool, map(TAGGED[mark].fullmatch, fields))) for mark in TAGGED}
    mark = max(counts, key=counts.__getitem__)
    return mark if counts[mark] > least * len(fields) else ""
