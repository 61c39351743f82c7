"""JSON Lines of text with spans of characters, as tokens with IOB2 tags and back."""

import logging
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

from svmstruct_py.data_formats.datasets.json_records import (
    PREDICTED_SPANS,
    Record,
    Records,
    writable,
)
from svmstruct_py.data_formats.datasets.tokeniser import token_offsets
from svmstruct_py.data_formats.datasets.tokens import Predicted, Sentences, named
from svmstruct_py.data_formats.errors import InputError, counted, quote
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded

log = logging.getLogger(__name__)

SPAN_NAMES = ("span", "entitie", "label", "annotation", "ent", "entity", "ner", "mention")
STARTS = ("start", "start_offset", "startOffset", "begin", "start_idx", "start_char", "start_pos")
ENDS = ("end", "end_offset", "endOffset", "end_idx", "end_char", "end_pos")
KINDS = ("label", "labels", "type", "entity_type", "entity_group", "kind", "tag", "entity")
OFFSET = re.compile(r"(-?[0-9]{1,18})(\.0)?")
FORMS = 'A span is [start, end, kind], or {"start": 0, "end": 4, "label": "PER"}.'
# What befalls a span or a line, as the end of a warning.
EMPTY = "{} left out for holding no token"
OVERLAPPING = "{} left out for overlapping a longer one"
CUTTING = "{} with an end inside a word, which is cut there; a prediction cannot cut it"
MISQUOTED = "{} with another text than the offsets give; the offsets count"
REJECTED = '{} left out for the answer "reject" or "ignore"'


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    text: object = None


class Text(NamedTuple):
    """Its spans ascend, and do not overlap."""

    line: int
    text: str
    spans: list[Span]


@dataclass(eq=False, repr=False)
class Texts(Sentences):
    texts: Sequence[Text] = ()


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
        texts, faults = [], defaultdict[str, list[int]](list)
        for line, record in self.examples(source, chunk, columns):
            if not isinstance(text := record.get(name), str):
                fault = "is not a string" if name in record else "is missing"
                raise source.error(line, f"the field {quote(name)} {fault}.")
            if labels and record.get("answer") in ("reject", "ignore"):
                faults[REJECTED].append(line)
                continue
            try:
                spans = list(spans_in(record.get(labels[0]))) if labels else []
                kept, lost = _apart(text, spans)
            except InputError as error:
                raise source.error(line, error.message, error.hint) from None
            texts.append(Text(line, writable(text), kept))
            for fault in lost:
                faults[fault].append(line)
        found = _tokenised(chunk, texts, [()] * len(texts), len(columns), faults[CUTTING])
        for fault, lines in faults.items():
            if lines:
                count = counted(len(lines), "line" if fault == REJECTED else "span")
                log.warning(
                    "%s", source.error(lines[0], f"{fault.format(count)}; the first is here.")
                )
        return found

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
        text, spans = record[self.style.names[0]], list[Record]()
        offsets, last = token_offsets(writable(text)), "O"
        for (start, end), tag in zip(offsets, predicted.labels.tolist(), strict=True):
            if tag.startswith("I-") and last[2:] == tag[2:]:
                spans[-1]["end"] = end
            elif tag != "O":
                spans.append({"start": start, "end": end, "label": tag[2:]})
            last = tag
        found: Record = {"spans": [x | {"text": text[x["start"] : x["end"]]} for x in spans]}
        has_notes = predicted.shares is not None or predicted.confidences is not None
        return found | {"tokens": offsets} if has_notes else found


def spans_in(value: Any) -> Iterator[Span]:
    """A field has a list of spans, or that under "entities", or {kind: {text: [[start, end]]}}."""
    if isinstance(value, dict) and isinstance(value.get("entities"), list):
        value = value["entities"]
    if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
        groups = [(kind, *pair) for kind, texts in value.items() for pair in texts.items()]
        if all(isinstance(places, list) for _, _, places in groups):
            value = [
                {"span": place, "label": kind, "text": text}
                for kind, text, places in groups
                for place in places
            ]
    if not isinstance(value, list | None):
        raise InputError(f"{quote(str(value))} is not a list of spans.", hint=FORMS)
    return map(_span, value or ())


def _span(given: Any) -> Span:
    parts: list[Any] = []
    if isinstance(given, dict):
        own = given["value"] if isinstance(given.get("value"), dict) else given
        parts = [next((own[x] for x in names if x in own), None) for names in (STARTS, ENDS, KINDS)]
        if isinstance(own.get("span"), list):
            parts[:2] = [*own["span"], None, None][:2]
        if isinstance(parts[2], list) and len(parts[2]) == 1:
            parts[2] = parts[2][0]
        parts.append(own.get("text"))
    elif isinstance(given, list) and len(given) > 2:
        parts = given[:3] if OFFSET.fullmatch(str(given[0])) else [*given[1:3], given[0]]
    start, end, kind, *text = parts or [None] * 3
    first, last = OFFSET.fullmatch(str(start)), OFFSET.fullmatch(str(end))
    if not (first and last) or type(kind) not in (str, int) or kind == "":
        raise InputError(f"{quote(str(given))} is not a span.", hint=FORMS)
    return Span(int(first[1]), int(last[1]), writable(str(kind)), *text)


def _apart(text: str, spans: Iterable[Span]) -> tuple[list[Span], list[str]]:
    """Return the spans without the white space at their ends, longest first where they overlap."""
    trimmed, faults = set(), []
    for start, end, kind, quoted in spans:
        if isinstance(quoted, str) and text[start:end].strip() != quoted.strip():
            if text[start : end + 1] == quoted:
                end += 1
            else:
                faults.append(MISQUOTED)
        if not 0 <= start <= end <= len(text):
            message = (
                f"a span from {start} to {end} does not fit {counted(len(text), 'character')}."
            )
            raise InputError(message, hint="Offsets count Unicode code points, from 0.")
        if offsets := token_offsets(text[start:end]):
            trimmed.add(Span(start + offsets[0][0], start + offsets[-1][1], kind))
        else:
            faults.append(EMPTY)
    kept, taken = [], bytearray(len(text))
    for span in sorted(trimmed, key=lambda span: (span.start - span.end, span[:3])):
        # What is taken is no shorter, so it cannot lie within this one.
        if taken[span.start] or taken[span.end - 1]:
            faults.append(OVERLAPPING)
        else:
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept), faults


def _tokenised(
    chunk: Chunk,
    texts: Sequence[Text],
    others: Sequence[Sequence[Span]],
    n_columns: int,
    cutting: list[int],
) -> Texts:
    """Also cut at the ends of the `others`. `cutting` gets the line of each span that cuts."""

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
        tags = ["O"] * len(offsets)
        for start, end, kind, _ in own.spans:
            first, stop = (bisect_left(offsets, (place,)) for place in (start, end))
            tags[first:stop] = [f"B-{kind}"] + [f"I-{kind}"] * (stop - first - 1)
        return [[own.text[a:b] for a, b in offsets], tags][:n_columns]

    each = ((text.line, columns(text, more)) for text, more in zip(texts, others, strict=True))
    found = Sentences.of(chunk, n_columns, each)
    return Texts(chunk, found.fields, found.numbers, found.starts, texts)
