"""Reading tagging files for training and for prediction."""

import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from svmstruct_py.core.labels import Labels
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import conll, svmlight
from svmstruct_py.data_formats.datasets.label_lines import format_labels
from svmstruct_py.data_formats.errors import InputError, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.base import require_format, warn_of_shared_slacks
from svmstruct_py.problems.sequence.corpus import Corpus, Tokens
from svmstruct_py.problems.sequence.layout import Layout

log = logging.getLogger(__name__)


class Batch(NamedTuple):
    """Sequences to tag. `answers` serves only for a warning. `lines` are the tokens'.

    `render` takes labels, and perhaps probabilities and confidences.
    """

    tokens: Tokens
    starts: Indices
    answers: list[str]
    lines: Indices
    render: Callable[..., bytes]


def read_corpus(source: Source, layout: Layout, pool: Pool) -> tuple[Corpus, Indices]:
    """Return a file that has its labels, and each token's line."""
    if layout.format == "svmhmm":
        return _read_svmhmm(source, layout, pool)
    sentences = conll.read_all(source, layout.conllu, layout.width, [*layout.inputs, layout.label])
    fields, starts = sentences.fields, sentences.starts
    if not len(fields):
        raise source.error(None, "the file has no examples.")
    words = Coded(fields.codes[:, :-1], fields.names)
    corpus = Corpus(layout, words, starts, fields.column(-1), np.ones(len(starts) - 1))
    return corpus, sentences.numbers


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
    whole_sentences: bool = True,
) -> Iterator[Batch]:
    """Yield a test file's sequences, for a model that was trained on `layout`."""
    if layout.format == "svmhmm":
        require_format(source, ("svmhmm", "svmlight"))
        for lines in svmlight.read_groups(source):
            svmlight.check_classes(source, lines.labels, lines.numbers, required=False)
            _check_qids(source, lines)
            starts = lines.group_starts()
            yield Batch(lines.vectors, starts, lines.labels.names, lines.numbers, format_labels)
        return

    width, columns = _test_columns(source, layout)
    is_checked = layout.conllu
    for sentences in conll.read_batches(source, layout.conllu, width, columns, whole_sentences):
        fields = sentences.fields
        words = Coded(fields.codes[:, : len(layout.inputs)], fields.names)
        if len(words) and not is_checked:
            _check_inputs(source, sentences.numbers[0], words, labels, labels_in_inputs)
            is_checked = True
        answers = fields.column(-1).names if width == layout.width else []
        render = (
            partial(conll.fill_column, layout.label, sentences)
            if layout.conllu
            else partial(conll.append_column, sentences)
        )
        yield Batch(words, sentences.starts, answers, sentences.numbers, render)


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


def _test_columns(source: Source, layout: Layout) -> tuple[int, list[int]]:
    """Return a test file's width, and its input columns followed by any label column."""
    labelled = layout.width, [*layout.inputs, layout.label]
    if layout.conllu:
        require_format(source, ("conllu", "conll"))
        return labelled
    line, width = conll.first_word(source) or (0, layout.width)
    if width not in (layout.width, layout.width - 1):
        require_format(source, ("conll",))
        raise source.error(
            line,
            f"the line has {counted(width, 'column')}, but training had {layout.width}.",
            f"Give the same {layout.width} columns, or those without the label.",
        )
    if width == 1 and re.match(r">\w", conll.first_fields(source)[1][0] if line else ""):
        require_format(source, ("conll",))
    if width > 1:
        # Words can pass for the weaker formats, but hardly for id:value pairs.
        require_format(source, ("conll", "conllu", "trees", "fasta", "csv", "coreference", "arff"))
    return labelled if width == layout.width else (width, layout.without_label())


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
