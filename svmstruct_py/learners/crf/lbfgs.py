"""L-BFGS (Liu and Nocedal 1989) for  ½‖x‖² + a convex function,  with a bound on the optimum."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import dot
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.base.dense import add_and_multiply
from svmstruct_py.data_formats.models import stored

MEMORY = 8
SUFFICIENT_DECREASE, MOST_TRIALS = 1e-4, 40
# Values that differ by less than this share may be in either order.
ROUNDING = 1e-13


class Lbfgs:
    """`evaluate` returns the value and the gradient. `curvatures` guesses the Hessian's diagonal.

    Each point gives a lower model, value + gradient·(z - x) + ½‖z - x‖², and so does any mixture
    of them. `bound` is the least value of the best mixture so far (Drusvyatskiy et al. 2018).
    """

    def __init__(
        self, evaluate: Callable[[Floats], tuple[float, Floats]], curvatures: Floats, x: Floats
    ) -> None:
        self.evaluate, self.steps = evaluate, 1 / curvatures
        self.x, self.convex = x, True
        self.value, self.gradient = evaluate(self.x)
        self.bound = self.value - dot(self.gradient, self.gradient) / 2
        if not math.isfinite(self.bound):
            raise OverflowError
        self.centre = x - self.gradient
        # The first step is no longer than 1.
        self.stretch = 1 / max(math.sqrt(dot(first := self.gradient * self.steps, first)), 1)
        self.history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)

    def step(self) -> bool:
        """Move to a better point; return False if rounding hides any."""
        move = self._direction()
        slope = dot(move, self.gradient)
        for _ in range(MOST_TRIALS if slope < 0 else 0):
            x = self.x + move
            value, gradient = self.evaluate(x)
            rise = value - self.value
            if rise <= SUFFICIENT_DECREASE * slope or (
                abs(rise) <= ROUNDING * self.value
                and dot(gradient, gradient) < dot(self.gradient, self.gradient)
            ):
                self._remember(move, gradient - self.gradient)
                self.x, self.value, self.gradient = x, value, gradient
                if self.convex:
                    self.mix_in(value - dot(gradient, gradient) / 2, x - gradient)
                else:
                    self.bound = value - dot(gradient, gradient) / 2
                return True
            if -slope <= ROUNDING * self.value:
                break
            share = slope / (2 * (slope - rise)) if math.isfinite(rise) else 0.0
            move *= (share := min(max(share, 0.05), 0.5))
            slope *= share
        had_history = bool(self.history)
        self.history.clear()
        return had_history and self.step()

    def mix_in(self, bound: float, centre: Floats) -> None:
        """Take in the lower model  bound + ½‖z - centre‖².  That spoils `centre`."""
        distance = add_and_multiply(centre, -1, self.centre, centre)
        share = min(max(0.5 + (bound - self.bound) / distance, 0), 1) if distance else 1
        self.bound += share * (bound - self.bound) + share * (1 - share) * distance / 2
        add_and_multiply(self.centre, share, centre, centre)

    def state(self) -> State:
        steps, changes = (np.array([each[k] for each in self.history]) for k in (0, 1))
        own = {"x": self.x, "bound": self.bound, "centre": self.centre.copy()}
        return own | {"steps": steps, "changes": changes}

    def restore(self, state: State, growth: float) -> None:
        """`x` is set already. The convex function has grown by a factor, and its curvature too."""
        if growth == 1:
            self.bound = stored.real(state["bound"])
            self.centre = stored.array(state["centre"], np.float64, len(self.x)).copy()
        for pair in zip(state["steps"], state["changes"], strict=True):
            step, change = (stored.array(each, np.float64, len(self.x)) for each in pair)
            self._remember(step, step + growth * (change - step))

    def _direction(self) -> Floats:
        """The two-loop recursion. Each update also takes the product that the next one needs."""
        move, history = -self.gradient, list(self.history)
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

    def _remember(self, step: Floats, change: Floats) -> None:
        if (curvature := dot(step, change)) > 0:
            self.history.append((step, change, curvature))
            self.stretch = curvature / float(np.einsum("i,i,i", change, change, self.steps))
