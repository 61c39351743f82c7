"""CoNLL and CoNLL-U files: one word a line, in columns, and a blank line after a sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from svmstruct_py.cython_ext.arrays import Indices
from svmstruct_py.cython_ext.scan_columns import scan_columns
from svmstruct_py.cython_ext.scan_error import ScanError
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.source import Chunk, Source

CONLLU_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
DOCUMENT_MARK = b"-DOCSTART-"
UP_TO_LAST_BLANK_LINE = re.compile(rb".*(?:\A|\n)[ \t\v\f]*\n", re.DOTALL)


@dataclass(frozen=True)
class Sentences:
    """Whole sentences. `fields` is (n_words, n_columns), for the columns asked for."""

    chunk: Chunk
    fields: Coded
    numbers: Indices  # each word's line
    starts: Indices


def first_word(source: Source) -> tuple[int, int] | None:
    """Return the line of a CoNLL file's first word, and its number of columns."""
    for chunk in source.preview():
        for match in re.finditer(rb"\S[^\n]*", chunk.text):
            fields = match[0].split()
            if fields[0] != DOCUMENT_MARK:
                return chunk.first_line + chunk.text.count(b"\n", 0, match.start()), len(fields)
    return None


def read_all(source: Source, conllu: bool, width: int, columns: Sequence[int]) -> Sentences:
    text = b"".join([chunk.text for chunk in source.chunks()])
    return _scan(source, Chunk(text, 1), conllu, width, columns)


def read_batches(
    source: Source, conllu: bool, width: int, columns: Sequence[int]
) -> Iterator[Sentences]:
    """Yield all of the text, cut only at blank lines."""
    pending: list[bytes] = []
    first_line = 1
    for chunk in source.chunks():
        match = UP_TO_LAST_BLANK_LINE.match(chunk.text)
        if match:
            text = b"".join([*pending, match[0]])
            yield _scan(source, Chunk(text, first_line), conllu, width, columns)
            first_line += text.count(b"\n")
            pending = []
        pending.append(chunk.text[match.end() if match else 0 :])
    if any(pending):
        yield _scan(source, Chunk(b"".join(pending), first_line), conllu, width, columns)


def append_column(sentences: Sentences, labels: Coded) -> bytes:
    """Return the CoNLL text with one more column, joined the way each line already is."""
    lines = [line.strip() for line in sentences.chunk.text.split(b"\n")]
    added = [b"O"] * len(lines)  # what a document mark gets
    for index, label in _labels_by_line(sentences, labels):
        added[index] = label
    return b"\n".join(
        [
            line and line + (b"\t" if b"\t" in line else b" ") + label
            for line, label in zip(lines, added, strict=True)
        ]
    )


def fill_column(sentences: Sentences, labels: Coded, column: int) -> bytes:
    """Return the CoNLL-U text with one column of each word replaced."""
    lines = [line.strip() for line in sentences.chunk.text.split(b"\n")]
    for index, label in _labels_by_line(sentences, labels):
        fields = lines[index].split(b"\t")
        fields[column] = label
        lines[index] = b"\t".join(fields)
    return b"\n".join(lines)


def _labels_by_line(sentences: Sentences, labels: Coded) -> Iterator[tuple[int, bytes]]:
    encoded = Coded(labels.codes, [str(name).encode() for name in labels.names])
    indices = sentences.numbers - sentences.chunk.first_line
    return zip(indices.tolist(), encoded.tolist(), strict=True)


def _scan(
    source: Source, chunk: Chunk, conllu: bool, width: int, columns: Sequence[int]
) -> Sentences:
    distinct = list(dict.fromkeys(columns))
    try:
        names, codes, lines, starts = scan_columns(chunk.text, conllu, width, distinct)
    except ScanError as error:
        line = chunk.first_line + error.line
        if error.kind == "id":
            raise source.error(line, "a CoNLL-U line must start with a word's id or #.") from None
        found = f"the line has {counted(int(error.detail), 'column')}"
        if conllu:
            raise source.error(line, f"{found}; CoNLL-U has 10, parted by tabs.") from None
        hint = "Every word needs the same columns, and a column cannot contain a space."
        raise source.error(line, f"{found}, but the first word has {width}.", hint) from None
    if len(distinct) < len(columns):
        codes = codes[:, [distinct.index(column) for column in columns]]
    return Sentences(chunk, Coded(codes, names), lines + chunk.first_line, starts)
