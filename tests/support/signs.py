"""The smallest plug-in: the sign of a score of two weights."""

import numpy as np

from svmstruct_py import Problem


def sign_problem():
    """A local class is pickled by value, so a worker need not import this module."""

    class Sign(Problem):
        size_psi = 2

        def psi(self, x, y):
            return np.multiply(x, y / 2)

        def loss(self, y, candidate):
            return float(y != candidate)

        def classify(self, x, w):
            return 1 if w @ x > 0 else -1

        def find_most_violated_constraint(self, x, y, w):
            return -y if y * (w @ x) < 1 else y

    return Sign
