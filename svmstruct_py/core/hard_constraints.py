"""Initial constraints that allow no slack.

A solver sees each as a slack whose price is beyond any gain (an exact penalty). That only relaxes
the problem, so its dual is a true bound. Its weights are then moved to the nearest that comply.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svmstruct_py.core.box import NO_BOX, Box
from svmstruct_py.core.errors import HookError
from svmstruct_py.core.objective import Objective, Scale, dot
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

# The price, over the pull of all the examples together.
STIFFNESS = 300.0
ROUNDING = 1e-12


class HardConstraints:
    """Each asks that  w @ vector >= bound.  `slacks` are their places in the task.

    The `box` has no slacks: the solvers themselves keep to it, wherever they search.
    """

    def __init__(
        self,
        vectors: Sequence[tuple[Indices, Floats]],
        bounds: Floats,
        slacks: Indices,
        size: int,
        box: Box = NO_BOX,
    ) -> None:
        self.slacks, self.box = slacks, box
        self.lower, self.upper = np.full(size, -np.inf), np.full(size, np.inf)
        self.lower[box.places], self.upper[box.places] = box.lower, box.upper
        self.lengths = np.array([math.sqrt(dot(values, values)) or 1.0 for _, values in vectors])
        joint = []
        for (indices, values), bound, length in zip(vectors, bounds, self.lengths, strict=True):
            if len(indices) > 1:
                joint.append((indices, values / length, bound / length))
            elif not len(indices):
                _require(bound <= 0)
            elif values[0] > 0:
                self.lower[indices] = np.maximum(self.lower[indices], bound / values)
            else:
                self.upper[indices] = np.minimum(self.upper[indices], bound / values + 0.0)
        _require(bool((self.lower <= self.upper).all()))

        # The weights that some constraint ties to others, and all the constraints on those.
        self.tied = np.unique(np.concatenate([slacks[:0], *(indices for indices, *_ in joint)]))
        rows, identity = np.zeros((len(joint), len(self.tied))), np.eye(len(self.tied))
        for row, (indices, values, _) in zip(rows, joint, strict=True):
            row[np.searchsorted(self.tied, indices)] = values
        ends = [[bound for *_, bound in joint], self.lower[self.tied], -self.upper[self.tied]]
        finite = np.isfinite(floors := np.concatenate(ends))
        self.rows, self.floors = np.vstack([rows, identity, -identity])[finite], floors[finite]
        self.least_norm = float(np.linalg.norm(self.nearest(np.zeros(size))))

    @classmethod
    def of_box(cls, box: Box, size: int) -> "HardConstraints | None":
        return cls((), np.zeros(0), np.zeros(0, np.int64), size, box) if box else None

    def without_slacks(self) -> "HardConstraints":
        """Return them for a task whose slacks are on other machines."""
        other = copy.copy(self)
        other.slacks = self.slacks[:0]
        return other

    def dense(self) -> tuple[Floats, Floats]:
        """Return all the constraints as unit rows, and their bounds."""
        identity = np.eye(len(self.lower))
        bounds = np.concatenate([self.lower, -self.upper])
        alone = np.isfinite(bounds) & np.tile(~np.isin(np.arange(len(identity)), self.tied), 2)
        rows = np.vstack([self.rows @ identity[self.tied], np.vstack([identity, -identity])[alone]])
        return rows, np.append(self.floors, bounds[alone])

    def priced(self, objective: Objective, scale: Scale) -> Objective:
        if objective.hard or not len(self.slacks):
            return objective
        unit = scale.unit_norm(objective.rule)
        prices = STIFFNESS * (objective.c * scale.loss / unit + self.least_norm) / self.lengths
        if objective.rule.squared:
            prices *= STIFFNESS**2 / (min(unit, self.least_norm or unit) * self.lengths)
        shares = objective.shares.copy()
        shares[self.slacks] = prices / objective.c
        return replace(objective, shares=shares)

    def excused(self, slacks: Floats) -> Floats:
        """Return the slacks of the examples and of the soft constraints alone."""
        slacks = slacks.copy()
        slacks[self.slacks] = 0
        return slacks

    def nearest(self, w: Floats) -> Floats:
        """A bound on one weight is then met exactly, and any other to rounding."""
        w, shortfalls = w.copy(), self.floors - self.rows @ w[self.tied]
        if (most := shortfalls.max(initial=0)) > ROUNDING * np.abs(w[self.tied]).max(initial=0):
            from scipy.optimize import nnls

            # The least distance, by least squares (Lawson and Hanson 1974, chapter 23).
            system = np.vstack([self.rows.T, shortfalls / most])
            target = np.append(np.zeros(len(self.tied)), 1)
            residual = system @ nnls(system, target, maxiter=30 * len(shortfalls))[0] - target
            _require(residual[-1] < -ROUNDING)
            w[self.tied] -= most * residual[:-1] / residual[-1]
        return np.asarray(np.clip(w, self.lower, self.upper))


def _require(is_possible: bool) -> None:
    if not is_possible:
        raise HookError("no weights meet all the hard constraints of the hook initial_constraints.")
