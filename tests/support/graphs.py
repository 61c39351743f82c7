"""Markov random fields from their definition: a full table for each edge feature."""

import itertools

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


class Field:
    """x is (node features, edges, edge features), and the labels are 0 to n_labels - 1."""

    def __init__(self, n_labels, symmetric=False, losses=None):
        self.n_labels, self.symmetric = n_labels, symmetric
        self.losses = 1 - np.eye(n_labels) if losses is None else losses

    def outputs(self, x):
        return itertools.product(range(self.n_labels), repeat=len(x[0]))

    def psi(self, x, y):
        (nodes, edges, features), marks = x, np.eye(self.n_labels)[list(y)]
        pairs = np.einsum("ef,ea,eb->fab", features, marks[edges[:, 0]], marks[edges[:, 1]])
        pairs = (pairs + pairs.swapaxes(1, 2)) / 2 if self.symmetric else pairs
        return np.append(nodes.T @ marks, pairs)

    def loss(self, y, other):
        return float(self.losses[list(y), list(other)].sum())


def all_scores(unary, edges, tables):
    """Return every labelling, and its score."""
    n, n_labels = unary.shape
    labels = np.indices((n_labels,) * n).reshape(n, -1).T
    return labels, score(unary, edges, tables, labels)


def score(unary, edges, tables, labels):
    pairs = tables[np.arange(len(edges)), labels[..., edges[:, 0]], labels[..., edges[:, 1]]]
    return unary[np.arange(len(unary)), labels].sum(axis=-1) + pairs.sum(axis=-1)


def local_polytope(n, n_labels, edges):
    """Return A and b, where A μ = b for the nodes' marginals and then the edges'."""
    one, unit = np.ones((1, n_labels)), np.eye(n_labels)
    rows = [[sparse.kron(np.eye(n), one), None]]
    for side, summed in enumerate((np.kron(unit, one), np.kron(one, unit))):
        own = sparse.kron(np.eye(n)[edges[:, side]], unit)
        rows.append([-own, sparse.kron(np.eye(len(edges)), summed)])
    return sparse.block_array(rows), np.append(np.ones(n), np.zeros(2 * len(edges) * n_labels))


def relaxed_optimum(unary, edges, tables):
    """Solve the LP with HiGHS. No two edges may join the same nodes."""
    matrix, sums = local_polytope(*unary.shape, edges)
    return -linprog(-np.append(unary, tables), A_eq=matrix, b_eq=sums, method="highs").fun


def random_edges(rng, n, n_edges, forest=False):
    """Distinct pairs in any order, each either way round."""
    pairs = np.array(list(itertools.combinations(range(n), 2)))
    if forest:
        pairs = np.array([(rng.integers(k), k) for k in range(1, n)])
    return rng.permutation(n)[rng.permuted(rng.permutation(pairs)[:n_edges], axis=1)]


def grid_edges(height, width):
    nodes = np.arange(height * width).reshape(height, width)
    sides = (nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])
    return np.vstack([np.column_stack([a.ravel(), b.ravel()]) for a, b in sides])


def blobs(rng, n_grids, size, n_labels=2, noise=1.0):
    """Return grids whose labels come in patches, and whose features are the labels with noise."""
    coarse = rng.integers(n_labels, size=(n_grids, size // 4, size // 4))
    y = coarse.repeat(4, axis=1).repeat(4, axis=2)
    return (np.eye(n_labels)[y] + rng.normal(0, noise, (*y.shape, n_labels))).round(2), y
