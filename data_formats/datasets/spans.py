"""Text with spans of characters, as tokens with IOB2 tags and back."""

import logging
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

from svmstruct_py.data_formats.datasets.json_records import (
    PREDICTED_SPANS,
    Record,
    Records,
    writable,
)
from svmstruct_py.data_formats.datasets.span_lists import UNKNOWN, Span, settled, spans_in
from svmstruct_py.data_formats.datasets.tokeniser import token_offsets
from svmstruct_py.data_formats.datasets.tokens import OPEN, Predicted, Sentences, named, short_lines
from svmstruct_py.data_formats.errors import InputError, Message, counted, quote
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded

log = logging.getLogger(__name__)

SPAN_NAMES = ("span", "entitie", "label", "annotation", "ent", "entity", "ner", "mention")
CUTTING = "{} with an end inside a word, which is cut there; a prediction cannot cut it"
REJECTED = '{} left out for the answer "reject" or "ignore"'

# Makes an error of a line or an example's number, a message and a hint.
Blame = Callable[[int, str | Message, str | Message], InputError]


class Text(NamedTuple):
    """Its spans ascend, and do not overlap."""

    line: int
    text: str
    spans: list[Span]


@dataclass(eq=False, repr=False)
class Texts(Sentences):
    """`offsets` has the tokens of each text."""

    texts: Sequence[Text] = ()
    offsets: Sequence[Sequence[tuple[int, int]]] = ()

    def quote(self, first: int, end: int) -> str:
        """Return the text from one token up to another."""
        at = int(self.starts.searchsorted(first, "right")) - 1
        own = self.offsets[at][first - self.starts[at] : end - self.starts[at]]
        return self.texts[at].text[own[0][0] : own[-1][1]]


@dataclass(frozen=True)
class Spans(Records):
    """The columns are fields: the text, and the lists of spans."""

    predicted: ClassVar[str] = PREDICTED_SPANS

    @property
    def remarks(self) -> list[str]:
        return ["text with spans"]

    def preview(self, source: Source) -> Coded:
        """Spans are no columns to compare."""
        return Coded.of(())

    def usual_label(self) -> int | None:
        found = [1] if self.width == 2 else named(self.style.names, SPAN_NAMES)
        return found[0] if len(found) == 1 else None

    def scan(self, source: Source, chunk: Chunk, columns: Sequence[int]) -> Sentences:
        """The first column is the text's, and any second the spans'."""
        name, *labels = (self.style.names[column] for column in columns)
        faults = defaultdict[str, list[int]](list)

        def entries() -> Iterator[tuple[int, str, Any]]:
            for line, record in self.examples(source, chunk, columns):
                if not isinstance(text := record.get(name), str):
                    fault = "is not a string" if name in record else "is missing"
                    raise source.error(line, f"the field {quote(name)} {fault}.")
                if labels and record.get("answer") in ("reject", "ignore"):
                    faults[REJECTED].append(line)
                else:
                    yield line, text, record.get(labels[0]) if labels else None

        return _read(chunk, entries(), len(columns), source.error, faults)

    def aligned(self, gold: Sentences, found: Sentences) -> tuple[Sentences, Sentences]:
        """Cut both at the ends of either's spans, so that chunks match exactly where spans do."""
        if not (isinstance(gold, Texts) and isinstance(found, Texts)):
            return gold, found
        if len(gold.texts) != len(found.texts):
            return gold, found
        own, other = (
            _tokenised(one.chunk, one.texts, [text.spans for text in two.texts], 2, [])
            for one, two in ((gold, found), (found, gold))
        )
        return own, other

    def answers(self, record: Record, predicted: Predicted) -> Record:
        offsets = token_offsets(writable(text := record[self.style.names[0]]))
        tags, own = predicted.labels.tolist(), predicted.span_confidences
        found: Record = {"spans": spans_of(text, offsets, tags, own)}
        has_notes = predicted.shares is not None or predicted.confidences is not None
        return found | {"tokens": offsets} if has_notes else found


