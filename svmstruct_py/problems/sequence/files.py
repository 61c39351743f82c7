"""Reading tagging files for training and for prediction."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from svmstruct_py.core.labels import Labels
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import crfsuite, svmlight
from svmstruct_py.data_formats.datasets.json_records import Records
from svmstruct_py.data_formats.datasets.label_lines import format_labels
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.datasets.spans import Spans, Texts
from svmstruct_py.data_formats.datasets.tokens import (
    Dialect,
    Predicted,
    Sentences,
    whole_sentences,
    whole_text,
)
from svmstruct_py.data_formats.errors import InputError, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.features.named import FeatureNames
from svmstruct_py.problems.base import require_format, warn_of_shared_slacks
from svmstruct_py.problems.sequence.corpus import Corpus, Tokens
from svmstruct_py.problems.sequence.evidence import Evidence
from svmstruct_py.problems.sequence.finding import WORDLIKE, locate, require_spans
from svmstruct_py.problems.sequence.layout import Layout

log = logging.getLogger(__name__)


class Batch(NamedTuple):
    """Sequences to tag. `answers` serves only for a warning. `lines` are the tokens'.

    `render` takes labels, and perhaps the rest of `Predicted`. A format that has a way of
    its own to list several labellings has `render_lists`. The rest are the `Dialect`'s.
    """

    tokens: Tokens
    starts: Indices
    answers: list[str]
    lines: Indices
    render: Callable[..., bytes]
    render_lists: Callable[..., Iterator[bytes]] | None = None
    by_line: bool = False
    bars_notes: str = ""
    is_text: bool = False


def read_corpus(source: Source, layout: Layout, pool: Pool) -> tuple[Corpus, Indices]:
    """Return a file that has its labels, and each token's line."""
    if layout.format == "svmhmm":
        return _read_svmhmm(source, layout, pool)
    if layout.format == "crfsuite":
        items = crfsuite.scan(source, whole_text(source))
        _require_labels(source, items.labels, items.numbers)
        names, costs = FeatureNames.hashed(items.attributes.names), np.ones(len(items.starts) - 1)
        vectors = names.rows(items.attributes, items.values, items.indptr)
        corpus = Corpus(layout, vectors, items.starts, items.labels, costs, items.numbers, names)
        return corpus, items.numbers
    sentences = read_sentences(source, layout)
    return corpus_of(source, layout, sentences), sentences.numbers


def read_sentences(source: Source, layout: Layout) -> Sentences:
    """Return the inputs and then the label, of the file in which `layout` was found."""
    assert layout.dialect is not None
    sentences = layout.dialect.read_all(source, [*layout.inputs, layout.label])
    if layout.silent:
        Evidence(source, layout.dialect).refuse_rivals(sentences.chunk, layout.silent, layout.label)
    return sentences


def corpus_of(source: Source, layout: Layout, sentences: Sentences) -> Corpus:
    """Sentences without a word are left out."""
    fields, starts = sentences.fields, without_empty(sentences.starts)
    _require_labels(source, labels := fields.column(-1), sentences.numbers)
    words = Coded(fields.codes[:, :-1], fields.names)
    texts = sentences if isinstance(sentences, Texts) else None
    return Corpus(layout, words, starts, labels, np.ones(len(starts) - 1), texts=texts)


def without_empty(starts: Indices) -> Indices:
    return starts[np.diff(starts, prepend=-1) > 0]


def _require_labels(source: Source, labels: Coded, lines: Indices) -> None:
    if not len(labels):
        raise source.error(None, "the file has no examples.")
    is_blank = np.array([not name.strip() for name in labels.names])
    if is_blank.any():
        raise source.error(lines[is_blank[labels.codes].argmax()], "a word's label is empty.")


@contextmanager
def blaming_line(source: Source, line: int) -> Iterator[None]:
    """Give a place to an error about the file as a whole."""
    try:
        yield
    except InputError as error:
        raise source.error(line, error.message, error.hint) from None


