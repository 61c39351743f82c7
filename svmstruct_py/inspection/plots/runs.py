"""Panels about training: the trace of a run, and the search for C."""

from collections.abc import Callable, Sequence

import numpy as np

from svmstruct_py.core.certificate import Iteration
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.inspection.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Axes,
    log_axis,
    number,
)

Trace = Sequence[Iteration]
MOST_MARKERS = 60


def panels_of(trace: Trace) -> list[Callable[[Axes, Trace], None]]:
    if not trace:
        return [_draw_nothing]
    if trace[-1].mistakes is not None:
        return [_draw_mistakes]
    has_gap = any(step.primal is not None and step.primal > (step.dual or 0) for step in trace)
    return [_draw_bounds, _draw_gap] if has_gap else [_draw_bounds]


def draw_search(
    axes: Axes,
    cs: Sequence[float],
    means: Sequence[float],
    fold_scores: Sequence[Sequence[float]],
    measure: str,
    chosen: float | None,
) -> None:
    order = np.argsort(cs)
    x, y = np.array(cs, float)[order], np.array(means, float)[order]
    n_folds = len(fold_scores)
    for fold, scores in enumerate(fold_scores if n_folds > 1 else []):
        label = None if fold else "each fold"
        axes.plot(x, np.array(scores, float)[order], color=GREY, lw=0.8, alpha=0.6, label=label)
    label = f"mean of {n_folds} folds" if n_folds > 1 else "held out"
    axes.plot(x, y, "o-", color=BLUE, markersize=4, label=label)
    if chosen is not None:
        axes.axvline(chosen, color=RED, linestyle="--", label=f"chosen: {number(chosen)}")
    log_axis(axes.xaxis)
    title = "Choice of C" + " (each label has its own)" * (chosen is None)
    axes.set(title=title, xlabel="C", ylabel=measure)
    axes.legend()


def _draw_nothing(axes: Axes, _: Trace) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, "This run had no iterations to draw.", ha="center", va="center")


def _draw_mistakes(axes: Axes, trace: Trace) -> None:
    _line(axes, _column(trace, "iteration"), _column(trace, "mistakes"), color=BLUE)
    axes.set(title="Mistakes on the training data", xlabel="pass", ylabel="examples", ylim=0)
    axes.locator_params(integer=True, min_n_ticks=1)


def _draw_bounds(axes: Axes, trace: Trace) -> None:
    """Early bounds are far out, so the view stays near the last ones."""
    seconds, primal, dual = (_column(trace, name) for name in ("seconds", "primal", "dual"))
    for name, values, colour in (("primal", primal, BLUE), ("dual", dual, ORANGE)):
        if np.isfinite(values[-1]):
            name += f": {values[-1]:.6g}"
        _line(axes, seconds, values, color=colour, label=name)
    is_sum = trace[-1].finished is not None
    top = 2.5 * primal[-1]
    if top > 0 and not is_sum:
        low, high = axes.get_ylim()
        highest = min(np.nanmax(primal), top)
        lowest = max(np.nanmin(dual), min(dual[-1], 0))
        if highest > lowest:
            margin = (highest - lowest) / 20
            axes.set_ylim(max(low, lowest - margin), min(high, highest + margin))
    title = "Objective, summed over the labels finished" if is_sum else "Objective"
    axes.set(title=title, xlabel="seconds", xlim=0)
    axes.legend()


def _draw_gap(axes: Axes, trace: Trace) -> None:
    seconds, allowed = _column(trace, "seconds"), _column(trace, "allowed_gap")
    gap = _column(trace, "primal") - _column(trace, "dual")
    _line(axes, seconds, np.where(gap > 0, gap, np.nan), color=GREEN, label="primal − dual")
    if (allowed > 0).any():
        allowed[allowed <= 0] = np.nan
        marker = "_" if len(trace) == 1 else ""
        axes.plot(seconds, allowed, "--", marker=marker, color=GREY, label="small enough to stop")
    log_axis(axes.yaxis)
    axes.set(title="Gap" + ", which ends at 0" * bool(gap[-1] <= 0), xlabel="seconds", xlim=0)
    axes.legend()


def _column(trace: Trace, name: str) -> Floats:
    values = np.array([getattr(step, name) for step in trace], float)
    return np.where(np.isfinite(values), values, np.nan)


def _line(axes: Axes, x: Floats, y: Floats, **style: str) -> None:
    is_short = np.isfinite(y).sum() <= MOST_MARKERS
    axes.plot(x, y, marker="o" if is_short else "", markersize=3, **style)
