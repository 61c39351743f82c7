"""A model's summary, for reading."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, zip_longest
from typing import Any

from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.table import table_lines, width_of
from svmstruct_py.data_formats.io.tsv import printable
from svmstruct_py.features.kernels.items import described
from svmstruct_py.inspection.summary import BY_LABEL, EVERY

WIDTH, INDENT = 100, "  "
VECTOR_WIDTH = 70
# Holds a setting and its value together while a list is wrapped. `printable` lets none through.
GLUE = "\0"

Weights = Sequence[Mapping[str, Any]]
Rows = Sequence[Sequence[str]]


def summary_text(summary: Mapping[str, Any]) -> str:
    blocks = [_heading(summary), _tuning(summary["training"].get("tuning"))]
    if parts := summary["certificates"]:
        keys = ("c", "primal", "dual", "converged", "iterations")
        rows = [list(map(_value, [name, *map(own.get, keys)])) for name, own in parts.items()]
        blocks.append(["Certificates by label", *_columns([["label", *keys], *rows], "<>>>>>")])
    for name, table in summary["tables"].items():
        blocks += _table(name, table)
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def _heading(summary: Mapping[str, Any]) -> list[str]:
    training = {key: value for key, value in summary["training"].items() if key != "tuning"}
    fields = {
        "Problem": printable(summary["problem"]) + ("" if summary["builtin"] else " (a plug-in)"),
        "Settings": _pairs(summary["settings"]),
        "Training": _pairs({"c": summary["certificate"]["c"]} | training),
        "Certificate": _certificate(summary["certificate"]),
        "Kernel": printable(described(summary["kernel"])) if summary["kernel"] else "",
        "Weights": f"{summary['size']:,}, of which {summary['nonzero']:,} are not 0",
    }
    return [line for title, text in fields.items() for line in _wrap(f"{title:<13}", text)]


def _wrap(title: str, text: str) -> list[str]:
    wrapper = textwrap.TextWrapper(
        WIDTH, title, " " * len(title), break_long_words=False, break_on_hyphens=False
    )
    return [line.replace(GLUE, " ") for line in wrapper.wrap(text)]


def _pairs(fields: Mapping[str, Any]) -> str:
    """Leave out what is not set, and what is more than one value."""
    return ", ".join(
        printable(key.replace("_", "-")) + ("" if value is True else GLUE + _value(value))
        for key, value in fields.items()
        if isinstance(value, str | int | float) and value is not False
    )


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.7g}" if isinstance(value, float) else printable(str(value))


def _certificate(fields: Mapping[str, Any]) -> str:
    if fields["kind"] == "none":
        return "none"
    primal, dual = fields["primal"], fields["dual"]
    return (
        f"{printable(fields['kind'])}: primal {primal:.7g}, dual {dual:.7g}, "
        f"gap {max(primal - dual, 0) / (abs(primal) or 1):.2%}; "
        f"{'converged' if fields['converged'] else 'stopped'} after "
        f"{counted(fields['iterations'], 'iteration')}"
    )


def _tuning(tuning: Any) -> list[str]:
    match tuning:
        case {"measure": str(measure), "c_values": [*values], "means": [*means], "chosen": chosen}:
            folds = tuning.get("folds")
            how = f"{_value(folds)}-fold cross-validation" if folds else "a validation set"
            rows = [
                [_value(c), _value(mean), "<- best" * (c == chosen)]
                for c, mean in zip(values, means, strict=False)
            ]
            return [f"Choice of C, by {how}", *_columns([["c", _value(measure), ""], *rows], ">><")]
    return []


def _table(name: str, table: Mapping[str, Any]) -> Iterator[list[str]]:
    if not (weights := table["weights"]):
        return
    title = name.replace("-", " ").capitalize()
    if table["shown"] == EVERY:
        yield [title, *_grid(weights, table["labels"])]
    elif table["shown"] == BY_LABEL:
        for label, own in groupby(weights, lambda weight: weight["label"]):
            yield [f"{title} for {printable(label)}" if label else title, *_ranks(list(own), False)]
    else:
        yield [title, *_ranks(weights, True)]


def _ranks(weights: Weights, with_labels: bool) -> list[str]:
    """Put the highest beside the lowest, if there is room."""
    rows = []
    for weight in weights:
        name = weight["feature"]
        if "vector" in weight:
            entries = " ".join(f"{key}:{value:.4g}" for key, value in weight["vector"].items())
            cut = entries[:VECTOR_WIDTH].rpartition(" ")[0] + " ..."
            name = f"#{name}  {entries if len(entries) <= VECTOR_WIDTH else cut}"
        elif with_labels and weight["label"]:
            name += f"  =>  {weight['label']}"
        rows.append([_weight(weight["weight"]), name])
    half = (len(rows) + 1) // 2
    sides = zip_longest(rows[:half], rows[half:][::-1], fillvalue=["", ""])
    beside = _columns([[*high, "", *low] for high, low in sides], "><<><")
    return beside if max(map(width_of, beside)) <= WIDTH else _columns(rows, "><")


def _grid(weights: Weights, labels: Sequence[str]) -> list[str]:
    """Wrap a wide table, some columns at a time."""
    cells = {(weight["feature"], weight["label"]): weight["weight"] for weight in weights}
    features = list(dict.fromkeys(feature for feature, _ in cells))
    left = ["", *map(printable, features)]
    room = WIDTH - len(INDENT) - max(map(width_of, left))
    blocks: list[list[list[str]]] = []
    used = room
    for label in labels:
        column = [printable(label)]
        column += [_weight(cells[f, label]) if (f, label) in cells else "." for f in features]
        width = max(map(width_of, column)) + len(INDENT)
        if used + width > room:
            blocks.append([left])
            used = 0
        blocks[-1].append(column)
        used += width
    return [
        line
        for block in blocks
        for line in _columns(list(zip(*block, strict=True)), "<" + ">" * len(block))
        if line
    ]


def _weight(weight: float) -> str:
    return f"{weight:+.3f}" if 0.01 <= abs(weight) < 1e5 else f"{weight:+.1e}"


def _columns(rows: Rows, alignments: str) -> list[str]:
    return table_lines(rows, alignments, INDENT)
