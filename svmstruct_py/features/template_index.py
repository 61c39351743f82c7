"""The numbers that a model has for its templates' features. This needs no NumPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate

from svmstruct_py.cython_ext.text.conjunctions import TupleIndex
from svmstruct_py.cython_ext.text.word_rows import Windows, WordRows
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.resources.template import Template, parse_templates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self


class TemplateIndex:
    """A feature is a family (the templates that share a skeleton) and a tuple of string numbers.

    Features are numbered family by family, so no feature string is ever built.
    """

    def __init__(self, templates: Sequence[Template]) -> None:
        self.templates = list(templates)
        families: dict[tuple[str, ...], list[int]] = {}
        for number, template in enumerate(templates):
            families.setdefault(template.skeleton, []).append(number)
        self._families = list(families.values())
        self._arities = [len(skeleton) - 1 for skeleton in families]
        # A track is one view of one column, for every word.
        self._tracks = sorted({macro[1:] for each in templates for macro in each.macros})
        self._strings: dict[str, int] = {}
        no_keys = memoryview(b"").cast("i")
        self._indexes = [TupleIndex.of_flat(no_keys, 0, arity) for arity in self._arities]

    def __len__(self) -> int:
        return sum(index.size for index in self._indexes)

    @classmethod
    def from_state(cls, state: Mapping[str, Any], n_columns: int) -> Self:
        lines = list(enumerate(stored.strings(state["templates"]), 1))
        features = cls(parse_templates(lines, "the model's templates", n_columns) if lines else [])
        keys, at, features._indexes = state["keys"], 0, []
        for size, arity in zip(state["sizes"], features._arities, strict=True):
            # A family with no macro has one feature at most, and no keys to bound its size.
            end = at + arity * stored.whole(size, 0, 2**31 - 1 if arity else 1)
            features._indexes.append(TupleIndex.of_flat(keys[at:end], size, arity))
            at = end
        if at != len(keys):
            raise ValueError("an array has the wrong type or shape")
        features._name(stored.strings(state["strings"]))
        return features

    def word_rows(self, n_columns: int, windows: Windows | None) -> WordRows:
        """Return what finds these features in a few sentences."""
        bases = accumulate((index.size for index in self._indexes), initial=0)
        own = {
            member: (index, base)
            for members, index, base in zip(self._families, self._indexes, bases, strict=False)
            for member in members
        }
        templates = [
            (*own[number], [(self._tracks.index(macro[1:]), macro.shift) for macro in each.macros])
            for number, each in enumerate(self.templates)
        ]
        used = {column for column, view, _ in self._tracks if view in ("x", "lower")}
        witnesses = list(map(self._witness, used))
        return WordRows(n_columns, self._strings, self._tracks, templates, witnesses, windows)

    def _witness(self, column: int) -> int | None:
        """Return a template that has just the column's value: as written, if any feature has."""
        view = "x" if (column, "x", 0) in self._tracks else "lower"
        wanted = ((0, column, view, 0),)
        return next((k for k, each in enumerate(self.templates) if each.macros == wanted), None)

    def _name(self, strings: Sequence[str]) -> None:
        self._strings = dict(zip(strings, range(len(strings)), strict=True))
