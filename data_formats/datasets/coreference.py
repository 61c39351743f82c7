"""CoNLL-2012 coreference files: one word a line, whose last column marks the mentions."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from svmstruct_py.data_formats.datasets.sniff import BEGIN_DOCUMENT, sniff
from svmstruct_py.data_formats.errors import InputError, counted, quote
from svmstruct_py.data_formats.io.paths import files_in
from svmstruct_py.data_formats.io.source import Source

log = logging.getLogger(__name__)

END_DOCUMENT = re.compile(r"#\s*end document", re.ASCII)
NO_MARKS = ("-", "_", "*")
# An opening, which may close at once, or a closing.
MARK = re.compile(r"\(([^()|]*)(\)?)|([^()|]*)\)")
NUMBERED_MARK = re.compile(r"\(\d|\d\)")
BLANKS = " \t\v\f"
SPACES = re.compile(f"[{BLANKS}]+")
WORD_COLUMN = 3
MARK_FORMS = "The last column has (7) for a mention of one word, (7 and 7) around more, or else -."

Span = tuple[int, int]  # the first word, and one past the last


@dataclass(frozen=True)
class Document:
    """`lines` start at `first_line`, and `places` holds each word's index in them.

    Mentions are in order of their first word, the longer first. `sentences` has each one's start.
    A span that is marked twice is one mention, in its first cluster. `marked` has every marking,
    in the order in which the CoNLL-2012 scorer holds them: by cluster, as they first open.
    """

    path: str
    first_line: int
    lines: list[str]
    places: list[int]
    words: list[str]
    sentences: list[int]
    mentions: list[Span]
    clusters: list[str]
    separator: str
    marked: list[tuple[Span, str]]

    @property
    def name(self) -> str:
        return " ".join(BEGIN_DOCUMENT.sub("", self.lines[0], 1).split())

    def line_of(self, word: int) -> int:
        return self.first_line + self.places[word]


def in_order(span: Span) -> tuple[int, int]:
    return span[0], -span[1]


def read_documents(source: Source, labelled: bool) -> Iterator[Document]:
    """Yield the documents of a file, or of the files in and below a folder.

    Unless `labelled`, a mark may lack its cluster's id.
    """
    if not os.path.isdir(source.path):
        yield from _read_file(source, labelled)
        return
    for path in files_in(source.path):
        if has_documents(file := Source(path, source._encoding)):
            yield from _read_file(file, labelled)


def has_documents(file: Source) -> bool:
    """Say whether to read a file of a folder, which may also hold a README."""
    if not (found := sniff(file, eager=True) == "coreference"):
        log.warning("%s does not start with #begin document, so it is left out.", file.name)
    return found


def format_document(document: Document, clusters: Sequence[int]) -> bytes:
    """Return the document's text with other clusters in its marks."""
    marks: dict[int, list[tuple[int, int, str]]] = defaultdict(list)
    numbers = _writable(document.mentions, clusters)
    for (start, end), number in zip(document.mentions, numbers, strict=True):
        # Closings come first, because with no separator "(1" and "2)" would read as "(12)".
        if end - start == 1:
            marks[start].append((2, 0, f"({number})"))
        else:
            marks[start].append((1, -end, f"({number}"))
            marks[end - 1].append((0, -start, f"{number})"))
    lines = list(document.lines)
    for word, own in marks.items():
        line = lines[document.places[word]].rstrip(BLANKS)
        kept = line[: max(map(line.rfind, BLANKS)) + 1]
        lines[document.places[word]] = kept + document.separator.join(m[2] for m in sorted(own))
    return "\n".join([*lines, ""]).encode()


def _writable(mentions: Sequence[Span], clusters: Sequence[int]) -> Iterator[int]:
    """Brackets cannot show crossing mentions of one cluster, so the later gets one of its own."""
    spare = max(clusters, default=0)
    open_ends: dict[int, list[int]] = defaultdict(list)
    for (start, end), cluster in zip(mentions, clusters, strict=True):
        ends = open_ends[cluster]
        while ends and ends[-1] <= start:
            ends.pop()
        if ends and ends[-1] < end:
            yield (spare := spare + 1)
        else:
            ends.append(end)
            yield cluster


def _read_file(source: Source, labelled: bool) -> Iterator[Document]:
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
    found, marked = _mentions(source.name, [row[-1] for row in rows], numbers, labelled)
    mentions = sorted(found, key=in_order)
    return Document(
        source.name,
        first_line,
        lines,
        places,
        [row[min(WORD_COLUMN, len(row) - 2)] for row in rows],
        sentences,
        mentions,
        [found[span] for span in mentions],
        "" if rows and len(rows[0]) == 3 else "|",
        marked,
    )


def _fields(line: str) -> list[str]:
    """Single tabs part the columns of a line that has no space, so a word may be empty."""
    text = line.strip(BLANKS)
    return SPACES.split(text) if " " in text else text.split("\t") if text else []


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


def _mentions(
    path: str, column: list[str], numbers: list[int], labelled: bool
) -> tuple[dict[Span, str], list[tuple[Span, str]]]:
    """Return each span's first cluster, and all markings."""
    found: dict[Span, str] = {}
    members: dict[str, list[Span]] = {}
    opened: dict[str, list[int]] = defaultdict(list)
    for word, (text, line) in enumerate(zip(column, numbers, strict=True)):
        if text in NO_MARKS:
            continue
        if not _is_marks(text):
            raise InputError(f"{quote(text)} is not a coreference mark.", path, line, MARK_FORMS)
        marks = list(MARK.finditer(text))
        if labelled:
            # The scorer takes mentions of one word, then openings, then closings.
            marks.sort(key=lambda mark: (mark[1] is None, not mark[2]))
        for mark in marks:
            cluster = mark[3] if mark[1] is None else mark[1]
            if labelled and not cluster:
                raise InputError(f"{quote(text)} lacks a cluster's id.", path, line, MARK_FORMS)
            if mark[1] is not None:
                opened[cluster].append(word)
                members.setdefault(cluster, [])
                if not mark[2]:
                    continue
            if not opened[cluster]:
                raise InputError(f"{quote(mark[0])} closes a mention that is not open.", path, line)
            members[cluster].append(span := (opened[cluster].pop(), word + 1))
            found.setdefault(span, cluster)
    if unclosed := [(starts[0], cluster) for cluster, starts in opened.items() if starts]:
        word, cluster = min(unclosed)
        raise InputError(
            f"the mention {quote('(' + cluster)} is never closed.", path, numbers[word]
        )
    return found, [(span, cluster) for cluster, spans in members.items() for span in spans]
