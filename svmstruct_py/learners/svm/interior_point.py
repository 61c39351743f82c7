"""The dual of an SVM with one constraint a row, by a primal-dual interior-point method.

    maximise  targets·β - ½ βᵀKβ   subject to  lower <= β <= upper,  and Σβ = 0 for a free bias

It takes a few dozen of Mehrotra's (1992) steps, whatever C and the features' units are. With
few features, a step's equations are as few (Ferris and Munson 2002; Fine and Scheinberg 2001).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg

from svmstruct_py.cython_ext.base.arrays import Floats, Mask

MOST_STEPS = 150
# A step goes this share of the way to the nearest bound.
CAUTION = 0.995
# Vertices are tried once the gap is down to the first share of the objective, until the second.
NEAR, NEAREST = 1e-6, 1e-22
ROUNDING = float(np.finfo(np.float64).eps)

# From the rows' residuals to the steps of β and of the primal variables.
Equations = Callable[[Floats], tuple[Floats, Floats]]


class Curvature(ABC):
    """K, and the primal variables that give the rows' scores."""

    primal: Floats

    @abstractmethod
    def scores(self, beta: Floats) -> Floats: ...

    @abstractmethod
    def equations(self, beta: Floats, barrier: Floats) -> Equations:
        """Factorise K + diag(barrier)."""

    @abstractmethod
    def correction(self, inside: Mask) -> Callable[[Floats, float], Floats]:
        """Return what gives the least change of some β that takes up their residuals and Σβ."""


class Features(Curvature):
    """K = XXᵀ. w is a variable of its own, since under a large C the sum Xᵀβ cancels."""

    def __init__(self, x: Floats, free: bool) -> None:
        self.x, self.free = x, free
        # A free bias takes up any shift, and whitening leaves the equations well scaled.
        self.centre = x.mean(axis=0) if free else np.zeros(x.shape[1])
        design = np.column_stack([x - self.centre, np.ones((len(x), int(free)))])
        lengths = np.linalg.norm(design, axis=0)
        lengths[lengths == 0] = 1
        design /= lengths
        values, vectors = np.linalg.eigh(design.T @ design)
        vectors /= np.sqrt(np.maximum(values, 1e-12))
        self.design = design @ vectors
        self.to_weights = (vectors / lengths[:, None])[: x.shape[1]]
        self.penalty = self.to_weights.T @ self.to_weights
        self.primal = np.zeros(len(values))

    def weights(self) -> Floats:
        return np.asarray(self.to_weights @ self.primal)

    def scores(self, beta: Floats) -> Floats:
        return np.asarray(self.design @ self.primal)

    def equations(self, beta: Floats, barrier: Floats) -> Equations:
        design = self.design
        scaled = design / np.sqrt(barrier)[:, None]
        solve = factorised(scaled.T @ scaled + self.penalty)
        excess = beta @ design - self.weights() @ self.to_weights

        def step(residuals: Floats) -> tuple[Floats, Floats]:
            primal = solve((residuals / barrier) @ design + excess)
            change = (residuals - design @ primal) / barrier
            more = solve(change @ design + excess - self.penalty @ primal)
            return change - design @ more / barrier, primal + more

        return step

    def correction(self, inside: Mask) -> Callable[[Floats, float], Floats]:
        x = self.x[inside] - self.centre
        mean = x.mean(axis=0) * self.free
        inverse = np.linalg.pinv(x - mean, 1e-13)

        def correct(residuals: Floats, total: float) -> Floats:
            even = -total / len(x) * self.free
            moved = inverse @ (residuals - self.free * residuals.mean())
            return np.asarray(even + (moved - even * len(x) * (mean + self.centre)) @ inverse)

        return correct


class Gram(Curvature):
    def __init__(self, gram: Floats, free: bool) -> None:
        self.gram, self.free, self.primal = gram, free, np.zeros(1)

    def scores(self, beta: Floats) -> Floats:
        return np.asarray(self.gram @ beta + self.primal[0])

    def equations(self, beta: Floats, barrier: Floats) -> Equations:
        matrix = self.gram.copy()
        matrix[np.diag_indices_from(matrix)] += barrier
        solve = self._balanced(matrix)
        return lambda residuals: solve(residuals, float(beta.sum()))

    def correction(self, inside: Mask) -> Callable[[Floats, float], Floats]:
        solve = self._balanced(self.gram[np.ix_(inside, inside)])
        return lambda residuals, total: solve(residuals, total)[0]

    def _balanced(self, matrix: Floats) -> Callable[[Floats, float], tuple[Floats, Floats]]:
        solve = factorised(matrix)
        ones = solve(np.ones(len(matrix)))

        def step(residuals: Floats, total: float) -> tuple[Floats, Floats]:
            change = solve(residuals)
            bias = (change.sum() + total) / ones.sum() if self.free else 0.0
            return change - bias * ones, np.array([bias])

        return step


