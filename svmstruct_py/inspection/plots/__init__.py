"""Pictures of a run or of its result. matplotlib is imported only when one is asked for."""

from collections.abc import Mapping, Sequence
from typing import Any

from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.inspection.plots import results, runs
from svmstruct_py.inspection.plots.canvas import check, drawing

__all__ = ["check", "evaluation", "learning", "training", "tuning"]


def learning(path: str, trace: Sequence[Iteration], table: Mapping[str, Any] | None) -> None:
    """Draw a run, with its choice of C if there is a `table` of that."""
    if table is None:
        training(path, trace)
        return
    folds = table["scores"] if table["folds"] else []
    chosen = None if "c_by_label" in table else table["chosen"]
    tuning(path, table["c_values"], table["means"], folds, table["measure"], chosen, trace)


def training(path: str, trace: Sequence[Iteration]) -> None:
    """Draw a run's bounds and their gap over time, or the perceptron's mistakes."""
    panels = runs.panels_of(trace)
    with drawing(path) as canvas:
        for draw, axes in zip(panels, canvas.panels(len(panels)), strict=True):
            draw(axes, trace)


def tuning(
    path: str,
    cs: Sequence[float],
    means: Sequence[float],
    fold_scores: Sequence[Sequence[float]],
    measure: str,
    chosen: float | None,
    trace: Sequence[Iteration],
) -> None:
    """Draw the held-out `measure` by C, and the final run beside it.

    `fold_scores` has a list like `means` for each fold, or is empty. `chosen` is None if
    each label has its own C.
    """
    panels = runs.panels_of(trace) if trace else []
    with drawing(path) as canvas:
        first, *others = canvas.panels(1 + len(panels))
        runs.draw_search(first, cs, means, fold_scores, canvas.text(measure), chosen)
        for draw, axes in zip(panels, others, strict=True):
            draw(axes, trace)


def evaluation(path: str, result: Evaluation) -> None:
    """Draw the chart that suits the problem."""
    if result.chart is None:
        raise UsageError(
            Message("{plot} has nothing to draw: this problem reports only its measures.")
        )
    chart = result.chart()
    with drawing(path) as canvas:
        results.draw(canvas, chart)
