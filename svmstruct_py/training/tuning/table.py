"""The table of scores by C, and which way a measure is better."""

from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.errors import HookError, UsageError
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.plugins.problem import Problem

# Of the built-in problems' measures, those that are not shares, and those that should be small.
RATIOS = ("r2", "lift", "mean_loss", "mean_absolute_error", "root_mean_squared_error")
LOWER_IS_BETTER = (
    "crossing_brackets",
    "fallback_trees",
    "hamming_loss",
    "mean_absolute_error",
    "mean_loss",
    "root_mean_squared_error",
    "swapped_pairs",
)
EVERY_PLUGIN = {"accuracy": True, "mean_loss": False}


def sign_of(problem: Problem[Any, Any], measure: str) -> int:
    """Return 1 if more of a measure is better, and -1 if less is."""
    if isinstance(problem, BatchProblem):
        return -1 if measure in LOWER_IS_BETTER else 1
    declared = problem.greater_is_better
    if not isinstance(declared, Mapping) or not all(type(v) is bool for v in declared.values()):
        raise HookError("greater_is_better must map the names of measures to True or False.")
    if measure not in (known := {**EVERY_PLUGIN, **declared}):
        raise UsageError(
            f"--measure {measure}: the problem {problem.name} does not say which way that is "
            f'better.\nGive its class greater_is_better = {{"{measure}": True}}, or False, '
            f"or choose one of {', '.join(known)}."
        )
    return 1 if known[measure] else -1


def table_text(table: dict[str, Any]) -> str:
    """`table` is the entry "tuning" of `Model.training`."""
    folds, means = table["scores"], table["means"]
    is_fraction = all(0 <= mean <= 1 for mean in means) and table["measure"] not in RATIOS

    def shown(score: float) -> str:
        return f"{100 * score:.2f}%" if is_fraction else f"{score:.6g}"

    rows = [["C", table["measure"], *(["lowest", "highest"] * (len(folds) > 1))]]
    for k, (c, mean) in enumerate(zip(table["c_values"], means, strict=True)):
        ends = [end(fold[k] for fold in folds) for end in (min, max)] * (len(folds) > 1)
        rows.append([f"{c:.10g}", *map(shown, [mean, *ends])])
    if by_label := list(table.get("c_by_label", {}).values()):
        counts = ["labels", *(str(by_label.count(c)) for c in table["c_values"])]
        rows = [[*row, count] for row, count in zip(rows, counts, strict=True)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
    lines[1 + table["c_values"].index(table["chosen"])] += "  <- best"
    return "\n".join(lines) + "\n"
