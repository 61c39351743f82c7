"""CRFsuite's input: a token a line, with its label and then its attributes, parted by tabs."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.columns import CHUNK_TAG, Columns
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.datasets.tokens import (
    SETTING,
    Predicted,
    Sentences,
    short_lines,
)
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded, offsets_of

LARGEST_VALUE = 3.4e38
ESCAPE = re.compile(r"\\([\\:])")
ATTRIBUTE = re.compile(rf"[^=]+=|__[BE]OS__$|[^\W\d].*:{NUMBER.pattern}$")


@dataclass(eq=False, repr=False)
class Items:
    """Token k has the `attributes` and `values` from indptr[k], and is on the line numbers[k]."""

    labels: Coded
    attributes: Coded
    values: Floats
    indptr: Indices
    numbers: Indices
    starts: Indices

    def write(self, predicted: Predicted) -> bytes:
        """Return a label a line, and a blank line after each sequence, as CRFsuite does."""
        lengths = np.diff(self.starts)
        text = b"".join([b"-\n" * length + b"\n" for length in lengths.tolist()])
        numbers = np.arange(len(self.numbers)) + np.repeat(np.arange(len(lengths)), lengths)
        blank = Sentences(Chunk(text, 0), self.labels, numbers, self.starts)
        return re.sub(rb"(?m)^- ", b"", Columns(1).write(blank, predicted))


def recognise(sample: Sample) -> str | None:
    """Either most fields are plainly attributes, or their number varies from word to word."""
    rows = [line.split("\t") for line in sample.lines if line.strip()[:1] not in "#"]
    labels, widths = [row[0] for row in rows], list(map(len, rows))
    rows = [list(filter(None, row[1:])) or [""] for row in rows]
    if 2 * sum(n > 1 for n in widths) <= len(rows) or any("=" in label for label in labels):
        return None
    is_word_first = len(set(labels)) > 1 and all(
        CHUNK_TAG.fullmatch(row[0].encode()) for row in rows
    )
    if is_word_first or max(widths) < 3:
        return None
    ends = [[bool(ATTRIBUTE.match(row[at])) for at in (0, -1)] for row in rows]
    is_varying = 5 * sum(a != b for a, b in pairwise(widths)) >= len(rows)
    if is_varying and 2 * sum(map(any, ends)) > len(ends):
        return "crfsuite"
    are_classes = 3 * len(set(labels)) <= len(rows) and not all(map(str.isdigit, labels))
    return "crfsuite" if all(map(all, ends)) or (is_varying and are_classes) else None


def scan(source: Source, chunk: Chunk, attributes: Set[str] = frozenset()) -> Items:
    """A line that starts with one of the known `attributes` has no label."""
    labels, lengths, numbers, starts = list[str](), list[int](), list[int](), list[int]()

    def each() -> Iterator[list[str]]:
        is_inside = False
        for number, text in short_lines(source, chunk):
            if not text.strip():
                is_inside = False
                continue
            label, *fields = text.decode().split("\t")
            if label[:1] == "#" and not any(fields) and (SETTING.match(text) or not is_inside):
                continue
            if label.startswith("@weight:"):
                raise source.error(number, "a sequence cannot have a @weight.")
            if label in attributes:
                label, fields = "", [label, *fields]
            starts.extend([len(labels)] * (not is_inside))
            is_inside, fields = True, list(filter(None, map(str.strip, fields)))
            labels.append(label.strip())
            lengths.append(len(fields))
            numbers.append(number)
            yield fields

    fields = Coded.of(chain.from_iterable(each()))
    indptr, lines = offsets_of(lengths), np.array(numbers, np.int64)
    parts = list(map(_name_and_value, fields.names))
    values = np.array([value for _, value in parts])[fields.codes]
    for at in np.flatnonzero(np.abs(values) > LARGEST_VALUE)[:1]:
        message = f"{quote(fields.names[fields.codes[at]])} has a value beyond 3.4e38."
        raise source.error(lines[np.searchsorted(indptr, at, "right") - 1], message)
    names = Coded.of(name for name, _ in parts)
    names.codes = names.codes[fields.codes]
    return Items(Coded.of(labels), names, values, indptr, lines, np.array([*starts, len(labels)]))


def _name_and_value(field: str) -> tuple[str, float]:
    """A colon that no number follows is part of the name, escaped or not."""
    name, _, value = field.rpartition(":")
    is_escaped = (len(name) - len(name.rstrip("\\"))) % 2
    if not name or is_escaped or not NUMBER.fullmatch(value):
        name, value = field, "1"
    return ESCAPE.sub(r"\1", name) if "\\" in name else name, float(value)