def read_batches(
    source: Source,
    layout: Layout,
    labels: Labels,
    labels_in_inputs: Collection[str],
    names: FeatureNames | None = None,
    is_text: bool = False,
) -> Iterator[Batch]:
    """Yield a test file's sequences, for a model that was trained on `layout` and has `names`."""
    if is_text:
        require_spans(layout, labels)
    if names and (layout.format == "crfsuite" or sniff(source, eager=True) == "crfsuite"):
        yield from _read_items(source, labels, names)
    elif layout.has_features:
        require_format(source, ("svmhmm", "svmlight"))
        for lines in svmlight.read_groups(source):
            svmlight.check_classes(source, lines.labels, lines.numbers, required=False)
            _check_qids(source, lines)
            starts = lines.group_starts()
            yield Batch(lines.vectors, starts, lines.labels.names, lines.numbers, format_labels)
    else:
        dialect, inputs = locate(source, layout, labels, is_text)
        yield from _read_words(source, dialect, inputs, labels, labels_in_inputs)


def _read_words(
    source: Source,
    dialect: Dialect,
    inputs: Sequence[int],
    labels: Labels,
    labels_in_inputs: Collection[str],
) -> Iterator[Batch]:
    is_checked, is_json = dialect.is_fixed, isinstance(dialect, Records)
    # A JSON file's answers may be anything, such as null.
    answers = [] if is_json or dialect.label is None else [dialect.label]
    for sentences in dialect.read_batches(source, [*inputs, *answers]):
        fields = sentences.fields
        words = Coded(fields.codes[:, : len(inputs)], fields.names)
        if len(words) and not is_checked:
            _check_inputs(source, sentences.numbers[0], words, labels, labels_in_inputs)
            is_checked = True
        yield Batch(
            words,
            sentences.starts,
            fields.column(-1).names if answers else [],
            sentences.numbers,
            _rendering(partial(dialect.write, sentences)),
            partial(dialect.write_lists, sentences) if isinstance(dialect, Records) else None,
            dialect.by_line,
            dialect.bars_notes,
            isinstance(dialect, Spans),
        )


def _rendering(write: Callable[[Predicted], bytes]) -> Callable[..., bytes]:
    return lambda *predicted: write(Predicted(*predicted))


def _read_items(source: Source, labels: Labels, names: FeatureNames) -> Iterator[Batch]:
    require_format(source, ("crfsuite", *WORDLIKE))
    attributes = names.ids.keys() - set(map(str, labels.names))
    for chunk in whole_sentences(source):
        items = crfsuite.scan(source, chunk, attributes)
        vectors = names.rows(items.attributes, items.values, items.indptr)
        yield Batch(
            vectors, items.starts, items.labels.names, items.numbers, _rendering(items.write)
        )


def _read_svmhmm(source: Source, layout: Layout, pool: Pool) -> tuple[Corpus, Indices]:
    lines = svmlight.read_all(source, pool.map)
    svmlight.check_classes(source, lines.labels, lines.numbers, required=True)
    _check_qids(source, lines)
    warn_of_shared_slacks(source, lines)
    starts = lines.group_starts()
    costs = lines.costs[starts[:-1]]
    if len(other := np.flatnonzero(lines.costs != np.repeat(costs, np.diff(starts)))):
        hint = "A cost weighs a whole sequence: give it on each of its lines."
        raise source.error(lines.numbers[other[0]], "the cost changes within a sequence.", hint)
    return Corpus(layout, lines.vectors, starts, lines.labels, costs, lines.numbers), lines.numbers


def _check_qids(source: Source, lines: svmlight.Lines) -> None:
    if not lines.has_qid.any():
        log.warning("%s has no qid, so it is read as one long sequence.", source.name)
    elif not lines.has_qid.all():
        line = lines.numbers[lines.has_qid.argmin()]
        raise source.error(
            line, "the line has no qid, but others do.", "qid numbers the sequences."
        )


def _check_inputs(
    source: Source, line: int, words: Coded, labels: Labels, labels_in_inputs: Collection[str]
) -> None:
    """Refuse labels in an input column, unless training had the same ones among its inputs."""
    known = {str(name) for name in labels.names}
    is_label = np.array([name in known for name in words.names])
    is_new = is_label & [name not in labels_in_inputs for name in words.names]
    for codes in words.codes.T:
        if is_label[codes].mean() >= 0.9 and is_new[codes].any():
            raise source.error(
                line,
                "a column is missing: an input column holds the model's labels.",
                f"The model needs {counted(words.codes.shape[1], 'input column')}, as in training.",
            )
