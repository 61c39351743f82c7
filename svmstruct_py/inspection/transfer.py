"""One model's weights, laid out for another run's features and labels."""

import json
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.names import Listed, Numbered
from svmstruct_py.core.weights import Table
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.inspection.tables import VECTORS, letter_pairs, tables_of
from svmstruct_py.plugins.hooks import Hooks
from svmstruct_py.plugins.problem import Problem

if TYPE_CHECKING:
    from svmstruct_py.problems.align import AlignProblem
    from svmstruct_py.problems.binary import BinaryProblem

log = logging.getLogger(__name__)

CELLS_A_COPY = 1 << 20


def transfer(
    old_problem: Problem[Any, Any], old_w: Floats, new_problem: Problem[Any, Any]
) -> tuple[Floats, int]:
    """Return w for the prepared `new_problem`, and how many non-zero old weights are in it.

    Weights are matched by name, and the rest are 0. So an output that both can express scores
    the same, on the features that both have.
    """
    is_builtin = registry.is_builtin(type(new_problem))
    if (old_problem.name, registry.is_builtin(type(old_problem))) != (new_problem.name, is_builtin):
        raise UsageError(f"the model is for {_title(old_problem)}, not {_title(new_problem)}.")
    old = {table.name: table for table in tables_of(old_problem)}
    new = {table.name: table for table in tables_of(new_problem)}
    if any(table.space for table in (*old.values(), *new.values())):
        raise UsageError(
            "a kernel's weights belong to one run's support vectors or low-rank basis, so only "
            "a linear model can start a run, and only a linear one."
        )
    if not is_builtin and not all(
        isinstance(table.rows, Listed) for table in (*old.values(), *new.values())
    ):
        _require_same_state(old_problem, new_problem)
        return old_w.copy(), int(np.count_nonzero(old_w))

    problems: tuple[Any, Any] = old_problem, new_problem
    if VECTORS in old and VECTORS in new and not _share_vectors(*problems):
        log.warning("the model has other word vectors, so their weights start from 0.")
        del old[VECTORS]
    w = np.zeros(new_problem.size_psi)
    n_matched = sum(_copy(old[name], old_w, new[name], w) for name in new if name in old)
    if is_builtin and new_problem.name == "binary" and _swaps_classes(*problems):
        w = 0.0 - w
    if is_builtin and new_problem.name == "align":
        new["letter-pairs"].of(w)[:, 0] += new["pairs"].scores(w)[0, -1] * _lost_odds(*problems)
    return w, n_matched


def _copy(old: Table, old_w: Floats, new: Table, w: Floats) -> int:
    if type(old.rows) is not type(new.rows):
        kinds: dict[type, str] = {Numbered: "numbered features", Listed: "named features"}
        given, wanted = (kinds.get(type(table.rows), "text in columns") for table in (old, new))
        raise UsageError(f"the model was learned on {given}, and this data has {wanted}.")
    if not (old.has_effect and new.has_effect):
        return 0
    rows, columns = new.rows.places_in(old.rows), new.columns.places_in(old.columns)
    known_rows, known_columns = np.flatnonzero(rows >= 0), np.flatnonzero(columns >= 0)
    source, target, columns = old.of(old_w), new.of(w), columns[known_columns]
    counts, step = np.zeros(len(source), np.int64), CELLS_A_COPY // len(new.columns) + 1
    for first in range(0, len(known_rows), step):
        places = known_rows[first : first + step]
        block = source.take(rows[places], axis=0).take(columns, axis=1)
        counts[rows[places]] = np.count_nonzero(block, axis=1)
        if np.any(old.unit != 1) or np.any(new.unit != 1):
            before = np.broadcast_to(old.unit, source.shape)[rows[places, None], columns]
            block *= (
                before / np.broadcast_to(new.unit, target.shape)[places[:, None], known_columns]
            )
        target[places[:, None], known_columns] = block
    return int(counts.sum())


def _share_vectors(old: Any, new: Any) -> bool:
    """Say whether the words that both tables have mean the same in them."""
    before, after = old.encoder.dense, new.encoder.dense
    places = Listed(after.words).places_in(Listed(before.words))
    return np.array_equal(before.table[places[places >= 0]], after.table[places >= 0])


def _swaps_classes(old: "BinaryProblem", new: "BinaryProblem") -> bool:
    assert old.classes is not None
    assert new.classes is not None
    key = new.classes.labels.key
    crossed = [
        (old.classes.positive, new.classes.negative),
        (old.classes.negative, new.classes.positive),
    ]
    return any(a is not None and b is not None and key(a) == key(b) for a, b in crossed)


def _lost_odds(old: "AlignProblem", new: "AlignProblem") -> Floats:
    """The log-odds are counted anew. A pair's own weight can make up for the change."""
    before, after = old.aligner.alphabet, new.aligner.alphabet
    places = letter_pairs(after.letters).places_in(letter_pairs(before.letters))
    return np.asarray(np.append(before.odds, 0.0)[places] - after.odds)


def _require_same_state(old: Problem[Any, Any], new: Problem[Any, Any]) -> None:
    if old.size_psi != new.size_psi:
        fault = f"the model has {old.size_psi:,} weights, and this run {new.size_psi:,}"
    elif not _are_equal(Hooks(old).call("get_state"), Hooks(new).call("get_state")):
        fault = "the hook get_state gives something else on this data than in the model"
    else:
        return
    raise UsageError(f"{fault}. With the hook feature_names, weights could be matched by name.")


def _are_equal(old: Any, new: Any) -> bool:
    """A saved tuple comes back as a list."""
    if isinstance(old, np.ndarray) or isinstance(new, np.ndarray):
        return np.array_equal(old, new)
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return old.keys() == new.keys() and all(_are_equal(old[key], new[key]) for key in old)
    return json.dumps(old, default=repr) == json.dumps(new, default=repr)


def _title(problem: Problem[Any, Any]) -> str:
    return problem.name if registry.is_builtin(type(problem)) else f"the plug-in {problem.name}"
