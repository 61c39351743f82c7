"""Dealing examples to folds. An example is a whole sentence, query, tree or document."""

import logging
from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Labels, labels_in_memory
from svmstruct_py.core.problem import Examples
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.plugins.problem import Problem
from svmstruct_py.problems.align.files import Aligned
from svmstruct_py.problems.binary import BinaryProblem
from svmstruct_py.problems.binary.classes import find_unlabelled
from svmstruct_py.problems.cluster.inputs import Clusterings
from svmstruct_py.problems.parse.files import Treebank
from svmstruct_py.problems.rank.problem import Queries
from svmstruct_py.problems.sequence.corpus import Corpus, Tokens
from svmstruct_py.problems.sequence.word_vectors import WordsWithVectors
from svmstruct_py.problems.vector.classifier import Classifier
from svmstruct_py.problems.vector.problem import LabelledVectors
from svmstruct_py.training.tuning.scoring import sides
from svmstruct_py.training.workflow import FOLDS

log = logging.getLogger(__name__)

NEVER_HELD_OUT = -1


def deal(problem: Problem[Any, Any], examples: Examples, n_folds: int | None, seed: int) -> Indices:
    """Return each example's fold. Classes are spread evenly, and unlabelled lines are in none."""
    order = np.random.default_rng(seed).permutation(len(examples))
    if isinstance(problem, Classifier):
        labels = sides(examples, labels_in_memory)[1]
        order = order[~find_unlabelled(labels, problem.settings.get("unlabelled"))[order]]
        order = order[np.argsort(labels.codes[order], kind="stable")]
    if len(order) < (n_folds or 2):
        raise InputError(
            f"{counted(len(order), 'example')} cannot fill {n_folds or 2} folds.",
            hint="A sentence, a query or a document is never split. "
            f"{'Lower --folds, or give' if n_folds else 'Give'} --validation.",
        )
    if isinstance(problem, BinaryProblem):
        n_folds = _with_both_classes(_labels(labels, order), n_folds)
    folds = np.full(len(examples), NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % (n_folds or FOLDS)
    return folds


def _with_both_classes(labels: Coded, n_folds: int | None) -> int:
    """Return the number of folds. One without positives has no F1 or ROC area to speak of."""
    fewest = int(np.bincount(Labels(labels.names, numeric=True).encode(labels)).min())
    n_folds = n_folds or min(FOLDS, max(fewest, 2))
    if fewest < n_folds:
        log.warning(
            "a class has only %s, so some folds lack it, and score 0 by measures that need both.",
            counted(fewest, "example"),
        )
    return n_folds


@singledispatch
def take(examples: Examples, chosen: Indices) -> Examples:
    """Return some of the examples, in the form that they have."""
    return _some(examples, chosen)


@take.register
def _(examples: LabelledVectors, chosen: Indices) -> Examples:
    return examples.take(chosen)


@take.register
def _(examples: Corpus, chosen: Indices) -> Examples:
    rows, starts = _rows(examples.starts, chosen)
    return replace(
        examples,
        tokens=_tokens(examples.tokens, rows),
        starts=starts,
        labels=_labels(examples.labels, rows),
        costs=examples.costs[chosen],
        lines=None if examples.lines is None else examples.lines[rows],
    )


@take.register
def _(examples: Queries, chosen: Indices) -> Examples:
    rows, starts = _rows(examples.starts, chosen)
    return Queries(examples.vectors.take(rows), starts, examples.grades[rows])


@take.register
def _(examples: Treebank, chosen: Indices) -> Examples:
    return Treebank(_some(examples.trees, chosen))


@take.register
def _(examples: Aligned, chosen: Indices) -> Examples:
    return Aligned(_some(examples.pairs, chosen))


@take.register
def _(examples: Clusterings, chosen: Indices) -> Examples:
    inputs, truths = _some(examples.inputs, chosen), _some(examples.truths, chosen)
    return Clusterings(inputs, truths, examples.costs[chosen])


def _some(items: Any, chosen: Indices) -> list[Any]:
    return [items[k] for k in chosen.tolist()]


def _tokens(tokens: Tokens, rows: Indices) -> Tokens:
    if isinstance(tokens, WordsWithVectors):
        return WordsWithVectors(tokens.codes[rows], tokens.names, tokens.vectors[rows])
    return (
        Coded(tokens.codes[rows], tokens.names) if isinstance(tokens, Coded) else tokens.take(rows)
    )


def _labels(labels: Coded, rows: Indices) -> Coded:
    return Coded(labels.codes[rows], labels.names).compacted()


def _rows(starts: Indices, chosen: Indices) -> tuple[Indices, Indices]:
    """Return the chosen examples' rows, and where each example starts among them."""
    lengths = np.diff(starts)[chosen]
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts[chosen] - offsets[:-1], lengths), offsets
