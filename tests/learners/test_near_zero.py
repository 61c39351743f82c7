"""Runs for which w = 0 is within the allowed gap."""

import numpy as np
import pytest

from support import reference
from support.reference import Classes
from svmstruct_py import learn


def blobs(n, centres):
    y = np.arange(n) % len(centres)
    return np.random.default_rng(0).normal(size=(n, len(centres[0]))) + np.array(centres)[y], y


def accuracy(model, x, y):
    return np.mean(np.array(model.predict(x)) == y)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"solver": "n-slack"},
        {"kernel": "rbf"},
        {"rescaling": "slack"},
        {"gap": 1e-4},
        {"c": 1e5},
    ],
)
@pytest.mark.parametrize(
    "centres", [[(-1, -1), (1, 1)], [(4, 4), (6, 6)], [(0, 0)] * 4 + [(2.5, 2.5)]]
)
def test_zero_one_loss_over_a_sample_that_no_weights_separate(centres, options):
    x, y = blobs(300, centres)
    y = (y == y.max()).astype(int)
    x[0], y[0] = x[y == 1].mean(axis=0), 0
    x[1], y[1] = x[0], 1
    model = learn(list(zip(x, y, strict=True)), "binary", loss="zero-one", **{"c": 1} | options)
    found = model.certificate
    assert accuracy(model, x, y) > 0.88
    assert found.converged
    # Some labelling other than the truth scores at least as high, so the optimum is that of 0.
    assert found.dual <= found.c * (1 + 1e-9) <= found.primal * (1 + 2e-9)
    assert found.primal - found.dual <= max(0.1 * found.c, 1e-4 * found.primal)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize("stop", [{"c": 1e-3}, {"c": 1e-18}, {"c": 100, "epsilon": 500}])
def test_a_small_c_or_a_loose_epsilon_still_learns(stop, solver):
    x, y = blobs(300, [(3, 0), (-2, 2), (-2, -2)])
    examples = list(zip(x, y, strict=True))
    model = learn(examples, "multiclass", solver=solver, **stop)
    assert accuracy(model, x, y) > 0.9
    constraints = reference.all_constraints(Classes(2, 100 * (1 - np.eye(3))), examples)
    primal = reference.primal(model.w, constraints, stop["c"] / 300)
    assert model.certificate.primal == pytest.approx(primal, rel=1e-9)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_sentences_that_each_have_a_wrong_tag(solver):
    x, y = blobs(600, [(3, 0), (-2, 2), (-2, -2)])
    order = np.random.default_rng(1).permutation(600)
    x, y = x[order].reshape(20, 30, 2), y[order].reshape(20, 30) + 1
    x[:, 1], y[:, 1] = x[:, 0], y[:, 0] % 3 + 1
    examples = [(list(a), b.tolist()) for a, b in zip(x, y, strict=True)]
    model = learn(examples, "sequence", c=10, loss="zero-one", transition_order=0, solver=solver)
    assert model.certificate.converged
    assert accuracy(model, [a for a, _ in examples], y) > 0.85
