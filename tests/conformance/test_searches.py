"""Inference against enumeration."""

from dataclasses import replace

import numpy as np
import pytest

from conformance.cases import Definition, Pairing, each_pairing, learner_names, problem_names
from conformance.objectives import certified_objective


@pytest.mark.parametrize("problem", problem_names())
def test_some_learner_accepts_the_problem(problem):
    assert any(Pairing(problem, learner).learn() for learner in learner_names())


@pytest.mark.parametrize("learner", learner_names())
def test_the_learner_accepts_some_problem(learner):
    assert any(Pairing(problem, learner).learn() for problem in problem_names())


@each_pairing
def test_a_prediction_is_the_best_of_all_outputs(problem, learner):
    pairing, rng = Pairing(problem, learner), np.random.default_rng(0)
    if not hasattr(pairing.sample, "outputs"):
        pytest.skip("the outputs cannot be listed")
    model = pairing.train()
    definition, inputs = Definition(pairing.sample, model), [x for x, _ in pairing.sample.examples]
    tables = [np.array([definition.psi(x, y) for y in definition.outputs(x)]) for x in inputs]
    assert max(map(len, tables)) > 1
    # Small integers provoke ties.
    for w in (model.w, *rng.integers(-2, 3, (4, len(model.w))).astype(float)):
        predicted = replace(model, w=w).predict(inputs)
        for x, y, table in zip(inputs, predicted, tables, strict=True):
            assert definition.psi(x, y) @ w == pytest.approx((table @ w).max())


@each_pairing
def test_an_unfinished_run_has_the_primal_of_all_outputs(problem, learner):
    """The primal comes from the loss-augmented search, or the sum over outputs, at that w."""
    pairing = Pairing(problem, learner)
    for limit in (1, 2, 4):
        model = pairing.train(max_iterations=limit)
        objective = certified_objective(pairing.sample, model)
        assert model.certificate.dual <= objective(model.w) * (1 + 1e-9)
