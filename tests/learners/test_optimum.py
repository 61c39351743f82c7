"""n-slack, 1-slack, a plug-in and one quadprog solve over all constraints must agree."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from support import reference
from support.optima import GAP, SETTINGS, SOLVERS, assert_optimal, train
from support.plugins import plugin_for
from support.reference import Chain, Classes, random_classes, random_sequences
from svmstruct_py import Constraint, NotSeparableError, learn
from svmstruct_py.learners.svm import joint_set

ZERO_ONE = 100 * (1 - np.eye(3))


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
@pytest.mark.parametrize("loss", ["hamming", "zero-one"])
@pytest.mark.parametrize("orders", [(0, 0), (1, 0), (2, 1)])
def test_sequence(orders, loss, solver, rule):
    examples = random_sequences(np.random.default_rng(sum(orders)), 8)
    options = {"transition_order": orders[0], "emission_order": orders[1], "loss": loss}
    model = train(examples, "sequence", solver, rule, c=6, **options)
    chain = Chain(3, 3, *orders, zero_one=loss == "zero-one")
    assert_optimal(model, reference.all_constraints(chain, examples, *rule), 6 / 8, rule[1])


@pytest.mark.parametrize("order", [0, 1, 2, 3])
@pytest.mark.parametrize("c", [0.3, 10])
def test_overlapping_pieces_of_longer_sequences(c, order):
    examples = random_sequences(np.random.default_rng(order), 4, n_labels=2, longest=9)
    model = train(examples, "sequence", "n-slack", c=c, transition_order=order)
    assert_optimal(model, reference.all_constraints(Chain(3, 2, order), examples), c / 4)


@pytest.mark.parametrize("order", [1, 2])
def test_the_solvers_agree_on_sequences_too_long_to_enumerate(order):
    examples = random_sequences(np.random.default_rng(order), 4, longest=400)
    first, second = (train(examples, "sequence", s, c=1, transition_order=order) for s in SOLVERS)
    assert first.certificate.converged
    assert first.certificate.primal == pytest.approx(second.certificate.primal, rel=2 * GAP)
    assert first.certificate.dual <= second.certificate.primal


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
@pytest.mark.parametrize("with_costs", [False, True])
def test_multiclass(with_costs, solver, rule, write):
    examples, c = random_classes(np.random.default_rng(1), 20), 2 if rule[0] else 300
    losses = np.array([[0, 10, 3], [0, 0, 80], [7.5, 20, 0]]) if with_costs else ZERO_ONE
    table = write("costs", "\n".join(" ".join(map(str, row)) for row in losses))
    model = train(
        examples, "multiclass", solver, rule, c=c, cost_matrix=table if with_costs else None
    )
    constraints = reference.all_constraints(Classes(3, losses), examples, *rule)
    assert_optimal(model, constraints, c / 20, rule[1])


@pytest.mark.parametrize("solver", SOLVERS)
def test_each_example_can_have_a_cost(solver, write):
    examples = random_classes(np.random.default_rng(2), 12)
    costs = np.array([1, 0, 2.5, 4] * 3)
    lines = [
        f"{y} cost:{cost} " + " ".join(f"{k}:{value}" for k, value in enumerate(x))
        for (x, y), cost in zip(examples, costs, strict=True)
    ]
    model = train(write("train", "\n".join(lines)), "multiclass", solver, c=300)
    assert_optimal(model, reference.all_constraints(Classes(3, ZERO_ONE), examples), costs * 25)


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
def test_plugin_reaches_the_optimum_of_the_builtin_it_imitates(solver, rule):
    examples, chain = random_sequences(np.random.default_rng(3), 6), Chain(3, 3)
    builtin = train(examples, "sequence", solver, rule, c=3)
    plugin = train(examples, plugin_for(chain), solver, rule, c=3)
    assert plugin.certificate.primal == pytest.approx(builtin.certificate.primal, rel=2 * GAP)
    assert_optimal(plugin, reference.all_constraints(chain, examples, *rule), 3 / 6, rule[1])


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
def test_initial_constraints(solver, rule):
    rng = np.random.default_rng(4)
    examples, classes = random_classes(rng, 9), Classes(3, 1 - np.eye(3))
    # One example's slack, a slack that two constraints share, and one of its own.
    given = [Constraint(rng.normal(size=9), 2.0, slack) for slack in (2, 50, 50, None)]
    model = train(examples, plugin_for(classes, given), solver, rule, c=5)
    constraints = reference.all_constraints(classes, examples, *rule)
    constraints += [(n, each.vector, 2.0) for n, each in zip((2, 9, 9, 10), given, strict=True)]
    assert_optimal(model, constraints, 5 / 9, rule[1])


@pytest.mark.parametrize("solver", SOLVERS)
def test_stiff_initial_constraints_keep_weights_positive(solver):
    examples, classes = random_classes(np.random.default_rng(5), 12), Classes(3, 1 - np.eye(3))
    assert train(examples, plugin_for(classes), solver, c=5).w.min() < -0.05
    given = [Constraint({k: 1e4}, 0.0) for k in range(9)]
    model = train(examples, plugin_for(classes, given), solver, c=5, gap=1e-4)
    assert model.certificate.converged
    assert model.w.min() > -1e-6


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("rescale_slack", [False, True])
@pytest.mark.parametrize("stop", [{"gap": 1e-5}, {"gap": None, "epsilon": 0.05}])
def test_hard_margin_certifies_feasible_weights(stop, rescale_slack, solver):
    examples = random_sequences(np.random.default_rng(6), 4, n_features=8)
    constraints = reference.all_constraints(Chain(8, 3), examples, rescale_slack)
    model = train(examples, "sequence", solver, (rescale_slack, False), c=math.inf, **stop)
    w, certificate = reference.solve(constraints, math.inf), model.certificate
    assert all(vector @ model.w >= bound - 1e-9 for _, vector, bound in constraints)
    assert certificate.converged
    assert certificate.mean_slack == 0
    assert certificate.primal == pytest.approx(model.w @ model.w / 2)
    assert certificate.dual - 1e-9 <= w @ w / 2 <= certificate.primal + 1e-9
    assert certificate.primal == pytest.approx(w @ w / 2, rel=2e-5 if stop["gap"] else 0.25)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "examples",
    [
        [([1.0], 0), ([1.0], 1)],
        [({}, 0), ({1: 1.0}, 1)],
        random_classes(np.random.default_rng(7), 200),
        [*(({k: 1.0}, k % 3) for k in range(300)), ({0: 1.0}, 1)],
    ],
    ids=["contradiction", "no features", "overlap", "one conflict"],
)
def test_hard_margin_says_when_data_is_not_separable(examples, solver):
    with pytest.raises(NotSeparableError, match="is not separable: no weights of norm up to"):
        learn(examples, "multiclass", solver=solver, c=math.inf)


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
@pytest.mark.parametrize("c", [0.1, 10, 300])
def test_mean_slack_bounds_the_training_loss(c, solver, rule):
    examples, chain = random_sequences(np.random.default_rng(8), 25, longest=6), Chain(3, 3)
    model = train(examples, "sequence", solver, rule, c=c, gap=0.05)
    predicted = model.predict(x for x, _ in examples)
    losses = np.array([chain.loss(y, z) for (_, y), z in zip(examples, predicted, strict=True)])
    assert 0 < np.mean(np.sqrt(losses) if rule[1] else losses) <= model.certificate.mean_slack


@pytest.mark.parametrize("newton_fails", [False, True])
def test_one_slack_on_ill_conditioned_working_sets(newton_fails, monkeypatch):
    import quadprog

    if newton_fails:
        failing = SimpleNamespace(solve=lambda *_: False, renumber=lambda _: None)
        monkeypatch.setattr(joint_set, "ActiveSet", lambda: failing)
    rng = np.random.default_rng(9)
    examples = [(x * [1, 30, 1000] + 50, y) for x, y in random_classes(rng, 30)]
    constraints = reference.all_constraints(Classes(3, ZERO_ONE), examples)
    calls, solve_qp = [], quadprog.solve_qp
    with monkeypatch.context() as patch:
        patch.setattr(quadprog, "solve_qp", lambda *given: calls.append(1) or solve_qp(*given))
        model = train(examples, "multiclass", "1-slack", c=100)
    assert calls or not newton_fails
    assert_optimal(model, constraints, 100 / 30)


@pytest.mark.usefixtures("few_passes")
def test_the_default_solver_hands_over_only_when_it_stalls():
    examples = random_classes(np.random.default_rng(10), 300)
    assert learn(examples, "multiclass").training["solver"] == "n-slack"
    unscaled = [(x * [1, 30, 1000] + 50, y) for x, y in examples]
    model = train(unscaled, "multiclass", None, c=1e4)
    assert model.training["solver"] == "1-slack"
    assert_optimal(model, reference.all_constraints(Classes(3, ZERO_ONE), unscaled), 1e4 / 300)


@pytest.mark.parametrize("solver", SOLVERS)
def test_hard_margin_with_an_equality_among_the_initial_constraints(solver):
    examples, classes = random_classes(np.random.default_rng(11), 4, 5), Classes(5, 1 - np.eye(3))
    tie = np.eye(15)[0] - np.eye(15)[4]
    plugin = plugin_for(classes, [Constraint(tie, 0), Constraint(-tie, 0)])
    model = train(examples, plugin, solver, c=math.inf, gap=1e-4)
    w = reference.solve(
        [*reference.all_constraints(classes, examples), (0, tie, -1e-9), (0, -tie, -1e-9)], math.inf
    )
    assert model.certificate.primal == pytest.approx(w @ w / 2, rel=2e-4)
    assert abs(model.w @ tie) <= 1e-6
