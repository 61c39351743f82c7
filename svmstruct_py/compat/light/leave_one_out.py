"""Which training examples would be wrong after training without them. A score of 0 is an error.

Give one example the target 0, and let its α go below 0. The dual is concave in that α, and its
slope is minus the example's margin. So the example is right without its own α if and only if the
optimum has that α below 0. A few steps from the solution, among the rows near the margin, settle
this: either they reach the optimum, or they pass the primal, which bounds the dual at α = 0.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.objective import dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Fit, Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.kernels.points import Points
from svmstruct_py.cython_ext.solvers.box import Box
from svmstruct_py.features.kernels.kernel import Kernel
from svmstruct_py.problems.vector.inequalities import Hinges, Inequalities
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve

MOST_TOLERANCE = 0.001
# The tolerance holds for an example with this margin, and follows the margin between two factors.
CLEAR_MARGIN, FINEST, COARSEST = 0.05, 0.01, 10
# The rows on the margin are joined by some near it, and by more where those were too few.
NEIGHBOURS, GROWTH, MOST_ROWS = 128, 3, 8000
STEPS_A_ROW = 100
TIE = 1e-9


class Search(NamedTuple):
    """`tolerance` is the one that β meets: inf if the steps ran out, and None if they passed the
    primal.
    """

    example: int
    rows: Indices
    beta: Floats
    tolerance: float | None


def leave_one_out_errors(
    hinges: Hinges, stated: Inequalities, fit: Fit, plan: Plan, pool: Pool
) -> Mask:
    tolerance = min(plan.stopping.violation or MOST_TOLERANCE, MOST_TOLERANCE)
    closer = replace(plan, stopping=replace(plan.stopping, violation=FINEST * tolerance))
    solution = solve(task := hinges.task(stated, fit.alphas), closer, pool)
    assert solution.fit is not None
    alphas = (fit := solution.fit).alphas
    errors = stated.signs * fit.scores <= 0
    doubtful = np.flatnonzero(~errors & _may_change(task, fit))

    caps = plan.choose_c(task) * np.where(stated.costs > 0, fit.margins.weights, np.nan)
    removal = Removal(task, fit, np.nan_to_num(caps), solution.certificate.primal, tolerance, pool)
    verdicts = removal.judge(doubtful)

    def retrain(example: int) -> bool:
        costs = np.where(np.arange(len(stated)) == example, 0, stated.costs)
        without = hinges.task(replace(stated, costs=costs), alphas)
        found = solve(without, plan, pool if task.matrix else Pool(1)).fit
        assert found is not None
        return bool(stated.signs[example] * found.scores[example] <= 0)

    errors[list(verdicts)] = list(verdicts.values())
    rest = [example for example in doubtful.tolist() if example not in verdicts]
    errors[rest] = list((map if task.matrix else pool.map)(retrain, rest))
    return errors


def _may_change(task: Task, fit: Fit) -> Mask:
    """Leaving out an example moves its score by at most α K(x, x), or, with a free bias and an α
    off its bounds, by at most 4 α max K(x, x) (Joachims 2000).
    """
    assert fit.alphas is not None
    alphas, margins = fit.alphas, fit.margins
    lengths = margins.squared_lengths(task.matrix)
    reach = alphas * (lengths + margins.bias**2)
    if margins.free:
        is_stable = np.count_nonzero((alphas > 0) & ~fit.bounded) > 1
        reach = 4 * alphas * lengths.max() if is_stable else np.full(len(alphas), np.inf)
    return np.asarray((alphas > 0) & ((reach >= margins.signs * fit.scores) | (not task.convex)))


class Removal:
    """β is α with its row's sign. `primal` is that of the fit."""

    def __init__(
        self, task: Task, fit: Fit, caps: Floats, primal: float, tolerance: float, pool: Pool
    ) -> None:
        assert fit.alphas is not None
        self.task, self.margins, self.tolerance, self.pool = task, fit.margins, tolerance, pool
        signs, self.scores, self.largest = fit.margins.signs, fit.scores, fit.alphas.max()
        self.lower, self.upper = np.minimum(signs * caps, 0), np.maximum(signs * caps, 0)
        self.beta = np.where(fit.bounded, signs * caps, signs * fit.alphas)
        self.gradient = signs * fit.margins.bounds - fit.scores
        gap = primal - dot(self.beta, self.gradient + fit.scores / 2)
        # The gain with which the dual passes the primal without each example.
        self.enough = (max(gap, 0) + fit.alphas * (fit.margins.bounds - fit.slacks)) * (1 + TIE)
        if not task.convex:
            self.enough[:] = np.inf

    def judge(self, examples: Indices) -> dict[int, bool]:
        """Return whether each example is an error, for those that the steps settle."""
        distances = np.where(self.lower < self.upper, np.abs(self.gradient), np.inf)
        nearest = np.argsort(distances, kind="stable")
        size = int(1.25 * np.count_nonzero(distances <= self.tolerance)) + NEIGHBOURS
        verdicts: dict[int, bool] = {}
        while len(examples):
            if len(near := nearest if len(nearest) < 1.5 * size else nearest[:size]) > MOST_ROWS:
                break
            unsettled = []
            for example, rows, beta, tolerance in self._searches(examples, near):
                alpha = float(self.margins.signs[example] * beta[np.searchsorted(rows, example)])
                if tolerance is None:
                    verdicts[example] = False
                elif tolerance == np.inf or abs(alpha) <= TIE * abs(self.beta[example]):
                    continue
                elif self._violation(example, rows, beta) <= 2 * tolerance:
                    verdicts[example] = alpha > 0
                else:
                    unsettled.append(example)
            examples, size = np.array(unsettled, np.int64), GROWTH * size
        return verdicts

    def _searches(self, examples: Indices, near: Indices) -> Iterator[Search]:
        """Examples that are not near the margin join its rows, a few at a time."""
        examples = examples[np.argsort(is_far := ~np.isin(examples, near), kind="stable")]
        step = len(near) // 4 + 1
        cuts = range(len(examples) - int(is_far.sum()) + step, len(examples), step)
        for group in np.split(examples, cuts):
            rows = np.union1d(near, group)
            arrays = np.array([self.beta, self.gradient, self.lower, self.upper])[:, rows]
            search = partial(self._search, rows, self._gram(rows), np.ascontiguousarray(arrays))
            yield from self.pool.map(search, group.tolist(), ahead=32)

    def _search(self, rows: Indices, gram: Floats, arrays: Floats, example: int) -> Search:
        beta, gradient, lower, upper = arrays.copy()
        own, sign = np.searchsorted(rows, example), self.margins.signs[example]
        gradient[own] = -self.scores[example]
        lower[own], upper[own] = sorted([beta[own], -sign * self.largest])
        box = Box(gram, beta, gradient, lower, upper, self.margins.free)
        tolerance = COARSEST * self.tolerance
        while True:
            box.run(tolerance, STEPS_A_ROW * len(rows), self.enough[example])
            if box.gain > self.enough[example]:
                return Search(example, rows, beta, None)
            if box.violation() > tolerance:
                return Search(example, rows, beta, np.inf)
            # The margin at α = 0, on the line through the two points that are known.
            drop = abs(self.beta[example] - beta[own]) or np.inf
            margin = -self.scores[example] * beta[own] / drop
            share = np.clip(abs(margin) / CLEAR_MARGIN, FINEST, COARSEST if margin > 0 else 1)
            if tolerance <= share * self.tolerance:
                return Search(example, rows, beta, tolerance)
            tolerance = max(0.9 * share * self.tolerance, tolerance / 10)

    def _gram(self, rows: Indices) -> Floats:
        chosen = self.margins.rows.take(rows)
        if self.task.matrix:
            return self.task.matrix.among(chosen)
        points = Points(chosen, Kernel("polynomial", 1.0, 0.0, 1))
        return KernelMatrix(points, self.pool).rows(np.arange(len(rows)))

    def _violation(self, example: int, rows: Indices, own_beta: Floats) -> float:
        """Measure it among the rows that took no part too."""
        if len(rows) == len(self.beta):
            return 0.0
        beta, all_rows = self.beta.copy(), self.margins.rows
        beta[rows] = own_beta
        w = self.task.image(np.append(all_rows.combine(beta - self.beta), 0))
        gradient = self.gradient - all_rows.scores(w[:-1], 1)[:, 0]
        rises, falls = beta < self.upper, beta > self.lower
        rises[example] = falls[example] = False
        top = gradient.max(initial=-np.inf, where=rises)
        bottom = gradient.min(initial=np.inf, where=falls)
        return float(top - bottom if self.margins.free else max(top, -bottom))
