"""SVM-light and SVM-hmm files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from weakref import WeakKeyDictionary

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.svmlight_scan import (
    LINE_FORM,
    NO_LABEL,
    NUMBER,
    real_labels,
    scan,
)
from svmstruct_py.data_formats.errors import Message, quote
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded, Growing, Vectors, grouped

UNKNOWN = ("?", "_", "-", "*", "na", "n/a", "nan", "none", "null", "unk", "unknown")
PLACEHOLDER = re.compile(r"[^,;\s\x00-\x1f]+")


@dataclass(eq=False, repr=False)
class Lines:
    """Some lines of a file, column by column. A missing label is the empty string.

    Of several files read as one, `file_starts` has each one's first line. No qid spans two.
    """

    labels: Coded
    vectors: Vectors
    numbers: Indices
    qids: Indices
    has_qid: Mask
    sids: Indices
    costs: Floats
    file_starts: Sequence[int] = ()

    @classmethod
    def join(cls, pieces: Iterable["Lines"]) -> "Lines":
        """There must be a piece. None is kept after its turn."""
        pieces = iter(pieces)
        if len(first := list(islice(pieces, 2))) == 1:
            return first[0]
        labels: list[Coded] = []
        columns = [Growing(kind) for kind in (np.int64, np.int64, np.bool_, np.int64, np.float64)]

        def vectors_of(piece: Lines) -> Vectors:
            labels.append(piece.labels)
            own = piece.numbers, piece.qids, piece.has_qid, piece.sids, piece.costs
            for column, values in zip(columns, own, strict=True):
                column.extend(values)
            return piece.vectors

        vectors = first[0].vectors.join(map(vectors_of, chain(first, pieces)))
        numbers, qids, has_qid, sids, costs = (column.finish() for column in columns)
        starts = first[0].file_starts
        return cls(Coded.join(labels), vectors, numbers, qids, has_qid, sids, costs, starts)

    def __len__(self) -> int:
        return len(self.numbers)

    def slice(self, start: int, end: int) -> "Lines":
        span = slice(start, end)
        return Lines(
            self.labels.slice(start, end).compacted(),
            self.vectors.slice(start, end),
            self.numbers[span],
            self.qids[span],
            self.has_qid[span],
            self.sids[span],
            self.costs[span],
            self.file_starts,
        )

    def files(self) -> Indices:
        """Return a number for each line's file."""
        return np.searchsorted(np.array(self.file_starts, np.int64), self.numbers, "right")

    def group_starts(self) -> Indices:
        """Return where each run of one qid starts, and where the last ends."""
        is_new = self.qids[1:] != self.qids[:-1]
        if self.file_starts:
            is_new |= np.diff(self.files()) > 0
        changes = np.flatnonzero(is_new) + 1
        return np.concatenate([[0], changes, [len(self)]]) if len(self) else np.zeros(1, np.int64)


Mapper = Callable[[Callable[[Chunk], Lines], Iterable[Chunk]], Iterable[Lines]]
_previewed: WeakKeyDictionary[Source, Lines] = WeakKeyDictionary()


def recognise(sample: Sample) -> str | None:
    if not has_features(sample):
        return "svmlight" if all(map(NUMBER.fullmatch, sample.data)) else None
    if any(re.search(r"(^|\s)qid:", line.partition("#")[0]) for line in sample.data):
        return "svmhmm"
    n_lists = sum(bool(re.match(r"\d+, ?\d", line)) for line in sample.data)
    return "multilabel" if n_lists > 1 else "svmlight"


def has_features(sample: Sample) -> bool:
    # The pair must end the line or be followed by another, unlike a time of day in a column.
    pair = re.compile(r"[^#]*?(^|\s)(qid:\S*|(\d+|cost|sid):\S+)(\s*(#|$)|\s+\S+:)", re.ASCII)
    n_lines = sum(bool(pair.match(line)) for line in sample.data)
    return 2 * n_lines > sum(len(line.split()) > 1 for line in sample.data)


def read_batches(source: Source, mapper: Mapper = map) -> Iterator[Lines]:
    """Yield the lines in non-empty batches. `mapper` may scan several chunks at once."""
    return filter(len, mapper(partial(read_chunk, source), source.chunks()))


def preview_all(source: Source, mapper: Mapper = map) -> Lines:
    """Read the file, and keep its lines for the `read_all` that follows."""
    _previewed[source] = read_all(source, mapper)
    return _previewed[source]


def read_all(source: Source, mapper: Mapper = map) -> Lines:
    if source in _previewed:
        return _previewed.pop(source)
    batches = read_batches(source, mapper)
    if (first := next(batches, None)) is None:
        raise source.error(None, "the file has no examples.")
    return Lines.join(chain([first], batches))


