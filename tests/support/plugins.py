"""Plug-ins that search by enumeration."""

import numpy as np

from support import reference
from svmstruct_py import Problem


def plugin_for(model, constraints=()):
    """Return a Problem class that imitates one of the reference models."""

    class Enumerating(Problem):
        size_psi = model.size

        def psi(self, x, y):
            return model.psi(x, y)

        def loss(self, y, candidate):
            return model.loss(y, candidate)

        def classify(self, x, w):
            return max(model.outputs(x), key=lambda y: w @ model.psi(x, y))

        def find_most_violated_constraint_general(self, x, y, w, violation):
            truth = w @ model.psi(x, y)
            return max(
                model.outputs(x),
                key=lambda z: violation(model.loss(y, z), w @ model.psi(x, z) - truth),
            )

        def log_partition(self, x, w):
            return reference.log_partition(np.array([model.psi(x, y) for y in model.outputs(x)]), w)

        def initial_constraints(self, examples):
            return constraints

    return Enumerating
