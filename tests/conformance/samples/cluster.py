"""With three items, the relaxation has no fractional vertex and so is exact."""

import numpy as np

from conformance.samples import files, vectors
from support import partitions

PAIRS, TRUTHS = partitions.pairs_of(3), partitions.all_partitions(3)
ROWS = vectors(15) / np.linalg.norm(vectors(15), axis=1, keepdims=True)
X = [dict(zip(PAIRS, rows, strict=True)) for rows in ROWS.reshape(5, 3, 3)]
settings = {"scale": "none"}
examples = list(zip(X, map(partitions.clusters_of, TRUTHS), strict=True))


def _text(truths):
    heads = [
        f"{int(y[a] == y[b])} r{a} r{b} qid:{k}" for k, y in enumerate(truths, 1) for a, b in PAIRS
    ]
    return files(heads, ROWS)[0]


text, disguised = _text(TRUTHS), _text(TRUTHS[::-1])


def outputs(problem, x):
    return map(partitions.clusters_of, TRUTHS)


def _joined(y):
    return [pair for pair in PAIRS if any(set(pair) <= set(cluster) for cluster in y)]


def psi(x, y):
    return sum((np.append(x[pair], 1) for pair in _joined(y)), np.zeros(4))


def loss(y, other):
    return float(len(set(_joined(y)) ^ set(_joined(other))))
