"""Dense arrays as the product's rows and files, and its answers as dense arrays."""

import numpy as np

from svmstruct_py.cython_ext.api.rows import FeatureRows


def rows_of(x):
    tokens, features = np.nonzero(x)
    indptr = np.searchsorted(tokens, np.arange(len(x) + 1))
    values = None if (x[tokens, features] == 1).all() else x[tokens, features].astype(float)
    return FeatureRows(indptr, features.astype(np.int32), values, x.shape[1])


def dense(indices, values, size):
    return np.bincount(indices, values, size)


def svmlight(heads, x):
    """A head is all that comes before a line's features."""
    rows = (" ".join(f"{k}:{value}" for k, value in enumerate(row, 1) if value) for row in x)
    return "".join(f"{head} {row}\n" for head, row in zip(heads, rows, strict=True))


def cut_of(oracle, example, w):
    """Return the most violated cut's vector and bound, and the violation, which they imply."""
    indices, values, bound, slack = oracle.most_violated(example, w)
    vector = dense(indices, values, len(w))
    np.testing.assert_allclose(bound - vector @ w, slack, atol=1e-8)
    return vector, bound, slack


def assert_most_violated(oracle, example, w, constraints):
    """The cut must be one of the constraints, or the empty one, and none may be violated more."""
    vector, bound, slack = cut_of(oracle, example, w)
    cuts = np.array([np.zeros(len(w) + 1), *(np.append(v, b) for _, v, b in constraints)])
    np.testing.assert_allclose(slack, np.max(cuts[:, -1] - cuts[:, :-1] @ w), atol=1e-8)
    assert np.abs(cuts - np.append(vector, bound)).max(axis=1).min() < 1e-8
