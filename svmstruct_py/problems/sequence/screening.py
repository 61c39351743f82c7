"""Finding labelled data that plainly is not what it would be taken for."""

import logging
from collections.abc import Sequence

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import Message, counted, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.metrics.chunk_tags import has_marked_tags, marked, outside_tags
from svmstruct_py.problems.sequence.annotation import are_known, is_partial

log = logging.getLogger(__name__)

AS_VECTORS = "For quantities, write SVM-light lines: the label, and then id:value pairs."
AS_SEQUENCES = Message("If the lines are tokens of a sequence, give {format:conll}.")
# Fewer rows may look like a table, or agree with their labels, by chance.
FEW_ROWS = 10
MOST_CLASSES = 100


def refuse_copied_label(inputs: Coded | Vectors, labels: Coded, titles: Sequence[str] = ()) -> None:
    """`titles` name the columns. Another tagger's good guesses are no copy."""
    n_telling = len(labels) - np.bincount(labels.codes).max(initial=0)
    # Labels that hardly repeat are no classes, which is another fault.
    if n_telling < FEW_ROWS or 2 * len(labels.names) > len(labels):
        return
    if isinstance(inputs, Vectors):
        copies = [f"feature {id_}" for id_ in _copies_among_features(inputs, labels)]
    else:
        numbers = {str(name): code for code, name in enumerate(labels.names)}
        as_labels = np.array([numbers.get(name, -1) for name in inputs.names], np.int32)
        copies = [
            titles[at] if titles else f"column {at}"
            for at, codes in enumerate(inputs.codes.T)
            if np.count_nonzero(as_labels.take(codes) != labels.codes) <= n_telling // 100
        ]
    if copies:
        raise InputError(
            f"{copies[0]} repeats the label, so a model would learn only to copy it.",
            hint="Leave it out of the inputs.",
        )


def _copies_among_features(vectors: Vectors, labels: Coded) -> list[int]:
    """With two labels, an honest indicator may happen to equal them."""
    names = list(map(str, labels.names))
    if vectors.values is None or len(names) < 3 or not all(map(NUMBER.fullmatch, names)):
        return []
    truth = np.array(list(map(float, names)))[labels.codes]
    rows = np.flatnonzero(truth)
    # A few rows leave few candidates to hold against all.
    samples = [(vectors.slice(row, row + 1).tolist()[0], truth[row]) for row in rows[:FEW_ROWS]]
    found = [{id_ for id_ in row if row[id_] == label} for row, label in samples]
    copies = []
    for id_ in sorted(set.intersection(*found)) if found else ():
        places, column = np.flatnonzero(vectors.ids == id_), np.zeros(len(truth))
        column[np.searchsorted(vectors.indptr, places, "right") - 1] = vectors.values[places]
        if np.array_equal(column, truth):
            copies.append(id_)
    return copies


def warn_of_strays(source: Source, labels: Coded, lines: Indices) -> None:
    """Point to the first tag without a mark among tags such as B-NP."""
    if is_partial(labels):
        known = are_known(labels)
        labels, lines = Coded(labels.codes[known], labels.names).compacted(), lines[known]
    counts = np.bincount(labels.codes, minlength=len(labels.names))
    if not has_marked_tags(labels.names, counts):
        return
    is_outside = outside_tags(labels.names)
    is_stray = np.array([not marked(name) for name in labels.names])
    if is_outside.any():
        is_stray[np.argmax(counts * is_outside)] = False
    if len(strays := np.flatnonzero(is_stray[labels.codes])):
        code = labels.codes[strays[0]]
        reading = "in no chunk" if is_outside[code] else "a kind of chunk of its own"
        message = (
            f"{quote(str(labels.names[code]))} is not a chunk tag like the others, so it counts "
            f"as {reading} ({counted(len(strays), 'such tag')} in all)."
        )
        log.warning("%s", source.error(lines[strays[0]], message))


def kinds_of_columns(table: Coded) -> list[type]:
    """Return float, int or str for each column. A header or a few missing values do not count."""
    kinds: list[type] = []
    for at in range(table.codes.shape[1]):
        column = Coded(table.codes[: 100 * FEW_ROWS, at], table.names).compacted()
        numbers = [name for name in column.names if NUMBER.fullmatch(name)]
        is_number = np.isin(column.names, numbers)[column.codes]
        if is_number.mean() < 0.8 and not (len(column) > 2 and is_number[1:].all()):
            kinds.append(str)
        else:
            kinds.append(int if all(name.lstrip("+-").isdigit() for name in numbers) else float)
    return kinds


def refuse_table(inputs: Coded, labels: Coded, is_one_sequence: bool) -> None:
    """Refuse rows that are examples of their own, and numbers that would be taken for words."""
    kinds = kinds_of_columns(inputs)
    n_numeric = len(kinds) - kinds.count(str)
    if float in kinds and n_numeric == len(kinds) and not is_one_sequence:
        raise InputError(
            "the input columns hold real numbers, which would be taken for words.",
            hint=Message(
                "{} A qid on each line numbers the sequences.\nIf they are meant as "
                "words, give {format:conll}.",
                AS_VECTORS,
            ),
        )
    if not is_one_sequence or has_marked_tags(labels.names, np.bincount(labels.codes)):
        return
    if 2 * n_numeric > len(kinds) and (float in kinds or n_numeric > 1):
        raise InputError(
            "this is a table of numbers: with no blank line, it would be one sentence of words.",
            hint=f"{AS_VECTORS}\n{AS_SEQUENCES}",
        )
    if len(kinds) > 1 and _are_categories(inputs) and not _order_matters(labels.codes):
        raise InputError(
            "this looks like a table: it has no blank line, and a label says nothing of the next.",
            hint=Message(
                "For a line an example, give {problem:multiclass} or binary.\n{}", AS_SEQUENCES
            ),
        )


def _are_categories(inputs: Coded) -> bool:
    """A short sentence has too few labels to show their order, but its words seldom repeat."""
    if len(inputs) >= 20 * FEW_ROWS:
        return True
    most_values = max(len(np.unique(codes)) for codes in inputs.codes.T)
    return len(inputs) >= max(FEW_ROWS, 3 * most_values)


def _order_matters(labels: Codes) -> bool:
    """Pearson's test of neighbours, at five standard deviations. A table may also be sorted."""
    k = int(labels.max()) + 1
    if np.count_nonzero(np.diff(labels)) < k:
        return False
    if k > MOST_CLASSES:
        return True
    counts = np.bincount(labels[:-1] * k + labels[1:], minlength=k * k).reshape(k, k)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    # A pair of rare labels would decide the sum alone.
    statistic, freedom = ((counts - expected) ** 2 / np.maximum(expected, 1)).sum(), (k - 1) ** 2
    return bool(statistic > freedom + 5 * np.sqrt(2 * freedom))
