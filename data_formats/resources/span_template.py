"""Templates for the features of a span: a token template's macros, counted from its ends."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from svmstruct_py.data_formats.errors import InputError
from svmstruct_py.data_formats.resources.template import template_lines

MACRO = re.compile(
    r"%(?P<view>x|lower|shape|(?:prefix|suffix)[1-9]\d?)"
    r"\[ *(?P<anchor>first|last|split) *(?P<shift>[-+] *\d{1,4})? *, *(?P<column>[01]) *\]"
    r"|%contains\[(?P<text>\S+?),(?P<where>[01])\]|%length",
    re.ASCII,
)
FORMS = (
    "Write %x[first-1,0], %lower[last,0], %x[split,1], %length or %contains[and,0]. "
    "Column 0 is the word, and 1 the tag."
)


class Probe(NamedTuple):
    """What a macro looks at. `anchor` is first, last, split, length or contains."""

    anchor: str
    column: int = 0
    shift: int = 0
    text: str = ""


@dataclass(frozen=True)
class SpanTemplate:
    """A U line pairs with a label, and a B line with a rule. `pieces` lie around the macros."""

    text: str
    pieces: tuple[str, ...]
    views: tuple[str, ...]
    probes: tuple[Probe, ...]

    @property
    def on_rules(self) -> bool:
        return self.text.startswith("B")

    @property
    def role(self) -> str:
        """Return the one word that the feature depends on, or else "span"."""
        anchors = {probe.anchor for probe in self.probes}
        return (
            anchors.pop() if len(anchors) == 1 and anchors <= {"first", "last", "split"} else "span"
        )

    def for_tokens(self, probes: list[Probe]) -> str:
        """Return a token template, for rows whose columns are these probes' values."""
        macros = [
            f"%{v}[0,{probes.index(p)}]" for v, p in zip(self.views, self.probes, strict=True)
        ]
        return "U" + "".join(a + b for a, b in zip(self.pieces, [*macros, ""], strict=True))


def parse_span_templates(lines: Iterable[tuple[int, str]], path: str) -> list[SpanTemplate]:
    templates = []
    for number, text, pieces in template_lines(lines, path, MACRO, FORMS):
        matches = list(MACRO.finditer(text))
        views = tuple(match["view"] or "x" for match in matches)
        template = SpanTemplate(text, pieces, views, tuple(map(_probe, matches)))
        anchors = {probe.anchor for probe in template.probes}
        if template.role == "span" and "split" in anchors:
            raise InputError("a line with a split can have no other kind of macro.", path, number)
        if template.role == "span" and template.on_rules and anchors - {"length"}:
            message = "a B line can look at first, last, split or %length, but only at one of them."
            raise InputError(message, path, number, "Make it a U line.")
        templates.append(template)
    if not templates:
        raise InputError("the file has no feature templates.", path)
    return templates


def _probe(match: re.Match[str]) -> Probe:
    if match["text"]:
        return Probe("contains", int(match["where"]), 0, match["text"])
    if not match["anchor"]:
        return Probe("length")
    return Probe(
        match["anchor"], int(match["column"]), int((match["shift"] or "0").replace(" ", ""))
    )
