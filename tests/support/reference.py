"""The objective from its definition: every output enumerated, and one QP over them all."""

import itertools
import math

import numpy as np
import quadprog
from scipy.special import logsumexp, softmax

RULES = [(False, False), (True, False), (False, True), (True, True)]  # (rescale slack, squared)


def violation(loss, gain, rescale_slack, squared):
    loss = math.sqrt(loss) if squared else loss
    return loss * (1 + gain) if rescale_slack else loss + gain


class Chain:
    """A token is a dense vector, and labels are 0 to n_labels - 1."""

    def __init__(self, n_features, n_labels, order=1, emission_order=0, zero_one=False):
        self.n_labels, self.zero_one = n_labels, zero_one
        self.order, self.emission_order = order, emission_order
        self.shapes = [(n_features, *[n_labels] * (m + 1)) for m in range(emission_order + 1)]
        self.shapes += [(n_labels,) * (m + 1) for m in range(1, order + 1)]
        self.size = sum(map(math.prod, self.shapes))

    def outputs(self, x):
        return itertools.product(range(self.n_labels), repeat=len(x))

    def psi(self, x, y):
        tables = [np.zeros(shape) for shape in self.shapes]
        for t, token in enumerate(x):
            for m in range(min(t, self.emission_order) + 1):
                tables[m][(slice(None), *y[t - m : t + 1])] += token
            for m in range(1, min(t, self.order) + 1):
                tables[self.emission_order + m][tuple(y[t - m : t + 1])] += 1
        return np.concatenate([table.ravel() for table in tables])

    def loss(self, y, other):
        errors = sum(a != b for a, b in zip(y, other, strict=True))
        return float(errors > 0 if self.zero_one else errors)


class Classes:
    def __init__(self, n_features, losses):
        self.losses, self.size = losses, n_features * len(losses)

    def outputs(self, x):
        return range(len(self.losses))

    def psi(self, x, y):
        return np.outer(x, np.eye(len(self.losses))[y]).ravel()

    def loss(self, y, other):
        return float(self.losses[y][other])


class LabelSets:
    """A set is a tuple of 0 and 1. `edges` are the pairs that have a weight."""

    def __init__(self, n_labels, edges):
        self.n_labels, self.edges = n_labels, edges

    def outputs(self, x):
        return itertools.product((0, 1), repeat=self.n_labels)

    def psi(self, x, y):
        return np.append(np.outer([*x, 1], y), [y[a] * y[b] for a, b in self.edges])


def log_partition(vectors, w):
    """Return log Z and the expected Ψ, from the Ψ of every output."""
    return float(logsumexp(vectors @ w)), softmax(vectors @ w) @ vectors


def all_constraints(model, examples, rescale_slack=False, squared=False):
    """Return (slack's number, vector, bound) for every wrong output of every example."""
    found = []
    for number, (x, y) in enumerate(examples):
        for other in model.outputs(x):
            if bound := violation(model.loss(y, other), 0, rescale_slack, squared):
                vector = model.psi(x, y) - model.psi(x, other)
                found.append((number, vector * bound if rescale_slack else vector, bound))
    return found


def primal(w, constraints, price, squared=False):
    slacks = np.zeros(1 + max(number for number, _, _ in constraints))
    for number, vector, bound in constraints:
        slacks[number] = max(slacks[number], bound - vector @ w)
    return w @ w / 2 + np.sum(price * slacks ** (2 if squared else 1))


def solve(constraints, price, squared=False, lower=-math.inf, upper=math.inf):
    """Return the optimal w. `price` is C/n, for all slacks or for each; inf allows none.

    Under a finite one, the weights may have bounds.
    """
    owners, vectors, bounds = map(np.array, zip(*constraints, strict=True))
    size, n = vectors.shape[1], owners.max() + 1
    if np.all(price == math.inf):
        return quadprog.solve_qp(np.eye(size), np.zeros(size), vectors.T, bounds)[0]
    prices = np.broadcast_to(price, n)
    # quadprog needs a strictly convex objective, so linear slacks get a negligible square.
    curvature = np.concatenate([np.ones(size), 2 * prices if squared else np.full(n, 1e-8)])
    slope = np.concatenate([np.zeros(size), np.zeros(n) if squared else -prices])
    rows = np.block([[vectors, np.eye(n)[owners]], [np.zeros((n, size)), np.eye(n)]])
    rows = np.vstack([rows, np.eye(size, size + n), -np.eye(size, size + n)])
    floors = np.concatenate([bounds, np.zeros(n), np.ones(size) * lower, -np.ones(size) * upper])
    kept = np.isfinite(floors)
    return quadprog.solve_qp(np.diag(curvature), slope, rows[kept].T, floors[kept])[0][:size]


def random_sequences(rng, n, n_features=3, n_labels=3, longest=3):
    """Every label occurs, so the product numbers them as the reference does."""
    lengths = [n_labels, *rng.integers(1, longest + 1, n - 1)]
    labels = [rng.integers(n_labels, size=length).tolist() for length in lengths]
    labels[0] = list(range(n_labels))
    signal = np.eye(n_labels, n_features)
    return [(rng.normal(size=(len(y), n_features)).round(2) + signal[y], y) for y in labels]


def random_classes(rng, n, n_features=3, n_labels=3):
    labels = [k % n_labels for k in range(n)]
    return [(rng.normal(size=n_features).round(2) + 0.5 * y, y) for y in labels]
