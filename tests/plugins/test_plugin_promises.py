"""What a plug-in declares is checked or kept: its search, its constraints and its measures."""

import math
from collections import Counter
from typing import ClassVar

import numpy as np
import pytest
import quadprog

from support import reference
from support.optima import SETTINGS, train
from support.plugins import plugin_for
from support.reference import Classes, random_classes
from svmstruct_py import Constraint, Error, Problem, learn
from svmstruct_py.learners.svm import joint_set

CLASSES = Classes(3, 1 - np.eye(3))
EXAMPLES = random_classes(np.random.default_rng(5), 12)
SIGNS = [(1.0, 1)] * 6 + [(1.0, -1)] * 4


class Sign(Problem):
    size_psi = 1

    def psi(self, x, y):
        return [x * y / 2]

    def loss(self, y, candidate):
        return float(y != candidate)

    def find_most_violated_constraint_general(self, x, y, w, violation):
        return -y if violation(1, -w[0] * x * y) > 0 else y


class Forgetful(Sign):
    def find_most_violated_constraint_general(self, x, y, w, violation):
        return y if w[0] else -y


class Blind(Sign):
    """Only `classify` shows what the search never finds."""

    def classify(self, x, w):
        return 1 if w[0] * x > 0 else -1

    def find_most_violated_constraint_general(self, x, y, w, violation):
        return y if y < 0 else super().find_most_violated_constraint_general(x, y, w, violation)


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
@pytest.mark.parametrize(("plugin", "words"), [(Forgetful, "before"), (Blind, "hook classify")])
def test_an_exact_search_that_misses_is_an_error(plugin, words, solver, rule):
    with pytest.raises(Error, match=rf"constraint_general missed .* example \d+: .*{words}"):
        train(SIGNS, plugin, solver, rule, c=100)


def test_a_miss_is_an_error_under_the_hard_margin_and_at_a_limit():
    for options in ({"c": math.inf}, {"c": 100, "max_iterations": 1}):
        with pytest.raises(Error, match="example 7: "):
            learn(SIGNS, Blind, **options)


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
def test_an_approximate_search_is_helped_by_what_is_known(solver, rule):
    plugin = type("Approximate", (Blind,), {"exact": False})
    model = train(SIGNS, plugin, solver, rule, c=100)
    constraints = [(k, np.array([x * y]), 1.0) for k, (x, y) in enumerate(SIGNS)]
    assert (model.certificate.kind, model.certificate.converged) == ("estimate", True)
    assert model.w == pytest.approx(reference.solve(constraints, 10, rule[1]), abs=2e-3)
    assert model.certificate.primal == pytest.approx(
        reference.primal(model.w, constraints, 10, rule[1])
    )


def test_a_search_may_leave_the_truth_out_and_classify_is_called_once_an_example():
    calls = Counter()

    class Other(Blind):
        def classify(self, x, w):
            calls["classify"] += 1
            return super().classify(x, w)

        def find_most_violated_constraint_general(self, x, y, w, violation):
            return -y

    model = learn([(1.0, 1), (5.0, 1), (-2.0, -1)], Other, c=100, gap=1e-6)
    assert model.w == pytest.approx([1])
    assert calls["classify"] == 3


