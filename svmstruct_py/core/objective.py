"""The objective, defined once:

    ½‖w‖² + (C/n) Σᵢ costᵢ ξᵢ^p,    ξᵢ = max(0, max over y of violation(Δ(yᵢ, y), gain))

where gain = w·Ψ(xᵢ, y) - w·Ψ(xᵢ, yᵢ), and p is 2 for squared slacks and otherwise 1.
"""

import math
from dataclasses import dataclass

import numpy as np

from svmstruct_py.cython_ext.api.oracle import violation
from svmstruct_py.cython_ext.base.arrays import Floats


@dataclass(frozen=True)
class Violation:
    """The slack that an output needs: call it with the output's loss and its gain.

    Margin rescaling gives `loss + gain`, and slack rescaling `loss * (1 + gain)`.
    With squared slacks, as in SVM-struct, the loss is replaced by its square root.
    """

    rescale_slack: bool = False
    squared: bool = False

    def __call__(self, loss: float, gain: float) -> float:
        return violation(self.rescale_slack, self.squared, loss, gain)


@dataclass(frozen=True)
class Scale:
    """The size of a problem's numbers, from which C's default follows.

    A typical single mistake has the loss `loss` and moves Ψ by a vector of squared
    length `squared_norm`. `strength` is the problem's preferred C/n when both are 1.
    `n_parts` counts the rows of an example that is the whole sample. `cost` is a typical one.
    """

    loss: float
    squared_norm: float
    strength: float = 1.0
    n_parts: int = 0
    cost: float = 1.0

    def default_c(self, n_examples: int, rule: Violation) -> float:
        """Return a C that gives the same classifier however the inputs or the loss are scaled."""
        per_example = self.strength / self.cost / (self.squared_norm or 1.0)
        if rule.rescale_slack:
            per_example /= self.loss
        elif not rule.squared:
            per_example *= self.loss
        return float(f"{per_example * n_examples:.3g}")

    def margin(self, rule: Violation) -> float:
        """Return by how much the truth must beat one typical mistake."""
        return 1.0 if rule.rescale_slack else rule(self.loss, 0.0)

    def unit_norm(self, rule: Violation) -> float:
        """Return the norm of the weights that put one typical mistake right."""
        return self.margin(rule) / math.sqrt(self.squared_norm or 1.0)


@dataclass(eq=False, repr=False)
class Objective:
    """`shares[i]` is costᵢ/n. Slacks that belong to initial constraints come last."""

    c: float
    rule: Violation
    shares: Floats

    @property
    def hard(self) -> bool:
        return self.c == math.inf

    def mean_slack(self, slacks: Floats) -> float:
        return dot(self.shares, slacks)

    def primal(self, squared_norm: float, slacks: Floats) -> float:
        if self.hard:
            return squared_norm / 2
        penalised = slacks**2 if self.rule.squared else slacks
        return squared_norm / 2 + self.c * dot(self.shares, penalised)


def dot(a: Floats, b: Floats) -> float:
    """Multiply without BLAS, whose threads would compete with ours and reorder the sum."""
    return float(np.einsum("i,i", a, b))
