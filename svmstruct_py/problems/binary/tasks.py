"""The oracle and the scale of each loss over the whole sample, as in SVM-perf (Joachims 2005)."""

from dataclasses import dataclass, replace

import numpy as np

from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.task import Hints, Task
from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.inference.vector import table_loss
from svmstruct_py.cython_ext.inference.vector.pair_oracle import PairOracle
from svmstruct_py.cython_ext.inference.vector.sample_oracle import QuantificationOracle, TableOracle
from svmstruct_py.cython_ext.inference.vector.split_oracle import AveragePrecisionOracle
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.features.kernels.spaces import Embedding
from svmstruct_py.problems.base import require_plain_rule

WRONG = 100.0
TABLE_STRENGTH, SORTING_STRENGTH = 10.0, 1.0
SAMPLE_EPSILON = 0.1


@dataclass(eq=False, repr=False)
class Sample:
    """`bias` is the value of the constant feature, or 0."""

    embedding: Embedding
    positive: Mask
    bias: float
    rule: Violation

    @property
    def counts(self) -> tuple[int, int]:
        n_positives = int(np.count_nonzero(self.positive))
        return n_positives, len(self.positive) - n_positives

    def task(self, oracle: Oracle, scale: Scale) -> Task:
        """The whole sample is the one example."""
        scale = replace(scale, n_parts=len(self.positive))
        hints = Hints(large_cuts=True, epsilon=SAMPLE_EPSILON)
        return Task(oracle, np.ones(1), scale, kernel=self.embedding.kernel(), hints=hints)


def table_task(sample: Sample, loss: table_loss.TableLoss, typical: float) -> Task:
    """`typical` is the loss of one mistake."""
    oracle = TableOracle(sample.embedding.rows, sample.positive, sample.bias, loss, sample.rule)
    return replace(sample.task(oracle, table_scale(sample.embedding, typical)), structure=oracle)


def quantification_task(sample: Sample, name: str, beta: float | None) -> Task:
    """The default C and -e follow the loss's size, which that of one mistake would belie."""
    counts, embedding = sample.counts, sample.embedding
    loss = table_loss.Quantification(*counts, name, beta or 1.0)
    oracle = QuantificationOracle(embedding.rows, sample.positive, sample.bias, loss, sample.rule)
    worst = np.array([loss.value(counts[0], 0), loss.value(0, counts[1])])
    task = sample.task(oracle, table_scale(embedding, float(np.mean(worst / counts))))
    hints = task.hints._replace(epsilon=SAMPLE_EPSILON * float(worst.max()) / WRONG)
    return replace(task, structure=oracle, hints=hints)


def table_scale(embedding: Embedding, typical: float) -> Scale:
    return Scale(typical, (WRONG / embedding.rows.n_rows) ** 2 * embedding.variance, TABLE_STRENGTH)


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
    require_plain_rule(sample.rule, Message("{loss:{}}", name))
    rows, (n_positives, n_negatives) = sample.embedding.rows, sample.counts
    unit = WRONG / (n_positives * n_negatives)
    oracle: Oracle
    if name == "roc-area":
        levels, costs = sample.positive.astype(np.int32), np.ones(rows.n_rows)
        oracle = PairOracle(rows, np.array([0, rows.n_rows]), levels, np.array([unit]), costs)
    else:
        oracle = average_precision_oracle(rows, sample.positive)
    typical = unit if name == "roc-area" else WRONG / n_positives**2
    strength = SORTING_STRENGTH * (1 / n_positives + 1 / n_negatives)
    scale = Scale(typical, 2 * unit**2 * sample.embedding.variance, strength)
    return sample.task(oracle, scale)


def average_precision_oracle(rows: FeatureRows, positive: Mask) -> Oracle:
    """The sample is one group with one split."""
    n = rows.n_rows
    places, weights = np.where(positive, 0, n), WRONG * (np.arange(n) == np.sum(positive))
    return AveragePrecisionOracle(rows, np.array([0, n]), places, weights)


def with_break_even_bias(task: Task, sample: Sample) -> Task:
    """Where the loss ignores the bias, let as many training rows score above 0 as are positive."""

    def set_bias(weights: Floats, w: Floats) -> None:
        scores = np.sort(sample.embedding.rows.scores(w[:-1], 1)[:, 0])
        n_negatives = sample.counts[1]
        weights[-1] = -scores[n_negatives - 1 : n_negatives + 1].mean() / sample.bias

    return replace(task, complete=set_bias) if sample.bias else task
