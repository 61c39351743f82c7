"""Predictions for sets of labels: a set, and then every label's score or the best as label/score.

A line may end with a comment that names the labels of the scores.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.label_lines import UNEVEN, not_a_score, prediction_lines
from svmstruct_py.data_formats.datasets.label_lists import format_set
from svmstruct_py.data_formats.datasets.n_best import Scored, best_columns, format_slashed
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded

NAMES = b" # labels: "
LISTED = re.compile(rf"(.+)/(?:{NUMBER.pattern})")


@dataclass(eq=False, repr=False)
class SetPredictions:
    """`best` has each line's first few labels by score, as numbers into `names`.

    Scores that nothing names have their columns there. `n_positive` counts those above 0.
    """

    sets: Coded
    numbers: Indices
    n_scores: int
    best: Indices
    names: list[str] | None
    n_positive: Indices


def format_best_labels(sets: Iterable[Iterable[object]], lists: Iterable[Scored]) -> bytes:
    lines = zip(map(format_set, sets), lists, strict=True)
    return "".join(f"{field} {format_slashed(best)}\n" for field, best in lines).encode()


def with_names(text: bytes, names: Sequence[object]) -> bytes:
    """End the first line with the labels of its scores."""
    return text.replace(b"\n", NAMES + " ".join(map(str, names)).encode() + b"\n", 1)


def read_label_scores(source: Source) -> Floats:
    """Return a row for each line: the numbers after its first field."""
    lines = ((number, line) for number, line in source.lines() if line.encode().strip())
    return np.array([_scores(source, n, fields[1:]) for n, fields, _ in _split(source, lines)])


def read_set_predictions(
    source: Source, gold: Source, gold_lines: Indices, depth: int
) -> SetPredictions:
    """Read a line for each of the examples that `gold` has on `gold_lines`."""
    sets, numbers, best, n_positive = [], [], list[Indices](), []
    n_scores, names, lists = 0, None, list[str]()
    lines = prediction_lines(source, gold, gold_lines)
    for number, (field, *rest), named in _split(source, lines):
        sets.append(field.decode())
        numbers.append(number)
        if rest and not best and LISTED.fullmatch(rest[0].decode()):
            lists += _listed(source, number, rest[:depth])
            continue
        scores = _scores(source, number, rest)
        n_scores, names = len(scores), names or named
        if lists or (named and (len(named) != n_scores or named != names)):
            raise source.error(number, "the scores are for other labels than those above.")
        best.append(best_columns(scores[None], depth)[0])
        n_positive.append(np.count_nonzero(scores > 0))
    ranks = np.array(best, np.int64)
    if lists:
        listed = Coded.of(lists)
        ranks, names = listed.codes.reshape(len(sets), -1).astype(np.int64), listed.names
    return SetPredictions(
        Coded.of(sets), np.array(numbers, np.int64), n_scores, ranks, names, np.array(n_positive)
    )


def _split(
    source: Source, lines: Iterable[tuple[int, str]]
) -> Iterator[tuple[int, list[bytes], list[str] | None]]:
    """Yield each line's number, its fields, and any labels that it names."""
    width = 0
    for number, line in lines:
        text, _, names = line.encode().strip().partition(NAMES)
        fields = text.split()
        if len(fields) != (width := width or len(fields)):
            raise source.error(number, UNEVEN)
        yield number, fields, [name.decode() for name in names.split()] or None


def _scores(source: Source, number: int, fields: Sequence[bytes]) -> Floats:
    try:
        if not np.isnan(scores := np.array(list(map(float, fields)))).any():
            return scores
    except ValueError:
        pass
    raise not_a_score(source, number, next(f for f in fields if not NUMBER.fullmatch(f.decode())))


def _listed(source: Source, number: int, fields: Sequence[bytes]) -> Iterator[str]:
    for field in fields:
        if not (found := LISTED.fullmatch(field.decode())):
            raise not_a_score(source, number, field)
        yield found[1]