def factorised(matrix: Floats) -> Callable[[Floats], Floats]:
    """Return a solver by Cholesky's factor, with the least ridge that rounding allows."""
    diagonal = np.maximum(matrix.diagonal(), ROUNDING**2 * matrix.diagonal().max())
    for ridge in ROUNDING * 30.0 ** np.arange(1, 9):
        np.fill_diagonal(matrix, diagonal * (1 + ridge))
        try:
            factor = linalg.cho_factor(matrix.T, lower=True, check_finite=False)
        except np.linalg.LinAlgError:
            continue
        return lambda vector: linalg.cho_solve(factor, vector, check_finite=False)
    raise np.linalg.LinAlgError


def reach(values: Floats, steps: Floats) -> float:
    """Return the length of step, up to 1 / CAUTION, at which the first value comes to 0."""
    return 1 / max(float(np.max(-steps / values)), CAUTION)


def ascend(
    curvature: Curvature, targets: Floats, lower: Floats, upper: Floats
) -> Iterator[Floats | None]:
    """Yield after each step. Near the optimum, yield β with the bounds that it seems to reach.

    `room` is β's distance from each of its bounds, and `prices` are their multipliers.
    """
    sides = np.array([[1.0], [-1.0]])
    room = np.tile((upper - lower) / 2, (2, 1))
    prices = np.full(room.shape, float(np.abs(targets).max()) or 1.0)
    for _ in range(MOST_STEPS):
        beta = np.where(room[0] < room[1], lower + room[0], upper - room[1])
        gradient, gap = targets - curvature.scores(beta), float(np.sum(room * prices))
        try:
            solve = curvature.equations(beta, np.sum(prices / room, axis=0))
        except np.linalg.LinAlgError:
            return
        wanted = np.zeros(room.shape)
        for is_predictor in (True, False):
            change, primal = solve(gradient + np.sum(sides * wanted / room, axis=0))
            moves = sides * change
            rises = (wanted - prices * moves) / room - prices
            length = CAUTION * min(reach(room, moves), reach(prices, rises))
            if is_predictor:
                left = np.sum((room + length * moves) * (prices + length * rises))
                wanted = (left / gap) ** 3 * gap / room.size - length * moves * rises
        if not (length > 0 and np.isfinite(moves + rises).all()):
            return
        # A distance that falls faster than its price is on its way to 0 (Tapia's indicator).
        reached = moves / room < rises / prices
        room, prices = room + length * moves, prices + length * rises
        curvature.primal = curvature.primal + length * primal
        beta = np.clip(beta + length * change, lower, upper)
        objective = abs(float(targets @ beta))
        if gap > NEAR * objective:
            yield None
            continue
        reached &= room < room[::-1]
        yield np.select(list(reached), [lower, upper], beta)
        if gap < NEAREST * objective:
            return


def solve_joint(
    cuts: Floats, bounds: Floats, cap: float, gap: float, n_hard: int = 0
) -> tuple[Floats, Floats]:
    """Minimise ½‖w‖² + cap ξ, where cuts @ w + ξ >= bounds and ξ >= 0. Return α and w.

    The first `n_hard` cuts have no ξ.
    """
    basis = None
    if cuts.shape[1] > len(cuts):
        basis, triangle = np.linalg.qr(cuts.T)
        cuts = triangle.T
    # The true output is a cut too, and takes the α that is left.
    cuts, bounds = np.vstack([cuts, np.zeros(cuts.shape[1])]), np.append(bounds, 0)
    design, size = np.column_stack([cuts, np.arange(len(cuts)) >= n_hard]), cuts.shape[1]
    primal, alpha = np.zeros(size + 1), np.full(len(cuts), cap / len(cuts))
    primal[-1] = 2 * np.abs(bounds).max() or 1.0
    # A hard cut may need an α far above the cap.
    alpha[:n_hard] += np.max(bounds[:n_hard] / np.sum(cuts[:n_hard] ** 2, axis=1), initial=0)
    surplus, penalty = primal[-1] - bounds, np.eye(size, size + 1)
    for _ in range(MOST_STEPS):
        excess = alpha @ design - np.append(primal[:-1], cap)
        held, missing = float(alpha @ surplus), bounds + surplus - design @ primal
        if held + excess[:-1] @ excess[:-1] + alpha @ np.abs(missing) <= gap:
            break
        if held <= ROUNDING * gap:
            break
        ratios, wanted = alpha / surplus, np.zeros(len(alpha))
        factor = np.linalg.qr(np.vstack([design * np.sqrt(ratios)[:, None], penalty]), "r"), False
        for is_predictor in (True, False):
            step, change = np.zeros(size + 1), wanted / surplus - alpha + ratios * missing
            for _ in range(2):  # the second time takes up the rounding of the first
                left = change @ design + excess - np.append(step[:-1], 0)
                more = linalg.cho_solve(factor, left, check_finite=False)
                step, change = step + more, change - ratios * (design @ more)
            moves = design @ step - missing
            length = CAUTION * min(reach(alpha, change), reach(surplus, moves))
            if is_predictor:
                rest = (alpha + length * change) @ (surplus + length * moves)
                wanted = (rest / held) ** 3 * held / len(alpha) - length * change * moves
        if not (length > 0 and np.isfinite(change + moves).all()):
            break
        primal, alpha = primal + length * step, alpha + length * change
        surplus = surplus + length * moves
    alpha *= cap / max(float(alpha[n_hard:-1].sum()), cap)
    return alpha[:-1], primal[:-1] if basis is None else basis @ primal[:-1]
