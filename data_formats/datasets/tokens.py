"""What the formats of tagged words share. Each is read as sentences of words in columns.

Such a format's module has `dialect(source, like)`, which finds in a head how its file is written.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain
from typing import ClassVar, NamedTuple

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.io.streams import is_stream
from svmstruct_py.data_formats.records import Coded, offsets_of

HEAD_LINES, HEAD_BYTES = 1000, 1 << 18
# Of the formats whose lines are taken apart in Python, at many times their size.
MAX_RECORD_BYTES = 16 << 20
DATA_LINE = re.compile(rb"^[ \t\v\f]*[^\s#]", re.MULTILINE)
BLANK_LINE = re.compile(rb"\n[ \t\v\f]*\n")
UP_TO_LAST_BLANK_LINE = re.compile(rb".*(?:\A|\n)[ \t\v\f]*\n", re.DOTALL)
# Such as "# sent_id = 1" and "# newdoc id = a".
SETTING = re.compile(rb"#+ ?[\w.:-]{2,}( \w+)? =( |$)")
# Starts a label that is unknown, and each of the tags that it is limited to. No input holds a NUL.
OPEN = "\0"
# What columns and fields are usually called, in the spelling of `plain_name`.
WORD_NAMES = ("form", "token", "word", "text", "wordform", "surface", "char", "character")
LABEL_NAMES = ("ner_tag", "ner", "ne", "tag", "label", "ner_label", "bio", "iob", "bio_tag")


@dataclass(frozen=True)
class Style:
    """What a model keeps of how its training file was written, to read others by.

    A `numbered` word's line starts with its number. A `ragged` file's sentences differ in width.
    `mark` stands between a word and its tag. A `vertical` file has lines of XML, such as <s>.
    """

    names: Sequence[str] = ()
    tabs: bool = False
    numbered: bool = False
    ragged: bool = False
    mark: str = ""
    vertical: bool = False


class Like(NamedTuple):
    """The training file and the model's labels, when another file is judged."""

    style: Style
    labels: Set[str] = frozenset()


@dataclass(eq=False, repr=False)
class Sentences:
    """Whole sentences. `fields` is (n_words, n_columns), for the columns asked for."""

    chunk: Chunk
    fields: Coded
    numbers: Indices  # each word's line
    starts: Indices

    @classmethod
    def of(
        cls, chunk: Chunk, n_columns: int, found: Iterable[tuple[int, Sequence[Sequence[str]]]]
    ) -> "Sentences":
        """Each sentence is a line's number and its columns."""
        lines, lengths = list[int](), list[int]()

        def each() -> Iterator[Iterable[str]]:
            for line, columns in found:
                lines.append(line)
                lengths.append(len(columns[0]))
                yield chain.from_iterable(zip(*columns, strict=True))

        fields = Coded.of(chain.from_iterable(each()))
        fields.codes = fields.codes.reshape(-1, n_columns)
        return cls(
            chunk, fields, np.repeat(np.array(lines, np.int64), lengths), offsets_of(lengths)
        )


class Predicted(NamedTuple):
    """By word: its label, each label's probability, and a confidence.

    In a text, the least of a span's `span_confidences` is the span's own.
    """

    labels: Coded
    shares: Floats | None = None
    confidences: Sequence[str] | None = None
    span_confidences: Sequence[float] | None = None


