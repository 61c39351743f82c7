"""The pictures of `metrics.charts`."""

from itertools import cycle
from typing import Any

import numpy as np

from svmstruct_py.core.charts import Bars, Chart, Confusion, Curves, Histogram, Scatter
from svmstruct_py.inspection.plots.canvas import BLUE, COLOURS, GREY, RED, Canvas

LETTER = 0.085  # inches
MOST_VECTOR_POINTS = 5000


def draw(canvas: Canvas, chart: Chart) -> None:
    match chart:
        case Confusion():
            _draw_confusion(canvas, chart)
        case Curves():
            _draw_curves(canvas, chart)
        case Bars():
            _draw_bars(canvas, chart)
        case Scatter():
            _draw_scatter(canvas, chart)
        case Histogram():
            _draw_histogram(canvas, chart)


def _draw_confusion(canvas: Canvas, chart: Confusion) -> None:
    """A cell's shade is its share of the row, by its square root so that rare mistakes show."""
    from matplotlib.colors import PowerNorm

    names, n = [canvas.text(name, 30) for name in chart.names], len(chart.names)
    longest = max(map(len, names))
    cell = max(3.2 / n, 0.3)
    side, is_upright = n * cell + longest * LETTER + 1, longest * LETTER < cell
    (axes,) = canvas.panels(1, side + 1, side - longest * LETTER * is_upright + 0.2)
    shares = 100 * chart.counts / np.maximum(chart.counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(n + 1) - 0.5
    shades = PowerNorm(0.5, 0, 100)
    mesh = axes.pcolormesh(edges, edges, shares, cmap="Blues", norm=shades, ec="white", lw=0.5)
    for row, column in np.argwhere(chart.counts):
        count = int(chart.counts[row, column])
        axes.text(
            column,
            row,
            _short(count) if cell < 0.7 else f"{count:,}",
            color="white" if shares[row, column] > 40 else "black",
            fontsize=min(22 * cell, 11),
            ha="center",
            va="center",
            in_layout=False,
        )
    axes.set_xticks(range(n), names, rotation=0 if is_upright else 90)
    axes.set_yticks(range(n), names)
    title = "Confusion matrix" + f", with {chart.n_merged:,} rare labels as one" * bool(
        chart.n_merged
    )
    axes.set(title=title, xlabel="predicted", ylabel="true", ylim=(n - 0.5, -0.5))
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    canvas.figure.colorbar(
        mesh,
        label="% of the true label",
        ticks=[0, 1, 5, 10, 25, 50, 75, 100],
        shrink=min(1, 5 / side),
        pad=0.2 / side,
    )


def _short(count: int) -> str:
    if count >= 999_500:
        return f"{count / 1e6:.{int(count < 9_950_000)}f}M"
    return f"{count / 1e3:.0f}k" if count >= 10_000 else str(count)


def _draw_curves(canvas: Canvas, chart: Curves) -> None:
    (axes,) = canvas.panels(1, 5.6, 5 + 0.2 * len(chart.curves))
    lines: list[Any] = []
    names = []
    for curve, colour in zip(chart.curves, cycle(COLOURS)):
        x, y = (
            100 * np.append(0, curve.recall),
            100 * np.append(curve.precision[0], curve.precision),
        )
        width = 1 if lines else 2
        lines += axes.step(x, y, where="pre", color=colour, lw=width, zorder=2 + width)
        names.append(f"{canvas.text(curve.name, 56)}: area {100 * curve.average_precision():.1f}%")
    if chart.decision:
        recall, precision = (100 * value for value in chart.decision)
        lines += axes.plot(
            recall, precision, "o", color="black", markeredgecolor="white", ms=8, zorder=5
        )
        names.append(f"as predicted: precision {precision:.1f}%, recall {recall:.1f}%")
    if chart.chance is not None:
        lines.append(axes.axhline(100 * chart.chance, color=GREY, linestyle=":"))
        names.append("a random order")
    axes.set(title=chart.title, xlabel="recall (%)", ylabel="precision (%)")
    axes.set(xlim=(-2, 102), ylim=(-2, 102))
    # Set afterwards, since a legend leaves out a name that starts with an underscore.
    legend = canvas.figure.legend(lines, ["-"] * len(lines), loc="outside lower center")
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def _draw_bars(canvas: Canvas, chart: Bars) -> None:
    names, n_series = [canvas.text(name) for name in chart.names], len(chart.series)
    width = 5.5 + LETTER * max(map(len, names), default=0)
    (axes,) = canvas.panels(1, width, 1.5 + (0.06 + 0.12 * n_series) * max(len(names), 2))
    rows, thickness = np.arange(len(names)), 0.8 / n_series
    for place, (name, values) in enumerate(chart.series.items()):
        middles, colour = rows - 0.4 + (place + 0.5) * thickness, COLOURS[place % len(COLOURS)]
        bars = axes.barh(middles, 100 * values, thickness, color=colour, label=name)
        axes.bar_label(
            bars, [f"{100 * v:.1f}" if v >= 0 else "" for v in values], padding=2, size=7
        )
    axes.set_yticks(rows, names)
    longest = np.nanmax([*chart.series.values()], initial=0)
    end = 115 * longest if 0 < longest < 0.5 else 107
    axes.set(title=chart.title, xlabel="%", xlim=(0, end), ylim=(max(len(names), 1) - 0.5, -0.5))
    axes.grid(False, axis="y")
    if names:
        canvas.figure.legend(loc="outside lower center", ncols=n_series)


def _draw_scatter(canvas: Canvas, chart: Scatter) -> None:
    (axes,) = canvas.panels(1, 5.2, 5.2)
    n = len(chart.gold)
    axes.plot(
        chart.gold,
        chart.predicted,
        "o",
        color=BLUE,
        markersize=4 if n <= MOST_VECTOR_POINTS else 2,
        markeredgewidth=0,
        alpha=float(np.clip(15 / n**0.5, 0.05, 0.8)),
        rasterized=n > MOST_VECTOR_POINTS,
    )
    limits = [*axes.get_xlim(), *axes.get_ylim()]
    both = min(limits), max(limits)
    axes.plot(both, both, color=GREY, linestyle=":", label="no error")
    axes.set(title="Predicted and true values", xlabel="true", ylabel="predicted")
    axes.set(xlim=both, ylim=both)
    axes.legend(loc="upper left")


def _draw_histogram(canvas: Canvas, chart: Histogram) -> None:
    (axes,) = canvas.panels(1)
    axes.hist(100 * chart.fractions, np.linspace(0, 100, 21), color=BLUE, edgecolor="white")
    mean = 100 * chart.fractions.mean()
    axes.axvline(mean, color=RED, linestyle="--", label=f"mean: {mean:.1f}%")
    title = f"{chart.things.capitalize()} by {chart.measure}"
    axes.set(title=title, xlabel=f"{chart.measure} (%)", ylabel=chart.things)
    axes.locator_params("y", integer=True)
    axes.legend()
