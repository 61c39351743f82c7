"""CoNLL and CoNLL-U files: one word a line, in columns, and a blank line after a sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.text.scan_columns import scan_columns
from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded

CONLLU_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
SCORED = re.compile(r".+/-?[0-9]+\.[0-9]{6}")
CONFIDENCE = re.compile(r"Confidence=-?(inf|[0-9][-+.0-9e]*)")
DOCUMENT_MARK = b"-DOCSTART-"
UP_TO_LAST_BLANK_LINE = re.compile(rb".*(?:\A|\n)[ \t\v\f]*\n", re.DOTALL)


@dataclass(eq=False, repr=False)
class Sentences:
    """Whole sentences. `fields` is (n_words, n_columns), for the columns asked for."""

    chunk: Chunk
    fields: Coded
    numbers: Indices  # each word's line
    starts: Indices


def first_fields(source: Source) -> tuple[int, list[str]]:
    """Return the line of a CoNLL file's first word, and its columns; none if it has no word."""
    for chunk in source.preview():
        for match in re.finditer(rb"\S[^\n]*", chunk.text):
            fields = match[0].split()
            if fields[0] != DOCUMENT_MARK:
                line = chunk.first_line + chunk.text.count(b"\n", 0, match.start())
                return line, [field.decode() for field in fields]
    return 0, []


def preview_rows(source: Source, width: int, limit: int) -> list[list[str]]:
    """Return the first lines that have `width` columns, and leave the file unread."""
    lines = (line for chunk in source.preview() for line in re.finditer(rb"\S[^\n]*", chunk.text))
    rows = (line[0].split() for line in lines)
    kept = (row for row in rows if len(row) == width and row[0] != DOCUMENT_MARK)
    return [[field.decode() for field in row] for row in islice(kept, limit)]


def first_word(source: Source) -> tuple[int, int] | None:
    """Return the line of a CoNLL file's first word, and its number of columns."""
    line, fields = first_fields(source)
    return (line, len(fields)) if fields else None


def predicted_column(fields: Sequence[str]) -> int:
    """Return where a prediction's label is: last, or before labels' scores and a confidence."""
    if len(fields) > 2 and CONFIDENCE.fullmatch(fields[-1]):
        fields = fields[:-1]
    label = len(fields) - 1
    while label > 0 and SCORED.fullmatch(fields[label]):
        label -= 1
    names = [field.rpartition("/")[0] for field in fields[label + 1 :]]
    return label if names and fields[label] in names else len(fields) - 1


def preview_probabilities(source: Source) -> list[dict[str, float]]:
    """Return each predicted word's probabilities by label, and leave the file unread."""
    lines = (line.split() for chunk in source.preview() for line in chunk.text.split(b"\n"))
    rows = ([field.decode() for field in row] for row in lines if row and row[0] != DOCUMENT_MARK)
    pairs = ([field.rpartition("/") for field in row[predicted_column(row) + 1 :]] for row in rows)
    return [{label: float(share) for label, _, share in row} for row in pairs]


def preview_conllu(source: Source) -> Coded:
    """Return all columns of a CoNLL-U file, and leave it unread."""
    text, width = b"".join([chunk.text for chunk in source.preview()]), len(CONLLU_COLUMNS)
    return _scan(source, Chunk(text, 1), True, width, range(width)).fields


def read_all(source: Source, conllu: bool, width: int, columns: Sequence[int]) -> Sentences:
    text = b"".join([chunk.text for chunk in source.chunks()])
    return _scan(source, Chunk(text, 1), conllu, width, columns)


def read_batches(
    source: Source, conllu: bool, width: int, columns: Sequence[int], whole_sentences: bool = True
) -> Iterator[Sentences]:
    """Yield all of the text, cut only at blank lines if `whole_sentences`."""
    if not whole_sentences:
        yield from (_scan(source, chunk, conllu, width, columns) for chunk in source.chunks())
        return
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


def append_column(
    sentences: Sentences,
    labels: Coded,
    shares: Floats | None = None,
    confidences: Sequence[str] | None = None,
) -> bytes:
    """Return the CoNLL text with one more column, joined the way each line already is.

    With `shares`, a column follows for each label, as label/probability. A confidence is last.
    """
    lines = [line.strip() for line in sentences.chunk.text.split(b"\n")]
    added = [b"O"] * len(lines)  # what a document mark gets
    for index, label in _labels_by_line(sentences, labels):
        added[index] = label
    notes = [] if shares is None else [_probabilities(labels, shares, " ")]
    notes += [] if confidences is None else [Coded.of(f"Confidence={c}" for c in confidences)]
    for note in notes:
        for index, text in _labels_by_line(sentences, note):
            added[index] += (b" " + text).replace(b" ", b"\t" if b"\t" in lines[index] else b" ")
    return b"\n".join(
        [
            line and line + (b"\t" if b"\t" in line else b" ") + label
            for line, label in zip(lines, added, strict=True)
        ]
    )


def fill_column(
    column: int,
    sentences: Sentences,
    labels: Coded,
    shares: Floats | None = None,
    confidences: Sequence[str] | None = None,
) -> bytes:
    """Return the CoNLL-U text with one column of each word replaced, and the rest in MISC."""
    lines = [line.strip() for line in sentences.chunk.text.split(b"\n")]
    for index, label in _labels_by_line(sentences, labels):
        fields = lines[index].split(b"\t")
        fields[column] = label
        lines[index] = b"\t".join(fields)
    notes = {} if shares is None else {b"Marginals=": _probabilities(labels, shares, ",")}
    notes |= {} if confidences is None else {b"Confidence=": Coded.of(confidences)}
    for key, note in notes.items():
        for index, text in _labels_by_line(sentences, note):
            start, _, misc = lines[index].rpartition(b"\t")
            others = [each for each in misc.split(b"|") if not re.match(b"_$|" + key, each)]
            lines[index] = start + b"\t" + b"|".join([*others, key + text.replace(b"|", rb"\p")])
    return b"\n".join(lines)


def _probabilities(labels: Coded, shares: Floats, separator: str) -> Coded:
    names = [str(name).replace("%", "%%") for name in labels.names[: shares.shape[1]]]
    form = separator.join(f"{name}/%.6f" for name in names)
    return Coded.of(form % tuple(row) for row in shares.tolist())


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
