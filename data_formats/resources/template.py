"""Feature templates in CRF++'s syntax, with macros for a word's case, shape and affixes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from svmstruct_py.data_formats.errors import InputError, counted, quote

MACRO = re.compile(
    r"%(?:(x|lower|shape)|(prefix|suffix)([1-9]\d?))\[ *([-+]?\d{1,4}) *, *(\d{1,6}) *\]", re.ASCII
)
FORMS = "Write %x[row,column], or %lower, %shape, %prefix3 or %suffix3 in place of %x."


class Macro(NamedTuple):
    shift: int
    column: int
    view: str
    length: int


@dataclass(frozen=True)
class Template:
    """A U line, which pairs with a label, or a B line, which pairs with two.

    `skeleton` is the text around the macros. Lines with the same skeleton share
    their features, because in CRF++ they expand to the same strings.
    """

    text: str
    skeleton: tuple[str, ...]
    macros: tuple[Macro, ...]

    @property
    def on_edges(self) -> bool:
        return self.text.startswith("B")


def template_lines(
    lines: Iterable[tuple[int, str]], path: str, macro: re.Pattern[str], forms: str
) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """Yield each template's line number, its text, and the text around its macros."""
    for number, line in lines:
        text = line.strip()
        if not text or text.startswith("#"):
            continue
        if text[0] not in "UB":
            raise InputError(f"{quote(text)} does not start with U or B.", path, number)
        skeleton = tuple(macro.split(text)[:: macro.groups + 1])
        if bad := next((piece for piece in skeleton if "%" in piece), None):
            raise InputError(f"{quote(bad[bad.index('%') :])} is not a macro.", path, number, forms)
        yield number, text, skeleton


def parse_templates(lines: Iterable[tuple[int, str]], path: str, n_columns: int) -> list[Template]:
    templates = []
    for number, text, skeleton in template_lines(lines, path, MACRO, FORMS):
        macros = tuple(
            Macro(int(shift), int(column), view or affix, int(length or 0))
            for view, affix, length, shift, column in MACRO.findall(text)
        )
        if (column := max((macro.column for macro in macros), default=-1)) >= n_columns:
            raise InputError(
                f"column {column} is not there: the data has {counted(n_columns, 'input column')}.",
                path,
                number,
                "Columns count from 0, and the label is not an input.",
            )
        templates.append(Template(text, skeleton, macros))
    if not any(template.macros or not template.on_edges for template in templates):
        raise InputError("the file has no feature templates.", path)
    return templates