def read_groups(source: Source, mapper: Mapper = map) -> Iterator[Lines]:
    """Yield batches that never part a run of one qid."""
    unfinished: list[Lines] = []
    for batch in read_batches(source, mapper):
        last = int(batch.group_starts()[-2])
        if last or (unfinished and not _goes_on(unfinished[-1], batch)):
            yield Lines.join([*unfinished, batch.slice(0, last)])
            unfinished = []
        unfinished.append(batch.slice(last, len(batch)))
    if unfinished:
        yield Lines.join(unfinished)


def _goes_on(before: Lines, after: Lines) -> bool:
    return bool(before.qids[-1] == after.qids[0] and before.files()[-1] == after.files()[0])


def require_qids_alike(source: Source, lines: Lines) -> None:
    """Either every line has a qid, or none."""
    if len(odd := np.flatnonzero(lines.has_qid != lines.has_qid[0])):
        first = f"line {lines.numbers[0]} has {'one' if lines.has_qid[0] else 'none'}"
        message = f"the line has {'no' if lines.has_qid[0] else 'a'} qid, but {first}."
        raise source.error(lines.numbers[odd[0]], message, "Give every line a qid.")


def group_by_qid(source: Source, lines: Lines) -> tuple[Indices, Indices]:
    """Return an order of the lines that brings each qid's together, and where each qid starts."""
    require_qids_alike(source, lines)
    if not lines.file_starts:
        return grouped(lines.qids)
    distinct, codes = np.unique(lines.qids, return_inverse=True)
    return grouped(lines.files() * len(distinct) + codes)


def without_placeholders(lines: Lines) -> Lines:
    """Blank the labels such as ? or NaN, which a test line has for want of the true one.

    Any word is one if features follow it. Alone on its line it may be a title, or a row of CSV.
    """
    labels, filled = lines.labels, np.diff(lines.vectors.indptr) > 0
    has_features = np.bincount(labels.codes, filled, len(labels.names)) > 0
    names = [
        "" if name.lower() in UNKNOWN or (followed and PLACEHOLDER.fullmatch(name)) else name
        for name, followed in zip(labels.names, has_features, strict=True)
    ]
    return replace(lines, labels=Coded(labels.codes, names))


def read_grades(source: Source, lines: Lines, required: bool) -> Floats:
    """Return the labels as real numbers. A missing one, if allowed, is 0."""
    names, codes = lines.labels.names, lines.labels.codes
    return np.array(real_labels(source, names, codes, lines.numbers, required))[codes]


def class_key(label: str) -> str:
    """Return one spelling for all the spellings of a whole number: +1, 1.0 and 1e0 give 1."""
    if re.fullmatch(r"[-+]?[0-9]{1,99}", label):
        return str(int(label))
    if NUMBER.fullmatch(label):
        from decimal import Decimal

        number = Decimal(label)
        if number == number.to_integral_value() and number.adjusted() < 100:
            return str(int(number))
    return label


def check_classes(source: Source, labels: Coded, numbers: Indices, required: bool) -> None:
    """Refuse a label that cannot be one class. `numbers` holds each label's line."""
    faults = {code: class_fault(name, required) for code, name in enumerate(labels.names)}
    rows = np.flatnonzero(np.isin(labels.codes, [code for code in faults if faults[code]]))
    if len(rows) and (fault := faults[labels.codes[rows[0]]]):
        raise source.error(numbers[rows[0]], *fault)


def class_fault(label: str, required: bool) -> tuple[str, str | Message] | None:
    shown = quote(label)
    if not label:
        hint = Message("{} For sets of labels, give {problem:multilabel}.", LINE_FORM)
        return (NO_LABEL, hint) if required else None
    if label.lower().startswith(("@relation", "@attribute", "%")):
        return "this looks like an ARFF file, not an SVM-light file.", LINE_FORM
    if re.fullmatch(r"\d+, ?\d+", label):
        return (
            f"the label {shown} is not one class.",
            Message("Give each line one label, or {problem:multilabel}."),
        )
    if "," in label or ";" in label:
        return f"{shown} is not one class; it looks like CSV or a list of labels.", LINE_FORM
    if re.search(r"[\x00-\x20\x7f]", label):
        return f"{shown} is not a label followed by id:value pairs.", LINE_FORM
    if label.lower().lstrip("+-") in ("nan", "inf") or (
        NUMBER.fullmatch(label) and not re.fullmatch(r"-?\d+", class_key(label))
    ):
        hint = Message(
            "A class is a whole number or a word. For other numbers, give {problem:regression}."
        )
        return f"the label {shown} is not a class.", hint
    return None


def read_chunk(source: Source, chunk: Chunk) -> Lines:
    found = scan(source, chunk)
    return Lines(
        Coded(np.asarray(found.label_codes), found.label_names),
        Vectors.of(found),
        np.asarray(found.numbers),
        np.asarray(found.qids),
        np.asarray(found.has_qid).view(bool),
        np.asarray(found.sids),
        np.asarray(found.costs),
        source._file_starts,
    )
