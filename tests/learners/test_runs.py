"""Stopping, certificates, defaults and repeatability."""

import numpy as np
import pytest

from support import EXAMPLES, reference
from support.reference import RULES, Chain, random_classes, random_sequences
from svmstruct_py import UsageError, learn

RECIPES = EXAMPLES / "recipes" / "train.conll"


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_the_model_does_not_depend_on_the_threads(solver):
    models = [learn(RECIPES, solver=solver, gap=0.1, threads=threads) for threads in (1, 2, 2, 5)]
    for model in models[1:]:
        np.testing.assert_array_equal(model.w, models[0].w)
        assert model.certificate == models[0].certificate


def test_the_seed_changes_the_path_and_not_the_optimum():
    first, second = (learn(RECIPES, seed=seed).certificate for seed in (0, 1))
    assert first.primal != second.primal
    assert max(first.dual, second.dual) <= min(first.primal, second.primal)


@pytest.mark.parametrize(("options", "allowed"), [({"epsilon": 0.02}, 0.2), ({"gap": 0.1}, None)])
def test_a_run_stops_at_the_first_iteration_within_the_gap(options, allowed):
    trace = learn(RECIPES, c=10, **options).trace
    within = [step.primal - step.dual <= (allowed or 0.1 * step.primal) for step in trace]
    assert len(trace) > 1
    assert within == [False] * (len(trace) - 1) + [True]
    assert [step.dual for step in trace] == sorted(step.dual for step in trace)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_an_unfinished_run_warns_and_its_certificate_still_holds(solver, caplog):
    examples = random_sequences(np.random.default_rng(0), 10)
    constraints = reference.all_constraints(Chain(3, 3), examples)
    model = learn(examples, "sequence", solver=solver, c=50, gap=1e-9, max_iterations=2)
    optimum = reference.primal(reference.solve(constraints, 5), constraints, 5)
    assert not model.certificate.converged
    assert model.certificate.dual < optimum < model.certificate.primal
    assert "before the gap was reached" in caplog.text


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_a_beam_gives_an_estimate(solver):
    exact = learn(RECIPES, transition_order=2).certificate
    estimate = learn(RECIPES, transition_order=2, beam=2, solver=solver).certificate
    assert (exact.kind, estimate.kind) == ("exact", "estimate")
    assert 0 < estimate.dual <= min(estimate.primal, exact.primal)


@pytest.mark.parametrize("rule", RULES)
def test_the_default_c_does_not_depend_on_the_units(rule, write):
    examples = random_classes(np.random.default_rng(1), 60)
    options = {
        "rescaling": "slack" if rule[0] else "margin",
        "squared_slacks": rule[1],
        "gap": 1e-7,
    }
    plain = learn(examples, "multiclass", **options)
    costs = write("costs", "0 1 1\n1 0 1\n1 1 0\n")
    other = learn([(1000 * x, y) for x, y in examples], "multiclass", cost_matrix=costs, **options)
    in_one_unit = plain.w, np.append(1000 * other.w[:9], other.w[9:])  # the biases come last
    directions = [w / np.linalg.norm(w) for w in in_one_unit]
    np.testing.assert_allclose(*directions, atol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"c": 0}, "^c must be above 0"),
        ({"c": float("nan")}, "^c must be above 0"),
        ({"gap": 0}, "^gap must be"),
        ({"epsilon": -1}, "^epsilon must be"),
        ({"squared_slacks": True, "solver": "1-slack"}, "needs solver='n-slack'"),
        ({"squared_slacks": True, "c": float("inf")}, "finite c"),
        ({"solver": "other"}, "^solver must be one of"),
        ({"threads": 0}, "^threads"),
        ({"transition_order": 4}, "^transition_order must be one of"),
        ({"transition_order": 0, "emission_order": 1}, "needs transition_order"),
        ({"beam": 1.5}, "^beam must be a whole number"),
        ({"tube": 1}, "sequence has no option tube"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UsageError, match=message):
        learn(RECIPES, **options)
