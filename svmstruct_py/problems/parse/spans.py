"""Features of spans, as templates describe them, in the rows that the parser reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import Fitting, View
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Indices, Mask
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.data_formats.resources.span_template import Probe, SpanTemplate
from svmstruct_py.data_formats.resources.template import parse_templates
from svmstruct_py.features.templates import TemplateFeatures

ROLES = ("first", "last", "split", "span")
# A length counts as the last of these that it reaches.
LENGTHS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 21, 31)
# Before the sentence, after it, no, yes, and the lengths. No view changes a single character.
SPECIAL = ["\x02", "\x03", "-", "+", *map(str, LENGTHS)]
NO_ROWS = FeatureRows(np.zeros(1, np.int64), np.zeros(0, np.int32), None, 0)


@dataclass(eq=False, repr=False)
class Places:
    """Spans, by their first and last word and the bounds of their sentence."""

    first: Indices
    last: Indices
    start: Indices
    end: Indices


@dataclass(eq=False, repr=False)
class Sentences:
    """`tokens` has two columns: the word and its tag."""

    tokens: Coded
    starts: Indices

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def lengths(self) -> Indices:
        return np.diff(self.starts)

    def places(self, first: Indices, last: Indices) -> Places:
        owners = np.repeat(np.arange(len(self)), self.lengths)[first]
        return Places(first, last, self.starts[owners], self.starts[owners + 1])

    def words(self) -> Places:
        return self.places(*[np.arange(len(self.tokens))] * 2)

    def spans(self) -> Places:
        """Return each sentence's spans, by length and then by start."""
        words = self.words()
        counts = words.end - words.first  # a sentence's k-th word stands for its k-th length
        steps = np.arange(counts.sum()) - np.repeat(offsets_of(counts)[:-1], counts)
        first = np.repeat(words.start, counts) + steps
        return self.places(first, first + np.repeat(words.first - words.start, counts))

    def each_length(self) -> Places:
        last = np.arange(self.lengths.max(initial=0))
        return Places(0 * last, last, 0 * last, last + 1)

    def look(self, probe: Probe, places: Places) -> Codes:
        """Return numbers among the tokens' names, followed by SPECIAL."""
        codes, special = self.tokens.codes[:, probe.column], len(self.tokens.names)
        if probe.anchor == "length":
            found = special + 3 + np.searchsorted(LENGTHS, places.last - places.first + 1, "right")
        elif probe.anchor == "contains":
            is_it = np.array([name == probe.text for name in self.tokens.names], bool)
            so_far = offsets_of(is_it[codes].astype(np.int64))
            found = special + 2 + (so_far[places.last + 1] > so_far[places.first])
        else:
            at = (places.last if probe.anchor == "last" else places.first) + probe.shift
            found = np.where(at < places.end, codes.take(at, mode="clip"), special + 1)
            found[at < places.start] = special
        return np.asarray(found, np.int32)


class SpanFeatures:
    """One table's features. Each role has its own, and its own run of rows.

    If `whole`, as a kernel needs, all of a span's features are in the span's own row.
    """

    def __init__(self, templates: Sequence[SpanTemplate], on_rules: bool, whole: bool) -> None:
        self.on_rules = on_rules
        self._probes: list[list[Probe]] = []
        self._parts: list[TemplateFeatures] = []
        own = [each for each in templates if each.on_rules == on_rules]
        for role in ROLES:
            chosen = [t for t in own if ("span" if whole and t.role != "split" else t.role) == role]
            self._probes.append(probes := sorted({probe for t in chosen for probe in t.probes}))
            lines = list(enumerate(each.for_tokens(probes) for each in chosen))
            for_tokens = parse_templates(lines, "", len(probes)) if lines else []
            self._parts.append(TemplateFeatures(for_tokens))

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def learn(
        self, sentences: View[Sentences], true_spans: View[Places], min_count: int
    ) -> Fitting[None]:
        """Of the spans' own features, only those of true spans get weights."""

        def columns(role: int, data: TrainingData) -> tuple[Coded, Indices]:
            places = true_spans(data) if ROLES[role] == "span" else sentences(data).words()
            return self._columns(role, sentences(data), places)

        for role, part in enumerate(self._parts):
            if part.templates:
                yield from part.learn(partial(columns, role), min_count)

    def rows(self, sentences: Sentences, pool: Pool) -> FeatureRows:
        if not len(self):
            return NO_ROWS
        lengths, indices, base, words = [], [], 0, sentences.words()
        last = sentences.each_length() if self.on_rules else sentences.spans()
        for role, (part, places) in enumerate(zip(self._parts, [words] * 3 + [last], strict=True)):
            if not len(part):
                lengths.append(np.zeros(len(places.first), np.int64))
                continue
            offsets, numbers, _ = part.rows(*self._columns(role, sentences, places), pool).arrays()
            lengths.append(np.diff(offsets))
            indices.append(numbers + np.int32(base))
            base += len(part)
        return FeatureRows(offsets_of(np.concatenate(lengths)), np.concatenate(indices), None, base)

    def keep(self, kept: Mask) -> None:
        pieces = np.split(kept, np.cumsum([len(part) for part in self._parts])[:-1])
        self._parts = [part.keeping(own) for part, own in zip(self._parts, pieces, strict=True)]

    def get_state(self, prefix: str) -> dict[str, Any]:
        return {
            f"{prefix}.{role}.{key}": value
            for role, part in zip(ROLES, self._parts, strict=True)
            for key, value in part.get_state().items()
        }

    def set_state(self, state: Mapping[str, Any], prefix: str) -> None:
        for number, role in enumerate(ROLES):
            start = f"{prefix}.{role}."
            own = {key.removeprefix(start): state[key] for key in state if key.startswith(start)}
            self._parts[number] = TemplateFeatures.from_state(own, len(self._probes[number]))

    def _columns(self, role: int, sentences: Sentences, places: Places) -> tuple[Coded, Indices]:
        """Return the places as one sequence of tokens, with a column for each probe."""
        codes = np.empty((len(self._probes[role]), len(places.first)), np.int32)
        for column, probe in enumerate(self._probes[role]):
            codes[column] = sentences.look(probe, places)
        return Coded(codes.T, [*sentences.tokens.names, *SPECIAL]), np.array([0, len(places.first)])
