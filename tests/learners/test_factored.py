"""The QP in marginals and Weston and Watkins' SVM, against quadprog on all constraints."""

import numpy as np
import pytest

from support import reference
from svmstruct_py import learn
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Purpose
from svmstruct_py.cython_ext.solvers.factored_dual import FactoredDual
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.training.fitting import prepare

COSTS = np.array([[0, 1, 5], [2, 0, 1], [7, 3, 0.0]])


def assert_optimal(model, constraints, price):
    w = reference.solve(constraints, price)
    found, optimum = model.certificate, reference.primal(w, constraints, price)
    assert (found.primal, found.dual) == pytest.approx((optimum, optimum), rel=2e-6)
    assert reference.primal(model.w, constraints, price) == pytest.approx(found.primal)


def cost_file(write):
    return write("costs", "".join(" ".join(map(str, row)) + "\n" for row in COSTS))


@pytest.mark.parametrize(("order", "emission"), [(0, 0), (1, 0), (2, 0), (1, 1)])
@pytest.mark.parametrize("c", [1, 20])
def test_chains_reach_quadprogs_optimum(order, emission, c):
    examples = reference.random_sequences(np.random.default_rng(0), 8, longest=4)
    orders = {"transition_order": order, "emission_order": emission}
    model = learn(examples, "sequence", solver="factored", c=c, gap=1e-6, **orders)
    chain = reference.Chain(3, 3, order, emission)
    assert_optimal(model, reference.all_constraints(chain, examples), c / 8)
    assert model.training["solver"] == "factored"


def test_classes_reach_quadprogs_optimum(write):
    examples = reference.random_classes(np.random.default_rng(0), 20)
    options = {"c": 10, "gap": 1e-6, "cost_matrix": cost_file(write)}
    model = learn(examples, "multiclass", solver="factored", **options)
    assert_optimal(model, reference.all_constraints(reference.Classes(3, COSTS), examples), 0.5)


def test_the_variables_are_consistent_marginals_that_give_w():
    examples = reference.random_sequences(np.random.default_rng(0), 6, longest=6)
    task, chain = (
        prepare(SequenceProblem(), examples, Purpose(), Pool(1)),
        reference.Chain(3, 3),
    )
    dual = FactoredDual(*task.factors, np.full(6, 0.7))
    for _ in range(20):
        dual.optimise(np.arange(6), np.zeros(6))
    tokens, cliques, masses = dual.entries()
    edges = np.zeros((len(task.factors.truth), 9))
    edges[tokens, cliques] = masses
    assert masses.min() > 0
    assert len(masses) > len(edges)
    w = sum(0.7 * chain.psi(x, y) for x, y in examples)
    for (x, _), own in zip(
        examples,
        np.split(edges.reshape(-1, 3, 3), np.cumsum([len(x) for x, _ in examples[:-1]])),
        strict=True,
    ):
        nodes = own.sum(axis=1)
        assert nodes.sum(axis=1) == pytest.approx(np.full(len(x), 0.7))
        assert own[1:].sum(axis=2) == pytest.approx(nodes[:-1])
        w -= np.append(x.T @ nodes, own[1:].sum(axis=0))
    assert dual.w == pytest.approx(w)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize("rescaling", ["margin", "slack"])
def test_weston_watkins_has_a_slack_for_each_constraint(solver, rescaling, write):
    examples = reference.random_classes(np.random.default_rng(0), 20)
    options = {"c": 10, "gap": 1e-6, "cost_matrix": cost_file(write), "rescaling": rescaling}
    model = learn(examples, "multiclass", variant="weston-watkins", solver=solver, **options)
    shared = reference.all_constraints(reference.Classes(3, COSTS), examples, rescaling == "slack")
    assert_optimal(model, [(k, *each[1:]) for k, each in enumerate(shared)], 0.5)
    assert (
        model.certificate.dual > 1.05 * learn(examples, "multiclass", **options).certificate.primal
    )


def test_weston_watkins_under_a_kernel():
    examples = reference.random_classes(np.random.default_rng(0), 20)
    options = {"variant": "weston-watkins", "c": 100, "gap": 1e-6}
    kernel = {"kernel": "polynomial", "degree": 1, "gamma": 1, "coef0": 0}
    a, b = (learn(examples, "multiclass", **options, **own).certificate for own in ({}, kernel))
    assert a.primal == pytest.approx(b.primal, rel=2e-6)