@pytest.mark.parametrize(
    ("solver", "rule"), [("1-slack", (False, False)), *((None, rule) for rule in reference.RULES)]
)
@pytest.mark.parametrize("stop", [{}, {"gap": 0.5}, {"max_iterations": 1}])
@pytest.mark.parametrize(("c", "factor"), [(1e-3, 1), (1e6, 1), (1e6, 1e4)])
@pytest.mark.usefixtures("few_passes")
def test_a_sign_is_kept_however_hard_the_data_pulls(c, factor, stop, solver, rule):
    class Kept(Sign):
        size_psi = 2

        def psi(self, x, y):
            return x * y / 2

        def find_most_violated_constraint_general(self, x, y, w, violation):
            return -y if violation(1, -y * w @ x) > 0 else y

        def initial_constraints(self, examples):
            return [Constraint({0: factor}, 0)]

    examples = [(np.array([-1e5 * y, k % 3 * y]), y) for k, y in enumerate([1, -1] * 15)]
    model = train(examples, Kept, solver, rule, c=c, **{"gap": None} | stop)
    constraints = [(k, x * y, 1.0) for k, (x, y) in enumerate(examples)]
    assert model.w[0] >= 0
    assert model.certificate.converged or "max_iterations" in stop
    assert model.certificate.primal == pytest.approx(
        reference.primal(model.w, constraints, c / 30, rule[1])
    )


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
@pytest.mark.parametrize(("c", "most_dense"), [(0.01, 200), (50, 200), (5, 0)])
def test_hard_constraints_give_the_constrained_optimum(c, most_dense, solver, rule, monkeypatch):
    monkeypatch.setattr(joint_set, "MOST_DENSE", most_dense)
    unit = np.eye(9)
    rows = np.array([unit[0], -unit[1], unit[2] - unit[3], unit[3] - unit[4], unit[4] + unit[0]])
    bounds = np.array([0, 0.5, 0, 0, 2])
    given = [Constraint(row, bound, hard=True) for row, bound in zip(rows, bounds, strict=True)]
    model = train(EXAMPLES, plugin_for(CLASSES, given), solver, rule, c=c, gap=1e-5)
    constraints = reference.all_constraints(CLASSES, EXAMPLES, *rule)
    owners, vectors, margins = map(np.array, zip(*constraints, strict=True))
    matrix = np.block(
        [[vectors, np.eye(12)[owners]], [np.zeros((12, 9)), np.eye(12)], [rows, np.zeros((5, 12))]]
    )
    w = quadprog.solve_qp(
        np.diag([1] * 9 + [c / 6 if rule[1] else 1e-8] * 12),
        np.array([0] * 9 + [0.0 if rule[1] else -c / 12] * 12),
        matrix.T,
        np.concatenate([margins, np.zeros(12), bounds]),
    )[0][:9]
    optimum, found = reference.primal(w, constraints, c / 12, rule[1]), model.certificate
    assert found.converged
    assert (rows @ model.w >= bounds - 1e-10).all()
    assert found.dual <= optimum * (1 + 1e-7)
    assert found.primal == pytest.approx(optimum, rel=2e-5)


@pytest.mark.parametrize("vector", [{0: 1}, {0: 1, 1: 1}])
def test_hard_constraints_that_contradict_each_other(vector):
    given = [Constraint(vector, 1, hard=True), Constraint(dict.fromkeys(vector, -1), 0)]
    with pytest.raises(Error, match="no weights meet all the hard constraints"):
        learn(EXAMPLES, plugin_for(CLASSES, given))


class Threshold(Problem):
    size_psi = 2
    greater_is_better: ClassVar = {"wer": False, "error_free": True}

    def psi(self, x, y):
        return [x * y / 2, y / 2]

    def loss(self, y, candidate):
        return float(y != candidate)

    def classify(self, x, w):
        return 1 if w[0] * x + w[1] > 0 else -1

    def find_most_violated_constraint(self, x, y, w):
        return -y if y * (w[0] * x + w[1]) < 1 else y

    def evaluate(self, gold, predicted):
        wrong = np.mean(np.array(gold) != predicted)
        return {"wer": wrong, "error_free": 1 - wrong, "cer": wrong}


LINE = [(x, 1 if x > 5 else -1) for x in np.linspace(0, 10, 40).tolist()]


@pytest.mark.parametrize("measure", ["wer", "error_free", "mean_loss"])
def test_a_measure_goes_the_way_that_is_declared(measure):
    model = learn(LINE, Threshold, c="cv", measure=measure, c_values=[1e-3, 1e3])
    assert model.certificate.c == 1e3


def test_an_undeclared_measure_is_refused_before_training():
    class Untrained(Threshold):
        def find_most_violated_constraint(self, x, y, w):
            assert not w.any()
            return -y

    with pytest.raises(Error, match=r'greater_is_better = \{"cer": True\}, or False'):
        learn(LINE, Untrained, c="cv", measure="cer")
