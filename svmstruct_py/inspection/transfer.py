"""One model's weights, laid out for another run's features and labels."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.names import Listed, Numbered
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.core.weights import WeightBlock, placed
from svmstruct_py.cython_ext.base.arrays import Floats

CELLS_A_COPY = 1 << 20


def transfer(
    old_problem: BatchProblem, old_w: Floats, new_problem: BatchProblem
) -> tuple[Floats, int]:
    """Return w for the prepared `new_problem`, and how many non-zero old weights are in it.

    Weights are matched by name, and the rest are 0. So an output that both can express scores
    the same, on the features that both have.
    """
    if _title(old_problem) != _title(new_problem):
        raise UsageError(f"the model is for {_title(old_problem)}, not {_title(new_problem)}.")
    old, new = (
        {block.name: block for block in placed(problem.weight_blocks(), problem.size_psi)}
        for problem in (old_problem, new_problem)
    )
    if any(table.space for table in (*old.values(), *new.values())):
        raise UsageError(
            "a kernel's weights belong to one run's support vectors or low-rank basis, so only "
            "a linear model can start a run, and only a linear one."
        )
    if not new_problem.is_builtin and any(
        isinstance(table.rows, Numbered) for table in (*old.values(), *new.values())
    ):
        _require_same_state(old_problem, new_problem)
        return old_w.copy(), int(np.count_nonzero(old_w))

    w = np.zeros(new_problem.size_psi)
    shared = [name for name in new if name in old and new_problem.transferable(old_problem, name)]
    n_matched = sum(_copy(old[name], old_w, new[name], w) for name in shared)
    return new_problem.adopt(old_problem, w), n_matched


def _copy(old: WeightBlock, old_w: Floats, new: WeightBlock, w: Floats) -> int:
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


def _require_same_state(old: BatchProblem, new: BatchProblem) -> None:
    if old.size_psi != new.size_psi:
        fault = f"the model has {old.size_psi:,} weights, and this run {new.size_psi:,}"
    elif not _are_equal(old.get_state(), new.get_state()):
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


def _title(problem: BatchProblem) -> str:
    return problem.name if problem.is_builtin else f"the plug-in {problem.name}"
