"""Trying values of C on every fold, for one γ or several, and picking the best."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.models import stored
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import Abandoned
from svmstruct_py.training.tuning.gamma import climb
from svmstruct_py.training.tuning.trial import Cell, Trial

log = logging.getLogger(__name__)

# The values are 1, 2, 5, 10, 20, …, counted in steps from the one nearest the default C.
FIRST_STEPS = range(-4, 4)
# Another γ starts with these, counted from the best C so far.
NEAR_STEPS = range(-2, 3)
# While an end is as good as any, the path grows there by so many steps, up to the farthest.
# It goes twice as far up if the scores still rise there, or if C has yet to change any.
MORE_STEPS, FARTHEST = 3, 12
# Scores count as level if they differ by this share, or by so many standard errors.
LEVEL, ERRORS = 0.005, 2
# Of --max-time. The final model gets the rest.
TIME_SHARE = 0.6

Cells = dict[float, list[Cell]]  # by C, and then by fold


def choose(
    trial: Trial, grid: Sequence[float] | None, default: float, plan: Plan, pool: Pool
) -> dict[str, Any]:
    """Return the table that the model keeps as training["tuning"].

    If the trial's `settings` have a γ, that is where the search for one starts.
    """
    plan = replace(plan, stopping=plan.stopping.with_share(TIME_SHARE), initial=None)
    if "gamma" not in trial.settings:
        return _table(trial, _along_c(trial, grid, default, FIRST_STEPS, plan, pool), default)
    by_gamma: dict[float, Cells] = {}

    def best_c(cells: Cells) -> float:
        return _best(list(cells), _merits(trial, cells), default)

    def merit(gamma: float) -> float:
        log.info("Trying gamma %.10g", gamma)
        own = replace(trial, settings={**trial.settings, "gamma": gamma})
        its_plan = replace(plan, callback=plan.callback.child(f"gamma {gamma:.10g}"))
        best = max(by_gamma.values(), key=lambda x: _merits(trial, x).max(), default=None)
        start = (best_c(best), NEAR_STEPS) if best else (default, FIRST_STEPS)
        by_gamma[gamma] = _along_c(own, grid, *start, its_plan, pool)
        return float(_merits(trial, by_gamma[gamma]).max())

    gamma = climb(trial.settings["gamma"], merit, plan.stopping.is_late)
    rows = []
    for tried, cells in sorted(by_gamma.items()):
        c = best_c(cells)
        rows.append({"gamma": tried, "c": c, "mean": _mean(cells[c])})
    return _table(trial, by_gamma[gamma], default) | {"gamma": gamma, "by_gamma": rows}


def _mean(cells: list[Cell]) -> float:
    return float(np.mean([cell["score"] for cell in cells]))


def _merits(trial: Trial, cells: Cells) -> np.ndarray:
    """Return the mean score for each C, with the sign that makes more better."""
    means = np.array(list(map(_mean, cells.values())))
    return means if trial.problem.is_greater_better(trial.measure) else -means


def _along_c(
    trial: Trial, grid: Sequence[float] | None, near: float, steps: range, plan: Plan, pool: Pool
) -> Cells:
    centre = _nearest_step(near)
    wanted = sorted(set(map(float, grid))) if grid else [_value(centre + k) for k in steps]
    cells: Cells = {}
    sign = 1 if trial.problem.is_greater_better(trial.measure) else -1
    while wanted:
        cells = dict(sorted((cells | _try(trial, wanted, plan, pool)).items()))
        scores = np.array([[cell["score"] for cell in own] for own in cells.values()])
        merits = _merits(trial, cells)
        # A level stretch is not followed for each γ: a kernel is slow under a large C.
        if "gamma" in trial.settings and merits[-1] < merits.max() and not _rising_end(merits):
            break
        if grid or plan.stopping.is_late() or not (more := _further(steps, sign, scores, merits)):
            break
        wanted = [_value(centre + k) for k in more]
        steps = range(min(steps.start, more.start), max(steps.stop, more.stop))
    return cells


def _table(trial: Trial, cells: Cells, default: float) -> dict[str, Any]:
    c_values, merits = list(cells), _merits(trial, cells)
    chosen = _best(c_values, merits, default)
    if end := _rising_end(merits):
        log.warning("the best C is the %s that was tried.", "lowest" if end < 0 else "highest")
    if n_cut := sum(not cell["converged"] for own in cells.values() for cell in own):
        log.warning("%s for the table stopped before the gap was reached.", counted(n_cut, "run"))
    table: dict[str, Any] = {
        "measure": trial.measure,
        "folds": None if trial.folds is None else trial.n_folds,
        "c_values": c_values,
        "means": list(map(_mean, cells.values())),
        "scores": [[cell["score"] for cell in fold] for fold in zip(*cells.values(), strict=True)],
        "chosen": chosen,
    }
    if trial.measure == "macro_f1" and "labels" in cells[chosen][0]:
        table["c_by_label"] = _by_label(cells, chosen)
    return table


def first_values(default: float) -> list[float]:
    return [_value(_nearest_step(default) + k) for k in FIRST_STEPS]


def _nearest_step(c: float) -> int:
    return round(3 * math.log10(c))


def _value(step: int) -> float:
    return float(f"{(1, 2, 5)[step % 3]}e{step // 3}")


def _further(steps: range, sign: int, scores: np.ndarray, merits: np.ndarray) -> range:
    """Return the steps to try next. A level stretch says nothing of what lies beyond it."""
    best, n_folds = merits.max(), scores.shape[1]
    if best == (sign > 0) and 0 <= scores.min() <= scores.max() <= (1 if sign > 0 else np.inf):
        return range(0)  # a share of 1, or a loss of 0
    error = scores.std(axis=1).max() / math.sqrt(max(n_folds - 1, 1))
    is_level = np.ptp(merits) <= max(LEVEL * abs(best), ERRORS * error)
    highest = FARTHEST * (2 if _rising_end(merits) > 0 or not np.ptp(merits) else 1)
    up = range(steps.stop, min(steps.stop + MORE_STEPS, highest + 1))
    down = range(max(steps.start - MORE_STEPS, -FARTHEST), steps.start)
    if down and _rising_end(merits) < 0:
        return down
    if up and (merits[-1] == best or is_level):
        return up
    return down if merits[0] == best else range(0)


def _rising_end(merits: np.ndarray) -> int:
    """Return -1 or 1 if the first or the last value beats all others, and otherwise 0."""
    if len(merits) == 1 or np.sum(merits == merits.max()) > 1:
        return 0
    return {0: -1, len(merits) - 1: 1}.get(int(merits.argmax()), 0)


def _best(c_values: Sequence[float], merits: np.ndarray, near: float) -> float:
    """Ties take the value nearest to `near`."""
    tied = [c for c, merit in zip(c_values, merits, strict=True) if merit == merits.max()]
    return min(tied, key=lambda c: abs(math.log(c / near)))


def _by_label(cells: Cells, overall: float) -> dict[str, float]:
    """A rare label has no F1 to speak of in one fold, so its counts are pooled first."""
    chosen = {}
    for name in sorted({name for own in cells.values() for cell in own for name in cell["labels"]}):
        counts = [[cell["labels"].get(name, (0, 0, 0)) for cell in own] for own in cells.values()]
        gold, predicted, correct = np.sum(counts, axis=1).T
        chosen[name] = _best(list(cells), 2 * correct / np.maximum(gold + predicted, 1), overall)
    return chosen


def _try(trial: Trial, c_values: list[float], plan: Plan, pool: Pool) -> Cells:
    n_folds, abandoned = trial.n_folds, threading.Event()
    at_once = min(trial.at_once(pool), n_folds)

    def watch(_: Iteration) -> None:
        if abandoned.is_set():
            raise Abandoned

    def run(fold: int) -> list[Cell]:
        callback = plan.callback.child(f"fold {fold + 1} from {c_values[0]:.10g}")
        if (earlier := callback.load()) is not None:
            with callback.reading():
                cells = _checked(earlier["cells"], len(c_values))
            # Runs that were cut short stand only for a run with the same limit.
            if _have_converged(cells) or earlier.get("limit") == plan.stopping.max_iterations:
                return cells
        own = replace(plan, stopping=plan.stopping.with_share(at_once / (n_folds - fold)))
        with Pool(-(-pool.threads // at_once)) as inner:
            cells = trial.run(fold, c_values, own, inner, watch)
        if plan.stopping.deadline == math.inf or _have_converged(cells):
            callback.save({"cells": cells, "limit": plan.stopping.max_iterations})
        return cells

    by_fold = []
    span = f"C from {c_values[0]:.10g} to {c_values[-1]:.10g}"
    with _hushed(), Pool(at_once) as outer:
        try:
            for fold, cells in enumerate(outer.map(run, range(n_folds), n_folds), 1):
                by_fold.append(cells)
                done = "the validation data" if trial.folds is None else f"fold {fold} of {n_folds}"
                log.info("%s: scored %s", span, done)
        finally:
            abandoned.set()
    return dict(zip(c_values, map(list, zip(*by_fold, strict=True)), strict=True))


def _have_converged(cells: list[Cell]) -> bool:
    return all(cell["converged"] for cell in cells)


def _checked(cells: Any, count: int) -> list[Cell]:
    if len(stored.of_type(cells, list)) != count:
        raise ValueError("a fold lacks some of its scores")
    for cell in cells:
        stored.real(cell["score"])
        stored.of_type(cell["converged"], bool)
        for gold, predicted, correct in cell.get("labels", {}).values():
            stored.whole(correct, 0, min(stored.whole(gold), stored.whole(predicted)))
    return list(cells)


@contextmanager
def _hushed() -> Iterator[None]:
    """Every fold would repeat the notices and warnings of the whole data."""
    package = logging.getLogger("svmstruct_py")
    levels = package.level, log.level
    log.setLevel(log.getEffectiveLevel())
    package.setLevel(logging.ERROR)
    try:
        yield
    finally:
        package.setLevel(levels[0])
        log.setLevel(levels[1])
