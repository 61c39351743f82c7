"""The result of scoring predictions, and its text form."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from svmstruct_py.core.charts import Bars, LazyChart
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.io.table import table_lines


@dataclass(eq=False, repr=False)
class Counts:
    """For each label or kind of chunk: how many are true, predicted, and both."""

    title: str
    names: Sequence[str]
    gold: Indices
    predicted: Indices
    correct: Indices

    def precision(self) -> Floats:
        return self.correct / np.maximum(self.predicted, 1)

    def recall(self) -> Floats:
        return self.correct / np.maximum(self.gold, 1)

    def f1(self) -> Floats:
        f1: Floats = 2 * self.correct / np.maximum(self.gold + self.predicted, 1)
        return f1

    def total(self) -> "Counts":
        sums = (counts.sum(keepdims=True) for counts in (self.gold, self.predicted, self.correct))
        return Counts(self.title, ["all"], *sums)

    def bars(self, limit: int = 30) -> Bars:
        """Return the labels that are true most often, with how often."""
        kept = np.argsort(-self.gold, kind="stable")[:limit]
        series = {"precision": self.precision(), "recall": self.recall(), "F1": self.f1()}
        part = f": the commonest {limit} of {len(self.names):,}" * (len(self.names) > limit)
        return Bars(
            f"By {self.title} (number true){part}",
            [f"{self.names[code]} ({self.gold[code]:,})" for code in kept],
            {name: values[kept] for name, values in series.items()},
        )

    def lines(self) -> list[str]:
        columns = (self.precision(), self.recall(), self.f1(), self.gold, self.predicted)
        rows = (
            [name, *(f"{100 * share:6.2f}" for share in shares), f"{gold:7d}", str(predicted)]
            for name, *shares, gold, predicted in zip(self.names, *columns, strict=True)
        )
        heading = [self.title, "precision", "recall", "F1", "gold", "predicted"]
        return table_lines([heading, *rows], "<>>>>>")


@dataclass(eq=False, repr=False)
class Evaluation:
    """`ratios` names measures that are not fractions although the others are.

    `chart` works out what a plot shows, and is called only for one.
    """

    measures: dict[str, float]
    tables: Sequence[Counts] = ()
    ratios: Collection[str] = ()
    note: str = ""
    chart: LazyChart | None = field(default=None, compare=False, repr=False)

    def text(self) -> str:
        """Return the tables, then the measures. Fractions are shown as percentages."""
        fractions = [name for name in self.measures if name not in self.ratios]
        if not all(0 <= self.measures[name] <= 1 for name in fractions):
            fractions = []
        rows = (
            [name, f"{100 * value:6.2f}%" if name in fractions else f"{value:.6g}"]
            for name, value in self.measures.items()
        )
        summary = table_lines(rows, "<<")
        blocks = [*(table.lines() for table in self.tables), summary, self.note.splitlines()]
        return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"
