"""An oracle finds the same constraints from sparse weights as from dense ones."""

import numpy as np
import pytest

from svmstruct_py.core.objective import Violation
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.api.sparse_weights import SparseWeights
from svmstruct_py.cython_ext.inference.chain.oracle import ChainOracle, Chains
from svmstruct_py.cython_ext.inference.vector.multiclass_oracle import (
    MulticlassOracle,
    WestonWatkinsOracle,
)

N_ROWS, N_FEATURES, N_LABELS = 30, 12, 14


def random_oracle(kind, has_values, rng):
    def rows():
        indptr = np.append(0, np.cumsum(rng.integers(0, 6, N_ROWS)))
        indices = rng.integers(0, N_FEATURES, indptr[-1], np.int32)
        values = rng.integers(-3, 4, indptr[-1]).astype(float) if has_values else None
        return FeatureRows(indptr, indices, values, N_FEATURES)

    truth = rng.integers(0, N_LABELS, N_ROWS, np.int32)
    if kind in (MulticlassOracle, WestonWatkinsOracle):
        return kind(rows(), truth, 1 - np.eye(N_LABELS), Violation())
    edges = rows() if kind == "edges" else None
    chains = Chains(rows(), edges, np.array([0, 1, 1, 9, N_ROWS]), N_LABELS, 1 + (not edges), 0)
    return ChainOracle(chains, truth, False, Violation())


@pytest.mark.parametrize("kind", [MulticlassOracle, WestonWatkinsOracle, "nodes", "edges"])
@pytest.mark.parametrize("has_values", [False, True])
@pytest.mark.parametrize("share", [0, 0.05, 0.17, 1])
def test_sparse_weights_give_the_same_constraints(kind, has_values, share):
    rng = np.random.default_rng(0)
    oracle = random_oracle(kind, has_values, rng)
    # Whole numbers add up alike in any order.
    w = rng.integers(-9, 10, oracle.size_psi) * (rng.random(oracle.size_psi) < share) * 1.0
    expected = [oracle.most_violated(example, w) for example in range(oracle.n_examples)]
    weights = SparseWeights(oracle, np.flatnonzero(w), w[w != 0])
    oracle.read_from(weights)
    for example, constraint in enumerate(expected):
        np.testing.assert_equal(oracle.most_violated(example, weights.tail), constraint)


def test_weights_that_do_not_fit_are_refused():
    rng = np.random.default_rng(0)
    oracle, other = (random_oracle(kind, False, rng) for kind in ("nodes", "edges"))
    for places in [3, 3], [4, 3], [-1, 0], [0, oracle.size_psi], [0]:
        with pytest.raises(ValueError, match=r"out of order or range|wrong type or shape"):
            SparseWeights(oracle, np.array(places), np.ones(2))
    weights = SparseWeights(oracle, np.array([1]), np.ones(1))
    with pytest.raises(ValueError, match="do not fit"):
        other.read_from(weights)
    oracle.read_from(weights)
    with pytest.raises(ValueError, match="tail"):
        oracle.most_violated(0, np.zeros(1))
