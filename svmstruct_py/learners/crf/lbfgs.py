"""L-BFGS (Liu and Nocedal 1989) for a penalty plus a convex loss, with a bound on the optimum.

Under an L1 term each step keeps to one orthant (Andrew and Gao 2007).
"""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import dot
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.base.dense import add_and_multiply
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.crf.penalty import GAUSSIAN, LowerModel, Penalty, soft

MEMORY = 8
SUFFICIENT_DECREASE, MOST_TRIALS = 1e-4, 40
# Values that differ by less than this share may be in either order.
ROUNDING = 1e-13


class Lbfgs:
    """`evaluate` returns the value, and the gradient of all but the L1 term.

    `curvatures` guesses the Hessian's diagonal. The loss's tangents are mixed into `lower`.
    Unless the loss is `convex`, only the last one is kept, which bounds its convex surrogate at x.
    """

    def __init__(
        self,
        evaluate: Callable[[Floats], tuple[float, Floats]],
        curvatures: Floats,
        x: Floats,
        penalty: Penalty = GAUSSIAN,
    ) -> None:
        self.evaluate, self.steps, self.penalty = evaluate, 1 / curvatures, penalty
        self.x, self.convex = x, True
        self.value, self.gradient = evaluate(self.x)
        self.slopes = self._slopes(x, self.gradient)
        self.lower = LowerModel(penalty, *self._plane())
        if not math.isfinite(self.bound):
            raise OverflowError
        # The first step is no longer than 1.
        self.stretch = 1 / max(math.sqrt(dot(first := self.slopes * self.steps, first)), 1)
        self.history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)

    @property
    def bound(self) -> float:
        return self.lower.bound

    def step(self) -> bool:
        """Move to a better point; return False if rounding hides any."""
        direction = self._direction()
        slope = dot(direction, self.slopes)
        for _ in range(MOST_TRIALS if slope < 0 else 0):
            x = self.x + (move := self._within_orthant(direction))
            value, gradient = self.evaluate(x)
            rise, slopes = value - self.value, self._slopes(x, gradient)
            if rise <= SUFFICIENT_DECREASE * slope or (
                abs(rise) <= ROUNDING * self.value
                and dot(slopes, slopes) < dot(self.slopes, self.slopes)
            ):
                self._remember(move, gradient - self.gradient)
                self.x, self.value, self.gradient, self.slopes = x, value, gradient, slopes
                if self.convex:
                    self.lower.mix_in(*self._plane())
                else:
                    self.lower = LowerModel(self.penalty, *self._plane())
                return True
            if -slope <= ROUNDING * self.value:
                break
            share = slope / (2 * (slope - rise)) if math.isfinite(rise) else 0.0
            direction *= (share := min(max(share, 0.05), 0.5))
            slope *= share
        had_history = bool(self.history)
        self.history.clear()
        return had_history and self.step()

    def state(self) -> State:
        steps, changes = (np.array([each[k] for each in self.history]) for k in (0, 1))
        own = {"x": self.x, "offset": self.lower.offset, "centre": self.lower.v.copy()}
        return own | {"steps": steps, "changes": changes}

    def restore(self, state: State, growth: float) -> None:
        """`x` is set already. The loss has grown by a factor, and its curvature too."""
        if growth == 1:
            v = stored.array(state["centre"], np.float64, len(self.x)).copy()
            # Earlier checkpoints have the bound under a Gaussian prior.
            offset = state["offset"] if "offset" in state else state["bound"] + dot(v, v) / 2
            self.lower = LowerModel(self.penalty, stored.real(offset), v)
        for pair in zip(state["steps"], state["changes"], strict=True):
            step, change = (stored.array(each, np.float64, len(self.x)) for each in pair)
            own = self.penalty.l2 * step
            self._remember(step, own + growth * (change - own))

    def _direction(self) -> Floats:
        """The two-loop recursion. Each update also takes the product that the next one needs."""
        move, history = -self.slopes, list(self.history)
        if not history:
            return move * self.steps * self.stretch
        shares, product = [], dot(move, history[-1][0])
        for k in reversed(range(len(history))):
            shares.append(product / history[k][2])
            product = add_and_multiply(move, -shares[-1], history[k][1], history[k - 1][0])
        move *= self.steps
        move *= self.stretch
        product = dot(move, history[0][1])
        for k, (step, _, curvature) in enumerate(history):
            following = history[min(k + 1, len(history) - 1)][1]
            product = add_and_multiply(move, shares.pop() - product / curvature, step, following)
        return move

    def _plane(self) -> tuple[float, Floats]:
        """Return the loss's tangent at x, as a lower model takes it."""
        v = self.penalty.l2 * self.x - self.gradient
        return self.value - self.penalty(self.x) + dot(v, self.x), v

    def _slopes(self, x: Floats, gradient: Floats) -> Floats:
        """Return the shortest subgradient."""
        if not (l1 := self.penalty.l1):
            return gradient
        return np.where(x == 0, soft(gradient, l1), gradient + l1 * np.sign(x))

    def _within_orthant(self, move: Floats) -> Floats:
        """A weight stops at 0, and leaves it only downhill."""
        if not self.penalty.l1:
            return move
        sides = np.where(self.x == 0, -self.slopes, self.x)
        return np.where((self.x + move) * sides > 0, move, -self.x)

    def _remember(self, step: Floats, change: Floats) -> None:
        if self.penalty.l1:  # the curvature that matters is among the weights that move
            change = change * (step != 0)
        if (curvature := dot(step, change)) > 0:
            self.history.append((step, change, curvature))
            self.stretch = curvature / float(np.einsum("i,i,i", change, change, self.steps))
