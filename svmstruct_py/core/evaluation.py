"""The result of scoring predictions, as text and as data."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.charts import Bars, LazyChart
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.io.table import table_lines


@dataclass(eq=False, repr=False)
class Counts:
    """For each label or kind of chunk: how many are true, predicted, and both.

    `roles`, such as "positive", stand after the names where people read them.
    """

    title: str
    names: Sequence[str]
    gold: Indices
    predicted: Indices
    correct: Indices
    roles: Sequence[str] = field(default=(), kw_only=True)

    @property
    def captions(self) -> Sequence[str]:
        both = zip(self.names, self.roles, strict=False)
        return [name if name == role else f"{name} ({role})" for name, role in both] or self.names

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
            for name, *shares, gold, predicted in zip(self.captions, *columns, strict=True)
        )
        heading = [self.title, "precision", "recall", "F1", "gold", "predicted"]
        return table_lines([heading, *rows], "<>>>>>")

    def data(self) -> dict[str, dict[str, float]]:
        keys = ("precision", "recall", "f1", "gold", "predicted", "correct")
        columns = (
            self.precision(),
            self.recall(),
            self.f1(),
            self.gold,
            self.predicted,
            self.correct,
        )
        rows = zip(self.names, *(column.tolist() for column in columns), strict=True)
        return {name: dict(zip(keys, row, strict=True)) for name, *row in rows}


class Mistake(NamedTuple):
    """A wrong part of an output, with its words if it has any. What one side lacks is None."""

    row: int
    gold: Any
    predicted: Any
    text: str | None = None


@dataclass(eq=False, repr=False)
class ByExample:
    """What the listing of errors and the bootstrap need. `starts` cuts the rows into examples.

    `measures` is given how many times each example counts.
    """

    starts: Indices
    measures: Callable[[Indices], Mapping[str, Any]]
    mistakes: Callable[[], Iterable[Mistake]]

    def __len__(self) -> int:
        return len(self.starts) - 1


@dataclass(eq=False, repr=False)
class Evaluation:
    """`ratios` names measures that are not fractions although the others are.

    `chart` works out what a plot shows, and `confusions` the counts by true and predicted label.
    They are called only where those are wanted. `lines` are the rows' in the gold file.
    """

    measures: dict[str, float]
    tables: Sequence[Counts] = ()
    ratios: Collection[str] = ()
    note: str = ""
    chart: LazyChart | None = field(default=None, compare=False, repr=False)
    confusions: Callable[[], dict[str, dict[str, int]]] | None = None
    examples: ByExample | None = None
    lines: Sequence[int] | Indices = ()

    @classmethod
    def of(cls, examples: ByExample, *rest: Any, **named: Any) -> "Evaluation":
        """Count each example once. The other arguments are the fields after `measures`."""
        measures = examples.measures(np.ones(len(examples), np.int64))
        plain = {name: float(value) for name, value in measures.items()}
        return replace(cls(plain, *rest, **named), examples=examples)

    def at(self, lines: Sequence[int] | Indices) -> "Evaluation":
        return replace(self, lines=lines)

    @property
    def fractions(self) -> list[str]:
        """Name the measures that are shown as percentages."""
        names = [name for name in self.measures if name not in self.ratios]
        return names if all(0 <= self.measures[name] <= 1 for name in names) else []

    def shown(self, name: str) -> str:
        value = self.measures.get(name, np.nan)
        return f"{100 * value:6.2f}%" if name in self.fractions else f"{value:.6g}"

    def text(self) -> str:
        """Return the tables, then the measures."""
        summary = table_lines(([name, self.shown(name)] for name in self.measures), "<<")
        blocks = [*(table.lines() for table in self.tables), summary, self.note.splitlines()]
        return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"

    def data(self) -> dict[str, Any]:
        """Return the measures, then the tables, fit for JSON."""
        tables: dict[str, Any] = {f"by_{table.title}": table.data() for table in self.tables}
        if self.confusions:
            tables["confusions"] = self.confusions()
        return self.measures | tables | self.measures
