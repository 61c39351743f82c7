"""Scoring predicted sets, and the order that their scores give the labels."""

from dataclasses import replace

import numpy as np

from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Labels
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets.label_lists import read_label_lists
from svmstruct_py.data_formats.datasets.label_scores import SetPredictions, read_set_predictions
from svmstruct_py.data_formats.datasets.n_best import best_columns
from svmstruct_py.data_formats.datasets.table_predictions import PROBABILITY, SCORE
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.metrics.label_sets import DEPTHS, precisions_at, score_label_sets
from svmstruct_py.problems.multilabel.pairs import FEW_LABELS
from svmstruct_py.problems.multilabel.sets import as_mask, labels_of
from svmstruct_py.problems.vector.tables.scoring import Compared

UNNAMED = "Precision at k needs --model, since the files do not show whose each score is."


def needs_names(labels: Labels) -> bool:
    """A test file has all of a few labels, but of many it lacks some."""
    return len(labels) > FEW_LABELS and not any(
        _keys(labels) == _keys(each) for each in _numberings(len(labels))
    )


def score_sets(
    gold: Coded, found: Coded, n_labels: int, best: Coded | None, is_whole: bool = True
) -> Evaluation:
    """`best` has each example's first labels by score: of all the model's, if it `is_whole`."""
    labels = labels_of(gold, found)
    truth, names = as_mask(gold, labels), [str(name) for name in labels.names]
    more = None
    if best is not None:
        is_true = np.take_along_axis(np.pad(truth, ((0, 0), (0, 1))), labels.encode(best), axis=1)
        more = precisions_at(is_true, is_whole)
    size = max(len(labels), n_labels)
    return score_label_sets(names, truth, as_mask(found, labels), size, more=more)


def score_file(
    predictions: Source, gold: Source, lines: Indices, sets: Coded, trained: Labels | None
) -> Evaluation:
    """`gold` has the true `sets` on these `lines`."""
    found = read_set_predictions(predictions, gold, lines, DEPTHS[-1])
    found_sets = read_label_lists(predictions, found.sets, found.numbers)
    names = found.names
    if names is None and found.n_scores:
        known = trained or _labels_of_scores(found, found_sets, labels_of(sets, found_sets))
        names = list(map(str, known.names)) if known and len(known) == found.n_scores else None
    best = Coded(found.best.astype(np.int32), names) if names else None
    n_labels = found.n_scores or len(trained or ())
    evaluation = score_sets(sets, found_sets, n_labels, best, is_whole=found.n_scores > 0)
    return replace(evaluation, note=UNNAMED * bool(found.n_scores and not names and not trained))


def score_table(compared: Compared, trained: Labels | None) -> Evaluation:
    best = compared.choices()
    if scores := compared.scores(SCORE) or compared.scores(PROBABILITY):
        codes = best_columns(np.column_stack(list(scores.values())), DEPTHS[-1])
        best = Coded(codes.astype(np.int32), list(scores))
    return score_sets(*compared.sets(), len(scores) or len(trained or ()), best, bool(scores))


def _labels_of_scores(found: SetPredictions, sets: Coded, seen: Labels) -> Labels | None:
    """Return the labels of scores that are not named, if only one answer fits the files."""
    is_few = found.n_scores <= FEW_LABELS
    candidates = _numberings(found.n_scores) + [seen] * (is_few and len(seen) == found.n_scores)
    fits = {_keys(each): each for each in candidates if _agrees(each, found, sets)}
    if is_few or len(fits) > 1:
        fits = {keys: each for keys, each in fits.items() if not each.unseen(seen.names)}
    return fits.popitem()[1] if len(fits) == 1 else None


def _agrees(labels: Labels, found: SetPredictions, sets: Coded) -> bool:
    """A set that is as large as the number of scores above 0 has the labels of those."""
    if labels.unseen(labels_of(sets).names):
        return False
    mask = as_mask(sets, labels)
    sizes = np.where(mask.sum(axis=1) == found.n_positive, found.n_positive, 0)
    is_positive = np.arange(found.best.shape[1]) < sizes[:, None]
    return bool(np.take_along_axis(mask, found.best, axis=1)[is_positive].all())


def _numberings(size: int) -> list[Labels]:
    return [Labels(range(first, first + size), numeric=True) for first in (0, 1)]


def _keys(labels: Labels) -> tuple[str, ...]:
    return tuple(map(labels.key, labels.names))
