"""Bounds on weights hold in every call of a hook, and the certificate is for them."""

import math

import numpy as np
import pytest

from support import reference
from support.optima import SETTINGS, train
from support.plugins import plugin_for
from support.reference import Classes, random_classes
from svmstruct_py import Constraint, HookError, UsageError, learn

CLASSES = Classes(4, 1 - np.eye(3))
# The last feature is always 0, so no constraint has its weights.
EXAMPLES = [(np.append(x, 0), y) for x, y in random_classes(np.random.default_rng(5), 9)]
INF = math.inf
LOWER = np.array([0, 0, 0, -INF, 0.3, -0.1, -INF, -INF, 0.2, 0.5, -INF, -1])
UPPER = np.array([INF, INF, INF, -0.2, INF, 0.1, INF, 0, 0.2, INF, -0.25, 1])


def bounded(lower=LOWER, upper=UPPER, constraints=()):
    class Bounded(plugin_for(CLASSES, constraints)):
        def weight_bounds(self):
            return lower, upper

        def classify(self, x, w):
            assert ((lower <= w) & (w <= upper)).all()
            return super().classify(x, w)

        def find_most_violated_constraint_general(self, x, y, w, violation):
            assert ((lower <= w) & (w <= upper)).all()
            return super().find_most_violated_constraint_general(x, y, w, violation)

    return Bounded


def assert_certified(model, c, rule=(False, False), lower=LOWER, upper=UPPER):
    constraints, found = reference.all_constraints(CLASSES, EXAMPLES, *rule), model.certificate
    best = reference.solve(constraints, c / 9, rule[1], lower, upper)
    assert ((lower <= model.w) & (model.w <= upper)).all()
    assert found.primal == pytest.approx(reference.primal(model.w, constraints, c / 9, rule[1]))
    assert found.dual <= reference.primal(best, constraints, c / 9, rule[1]) * (1 + 1e-7)


@pytest.mark.parametrize(
    ("c", "solver", "rule"), [*((20, *each) for each in SETTINGS), (0.01, *SETTINGS[0])]
)
def test_the_optimum_is_the_bounded_one(c, solver, rule):
    model = train(EXAMPLES, bounded(), solver, rule, c=c, gap=1e-5)
    assert model.certificate.converged
    assert_certified(model, c, rule)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_a_run_that_is_cut_short_resumed_or_started_outside(solver, write):
    problem, options = bounded(0, INF), {"c": 5, "solver": solver}
    assert_certified(
        learn(EXAMPLES, problem, max_iterations=1, checkpoint="run", **options),
        5,
        lower=0,
        upper=INF,
    )
    assert_certified(learn(EXAMPLES, problem, checkpoint="run", **options), 5, lower=0, upper=INF)
    free = learn(EXAMPLES, bounded(-INF, INF), **options)
    assert free.w.min() < 0
    assert_certified(learn(EXAMPLES, problem, init=free, **options), 5, lower=0, upper=INF)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_bounds_beside_a_hard_constraint(solver):
    problem = bounded(0, INF, [Constraint({0: 1, 1: -1}, 0.5, hard=True)])
    model = learn(EXAMPLES, problem, c=5, gap=1e-4, solver=solver)
    assert model.certificate.converged
    assert model.w[0] - model.w[1] >= 0.5 - 1e-10


@pytest.mark.parametrize("options", [{"c": INF}, {"method": "perceptron"}, {"method": "crf"}])
def test_what_cannot_keep_to_bounds_refuses_them(options):
    with pytest.raises(UsageError, match="bounds"):
        learn(EXAMPLES, bounded(), **options)


@pytest.mark.parametrize("bounds", [(1, 0), (math.nan, 1), (INF, INF), ([0, 0], 1), ("a", 1)])
def test_bad_bounds_name_the_hook(bounds):
    with pytest.raises(HookError, match="the hook weight_bounds"):
        learn(EXAMPLES, bounded(*bounds), c=1)
