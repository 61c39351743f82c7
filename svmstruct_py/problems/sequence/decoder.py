"""All that a trained tagger makes of sequences in memory and of files."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Decoding
from svmstruct_py.core.sparse_vector import Weights, values_of
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.data_formats.datasets.allowed_tags import AllowedTags
from svmstruct_py.data_formats.datasets.spans import spans_of, texts_in_memory
from svmstruct_py.data_formats.errors import Message, option
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.kernels.spaces import Space
from svmstruct_py.features.misfit import PLACEHOLDERS, Watch, check_length
from svmstruct_py.problems.n_best import TOKENS_A_RUN, ListLimit
from svmstruct_py.problems.sequence.annotation import BAR
from svmstruct_py.problems.sequence.corpus import Tokens
from svmstruct_py.problems.sequence.encoders import Encoder, Rows
from svmstruct_py.problems.sequence.files import read_batches
from svmstruct_py.problems.sequence.finding import require_spans
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.lists import CONFIDENCE, format_lists
from svmstruct_py.problems.sequence.restrictions import Restrictions
from svmstruct_py.problems.sequence.tagger import Paths, Tagger, margins, require_lattice
from svmstruct_py.problems.sequence.texts import span_confidences

log = logging.getLogger(__name__)

DENSE_VALUES_A_RUN = 1 << 22


class Tagged(NamedTuple):
    """By token. What was not asked for is None."""

    codes: Codes
    marginals: Floats | None
    confidences: Floats | None
    span_confidences: Floats | None


@dataclass(eq=False, repr=False)
class Decoder:
    layout: Layout
    labels: Labels
    encoder: Encoder
    space: Space
    costs: Floats | None
    restrictions: Restrictions
    beam: int
    w: Weights
    pool: Pool
    decoding: Decoding

    def check(self, tokens: Tokens, starts: Indices) -> None:
        """Refuse sequences in memory that are plainly not for this model."""
        if isinstance(tokens, Vectors):
            check_length(tokens, self.encoder.profile)
        watch = self._watch([f"column {at}" for at in range(len(self.layout.inputs))], None)
        watch.see(tokens, len(starts) - 1)
        watch.finish()

    def _watch(self, titles: Sequence[str], path: str | None) -> Watch[Any]:
        def judge(tokens: Any) -> None:
            try:
                self.encoder.check(tokens, titles)
            except InputError:
                # A model with no weight has kept no feature to know its own data by.
                if values_of(self.w).any():
                    raise

        return Watch(judge, path)

    def in_memory(self, tokens: Tokens, starts: Indices) -> list[Any]:
        """Return what `BatchProblem.decode` does."""
        mask, names = self._mask(starts), self.labels.names
        if self.decoding.n_best:
            return [
                [
                    ([names[code] for code in path], score)
                    for path, score in zip(found.codes.tolist(), found.scores.tolist(), strict=True)
                ]
                for found in self._lists(tokens, starts, mask)
            ]
        tagged = self.tag(tokens, starts, mask)
        by_token: list[Any]
        if tagged.marginals is not None:
            by_token = [dict(zip(names, row, strict=True)) for row in tagged.marginals.tolist()]
        elif tagged.confidences is not None:
            by_token = tagged.confidences.tolist()
        else:
            by_token = self.labels.decode(tagged.codes).tolist()
        return [by_token[first:end] for first, end in pairwise(starts.tolist())]

    def in_texts(self, inputs: Sequence[str]) -> list[Any]:
        """As `in_memory`, but with spans for tags. What goes by token is (start, end, value)."""
        require_spans(self.layout, self.labels)
        texts, decoding = texts_in_memory(inputs), self.decoding
        tokens, starts = texts.fields, texts.starts
        self.check(tokens, starts)
        if decoding.n_best:
            lists = zip(inputs, texts.offsets, self.in_memory(tokens, starts), strict=True)
            return [[(spans_of(x, at, y), score) for y, score in own] for x, at, own in lists]
        if decoding.marginals or decoding.confidence:
            both = zip(texts.offsets, self.in_memory(tokens, starts), strict=True)
            return [[(*at, value) for at, value in zip(*own, strict=True)] for own in both]
        tagged = self.tag(tokens, starts, self._mask(starts), is_text=True)
        assert tagged.span_confidences is not None
        tags, confidences = self.labels.decode(tagged.codes).tolist(), tagged.span_confidences
        return [
            spans_of(text, offsets, tags[a:b], confidences[a:b].tolist())
            for text, offsets, (a, b) in zip(inputs, texts.offsets, pairwise(starts), strict=True)
        ]

    def _mask(self, starts: Indices) -> Mask | None:
        allowed = self.decoding.allowed
        return None if allowed is None else self.restrictions.in_memory(allowed, starts)

    def classify(
        self, source: Source, labels_in_inputs: set[str], is_text: bool
    ) -> Iterator[bytes]:
        layout, decoding = self.layout, self.decoding
        if self.beam and decoding.extras:
            log.warning(
                "with %s the search is exact, and uses no beam.", option(decoding.extras[0])
            )
        answers, file = set[str](), decoding.allowed and AllowedTags(decoding.allowed, source)
        watch = self._watch(layout.titles(layout.inputs), source.name)
        for batch in read_batches(
            source, layout, self.labels, labels_in_inputs, self.encoder.names, is_text
        ):
            if batch.bars_notes and (decoding.marginals or decoding.confidence):
                asked = option("marginals" if decoding.marginals else "confidence")
                raise UsageError(Message("{} {}.", asked, batch.bars_notes))
            if len(batch.lines):
                watch.see(batch.tokens, len(batch.starts) - 1, batch.lines[0])
            answers.update(batch.answers)
            mask = self.restrictions.from_file(file, batch.lines, batch.starts) if file else None
            if decoding.n_best:
                lists = self._lists(batch.tokens, batch.starts, mask)
                yield from format_lists(batch, lists, self.labels, decoding.confidence, layout)
                continue
            tagged = self.tag(batch.tokens, batch.starts, mask, batch.is_text)
            codes, marginals, confidences, of_spans = tagged
            notes = None if confidences is None else [CONFIDENCE % c for c in confidences.tolist()]
            more = () if of_spans is None else (of_spans.tolist(),)
            yield batch.render(self.labels.decode(codes), marginals, notes, *more)
        watch.finish()
        if file:
            file.finish()
        sets = {x for x in answers if BAR in x and not self.labels.unseen(x.split(BAR))}
        self.labels.warn_of_unseen(answers - PLACEHOLDERS - sets, source.name)

    def tag(
        self, tokens: Tokens, starts: Indices, mask: Mask | None = None, is_text: bool = False
    ) -> Tagged:
        """The confidences of a text's spans need exact inference."""
        own = replace(self, beam=0) if is_text else self
        runs = (self._tag_run(each, is_text) for each in own._taggers(tokens, starts, mask))
        codes, *others = zip(*runs, strict=True)
        joined = (None if parts[0] is None else np.concatenate(parts) for parts in others)
        return Tagged(np.concatenate(codes), *joined)

    def _tag_run(self, tagger: Tagger, is_text: bool) -> Tagged:
        decoding, penalty = self.decoding, self.restrictions.penalty
        marginals = tagger.marginals() if decoding.needs_probabilities else None
        if decoding.least_loss and marginals is not None:
            codes = tagger.least_loss(marginals, self.costs, penalty)
        else:
            codes = tagger.best(penalty)
        confidences = of_spans = None
        if decoding.confidence or is_text:
            shortfalls = tagger.shortfalls(penalty)
            confidences = margins(shortfalls, codes) if decoding.confidence else None
            if is_text:
                of_spans = span_confidences(shortfalls, codes, tagger.starts, self.labels)
        return Tagged(codes, marginals if decoding.marginals else None, confidences, of_spans)

    def _lists(self, tokens: Tokens, starts: Indices, mask: Mask | None) -> Iterator[Paths]:
        limit = ListLimit(self.decoding.n_best or 1, self.pool.threads)
        for tagger in self._taggers(tokens, starts, mask):
            yield from tagger.n_best(limit, self.restrictions.penalty, self.decoding.confidence)

    def _taggers(self, tokens: Tokens, starts: Indices, mask: Mask | None) -> Iterator[Tagger]:
        """Part the sequences into one run or more, whose lists and dense features stay small."""
        size = len(tokens) + 1
        if self.decoding.n_best:
            size = min(size, TOKENS_A_RUN // self.decoding.n_best + 1)
        if self.encoder.dense:
            size = min(size, DENSE_VALUES_A_RUN // len(self.encoder.dense) + 1)
        cuts = np.flatnonzero(np.diff(starts[:-1] // size)) + 1
        for a, b in pairwise([0, *cuts.tolist(), len(starts) - 1]):
            first, end, own = int(starts[a]), int(starts[b]), starts[a : b + 1] - starts[a]
            allowed = None if mask is None else mask[first:end]
            yield self.tagger(tokens.slice(first, end), own, allowed)

    def tagger(self, tokens: Tokens, starts: Indices, mask: Mask | None = None) -> Tagger:
        is_exact = self.decoding.extras or self.decoding.needs_probabilities
        beam, n_labels = 0 if is_exact else self.beam, len(self.labels)
        require_lattice(self.encoder, n_labels, starts, self.pool.threads, beam)
        nodes, edges = self.encoder.rows(tokens, starts, self.pool)
        nodes, w = self.space.linearise(nodes, self.w, n_labels, self.pool)
        rows = Rows(nodes, edges)
        return Tagger(rows, w, starts, n_labels, self.encoder.order, beam, self.pool, mask)
