"""Reading a predictions file, and checking that it lines up with the gold file."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from svmstruct_py.core.labels import Labels, labels_in_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import conll, conllu, json_lines, tag_lines, word_tags
from svmstruct_py.data_formats.datasets.columns import Columns
from svmstruct_py.data_formats.datasets.json_records import records
from svmstruct_py.data_formats.datasets.label_lines import ORDER, read_labels
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.datasets.tokens import Dialect, Like, Sentences, Style, head
from svmstruct_py.data_formats.errors import InputError, Message, counted, quote, quote_some
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.features.misfit import PLACEHOLDERS
from svmstruct_py.metrics.chunk_tags import has_marked_tags, marked, outside_tags
from svmstruct_py.problems.sequence.annotation import annotation_in_memory, is_partial
from svmstruct_py.problems.sequence.corpus import Corpus, require_list
from svmstruct_py.problems.sequence.files import (
    blaming_line,
    corpus_of,
    read_corpus,
    read_sentences,
)
from svmstruct_py.problems.sequence.finding import places
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.screening import warn_of_strays

# So many labels do not all miss the true ones by chance, or so many all stay blank.
MANY_LABELS, FEW_LABELS = 20, 5


def read_outcomes(
    gold: Source, source: Source, layout: Layout, is_named: bool = True
) -> tuple[Corpus, Coded, Indices]:
    """Return the gold file, the labels that `source` predicts for it, and its tokens' lines.

    Unless the label's column `is_named`, that of CoNLL-U is held against the others.
    """
    if layout.dialect is None:
        corpus, lines = read_corpus(gold, layout, Pool(1))
        predicted = _read_bare(source, gold, layout, corpus, lines)
        _require_answers(gold, lines[0], corpus.labels, predicted)
        return corpus, predicted, lines
    true = read_sentences(gold, layout)
    corpus = corpus_of(gold, layout, true)
    dialect, word = _dialect_of(source, layout, corpus)
    assert dialect.label is not None
    if dialect.fills:
        true, found = dialect.aligned(true, dialect.read_all(source, [word or 0, dialect.label]))
        corpus, word = corpus_of(gold, layout, true), 0
    else:
        found = dialect.read_all(source, range(dialect.label + 1))
    assert isinstance(corpus.tokens, Coded)
    words = None if word is None else (corpus.tokens.column(0), found.fields.column(word))
    _line_up(gold, true.numbers, corpus.starts, source, found, words)
    predicted = found.fields.column(-1)
    _require_answers(gold, true.numbers[0], corpus.labels, predicted)
    with blaming_line(source, found.numbers[0]):
        if not dialect.fills:
            _check_column(found.fields, corpus.tokens, corpus.labels, layout)
        elif layout.format == "conllu" and not is_named and _are_equal(predicted, corpus.labels):
            _check_conllu_column(
                dialect.scan(source, found.chunk, range(dialect.width)).fields,
                layout.dialect.scan(gold, true.chunk, range(layout.width)).fields,
                layout,
            )
        _check_tag_set(predicted, corpus.labels)
    warn_of_strays(source, predicted, found.numbers)
    return corpus, predicted, true.numbers


def outcomes_in_memory(
    gold: Sequence[Any], predicted: Sequence[Any]
) -> tuple[Coded, Coded, Indices]:
    """Return the true labels, the predicted ones, and where the sequences start."""
    for number, (y, found) in enumerate(zip(gold, predicted, strict=True), 1):
        for each in (y, found):
            require_list(each, "labels")
        if len(y) != len(found):
            sizes = counted(len(y), "true label"), len(found)
            raise InputError("sequence {} has {}, but {:,} predicted.".format(number, *sizes))
    truth = annotation_in_memory(chain.from_iterable(gold))
    labels = labels_in_memory(chain.from_iterable(predicted))
    if not len(truth):
        raise InputError("every sequence is empty.")
    if not is_partial(truth):
        _check_tag_set(*(Coded(x.codes, list(map(str, x.names))) for x in (labels, truth)))
    return truth, labels, offsets_of(list(map(len, gold)))


def _read_bare(
    source: Source, gold: Source, layout: Layout, corpus: Corpus, lines: Indices
) -> Coded:
    """Read the predictions for a file of features, which has no words to repeat."""
    if layout.format == "svmhmm":
        return read_labels(source, gold, lines)
    dialect = _last_column(source, Like(Style(tabs=True), set(corpus.labels.names)))
    found = dialect.read_all(source, [dialect.label or 0])
    _line_up(gold, lines, corpus.starts, source, found, None)
    with blaming_line(source, found.numbers[0]):
        _check_tag_set(predicted := found.fields.column(0), corpus.labels)
    return predicted


def _dialect_of(source: Source, layout: Layout, corpus: Corpus) -> tuple[Dialect, int | None]:
    """Return how predictions are written, and their column of words if they have one."""
    like = Like(layout.style, set(corpus.labels.names))
    dialect: Dialect
    if sniff(source) == "jsonl":
        own = layout.titles([layout.inputs[0], layout.label])
        dialect = json_lines.dialect(source, like, own)
        names = [dialect.style.names[0], dialect.predicted]
        first = next(records(source, Chunk(head(source), 1)))[1]
        if dialect.predicted not in first and own[1] in dialect.style.names:
            names[1] = own[1]
        return replace(dialect, width=2, style=Style(names), label=1), 0
    if sniff(source) == "taglines":
        return replace(tag_lines.dialect(source, like), label=1), 0
    if layout.format == "tagged" and (dialect := word_tags.dialect(source, like)).width == 2:
        return replace(dialect, label=1), 0
    dialect = (
        conllu.dialect(source, like) if layout.format == "conllu" else conll.dialect(source, like)
    )
    if dialect.fills:
        inputs, label = places(dialect, layout) or (layout.inputs, None)
        label = dialect.width - 1 if label is None else label
        return replace(dialect, label=label, key=layout.key), min(inputs[0], dialect.width - 1)
    dialect = _last_column(source, like)
    if not dialect.label:
        return dialect, None
    found = places(replace(dialect, width=dialect.label), layout)
    return dialect, found[0][0] if found else 0


def _last_column(source: Source, like: Like) -> Columns:
    dialect = conll.dialect(source, like)
    if not dialect.line:
        return Columns(1, label=0)
    first = dialect.split(head(source).split(b"\n", dialect.line)[dialect.line - 1])
    label = conll.predicted_column([field.decode() for field in first])
    return replace(dialect, label=min(label, dialect.width - 1))


def _line_up(
    gold: Source,
    gold_lines: Indices,
    starts: Indices,
    source: Source,
    found: Sentences,
    words: tuple[Coded, Coded] | None,
) -> None:
    common = min(len(gold_lines), len(found.numbers))
    faults: list[tuple[int, str]] = []
    if words:
        for at in _differences(*map(_normalised, words))[:1]:
            expected, seen = (quote(each.names[each.codes[at]]) for each in words)
            faults.append((at, f"the word {seen} is {expected}"))
    # Bare labels need no blank lines.
    if words or len(found.starts) > 2:
        breaks = np.setxor1d(starts[:-1], found.starts[:-1])
        for at in breaks[breaks < common][:1]:
            faults.append((at, "the sentences are divided differently"))
    if faults:
        at, fault = min(faults, key=lambda fault: fault[0])
        message = f"the files do not line up: {fault} at {gold.name}:{gold_lines[at]}."
        raise source.error(found.numbers[at], message)
    if common < len(gold_lines):
        ended = f"{source.name} ends after {counted(common, 'word')}"
        raise gold.error(gold_lines[common], f"no prediction for this word: {ended}.")
    if common < len(found.numbers):
        ended = f"{gold.name} ends after {counted(common, 'word')}"
        raise source.error(found.numbers[common], f"one word too many: {ended}.")


def _require_answers(gold: Source, line: int, truth: Coded, predicted: Coded) -> None:
    if len(truth.names) == 1 and truth.names[0] in PLACEHOLDERS - set(predicted.names):
        message = f"every label is {quote(truth.names[0])}, so there is nothing to score against."
        raise gold.error(
            line, message, Message("Give the true labels, or name their {label_column}.")
        )


def _check_conllu_column(found: Coded, true: Coded, layout: Layout) -> None:
    """The default column is the same in both files, so another that differs is the prediction."""
    shared = range(min(found.codes.shape[1], layout.width, len(conllu.NAMES) - 1))
    for at, title in enumerate(layout.titles(shared)):
        column = found.column(at)
        if column.names != ["_"] and not _are_equal(column, true.column(at)):
            (own,) = layout.titles([layout.label])
            message = f"{own} is the same in both files, but {title} differs."
            raise InputError(
                message, hint=Message("Say which to score, with {label_column} or {model}.")
            )


def _check_column(found: Coded, inputs: Coded, truth: Coded, layout: Layout) -> None:
    """Refuse a file whose last column is not the one with the predictions."""
    *others, last = map(found.column, range(found.codes.shape[1]))
    given = list(map(inputs.column, range(inputs.codes.shape[1])))
    hint = "Put the predicted label in the last column."
    is_narrower = len(others) == layout.width - 2 > 0
    if is_narrower and _are_equal(last, given[-1]) and not _are_equal(last, truth):
        raise InputError("the last column is one of the gold file's inputs.", hint=ORDER)
    is_foreign = _share_among(last, truth) < 0.5
    is_copy = len(others) == layout.width and _are_equal(last, truth)
    for at, column in enumerate(others):
        if not (is_foreign or is_copy) or any(_are_equal(column, each) for each in given):
            continue
        is_labels = _share_among(column, truth) >= 0.8
        # Where `classify` leaves the test file's own labels.
        is_answers = len(others) == layout.width and at == layout.label
        if is_foreign and is_labels and not (is_answers and _are_equal(column, truth)):
            raise InputError(f"the labels are in column {at}, not in the last.", hint=hint)
        is_guess = is_labels and len(column.names) > 1
        if is_copy and is_answers and is_guess and not _are_equal(column, truth):
            message = f"the last column has the true labels, and column {at} has other ones."
            raise InputError(message, hint=hint)


def _check_tag_set(predicted: Coded, truth: Coded) -> None:
    """Refuse labels that can be right nowhere, because they are written in another way."""
    is_blank = len(truth) >= FEW_LABELS and set(predicted.names) <= PLACEHOLDERS
    is_telling = len(truth) >= MANY_LABELS and min(len(truth.names), len(predicted.names)) > 1
    in_any_case = {name.lower() for name in truth.names} >= set(map(str.lower, predicted.names))
    is_foreign = (is_blank or is_telling or in_any_case) and not _share_among(predicted, truth)
    if is_foreign or _lacks_marks(predicted, truth) or _lacks_marks(truth, predicted):
        raise InputError(
            f"the predicted labels, {quote_some(predicted.names)}, are not of the gold file's "
            f"kind: {quote_some(truth.names)}.",
            hint="Check the label's column, and that both files have the same tag set.",
        )


def _lacks_marks(plain: Coded, other: Coded) -> bool:
    """Say whether one file has only such tags as PER, and the other B-PER."""
    if not has_marked_tags(other.names, np.bincount(other.codes)):
        return False
    kinds = {tag[1] for tag in map(marked, other.names) if tag}
    inside = {plain.names[code] for code in np.flatnonzero(~outside_tags(plain.names))}
    return bool(inside & kinds) and not any(map(marked, inside)) and not inside & set(other.names)


def _share_among(column: Coded, truth: Coded) -> float:
    return float(np.mean(Labels(truth.names, numeric=True).encode(column) >= 0))


def _are_equal(a: Coded, b: Coded) -> bool:
    return len(a.names) == len(b.names) and not len(_differences(a, b))


def _differences(a: Coded, b: Coded) -> Indices:
    """Return the places at which the names differ, as far as the shorter one goes."""
    codes, common = Coded.join([a, b]).codes, min(len(a), len(b))
    return np.flatnonzero(codes[:common] != codes[len(a) : len(a) + common])


def _normalised(words: Coded) -> Coded:
    return Coded(words.codes, [unicodedata.normalize("NFC", name) for name in words.names])
