"""Reference models for two classes, rankings and label sets, from their definitions."""

import itertools

import numpy as np


def table_loss(name, beta=1.0, k=None):
    """Return the loss of (tp, fp, fn, tn), for arrays too. It is 0 for a table left out."""
    return {
        "zero-one": lambda tp, fp, fn, tn: 1.0 * (fp + fn > 0),
        "error-rate": lambda tp, fp, fn, tn: 100 * (fp + fn) / (tp + fp + fn + tn),
        "f-beta": lambda tp, fp, fn, tn: (
            100 * (1 - tp / (tp + (beta**2 * fn + fp) / (1 + beta**2)))
        ),
        "prbep": lambda tp, fp, fn, tn: (fp == fn) * 100 * fn / (tp + fn),
        "precision-at-k": lambda tp, fp, fn, tn: (tp + fp >= k) * 100 * fp / np.maximum(tp + fp, 1),
        "recall-at-k": lambda tp, fp, fn, tn: (tp + fp <= k) * 100 * fn / (tp + fn),
    }["f-beta" if name == "f1" else name]


def quantification_loss(name, beta=1.0):
    """Return QuaPy's loss of (tp, fp, fn, tn), for arrays too. It is 0 for a table left out."""

    def loss(*table):
        tp, fp, fn, tn = np.array(table, float)
        positives, negatives, n, e = tp + fn, fp + tn, tp + fp + fn + tn, abs(fp - fn)
        a, g = 1 - e / np.maximum(positives, negatives), np.sqrt(tp / positives * tn / negatives)
        p, q = (positives + 0.5) / (n + 1), (tp + fp + 0.5) / (n + 1)
        kl = p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))
        inner = {"q": tp / positives, "qacc": (tp + tn) / n, "qf1": 2 * tp / (2 * tp + fp + fn)}
        if (m := (inner | {"qgm": g}).get(name)) is not None:
            with np.errstate(invalid="ignore"):
                return np.nan_to_num(100 * (1 - (1 + beta**2) * a * m / (beta**2 * m + a)))
        return {
            "kld": kl,
            "nkld": 100 * (1 - 2 / (1 + np.exp(kl))),
            "mae": 100 * e / n,
            "mrae": 50 * e * (1 / (positives + 0.5) + 1 / (negatives + 0.5)),
            "error-product": 100 * (fp + fn) * e,
            "gm": 100 * (1 - g),
            "nae": 100 * (1 - a),
        }[name]

    return loss


def with_bias(x, value=1.0):
    return np.column_stack([x, np.full(len(x), value)])


class Labellings:
    """The whole sample is one example, and an output is a sign for each row."""

    def __init__(self, loss):
        self.of_table = loss

    def outputs(self, x):
        return itertools.product((-1, 1), repeat=len(x))

    def psi(self, x, y):
        return 50 / len(x) * np.array(y) @ x

    def loss(self, y, other):
        pairs = list(zip(y, other, strict=True))
        return float(self.of_table(*map(pairs.count, [(1, 1), (-1, 1), (1, -1), (-1, -1)])))


class LabelSets:
    """An output is a 0 or 1 for each label. x ends with the bias feature."""

    def __init__(self, n_labels, edges, f1):
        self.n_labels, self.edges, self.f1 = n_labels, edges, f1

    def outputs(self, x):
        return itertools.product((0, 1), repeat=self.n_labels)

    def psi(self, x, y):
        return np.append(np.outer(x, y), [y[a] * y[b] for a, b in self.edges])

    def loss(self, y, other):
        if self.f1:
            return 1 - 2 * np.dot(y, other) / size if (size := sum(y) + sum(other)) else 0.0
        return float(np.sum(np.not_equal(y, other)))


def average_precision_constraints(x, signs):
    """Return a constraint for each order of the rows."""
    found = []
    for order in map(list, itertools.permutations(range(len(x)))):
        rows, positive = x[order], signs[order] > 0
        loss = 100 * (1 - np.mean((positive.cumsum() / np.arange(1, len(x) + 1))[positive]))
        lower, upper = np.nonzero(np.tril(np.outer(positive, ~positive)))
        swaps = (rows[lower] - rows[upper]).sum(axis=0)
        found.append((0, 100 * swaps / (positive.sum() * np.sum(~positive)), loss))
    distinct = {(*vector.round(9), round(loss, 9)): (0, vector, loss) for _, vector, loss in found}
    return [constraint for constraint in distinct.values() if constraint[2]]


def hinges(vectors):
    """Return constraints that each vector score at least 1, with a slack apiece."""
    return [(number, vector, 1.0) for number, vector in enumerate(vectors)]


def pair_differences(x, grades):
    better, worse = np.nonzero(np.greater.outer(grades, grades))
    return x[better] - x[worse]


def random_signs(rng, n, n_features=3, shift=0.4):
    """A third are positive. The classes overlap away from the origin, so a bias matters."""
    signs = np.where(np.arange(n) % 3, -1, 1)
    return (rng.normal(size=(n, n_features)) + shift * signs[:, None] + 0.5).round(2), signs


def random_queries(rng, sizes=(5, 1, 4, 3, 6)):
    """The second and fourth queries have no pair."""
    grades = [rng.permutation(size) % 3 * (number != 3) for number, size in enumerate(sizes)]
    return [((rng.normal(size=(len(y), 3)) + 0.4 * y[:, None]).round(2), y) for y in grades]


def random_label_sets(rng, n, n_labels=3):
    """Return inputs and flags. The first set is full, and the second empty."""
    x = rng.normal(size=(n, 3)).round(2)
    on = x @ rng.normal(size=(3, n_labels)) + rng.normal(size=(n, 1)) > 0.3
    on[0], on[1] = True, False
    return x, on.astype(int)


def as_lists(on):
    return [np.flatnonzero(flags).tolist() for flags in on]
