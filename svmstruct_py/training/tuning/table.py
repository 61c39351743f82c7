"""The table of scores by C, and by γ."""

from typing import Any

from svmstruct_py.data_formats.io.table import table_lines

# The measures that are not shares.
RATIOS = ("r2", "lift", "mean_loss", "mean_absolute_error", "root_mean_squared_error")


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
    lines = table_lines(rows, ">" * len(rows[0]))
    lines[1 + table["c_values"].index(table["chosen"])] += "  <- best"
    if tried := table.get("by_gamma"):
        rows = [[f"{row['gamma']:.10g}", f"{row['c']:.10g}", shown(row["mean"])] for row in tried]
        above = table_lines([["gamma", "its C", table["measure"]], *rows], ">>>")
        above[1 + [row["gamma"] for row in tried].index(table["gamma"])] += "  <- best"
        lines = [*above, "", *lines]
    return "\n".join(lines) + "\n"