@dataclass(frozen=True)
class Dialect(ABC):
    """How one file is written. `line` is its first word's, and `width` counts its columns.

    `label` is the labels' column, once that is chosen, and `key` their attribute within it.
    """

    width: int
    style: Style = field(default_factory=Style)
    line: int = 0
    label: int | None = None
    key: str = ""

    format: ClassVar[str]
    #: The word and the label have their usual names or places, and other columns are no inputs.
    is_fixed: ClassVar[bool] = True

    @property
    def by_line(self) -> bool:
        """Say whether a line is a sentence. Otherwise a blank line ends one."""
        return False

    @property
    def fills(self) -> bool:
        """Say whether predictions have a place of their own, and are not just the last column."""
        return True

    @property
    def remarks(self) -> list[str]:
        """Say what was found out about the file, beyond its format."""
        return []

    @property
    def bars_notes(self) -> str:
        """Say why probabilities and confidences cannot be written, if that is so."""
        return ""

    def usual_label(self) -> int | None:
        """Return the label's column, if the format settles it."""
        return None

    @abstractmethod
    def scan(self, source: Source, chunk: Chunk, columns: Sequence[int]) -> Sentences: ...

    @abstractmethod
    def write(self, sentences: Sentences, predicted: Predicted) -> bytes:
        """Return the sentences' text with their predictions."""

    def aligned(self, gold: Sentences, found: Sentences) -> tuple[Sentences, Sentences]:
        """Return the words and labels of a gold file and its predictions, cut alike."""
        return gold, found

    def example_starts(self) -> boundaries.Finder:
        return boundaries.full_lines() if self.by_line else boundaries.paragraphs()

    def preview(self, source: Source) -> Coded:
        """Return all the columns of the file's head, and leave it unread."""
        return self.scan(source, Chunk(head(source), 1), range(self.width)).fields

    def read_all(self, source: Source, columns: Sequence[int]) -> Sentences:
        return self.scan(source, whole_text(source), columns)

    def read_batches(self, source: Source, columns: Sequence[int]) -> Iterator[Sentences]:
        """Yield all of the text, cut only between sentences."""
        chunks = source.chunks() if self.by_line else whole_sentences(source)
        return (self.scan(source, chunk, columns) for chunk in chunks)


def head(source: Source, awaited: re.Pattern[bytes] | None = None) -> bytes:
    """Return the lines by which a file is judged, and leave it unread.

    Of a pipe, no more is awaited once `awaited` matches in its data.
    """
    if source._head:
        return source._head
    text, first = bytearray(), None
    for chunk in source.preview():
        if first is None and (match := DATA_LINE.search(chunk.text)):
            first = len(text) + match.start()
        text += chunk.text
        if first is not None and len(text) > first + HEAD_BYTES:
            break
        if first is not None and awaited and is_stream(source.path) and awaited.search(text, first):
            break
    first = first or 0
    end = text.find(b"\n", first + HEAD_BYTES) + 1 or len(text)
    return bytes(text[: end - sum(map(len, text[first:end].split(b"\n", HEAD_LINES)[HEAD_LINES:]))])


def whole_text(source: Source) -> Chunk:
    return Chunk(b"".join([chunk.text for chunk in source.chunks()]), 1)


def whole_sentences(
    source: Source, whole: re.Pattern[bytes] = UP_TO_LAST_BLANK_LINE
) -> Iterator[Chunk]:
    """Yield all of the text, cut only where a match of `whole` ends."""
    pending: list[bytes] = []
    first_line = 1
    for chunk in source.chunks():
        match = whole.match(chunk.text)
        if match:
            yield Chunk(text := b"".join([*pending, match[0]]), first_line)
            first_line += text.count(b"\n")
            pending = []
        pending.append(chunk.text[match.end() if match else 0 :])
    if any(pending):
        yield Chunk(b"".join(pending), first_line)


def short_lines(source: Source, chunk: Chunk) -> Iterator[tuple[int, bytes]]:
    """Yield each line after its number, and refuse one beyond MAX_RECORD_BYTES."""
    for number, line in enumerate(chunk.text.split(b"\n")[:-1], chunk.first_line):
        if len(line) > MAX_RECORD_BYTES:
            raise source.error(number, "the line is longer than this format's limit of 16 MiB.")
        yield number, line


def plain_name(name: str) -> str:
    """Spell `NER-tags` as `ner_tag`."""
    return re.sub(r"(?<!po)s$", "", re.sub(r"[- ]", "_", name.lower()))


def named(names: Sequence[str], usual: Sequence[str]) -> list[int]:
    """Return the columns that have one of the usual names."""
    return [at for at, name in enumerate(names) if plain_name(name) in usual]
