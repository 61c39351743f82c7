"""Features of words in columns, as templates describe them."""

import unicodedata
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import Fitting, View
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Indices, Mask
from svmstruct_py.cython_ext.text.conjunctions import TupleIndex, pack_rows
from svmstruct_py.cython_ext.text.word_views import apply_view, number_strings
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.features.template_counts import TemplateCounts, narrowed
from svmstruct_py.features.template_index import TemplateIndex

TOKENS_A_CALL = 1 << 13


class Family(NamedTuple):
    features: slice
    n_templates: int


@dataclass(eq=False, repr=False)
class KnownValues:
    """The values of one column that features name. `is_known` is by string number."""

    strings: Mapping[str, int]
    is_known: Mask
    is_lowered: bool

    def __contains__(self, value: object) -> bool:
        number = self.strings.get(str(value).lower() if self.is_lowered else str(value))
        return number is not None and bool(self.is_known[number])


class TemplateFeatures(TemplateIndex):
    """Learns the features that some templates produce, and finds them in many words at once."""

    def learn(
        self, words: View[tuple[Coded, Indices]], min_count: int, keeps_rows: bool = False
    ) -> Fitting[None]:
        """Number the features that occur `min_count` times or more.

        One machine has the rows by then, and may keep them for `training_rows`.
        """

        def count(data: TrainingData) -> TemplateCounts | None:
            if data.is_whole:
                rows = self._rows(*words(data), data.pool, min_count)
                if keeps_rows:
                    data.encoded(self, lambda: rows)
                return None
            features = self._rows(*words(data), data.pool, 1).arrays()[1]
            counts = np.split(np.bincount(features, minlength=len(self)), self._bases()[1:])[:-1]
            del features
            keys = [narrowed(index.keys()) for index in self._indexes]
            return TemplateCounts(list(self._strings), keys, list(map(narrowed, counts)), min_count)

        if merged := (yield count):
            self._restore(merged.strings, merged.keys)

    def training_rows(self, data: TrainingData, words: Coded, starts: Indices) -> FeatureRows:
        return data.encoded(self, lambda: self.rows(words, starts, data.pool))

    def rows(self, words: Coded, starts: Indices, pool: Pool) -> FeatureRows:
        return self._rows(words, starts, pool, None)

    def families(self) -> list[Family]:
        spans = zip(pairwise(self._bases().tolist()), self._families, strict=True)
        return [Family(slice(*span), len(members)) for span, members in spans]

    def known_values(self, column: int) -> Container[str] | None:
        """Return None if no feature has the column's whole value."""
        for view in ("x", "lower"):
            places = {
                (len(macros), family, at)
                for family, members in enumerate(self._families)
                for macros in (self.templates[member].macros for member in members)
                for at, macro in enumerate(macros)
                if (macro.column, macro.view) == (column, view)
            }
            is_known = np.zeros(len(self._strings), bool)
            # Conjunctions are many, and add little to the features of one value.
            for arity, family, at in places:
                if arity == min(places)[0]:
                    keys = self._indexes[family].keys()[:, at]
                    is_known[keys[(keys >= 0) & (keys < len(is_known))]] = True
            if is_known.any():
                return KnownValues(self._strings, is_known, view == "lower")
        return None

    def knows_any(self, words: Coded) -> bool:
        """Say whether the model has any value that a macro takes from these words."""
        return bool((self._track_values(words, False) >= 0).any()) or not self._strings

    def keeping(self, kept: Mask) -> "TemplateFeatures":
        pieces = np.split(kept, self._bases()[1:])[:-1]
        pairs = zip(self._indexes, pieces, strict=True)
        keys = [index.keys().compress(piece, axis=0) for index, piece in pairs]
        used = np.zeros(len(self._strings), bool)
        for table in keys:
            used[table[table >= 0]] = True
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        for table in keys:
            table[table >= 0] = renumbered[table[table >= 0]]
        smaller = TemplateFeatures(self.templates)
        smaller._restore(list(compress(self._strings, used.tolist())), keys)
        return smaller

    def get_state(self) -> dict[str, Any]:
        flat = [index.keys().ravel() for index in self._indexes]
        return {
            "templates": [template.text for template in self.templates],
            "strings": list(self._strings),
            "sizes": [index.size for index in self._indexes],
            "keys": np.concatenate([np.empty(0, np.int32), *flat]),
        }

    def _restore(self, strings: Sequence[str], keys: Sequence[Codes]) -> None:
        self._name(strings)
        self._indexes = [TupleIndex(table) for table in keys]

    def _bases(self) -> Indices:
        return offsets_of([index.size for index in self._indexes])

    def _rows(
        self, words: Coded, starts: Indices, pool: Pool, min_count: int | None
    ) -> FeatureRows:
        grow = min_count is not None
        values = self._track_values(words, grow)
        numbers = np.empty((len(self.templates), len(words)), np.int32)

        def number_family(family: int) -> None:
            index, members = self._indexes[family], self._families[family]
            for member in members:
                macros = self.templates[member].macros
                tracks = np.array([self._tracks.index(macro[1:]) for macro in macros], np.int64)
                shifts = np.array([macro.shift for macro in macros], np.int64)
                index.look_up(values, starts, tracks, shifts, grow, numbers[member])
            if min_count is not None and min_count > 1:
                kept = np.bincount(numbers[members].ravel()) >= min_count
                numbers[members] = np.where(kept, np.cumsum(kept) - 1, -1)[numbers[members]]
                self._indexes[family] = TupleIndex(index.keys()[kept])

        # The slowest go first, so that the threads end together.
        order = sorted(range(len(self._families)), key=self._arities.__getitem__, reverse=True)
        pool.each(number_family, order)
        bases = np.empty(len(self.templates), np.int64)
        for members, base in zip(self._families, self._bases(), strict=False):
            bases[members] = base
        return FeatureRows(*_packed(numbers, bases, pool), None, len(self))

    def _track_values(self, words: Coded, grow: bool) -> Codes:
        """Return (n_tracks, n_words) string numbers. Each distinct word is looked at once."""
        values = np.empty((len(self._tracks), len(words)), np.int32)
        columns = {column: words.column(column) for column in {track[0] for track in self._tracks}}
        for column in columns.values():
            column.names[:] = map(partial(unicodedata.normalize, "NFC"), column.names)
        for track, (number, view, length) in enumerate(self._tracks):
            strings = apply_view(columns[number].names, view, length)
            values[track] = number_strings(strings, self._strings, grow).take(columns[number].codes)
        return values


def _packed(numbers: Codes, bases: Indices, pool: Pool) -> tuple[Indices, Codes]:
    """Turn (n_templates, n_tokens) numbers into CSR rows."""
    n_tokens = numbers.shape[1]
    indptr = offsets_of((numbers >= 0).sum(axis=0, dtype=np.int32))
    indices = np.empty(indptr[-1], np.int32)

    def pack(first: int) -> None:
        end = min(first + TOKENS_A_CALL, n_tokens)
        pack_rows(numbers, bases, first, end, indices[indptr[first] : indptr[end]])

    pool.each(pack, range(0, n_tokens, TOKENS_A_CALL))
    return indptr, indices
