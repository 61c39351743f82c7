"""CoNLL-2012 coreference files: one word a line, whose last column marks the mentions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from svmstruct_py.data_formats.datasets.documents import (
    MARK,
    Document,
    Mark,
    mentions_of,
    opening_order,
    pair_marks,
    writable,
)
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.errors import InputError, counted, quote
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source

BEGIN_DOCUMENT = re.compile(r"\s*#\s*begin document", re.ASCII)
END_DOCUMENT = re.compile(r"#\s*end document", re.ASCII)
NO_MARKS = ("-", "_", "*")
NUMBERED_MARK = re.compile(r"\(\d|\d\)")
BLANKS = " \t\v\f"
SPACES = re.compile(f"[{BLANKS}]+")
WORD_COLUMN = 3
MARK_FORMS = "The last column has (7) for a mention of one word, (7 and 7) around more, or else -."

# A cluster's number among its kind and attributes, as in person-7-new.
NUMBER_FIELD = re.compile(r"(?:[^\W\d]{2,}-)*([a-z]?\d+)(?:-(?:-|[^\W\d]{2,}).*)?")


def recognise(sample: Sample) -> str | None:
    return "coreference" if any(map(BEGIN_DOCUMENT.match, sample.comments)) else None


def example_starts() -> boundaries.Finder:
    return boundaries.headings(BEGIN_DOCUMENT)


def format_document(document: Document, clusters: Sequence[int]) -> bytes:
    """Return the document's text with other clusters in its marks."""
    marks: dict[int, list[tuple[int, int, str]]] = defaultdict(list)
    numbers = writable(document.mentions, clusters)
    for (start, end), number in zip(document.mentions, numbers, strict=True):
        # Closings come first, because with no separator "(1" and "2)" would read as "(12)".
        if end - start == 1:
            marks[start].append((2, 0, f"({number})"))
        else:
            marks[start].append((1, -end, f"({number}"))
            marks[end - 1].append((0, -start, f"{number})"))
    lines = list(document.lines)
    # OntoGUM's three columns have their marks run together.
    separator = "" if marks and len(_fields(lines[document.places[0]])) == 3 else "|"
    for word, own in marks.items():
        line = lines[document.places[word]].rstrip(BLANKS)
        kept = line[: max(map(line.rfind, BLANKS)) + 1]
        lines[document.places[word]] = kept + separator.join(m[2] for m in sorted(own))
    return "\n".join([*lines, ""]).encode()


def read_file(source: Source, labelled: bool) -> Iterator[Document]:
    lines: list[str] = []
    first_line = 0
    for number, line in source.lines():
        text = line.lstrip(BLANKS)
        if BEGIN_DOCUMENT.match(text):
            if lines:
                break
            lines, first_line = [text.rstrip(BLANKS)], number
        elif lines:
            lines.append(line.rstrip(" "))
            if END_DOCUMENT.match(text):
                yield _parse(source, first_line, lines, labelled)
                lines = []
        elif text and (END_DOCUMENT.match(text) or not text.startswith("#")):
            hint = "Put each document between #begin document and #end document."
            raise source.error(number, "the line is outside any document.", hint)
    if lines:
        raise source.error(first_line, "this document has no #end document.")


def _parse(source: Source, first_line: int, lines: list[str], labelled: bool) -> Document:
    rows: list[list[str]] = []
    places: list[int] = []
    sentences, is_new = [], True
    for place, line in enumerate(lines[1:-1], 1):
        fields = _fields(line)
        if not fields:
            is_new = True
        elif not fields[0].startswith("#") or (len(fields) > 1 and _is_marks(fields[-1])):
            if is_new:
                sentences.append(len(rows))
            rows.append(fields)
            places.append(place)
            is_new = False
    _fill_empty_marks(rows)
    numbers = [first_line + place for place in places]
    for start, end in pairwise([*sentences, len(rows)]):
        if fault := _odd_row(rows[start:end], [lines[place] for place in places[start:end]]):
            raise source.error(numbers[start + fault[0]], fault[1], MARK_FORMS)
    marks = _marks(source.name, [row[-1] for row in rows], numbers, labelled)
    name = " ".join(BEGIN_DOCUMENT.sub("", lines[0], 1).split())
    words = [row[min(WORD_COLUMN, len(row) - 2)] for row in rows]
    found = mentions_of(list(pair_marks(source.name, marks)))
    return Document(source.name, name, first_line, lines, places, words, sentences, *found)


def _fields(line: str) -> list[str]:
    """Single tabs part the columns if only the word has a space, so a word may also be empty."""
    text = line.strip(BLANKS)
    fields = text.split("\t") if text else []
    if " " not in text:
        return fields
    word = fields[min(WORD_COLUMN, len(fields) - 2)] if len(fields) > 2 else ""
    is_one_word = word.count(" ") == text.count(" ")
    return [field.strip(" ") for field in fields] if is_one_word else SPACES.split(text)


def _is_marks(text: str) -> bool:
    return text in NO_MARKS or all(piece and not MARK.sub("", piece) for piece in text.split("|"))


def _fill_empty_marks(rows: list[list[str]]) -> None:
    """Restore a last column that is empty outside mentions, as in LitBank."""
    width = max(map(len, rows), default=0)
    for row in rows:
        if len(row) == width:
            fits = row[-1] not in NO_MARKS
        else:
            fits = len(row) == width - 1 and not NUMBERED_MARK.search(row[-1])
        if not fits:
            return
    for row in rows:
        row += ["-"] * (width - len(row))


def _odd_row(rows: list[list[str]], lines: list[str]) -> tuple[int, str] | None:
    """Return the place and the fault of a sentence's row. Widths may differ between sentences."""
    widths = [len(row) for row in rows]
    if min(widths) < 2:
        return widths.index(1), "the line has one column, and needs a word and its marks."
    if min(widths) == max(widths):
        return None
    with_empty = [width + line.endswith("\t") for width, line in zip(widths, lines, strict=True)]
    widths = with_empty if min(with_empty) < max(with_empty) else widths
    usual = Counter(widths).most_common(1)[0][0]
    odd = next(k for k, width in enumerate(widths) if width != usual)
    return odd, f"the line has {counted(widths[odd], 'column')}, but its sentence has {usual}."


def _marks(path: str, column: list[str], numbers: list[int], labelled: bool) -> Iterator[Mark]:
    for word, (text, line) in enumerate(zip(column, numbers, strict=True)):
        if text in NO_MARKS:
            continue
        if not _is_marks(text):
            raise InputError(f"{quote(text)} is not a coreference mark.", path, line, MARK_FORMS)
        marks = [Mark(word, line, match, _cluster(match)) for match in MARK.finditer(text)]
        if labelled and not all(mark.key for mark in marks):
            raise InputError(f"{quote(text)} lacks a cluster's id.", path, line, MARK_FORMS)
        yield from sorted(marks, key=opening_order) if labelled else marks


def _cluster(mark: re.Match[str]) -> str:
    text = mark[0].strip("()")
    return found[1] if (found := NUMBER_FIELD.fullmatch(text)) else text
