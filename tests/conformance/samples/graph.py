"""Forests, on which every learner is exact. tests/problems/graph has the cycles."""

from itertools import product

import numpy as np

from conformance.samples import files, vectors

X, Y = vectors(12).reshape(4, 3, 3), [[1, 2, 3], [2, 2, 1], [3, 1, 1], [1, 3, 3]]
EDGES = [[(0, 1), (2, 1)], [(1, 0), (0, 1), (0, 2)], [(2, 0)], [(0, 1), (1, 2)]]
examples = [
    ((x, np.array(own), vectors(len(own))[:, :2]), y) for x, own, y in zip(X, EDGES, Y, strict=True)
]
settings = {"grid": "1x3", "direction": "directed"}
text, disguised = files([f"{y} qid:{k}" for k, own in enumerate(Y) for y in own], X.reshape(12, 3))


def outputs(problem, x):
    return map(list, product((1, 2, 3), repeat=3))
