"""Scanning SVM-light lines, and wording their faults. This needs no NumPy."""

from __future__ import annotations

import re
from collections.abc import Sequence

from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.cython_ext.text.scan_svmlight import Scanned, scan_svmlight
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io.source import Chunk, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from svmstruct_py.cython_ext.base.arrays import AnyCodes, AnyIndices

NUMBER = re.compile(r"[-+]?(\d+(?:\.\d*)?|\.\d+)([eE][-+]?\d{1,4})?", re.ASCII)
LINE_FORM = "Each line is: label id:value id:value ..."
NO_LABEL = "the line has no label."
KEYWORD_FORMS = {
    "qid": "a 64-bit whole number",
    "sid": "a whole number",
    "cost": "a number, 0 or more",
}


def scan(source: Source, chunk: Chunk) -> Scanned:
    try:
        return scan_svmlight(chunk.text, chunk.first_line)
    except ScanError as error:
        raise source.error(chunk.first_line + error.line, *explain(error)) from None


def real_labels(
    source: Source, names: Sequence[str], codes: AnyCodes, numbers: AnyIndices, required: bool
) -> list[float]:
    """Return the distinct labels as numbers. A missing one, if allowed, is 0.

    `codes` has each line's label, and `numbers` its place in the file.
    """
    reals = []
    for code, name in enumerate(names):
        is_real = NUMBER.fullmatch(name) and abs(float(name)) <= 1e100
        if not is_real and (name or required):
            message = f"the label {quote(name)} is not a number up to 1e100." if name else NO_LABEL
            raise source.error(numbers[codes.tolist().index(code)], message, LINE_FORM)
        reals.append(float(name or 0))
    return reals


def read_labels(source: Source, lines: Scanned, required: bool) -> list[float]:
    """Return each line's label as a number."""
    reals = real_labels(source, lines.label_names, lines.label_codes, lines.numbers, required)
    return [reals[code] for code in lines.label_codes]


def read_comments(source: Source) -> dict[int, bytes]:
    """Return each line's comment by its number, and leave the file unread. A tree may hold a #."""
    comments = {}
    for text, number in source.preview():
        end = 0
        while (start := text.find(b"#", end)) >= 0:
            while (newline := text.find(b"\n", end, start)) >= 0:
                number, end = number + 1, newline + 1
            head, end = text[end:start], text.find(b"\n", start)
            comment = text[start + 1 : end]
            if b"|BT|" in head and b"|ET|" not in head:
                comment = comment.partition(b"|ET|")[2].partition(b"#")[2]
            comments[number] = comment
    return comments


def explain(error: ScanError) -> tuple[str, str]:
    """Return the message and the hint."""
    name, colon, value = error.detail.partition(":")
    if error.kind == "repeat":
        return f"feature {name} is repeated.", "Give each id once a line."
    if error.kind == "keyword":
        return f"{name} is {quote(value)}; it must be {KEYWORD_FORMS[name]}.", ""
    if error.kind == "value":
        hint = "Write a number straight after the colon."
        if NUMBER.fullmatch(value.replace(",", ".")) and "," in value:
            hint = f"Write decimals with a point: {value.replace(',', '.')}."
        elif NUMBER.fullmatch(value) or value.lower().lstrip("+-") in ("nan", "inf", "infinity"):
            hint = "Values must be finite, and at most 3.4e38 in size."
        return f"feature {name} has the value {quote(value)}.", hint
    if colon and re.fullmatch(r"-?\d+", name, re.ASCII):
        return f"the feature id {quote(name)} is not between 0 and 2^63 - 1.", ""
    return f"{quote(error.detail)} is not an id:value pair.", LINE_FORM
