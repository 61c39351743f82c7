"""The objectives that a certificate may be for, by enumeration."""

import numpy as np
import pytest
from scipy.optimize import minimize

from conformance.cases import C, Definition
from support import reference


class Hinge:
    def __init__(self, definition, rescale_slack=False, squared=False):
        self.constraints = definition.constraints(rescale_slack, squared)
        self.price, self.squared = C / len(definition.sample.examples), squared

    def __call__(self, w):
        return reference.primal(w, self.constraints, self.price, self.squared)

    def optimum(self):
        return self(reference.solve(self.constraints, self.price, self.squared))


class Likelihood:
    def __init__(self, definition):
        self.size, psi = definition.size, definition.psi
        scale = getattr(definition.sample, "likelihood_scale", 1)
        self.gains = [
            scale * (np.array([psi(x, z) for z in definition.outputs(x)]) - psi(x, y))
            for x, y in definition.sample.examples
        ]

    def __call__(self, w):
        return self.with_gradient(w)[0]

    def with_gradient(self, w):
        values, slopes = zip(*(reference.log_partition(g, w) for g in self.gains), strict=True)
        return w @ w / 2 + C * np.mean(values), w + C * np.mean(slopes, axis=0)

    def optimum(self):
        start = np.zeros(self.size)
        return minimize(self.with_gradient, start, jac=True, method="L-BFGS-B", tol=1e-14).fun


def certified_objective(sample, model, *rule):
    """Return the objective whose value at w is the certificate's primal. There must be one."""
    if model.certificate.kind == "none":
        pytest.skip("the learner has no objective")
    definition, primal = Definition(sample, model), model.certificate.primal
    objective = Hinge(definition, *rule)
    if objective(model.w) != pytest.approx(primal) and hasattr(sample, "outputs") and not any(rule):
        objective = Likelihood(definition)
    assert objective(model.w) == pytest.approx(primal), "the primal is that of no known objective"
    return objective
