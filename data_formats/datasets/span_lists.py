"""A text's spans of characters, in the forms that annotation tools write."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from svmstruct_py.data_formats.datasets.json_records import writable
from svmstruct_py.data_formats.datasets.tokeniser import token_offsets
from svmstruct_py.data_formats.errors import InputError, counted, quote

STARTS = ("start", "start_offset", "startOffset", "begin", "start_idx", "start_char", "start_pos")
ENDS = ("end", "end_offset", "endOffset", "end_idx", "end_char", "end_pos")
KINDS = ("label", "labels", "type", "entity_type", "entity_group", "kind", "tag", "entity")
OFFSET = re.compile(r"(-?[0-9]{1,18})(\.0)?")
# The kind of a stretch that nobody has annotated.
UNKNOWN = "_"
FORMS = 'A span is [start, end, kind], or {"start": 0, "end": 4, "label": "PER"}.'
# What befalls spans, as the end of a warning.
EMPTY = "{} left out for holding no token"
OVERLAPPING = "{} left out for overlapping a longer one"
MISQUOTED = "{} with another text than the offsets give; the offsets count"
RECOUNTED = "{} whose offsets fit only as %s, and are read so"
# What other programs count, by a character and the one after it.
UNITS: dict[str, Callable[[str, str], int]] = {
    "UTF-16 units": lambda own, _: 1 + (own > "\uffff"),
    "characters with CRLF as one": lambda own, after: own + after != "\r\n",
    "UTF-16 units with CRLF as one": lambda own, after: (own + after != "\r\n") + (own > "\uffff"),
    "bytes of UTF-8": lambda own, _: len(own.encode()),
}


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    text: object = None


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
    if not isinstance(value, list | tuple | None):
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
    elif isinstance(given, list | tuple) and len(given) > 2:
        parts = [*given[:3]] if OFFSET.fullmatch(str(given[0])) else [*given[1:3], given[0]]
    start, end, kind, *text = parts or [None] * 3
    first, last = OFFSET.fullmatch(str(start)), OFFSET.fullmatch(str(end))
    if not (first and last) or not (isinstance(kind, str) or type(kind) is int) or kind == "":
        raise InputError(f"{quote(str(given))} is not a span.", hint=FORMS)
    return Span(int(first[1]), int(last[1]), writable(str(kind)), *text)


def settled(text: str, spans: Sequence[Span]) -> tuple[list[Span], list[str]]:
    """Return the spans by code points, without the white space at their ends, and their faults.

    They ascend. Of those that overlap, the longest is kept.
    """
    spans, faults = _in_code_points(text, spans)
    trimmed = set()
    for start, end, kind, quoted in spans:
        if isinstance(quoted, str) and text[start:end].split() != quoted.split():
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


def _in_code_points(text: str, spans: Sequence[Span]) -> tuple[Sequence[Span], list[str]]:
    """JavaScript counts an emoji twice, and a browser CRLF once. All spans must then fit so."""
    if not spans or (text.isascii() and "\r\n" not in text):
        return spans, []
    firsts, lasts = ({token[side] for token in token_offsets(text)} for side in (0, 1))

    def fits(span: Span, is_exact: bool) -> bool:
        start, end, _, quoted = span
        own = text[start:end]
        if not is_exact:
            start, end = start + len(own) - len(own.lstrip()), start + len(own.rstrip())
        if not (own.strip() and 0 <= span.start < span.end <= len(text)):
            return False
        if isinstance(quoted, str):
            return own.split() == quoted.split()
        return start in firsts and end in lasts

    if all(fits(span, False) for span in spans):
        return spans, []
    for name, size in UNITS.items():
        counts = list(accumulate(map(size, text, text[1:] + " "), initial=0))
        places = dict(zip(reversed(counts), range(len(text), -1, -1), strict=True))
        moved = [
            x._replace(start=places.get(x.start, -1), end=places.get(x.end, -1)) for x in spans
        ]
        if all(fits(span, True) for span in moved):
            return moved, [RECOUNTED % name for a, b in zip(spans, moved, strict=True) if a != b]
    return spans, []
