"""The oracle and the scale of each binary loss, as in SVM-perf (Joachims 2005)."""

from dataclasses import dataclass, replace

import numpy as np

from svmstruct_py.cython_ext import table_loss
from svmstruct_py.cython_ext.arrays import Floats, Mask
from svmstruct_py.cython_ext.hinge_oracle import FreeBiasOracle, HingeOracle
from svmstruct_py.cython_ext.oracle import Oracle
from svmstruct_py.cython_ext.pair_oracle import PairOracle
from svmstruct_py.cython_ext.sample_oracle import AveragePrecisionOracle, TableOracle
from svmstruct_py.engine import Margins, Task
from svmstruct_py.kernels.spaces import Embedding
from svmstruct_py.objective import Scale, Violation
from svmstruct_py.problems.base import require_plain_rule

WRONG = 100.0
HINGE_STRENGTH, TABLE_STRENGTH, SORTING_STRENGTH = 3.0, 10.0, 1.0
SAMPLE_EPSILON = 0.1


@dataclass(frozen=True)
class Sample:
    """`bias` is the value of the constant feature, or 0."""

    embedding: Embedding
    positive: Mask
    bias: float
    rule: Violation
    summary: str = ""

    @property
    def counts(self) -> tuple[int, int]:
        n_positives = int(np.count_nonzero(self.positive))
        return n_positives, len(self.positive) - n_positives

    def task(self, oracle: Oracle, costs: Floats, scale: Scale) -> Task:
        return Task(oracle, costs, scale, True, self.summary, matrix=self.embedding.matrix)

    def as_one_example(self, oracle: Oracle, scale: Scale, epsilon: float | None) -> Task:
        task = self.task(oracle, np.ones(1), replace(scale, n_parts=len(self.positive)))
        return replace(task, large_cuts=True, epsilon=epsilon)


def hinge_task(sample: Sample, costs: Floats, free: bool) -> Task:
    rows, n = sample.embedding.rows, len(costs)
    signs = np.where(sample.positive, 1.0, -1.0)
    margins = Margins(rows, signs, np.ones(n), WRONG * costs / n, sample.bias, free)
    if not free:
        scale = Scale(WRONG, WRONG**2 * sample.embedding.variance, HINGE_STRENGTH)
        task = sample.task(HingeOracle(rows, signs, WRONG, sample.bias, sample.rule), costs, scale)
        return replace(task, margins=margins if sample.rule == Violation() else None)

    require_plain_rule(sample.rule, "--bias free")
    oracle = FreeBiasOracle(rows, signs, margins.bounds, margins.weights)

    def set_intercept(weights: Floats, w: Floats) -> None:
        oracle.most_violated(0, w)
        weights[-1] = oracle.intercept

    scale = table_scale(sample.embedding, WRONG / n, HINGE_STRENGTH)
    task = sample.as_one_example(oracle, scale, None)
    return replace(task, margins=margins, complete=set_intercept)


def table_task(sample: Sample, loss: table_loss.TableLoss, typical: float) -> Task:
    """`typical` is the loss of one mistake."""
    oracle = TableOracle(sample.embedding.rows, sample.positive, sample.bias, loss, sample.rule)
    return sample.as_one_example(oracle, table_scale(sample.embedding, typical), SAMPLE_EPSILON)


def table_scale(embedding: Embedding, typical: float, strength: float = TABLE_STRENGTH) -> Scale:
    return Scale(typical, (WRONG / embedding.rows.n_rows) ** 2 * embedding.variance, strength)


def named_loss(
    name: str, n_positives: int, n_negatives: int, beta: float | None, k: int | None
) -> tuple[table_loss.TableLoss, float]:
    """Return a loss over the table, and its value for one typical mistake.

    At a depth k, precision, recall and lift all rise with the positives among the best k.
    A search over tables needs the form of precision up to k = P, and that of recall beyond.
    """
    counts, per_positive = (n_positives, n_negatives), WRONG / n_positives
    if name == "error-rate":
        return table_loss.ErrorRate(*counts), WRONG / sum(counts)
    if name == "zero-one":
        return table_loss.ZeroOne(*counts), 1.0
    if name in ("f1", "f-beta"):
        return table_loss.FScore(*counts, beta or 1.0), per_positive / 2
    if name == "prbep":
        return table_loss.Recall(*counts, n_positives, n_positives), per_positive
    assert k is not None
    if k < n_positives or (k == n_positives and name != "recall-at-k"):
        return table_loss.Precision(*counts, k), per_positive
    return table_loss.Recall(*counts, 0, k), per_positive


def sorting_task(sample: Sample, name: str) -> Task:
    require_plain_rule(sample.rule, f"--loss {name}")
    rows, (n_positives, n_negatives) = sample.embedding.rows, sample.counts
    unit = WRONG / (n_positives * n_negatives)
    oracle: Oracle
    if name == "roc-area":
        starts, levels = np.array([0, rows.n_rows]), sample.positive.astype(np.int32)
        oracle, typical = PairOracle(rows, starts, levels, np.array([unit])), unit
    else:
        oracle, typical = AveragePrecisionOracle(rows, sample.positive), WRONG / n_positives**2
    strength = SORTING_STRENGTH * (1 / n_positives + 1 / n_negatives)
    scale = Scale(typical, 2 * unit**2 * sample.embedding.variance, strength)
    return sample.as_one_example(oracle, scale, SAMPLE_EPSILON)


def with_break_even_bias(task: Task, sample: Sample) -> Task:
    """Where the loss ignores the bias, let as many training rows score above 0 as are positive."""

    def set_bias(weights: Floats, w: Floats) -> None:
        scores, n_negatives = (
            np.sort(sample.embedding.rows.scores(w[:-1], 1)[:, 0]),
            sample.counts[1],
        )
        weights[-1] = -scores[n_negatives - 1 : n_negatives + 1].mean() / sample.bias

    return replace(task, complete=set_bias) if sample.bias else task
