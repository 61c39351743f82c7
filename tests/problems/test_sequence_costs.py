"""Costs by label: the search against enumeration, and training against one QP."""

import itertools

import numpy as np
import pytest
from scipy.special import softmax

from support import reference
from support.optima import SETTINGS, assert_optimal, train
from support.vectors import dense, rows_of
from svmstruct_py import UsageError, Violation, learn, load
from svmstruct_py.cython_ext.inference.chain.oracle import ChainOracle, Chains
from svmstruct_py.problems.sequence.costs import in_steps

COSTS = np.array([[0, 0.5, 3], [1, 0, 0], [2.5, 1, 0]])


class Costly(reference.Chain):
    costs = COSTS

    def loss(self, y, other):
        return float(self.costs[list(y), list(other)].sum())


@pytest.fixture
def matrix(write):
    return lambda costs: write("costs", "\n".join(" ".join(map(str, row)) for row in costs))


@pytest.mark.parametrize("beam", [0, 10_000])
@pytest.mark.parametrize("rule", reference.RULES)
@pytest.mark.parametrize("orders", [(0, 0), (1, 0), (1, 1), (2, 0), (3, 1)])
def test_the_search_equals_enumeration(orders, rule, beam):
    rng, model = np.random.default_rng(0), Costly(2, 3, *orders)
    for n_tokens, unit in itertools.product((1, 2, 4), (0, 0.1, 1, 7)):
        model.costs = unit * rng.integers(0, 4, (3, 3)) * (1 - np.eye(3))
        x, y = rng.integers(-1, 2, (n_tokens, 2)), rng.integers(3, size=n_tokens).astype(np.int32)
        rows, starts = rows_of(x), np.array([0, n_tokens])
        chains = Chains(rows, rows if orders[1] else None, starts, 3, orders[0], beam)
        oracle = ChainOracle(chains, y, False, Violation(*rule), model.costs, in_steps(model.costs))
        changes = {z: model.psi(x, z) - model.psi(x, y) for z in model.outputs(x)}
        for scale, lead in itertools.product((0, 1 / 8, 1), (0, 2)):
            w = scale * (rng.integers(-2, 3, model.size) + lead * model.psi(x, y))
            values = {
                z: reference.violation(model.loss(y, z), w @ change, *rule)
                for z, change in changes.items()
            }
            found = tuple(oracle.find(0, w))
            indices, entries, bound, slack = oracle.most_violated(0, w)
            assert slack == pytest.approx(values[found]) == max(values.values())
            assert bound == pytest.approx(reference.violation(model.loss(y, found), 0, *rule))
            expected = -changes[found] * (bound if rule[0] else 1)
            np.testing.assert_allclose(dense(indices, entries, model.size), expected, atol=1e-12)


@pytest.mark.parametrize(("solver", "rule"), [*SETTINGS, ("factored", (False, False))])
def test_the_optimum_is_that_of_all_constraints(solver, rule, matrix):
    examples = reference.random_sequences(np.random.default_rng(3), 6, longest=4)
    model = train(examples, "sequence", solver, rule, c=0.6, cost_matrix=matrix(COSTS))
    constraints = reference.all_constraints(chain := Costly(3, 3), examples, *rule)
    # Under a rescaled margin, an error that costs nothing must still not beat the truth.
    constraints += [
        (number, chain.psi(x, y) - chain.psi(x, z), 0)
        for number, (x, y) in enumerate(examples)
        for z in chain.outputs(x)
        if list(z) != y and not chain.loss(y, z) and not rule[0]
    ]
    assert_optimal(model, constraints, 0.1, rule[1])
    assert model.problem.loss([0, 2], [2, 0]) == 5.5


def test_least_loss_weighs_the_costs_that_the_model_stores(matrix):
    rng, chain = np.random.default_rng(0), Costly(3, 3)
    examples = reference.random_sequences(rng, 12)
    learn(examples, "sequence", method="crf", c=1, cost_matrix=matrix(COSTS)).save("model")
    model, n_changed = load("model"), 0
    for x, _ in examples:
        outputs = list(chain.outputs(x))
        shares = softmax([model.w @ chain.psi(x, y) for y in outputs])
        risks = {z: shares @ [chain.loss(y, z) for y in outputs] for z in outputs}
        (found,) = model.predict([x], decode="least-loss")
        assert risks[tuple(found)] == pytest.approx(min(risks.values()))
        n_changed += [found] != model.predict([x])
    assert n_changed


def test_what_cannot_be_exact_is_refused(matrix):
    examples, path = [(["a", "b"], ["x", "y"])], matrix([[0, 1], [2**0.5, 0]])
    assert learn(examples, "sequence", cost_matrix=path).certificate.kind == "exact"
    with pytest.raises(UsageError, match="whole multiples of one unit"):
        learn(examples, "sequence", cost_matrix=path, rescaling="slack")
    with pytest.raises(UsageError, match="needs loss='hamming'"):
        learn(examples, "sequence", cost_matrix=path, loss="zero-one")
