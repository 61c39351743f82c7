"""Reading and writing one word a line, in columns, with a blank line after a sentence."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.text.scan_columns import scan_columns
from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.data_formats.datasets import vertical
from svmstruct_py.data_formats.datasets.tokens import (
    SETTING,
    Dialect,
    Predicted,
    Sentences,
    whole_sentences,
)
from svmstruct_py.data_formats.errors import InputError, counted
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded

DOCUMENT_MARK = b"-DOCSTART-"
CHUNK_TAG = re.compile(rb"(?i)O|[BIESLUM][-_]\S.*|.+[-_][BIESLUM]")
QUOTED = re.compile(rb'"([^"]|"")*"')
# What the predictions' column is called in a header.
PREDICTED = b"predicted"


@dataclass(frozen=True)
class Columns(Dialect):
    """`header` is the line with the columns' names, and `title` the text above it.

    A line above a sentence that has the form of a word's is a comment if it starts with one of
    the `openers`, such as #, and does not end with one of the `tags`.
    """

    header: bytes = b""
    title: bytes = b""
    has_comments: bool = False
    is_quoted: bool = False
    openers: Set[bytes] = frozenset()
    tags: Set[bytes] = frozenset()

    format: ClassVar[str] = "conll"
    is_fixed: ClassVar[bool] = False

    @property
    def remarks(self) -> list[str]:
        found = {
            "lines of XML": self.style.vertical,
            "a title": self.title,
            "a header": self.header,
            "quoted fields": self.is_quoted,
            "comments": self.has_comments,
            "numbered words": self.style.numbered,
            "a varying width": self.style.ragged,
        }
        return [remark for remark, is_true in found.items() if is_true]

    @property
    def fills(self) -> bool:
        return self.style.ragged

    @property
    def bars_notes(self) -> str:
        return "adds columns, which have no place where the width varies" * self.style.ragged

    def split(self, line: bytes) -> list[bytes]:
        """Part a line as the scanner does."""
        if self.style.tabs:
            fields = [field.strip() or field for field in line.split(b"\t")]
            while len(fields) > self.width and not fields[-1].strip():
                fields.pop()
            is_rigid = self.style.numbered or self.style.ragged
            if len(fields) == self.width or (is_rigid and len(fields) > 1):
                return fields
        fields = line.split()
        return [b" ", *fields] if len(fields) + 1 == self.width and line[:1] == b" " else fields

    def fits(self, line: bytes) -> bool:
        """Say whether a line has as many fields as a word's."""
        n = len(line.split() if self.width == 1 else self.split(line))
        return n == self.width or (self.style.ragged and n > self.width)

    def is_comment(self, line: bytes, is_inside: bool) -> bool:
        """Judge a line that starts with #, within a sentence or above one."""
        if SETTING.match(line) and b"\t" not in line.strip():
            return True
        if not self.fits(line):
            return not is_inside
        fields = self.split(line)
        is_tagged = fields[-1] in self.tags or CHUNK_TAG.fullmatch(fields[-1])
        return not (is_inside or is_tagged) and line.split()[0] in self.openers

    def scan(self, source: Source, chunk: Chunk, columns: Sequence[int]) -> Sentences:
        distinct, style = list(dict.fromkeys(columns)), self.style
        text = vertical.as_conll(chunk.text) if style.vertical else chunk.text
        if self.title and text.startswith(self.title):
            text = b"\n" * self.title.count(b"\n") + text[len(self.title) :]
        try:
            names, codes, lines, starts = scan_columns(
                text,
                max(distinct) + 1 if style.ragged else self.width,
                distinct,
                style.tabs,
                style.numbered,
                style.ragged,
                self.header,
                self.is_comment,
            )
        except ScanError as error:
            raise self._fault(source, chunk.first_line + error.line, error) from None
        if len(distinct) < len(columns):
            codes = codes[:, [distinct.index(column) for column in columns]]
        if self.is_quoted:
            merged = Coded.of(unquoted(name.encode()).decode() for name in names)
            codes, names = merged.codes[codes], merged.names
        return Sentences(chunk, Coded(codes, names), lines + chunk.first_line, starts)

    def read_batches(self, source: Source, columns: Sequence[int]) -> Iterator[Sentences]:
        if not self.style.vertical:
            return super().read_batches(source, columns)
        chunks = whole_sentences(source, vertical.UP_TO_LAST_END)
        return (self.scan(source, chunk, columns) for chunk in chunks)

    def example_starts(self) -> boundaries.Finder:
        if not self.style.vertical:
            return super().example_starts()
        return boundaries.headings(re.compile(vertical.SENTENCE_START.decode()))

    def _fault(self, source: Source, line: int, error: ScanError) -> InputError:
        if error.kind == "id":
            return source.error(line, "the line does not start with a word's number, as others do.")
        count, wanted = map(int, error.detail.split())
        message = f"the line has {counted(count, 'column')}, but the first word has {wanted}."
        hint = "Every word needs the same columns. If one contains a space, tabs must part them."
        return source.error(line, message, hint)

    def write(self, sentences: Sentences, predicted: Predicted) -> bytes:
        """Add a column, joined the way each line already is, unless the label's is filled.

        With shares, a column follows for each label, as label/probability. A confidence is last.
        """
        labels, shares, confidences, _ = predicted
        if self.fills:
            return b"\n".join(self._filled(sentences, labels))
        lines, tab = sentences.chunk.text.split(b"\n"), b"\t"
        written = [line.strip() for line in lines]
        is_word = np.zeros(len(lines), bool)
        is_word[sentences.numbers - sentences.chunk.first_line] = True
        for index in np.flatnonzero(~is_word).tolist():
            if line := written[index]:
                written[index] = self._other_line(line)
        notes = [] if shares is None else [probabilities(labels, shares, "\t")]
        notes += [] if confidences is None else [Coded.of(f"Confidence={c}" for c in confidences)]
        for index, label in by_line(sentences, labels):
            if len(line := written[index]) < len(lines[index]):
                line = self._trimmed(lines[index])
            if tab in line:
                written[index] = line + tab + label
            elif self.style.tabs and (b" " in label or (self.width == 1 and b" " in line)):
                written[index] = tab.join([*self.split(line), label])
            else:
                written[index] = line + b" " + label
        for note in notes:
            for index, text in by_line(sentences, note):
                added = tab + text
                written[index] += added if tab in written[index] else added.replace(tab, b" ")
        return b"\n".join(written)

    def _filled(self, sentences: Sentences, labels: Coded) -> list[bytes]:
        """Return the lines with each word's label replaced, or added if there is none."""
        lines, key = sentences.chunk.text.split(b"\n"), self.key.encode()
        written = [line.strip() for line in lines]
        column = self.width if self.label is None else self.label
        for index, label in by_line(sentences, labels):
            fields = self._fields(lines[index], written[index])
            old = b"".join(fields[column : column + 1]) if key else b""
            fields[column : column + 1] = [with_attribute(old, key, label) if key else label]
            written[index] = (b"\t" if self.style.tabs else b" ").join(fields)
        return written

    def _fields(self, line: bytes, stripped: bytes) -> list[bytes]:
        """As `split`, but quick for a clean line."""
        fields = line.split(b"\t")
        if len(fields) != self.width or len(stripped) != len(line):
            return self.split(line.lstrip() if self.style.numbered else line)
        return fields

    def _other_line(self, line: bytes) -> bytes:
        """A header names the new column, a document mark gets O there, and a comment nothing."""
        separator = b"\t" if b"\t" in line else b" "
        if line == self.header:
            return line + separator + PREDICTED
        return line + separator + b"O" if line.startswith(DOCUMENT_MARK) else line

    def _trimmed(self, line: bytes) -> bytes:
        """Drop the white space at a word's line's ends, but not a field that has nothing else."""
        if all(map(bytes.strip, fields := self.split(line))):
            return line.strip()
        return (b"\t" if b"\t" in line else b" ").join(fields)


def unquoted(field: bytes) -> bytes:
    return field[1:-1].replace(b'""', b'"') if QUOTED.fullmatch(field) else field


def probabilities(labels: Coded, shares: Floats, separator: str) -> Coded:
    names = [str(name).replace("%", "%%") for name in labels.names[: shares.shape[1]]]
    form = separator.join(f"{name}/%.6f" for name in names)
    return Coded.of(form % tuple(row) for row in shares.tolist())


def by_line(sentences: Sentences, texts: Coded) -> Iterator[tuple[int, bytes]]:
    """Yield the place of each word's line in the chunk, and the word's text."""
    indices = sentences.numbers - sentences.chunk.first_line
    return zip(indices.tolist(), encoded(texts), strict=True)


def encoded(texts: Coded) -> list[bytes]:
    return Coded(texts.codes, [str(name).encode() for name in texts.names]).tolist()


def with_attribute(attributes: bytes, key: bytes, value: bytes) -> bytes:
    """Set one of the attributes in a|b=c."""
    others = [
        x for x in attributes.split(b"|") if x not in (b"", b"_") and not x.startswith(key + b"=")
    ]
    return b"|".join([*others, key + b"=" + value.replace(b"|", rb"\p")])
