"""The names of template features: the template's line, with its macros filled in as CRF++ does."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from svmstruct_py.core.names import Joined, Names
from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.cython_ext.text.conjunctions import TupleIndex
from svmstruct_py.cython_ext.text.word_views import number_strings
from svmstruct_py.data_formats.resources.template import Template
from svmstruct_py.features.templates import TemplateFeatures

if TYPE_CHECKING:
    from typing_extensions import Self

# Gives the text around a template's macros.
Wording = Callable[[Template], Sequence[str]]


class Strings:
    """The values that one set of features' keys number."""

    def __init__(self, texts: list[str], shown_as: Mapping[str, str]) -> None:
        self.texts, self.shown_as = texts, shown_as
        self._translations: dict[Strings, Codes] = {}

    @cached_property
    def _shown(self) -> Any:
        return np.array([*(self.shown_as.get(text, text) for text in self.texts), ""], object)

    def take(self, codes: Codes) -> list[str]:
        """A code below 0 is a place outside the sentence."""
        texts = self._shown.take(codes, mode="clip")
        for code in np.unique(codes[codes < 0]).tolist():
            texts[codes == code] = f"_B+{-code // 2}" if code % 2 else f"_B{code // 2}"
        return list(texts)

    def translate(self, codes: Codes, other: "Strings") -> Codes:
        """Return the codes that `other` has for these, or -1."""
        if other not in self._translations:
            numbers = {text: number for number, text in enumerate(other.texts)}
            found = number_strings(self.texts, numbers, False)
            self._translations[other] = np.append(found, np.int32(-1))
        return np.where(codes < 0, codes, self._translations[other].take(codes, mode="clip"))


class Family(Names):
    def __init__(self, pieces: Sequence[str], keys: Codes, strings: Strings) -> None:
        self.pieces, self.keys, self.strings = tuple(pieces), keys, strings

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, places: Indices) -> list[str]:
        if len(self.pieces) == 1:
            return [self.pieces[0]] * len(places)
        form = "%s".join(piece.replace("%", "%%") for piece in self.pieces)
        columns = map(self.strings.take, self.keys[places].T)
        return [form % values for values in zip(*columns, strict=True)]

    def places_in(self, other: "Self") -> Indices:
        values = np.ascontiguousarray(self.strings.translate(self.keys, other.strings).T)
        tracks, found = np.arange(len(values)), np.empty(len(self), np.int32)
        index = TupleIndex(other.keys)
        index.look_up(values, np.array([0, len(self)]), tracks, 0 * tracks, False, found)
        return found.astype(np.int64)


class Templated(Joined):
    parts: Sequence[Family]

    def __init__(
        self,
        features: TemplateFeatures,
        wording: Wording = lambda template: template.skeleton,
        shown_as: Mapping[str, str] | None = None,
    ) -> None:
        state, families, at = features.get_state(), [], 0
        strings = Strings(state["strings"], shown_as or {})
        templates = {template.skeleton: template for template in features.templates}
        for template, size in zip(templates.values(), state["sizes"], strict=True):
            arity = len(template.macros)
            keys = state["keys"][at : at + size * arity].reshape(size, arity)
            families.append(Family(wording(template), keys, strings))
            at += keys.size
        super().__init__(families)

    def counterparts(self, other: "Self") -> list[tuple[Names | None, int]]:
        starts = zip(other.parts, other.starts.tolist(), strict=False)
        known = {family.pieces: (family, start) for family, start in starts}
        return [known.get(family.pieces, (None, 0)) for family in self.parts]
