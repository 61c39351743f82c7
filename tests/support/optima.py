"""Training to a small gap, and comparing the result with the reference optimum."""

import math

import numpy as np
import pytest

from support import reference
from support.reference import RULES
from svmstruct_py import learn

GAP = 1e-6
SOLVERS = ["n-slack", "1-slack"]
SETTINGS = [
    (solver, rule) for solver in SOLVERS for rule in RULES if solver == "n-slack" or not rule[1]
]


def train(examples, problem, solver, rule=(False, False), **options):
    rescaling = "slack" if rule[0] else "margin"
    options = {"gap": GAP, "rescaling": rescaling, "squared_slacks": rule[1]} | options
    return learn(examples, problem, solver=solver, **options)


def assert_optimal(model, constraints, price, squared=False):
    w = reference.solve(constraints, price, squared)
    optimum = reference.primal(w, constraints, price, squared)
    certificate = model.certificate
    assert certificate.converged
    assert certificate.kind == "exact"
    assert certificate.primal == pytest.approx(
        reference.primal(model.w, constraints, price, squared)
    )
    assert certificate.dual <= optimum * (1 + 1e-9)
    assert certificate.primal - certificate.dual <= 1.001 * GAP * certificate.primal
    assert certificate.primal == pytest.approx(optimum, rel=1e-5)
    assert np.linalg.norm(model.w - w) <= math.sqrt(2e-5 * optimum)