@dataclass(frozen=True)
class PlainText(Spans):
    """Each line is a text, even a blank one. Predictions are JSON Lines."""

    def examples(
        self, source: Source, chunk: Chunk, columns: Sequence[int]
    ) -> Iterator[tuple[int, Record]]:
        return ((at, {"text": line.decode()}) for at, line in short_lines(source, chunk))

    def parsed(self, sentences: Sentences) -> Iterator[Record]:
        assert isinstance(sentences, Texts)
        return ({"text": each.text} for each in sentences.texts)


def texts_in_memory(texts: Iterable[str], spans: Iterable[Any] | None = None) -> Texts:
    """The columns are the tokens, and their tags if there are `spans` for each text."""

    def blame(number: int, message: str | Message, hint: str | Message) -> InputError:
        return InputError(Message("example {}: {}", number, message), hint=hint)

    pairs = ((x, None) for x in texts) if spans is None else zip(texts, spans, strict=True)
    entries = ((number, *pair) for number, pair in enumerate(pairs, 1))
    return _read(Chunk(b"", 1), entries, 1 + (spans is not None), blame, defaultdict(list))


def spans_of(
    text: str,
    offsets: Sequence[tuple[int, int]],
    tags: Sequence[str],
    confidences: Sequence[float] | None = None,
) -> list[Record]:
    """A span has the least of its tokens' `confidences`."""
    runs, last = list[list[int]](), "O"
    for at, tag in enumerate(tags):
        if tag.startswith("I-") and last[2:] == tag[2:]:
            runs[-1][1] = at
        elif tag != "O":
            runs.append([at, at])
        last = tag
    spans = []
    for first, final in runs:
        start, end = offsets[first][0], offsets[final][1]
        spans.append(
            {"start": start, "end": end, "label": tags[first][2:], "text": text[start:end]}
        )
        if confidences is not None:
            spans[-1]["confidence"] = round(min(confidences[first : final + 1]), 6)
    return spans


def _read(
    chunk: Chunk,
    entries: Iterable[tuple[int, str, Any]],
    n_columns: int,
    blame: Blame,
    faults: defaultdict[str, list[int]],
) -> Texts:
    """An entry is a line, its text and its spans. A warning counts each kind of fault."""
    texts = []
    for line, given, spans in entries:
        try:
            kept, own_faults = settled(text := writable(given), list(spans_in(spans)))
        except InputError as error:
            raise blame(line, error.message, error.hint) from None
        texts.append(Text(line, text, kept))
        for fault in own_faults:
            faults[fault].append(line)
    found = _tokenised(chunk, texts, [()] * len(texts), n_columns, faults[CUTTING])
    for fault, lines in faults.items():
        if lines:
            count = counted(len(lines), "line" if fault == REJECTED else "span")
            log.warning("%s", blame(lines[0], f"{fault.format(count)}; the first is here.", ""))
    return found


def _tokenised(
    chunk: Chunk,
    texts: Sequence[Text],
    others: Sequence[Sequence[Span]],
    n_columns: int,
    cutting: list[int],
) -> Texts:
    """Also cut at the ends of the `others`. `cutting` gets the line of each span that cuts."""
    by_text = []

    def columns(own: Text, more: Sequence[Span]) -> list[list[str]]:
        offsets = token_offsets(own.text)
        if own.spans or more:
            bounds = {place for pair in offsets for place in pair}
            cutting.extend(own.line for span in own.spans if not bounds.issuperset(span[:2]))
            if cuts := sorted({at for span in (*own.spans, *more) for at in span[:2]} - bounds):
                offsets = [
                    piece
                    for a, b in offsets
                    for piece in pairwise(
                        [a, *cuts[bisect_right(cuts, a) : bisect_left(cuts, b)], b]
                    )
                ]
        by_text.append(offsets)
        tags = ["O"] * len(offsets)
        for start, end, kind, _ in own.spans:
            first, stop = (bisect_left(offsets, (place,)) for place in (start, end))
            opening, inside = (OPEN, OPEN) if kind == UNKNOWN else (f"B-{kind}", f"I-{kind}")
            tags[first:stop] = [opening] + [inside] * (stop - first - 1)
        return [[own.text[a:b] for a, b in offsets], tags][:n_columns]

    each = ((text.line, columns(text, more)) for text, more in zip(texts, others, strict=True))
    found = Sentences.of(chunk, n_columns, each)
    return Texts(chunk, found.fields, found.numbers, found.starts, texts, by_text)
