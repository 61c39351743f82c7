"""SVMs that are a list of inequalities on the scores: classification, regression, preferences."""

from dataclasses import dataclass, replace

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.task import Hints, Margins, Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.vector.hinge_oracle import FreeBiasOracle, HingeOracle
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.features.kernels.spaces import Embedding
from svmstruct_py.problems.base import require_plain_rule

STRENGTH = 3.0


@dataclass(eq=False, repr=False)
class Inequalities:
    """Each asks that  sign * (f(first) - f(second)) >= bound,  and prices its slack at `cost`.

    `first` and `second` are lines. Without them, inequality i is about line i alone.
    """

    signs: Floats
    bounds: Floats
    costs: Floats
    first: Indices | None = None
    second: Indices | None = None

    def __len__(self) -> int:
        return len(self.signs)

    def rows(self, lines: FeatureRows) -> FeatureRows:
        if self.first is None:
            return lines
        if self.second is None:
            return lines.take(self.first)
        pairs = np.column_stack([self.first, self.second]).ravel()
        size = int(np.diff(lines.arrays()[0])[pairs].sum())
        require_memory(
            4 * size, "listing the pairs", Message("svm_rank_learn and {problem:rank} list none.")
        )
        both = lines.take(pairs)
        indptr, (indices, values) = both.arrays()[0], both.entries()
        values *= np.repeat(np.tile([1.0, -1.0], len(self)), np.diff(indptr))
        return FeatureRows(indptr[::2].copy(), indices, values, lines.n_features)

    def by_line(self, alphas: Floats, n_lines: int) -> Floats:
        """Return each line's coefficient in w."""
        beta = alphas * self.signs
        total = beta if self.first is None else np.bincount(self.first, beta, n_lines)
        if self.second is not None:
            total = total - np.bincount(self.second, beta, n_lines)
        return np.asarray(total, np.float64)


def classification(positive: Mask, costs: Floats, cost_factor: float) -> Inequalities:
    signs = np.where(positive, 1.0, -1.0)
    return Inequalities(signs, np.ones(len(signs)), costs * np.where(positive, cost_factor, 1))


def regression(targets: Floats, costs: Floats, cost_factor: float, tube: float) -> Inequalities:
    """The scores' floors in the order of the lines, and then their ceilings in reverse."""
    lines = np.concatenate([np.arange(len(targets)), np.arange(len(targets))[::-1]])
    is_floor = np.arange(len(lines)) < len(targets)
    sides = classification(is_floor, costs[lines], cost_factor)
    return replace(sides, bounds=sides.signs * targets[lines] - tube, first=lines)


def preferences(grades: Floats, queries: Indices, costs: Floats) -> Inequalities:
    """Each two lines of a query with different grades, in order, at the mean of their costs."""
    order = np.argsort(queries, kind="stable")
    n_later = np.searchsorted(queries[order], queries, "right") - np.argsort(order) - 1
    require_memory(8 * int(n_later.sum()), "listing the pairs", "svm_rank_learn lists none.")
    first = np.repeat(np.arange(len(order)), n_later)
    steps = np.arange(len(first)) - np.repeat(np.cumsum(n_later) - n_later, n_later)
    second = order[np.argsort(order)[first] + 1 + steps]
    first, second = (lines[grades[first] != grades[second]] for lines in (first, second))
    signs = np.sign(grades[first] - grades[second])
    return Inequalities(
        signs, np.ones(len(signs)), (costs[first] + costs[second]) / 2, first, second
    )


@dataclass(eq=False, repr=False)
class Hinges:
    """Makes the task  ½‖w‖² + C * unit * the mean of cost * slack.

    `bias` is the value of a constant feature, or 0. `margin` and `cost` are typical ones.
    """

    embedding: Embedding
    unit: float
    bias: float
    free: bool
    rule: Violation
    margin: float = 1.0
    cost: float = 1.0
    is_whole: bool = True  # and no shard, which may well have no cost

    def task(self, inequalities: Inequalities, start: Floats | None = None) -> Task:
        """`start` holds α to go on from."""
        rows, n = inequalities.rows(self.embedding.rows), len(inequalities)
        signs, bounds, costs = inequalities.signs, inequalities.bounds, inequalities.costs
        if self.is_whole and not costs.any():
            raise InputError("every example has cost 0.")
        margins = Margins(rows, signs, bounds, self.unit * costs / n, self.bias, self.free, start)
        if not self.free:
            oracle = HingeOracle(rows, signs, self.unit, self.bias, self.rule, bounds)
            structure = margins if self.rule == Violation() else None
            return Task(
                oracle, costs, self._scale(1), kernel=self.embedding.kernel(), structure=structure
            )

        require_plain_rule(self.rule, Message("{bias:free}"))
        whole = FreeBiasOracle(rows, signs, bounds, margins.weights)

        def set_intercept(weights: Floats, w: Floats) -> None:
            weights[-1] = whole.best_intercept(w)

        task = Task(whole, np.ones(1), self._scale(n), kernel=self.embedding.kernel())
        return replace(
            task, hints=Hints(large_cuts=True), structure=margins, complete=set_intercept
        )

    def shared_task(self, inequalities: Inequalities, starts: Indices) -> Task:
        """Inequalities starts[i] to starts[i + 1] share a slack, at the cost of the first.

        The embedding's rows must be in the order of the inequalities.
        """
        rows, signs, bounds = self.embedding.rows, inequalities.signs, inequalities.bounds
        oracle = HingeOracle(rows, signs, self.unit, self.bias, self.rule, bounds, starts)
        costs = inequalities.costs[starts[:-1]]
        return Task(oracle, costs, self._scale(1), kernel=self.embedding.kernel())

    def _scale(self, n_parts: int) -> Scale:
        unit = self.unit / n_parts
        squared_norm = unit**2 * self.embedding.variance
        return Scale(unit * self.margin, squared_norm, STRENGTH, n_parts * (n_parts > 1), self.cost)
