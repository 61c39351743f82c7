"""The 1-slack dual as constraints come and go, against quadprog on the primal."""

import numpy as np
import pytest

from support import reference
from svmstruct_py.cython_ext.solvers.active_set import ActiveSet


@pytest.mark.parametrize("cap", [0.01, 3, 1000])
@pytest.mark.parametrize("size", [2, 10, 80])
@pytest.mark.parametrize("offset", [0, 30])
def test_each_solve_reaches_the_optimum(size, cap, offset):
    """Few weights make G singular, and an offset makes the constraints nearly parallel."""
    rng, active = np.random.default_rng(size), ActiveSet()
    cuts, bounds, alpha = np.zeros((0, size)), np.zeros(0), np.zeros(0)
    for turn in range(60):
        cut = (rng.normal(size=size) + offset) * 10 ** rng.uniform(-1, 1)
        cut = {7: np.zeros(size), 20: cuts[-1:].sum(axis=0)}.get(turn, cut)
        cuts, alpha = np.vstack([cuts, cut]), np.append(alpha, 0)
        bounds = np.append(bounds, rng.random() * (0.02 + np.sqrt(cut @ cut)))
        assert active.solve(cuts @ cuts.T, bounds, alpha, cap, 1e-7)
        assert alpha.min() >= 0
        assert alpha.sum() <= cap * (1 + 1e-14)
        if turn % 10 == 9:
            constraints = [(0, *each) for each in zip(cuts, bounds, strict=True)]
            optimum = reference.primal(reference.solve(constraints, cap), constraints, cap)
            dual = alpha @ bounds - np.sum((alpha @ cuts) ** 2) / 2
            assert dual == pytest.approx(optimum, rel=1e-5)
            kept = np.flatnonzero((alpha > 0) | (rng.random(len(alpha)) < 0.5))
            cuts, bounds, alpha = cuts[kept], bounds[kept], alpha[kept]
            active.renumber(kept)


def test_an_indefinite_matrix_is_declined():
    gram = np.array([[1.0, -3], [-3, 1]])
    assert not ActiveSet().solve(gram, np.ones(2), np.zeros(2), 10, 1e-9)


def test_members_that_are_gone_are_refused():
    active = ActiveSet()
    assert active.solve(np.eye(3), np.ones(3), np.zeros(3), 10, 1e-9)
    with pytest.raises(ValueError, match="not distinct constraints"):
        active.solve(np.eye(2), np.ones(2), np.zeros(2), 10, 1e-9)
