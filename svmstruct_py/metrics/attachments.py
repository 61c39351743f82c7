"""Attachment scores, as the Universal Dependencies scorer counts them."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from svmstruct_py.core.charts import Bars
from svmstruct_py.core.evaluation import ByExample, Counts, Evaluation, Mistake
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.data_formats.io.table import table_lines
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.metrics.classes import confusions

# By word: its head, and its relation.
Arcs = tuple[Codes, Coded]


@dataclass(eq=False, repr=False)
class Attachments(Counts):
    """A word is `attached` if it has the right head, and `correct` if its relation is right too."""

    attached: Indices = field(kw_only=True)

    def scores(self) -> dict[str, Floats]:
        """Return the scores of the words that truly have each relation."""
        return {"uas": self.attached / np.maximum(self.gold, 1), "las": self.recall()}

    def bars(self, limit: int = 30) -> Bars:
        bars, kept = super().bars(limit), np.argsort(-self.gold, kind="stable")[:limit]
        bars.series = {name.upper(): values[kept] for name, values in self.scores().items()}
        return bars

    def lines(self) -> list[str]:
        columns = (*self.scores().values(), self.precision(), self.f1(), self.gold, self.predicted)
        rows = (
            [name, *(f"{100 * share:6.2f}" for share in shares), f"{gold:7d}", str(predicted)]
            for name, *shares, gold, predicted in zip(self.names, *columns, strict=True)
        )
        heading = [self.title, "UAS", "LAS", "precision", "F1", "gold", "predicted"]
        return table_lines([heading, *rows], "<>>>>>>")

    def data(self) -> dict[str, dict[str, float]]:
        scores = self.scores()
        return {
            name: {key: float(values[at]) for key, values in scores.items()} | row
            for at, (name, row) in enumerate(super().data().items())
        }


def score_attachments(
    gold: Arcs, predicted: Arcs, starts: Indices, words: Coded | None = None
) -> Evaluation:
    """Punctuation counts, and a relation's subtype, after its colon, does not."""
    both = Coded.join([gold[1], predicted[1]]).compacted()
    plain = [unicodedata.normalize("NFC", name.partition(":")[0]) for name in both.names]
    numbers = {name: number for number, name in enumerate(sorted({*plain}))}
    true, found = np.array([numbers[name] for name in plain], np.int32)[both.codes].reshape(2, -1)
    is_attached, names, lengths = gold[0] == predicted[0], list(numbers), np.diff(starts)
    is_right = is_attached & (true == found)
    attached, right = (np.diff(np.append(0, x.cumsum())[starts]) for x in (is_attached, is_right))

    def measures(times: Indices) -> dict[str, float]:
        n_words = max(int(times @ lengths), 1)
        return {
            "uas": int(times @ attached) / n_words,
            "las": int(times @ right) / n_words,
            "exact_match": float(np.average(right == lengths, weights=times)),
        }

    def mistakes() -> Iterator[Mistake]:
        for row in np.flatnonzero(~is_right).tolist():
            arcs = (f"{h[row]}:{r.names[r.codes[row]]}" for h, r in (gold, predicted))
            yield Mistake(
                row, next(arcs), next(arcs), words.names[words.codes[row]] if words else None
            )

    samples = true, found, true[is_right], true[is_attached]
    n_true, n_found, n_right, n_attached = (np.bincount(x, minlength=len(names)) for x in samples)
    table = Attachments("relation", names, n_true, n_found, n_right, attached=n_attached)
    return Evaluation.of(
        ByExample(starts, measures, mistakes),
        [table],
        chart=table.bars,
        confusions=lambda: confusions(names, true, found),
    )
