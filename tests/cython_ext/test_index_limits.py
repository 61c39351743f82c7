"""Indices beyond 2^31, and arguments that must not reach a compiled loop."""

import mmap

import numpy as np
import pytest

from svmstruct_py import Violation
from svmstruct_py.cython_ext.api.rows import FeatureRows, check_offsets
from svmstruct_py.cython_ext.inference.chain.likelihood import write_marginals
from svmstruct_py.cython_ext.inference.chain.oracle import ChainOracle, Chains
from svmstruct_py.cython_ext.inference.label_set.forest import Forest
from svmstruct_py.cython_ext.inference.label_set.oracle import LabelSets
from svmstruct_py.cython_ext.inference.tree.grammar import Grammar
from svmstruct_py.cython_ext.inference.tree.parses import Parses
from svmstruct_py.cython_ext.inference.vector.multiclass_oracle import MulticlassOracle
from svmstruct_py.cython_ext.solvers.coordinates import LinearCoordinates
from svmstruct_py.cython_ext.solvers.joint_cuts import JointSweep
from svmstruct_py.cython_ext.solvers.working_sets import WorkingSets
from svmstruct_py.cython_ext.text.conjunctions import TupleIndex, pack_rows
from svmstruct_py.features.kernels.spaces import identity
from svmstruct_py.problems.binary.tasks import average_precision_oracle

N_FEATURES, WIDTH = 2**30 + 5, 4
# The places in w of the two rows' features: one overflows a signed 32 bits, and one an unsigned.
FEATURES = [2**29 + 1, N_FEATURES - 1]
FIRST, SECOND = (feature * WIDTH for feature in FEATURES)
ROWS = FeatureRows(np.arange(3), np.array(FEATURES, np.int32), None, N_FEATURES)
NO_RESERVE = 0x4000  # Linux's flag, which Python names only from 3.13

NO_ROOM = np.zeros(0, np.int32)


def untouched_zeros(size):
    """Only the pages that are written take memory."""
    try:
        return np.frombuffer(mmap.mmap(-1, 8 * size, mmap.MAP_PRIVATE | NO_RESERVE))
    except (OSError, AttributeError):
        pytest.skip("this system will not map 32 GiB that it lacks")


def favouring(size):
    """Return weights under which the first row is of class 1, and the second of class 3."""
    w = untouched_zeros(size)
    w[[FIRST + 1, SECOND + 3]] = 5, 7
    return w


def test_rows_are_scored_beyond_32_bits():
    scores = ROWS.scores(favouring(N_FEATURES * WIDTH), WIDTH)
    assert scores.tolist() == [[0, 5, 0, 0], [0, 0, 0, 7]]


def test_constraints_are_found_and_added_beyond_32_bits():
    oracle = MulticlassOracle(ROWS, np.zeros(2, np.int32), 1 - np.eye(WIDTH), Violation())
    w, total = favouring(oracle.size_psi), untouched_zeros(oracle.size_psi)
    indices, values, _, violation = oracle.most_violated(1, w)
    assert (indices.tolist(), values.tolist(), violation) == ([SECOND, SECOND + 3], [1, -1], 8)
    sweep = JointSweep(oracle, np.ones(2))
    sweep.run(np.arange(2), w, *np.zeros((2, 2)))
    sweep.drain(total)
    assert total[[FIRST, FIRST + 1, SECOND, SECOND + 3]].tolist() == [1, -1, 1, -1]


def test_transitions_lie_beyond_32_bits():
    chains = Chains(ROWS, None, np.array([0, 2]), WIDTH, 1, 0)
    w, transition = favouring(chains.size_psi), N_FEATURES * WIDTH + 1 * WIDTH + 2
    w[transition] = 50
    labels, marginals = np.zeros(2, np.int32), np.zeros((2, WIDTH))
    chains.predict(w, 0, 1, labels, None)
    write_marginals(chains, w, 0, 1, marginals)
    assert labels.tolist() == marginals.argmax(axis=1).tolist() == [1, 2]
    assert chains.psi(0, labels)[0].tolist() == [FIRST + 1, SECOND + 2, transition]
    oracle = ChainOracle(chains, np.zeros(2, np.int32), False, Violation())
    assert oracle.find(0, w).tolist() == [1, 2]


def test_label_biases_lie_beyond_32_bits():
    sets = LabelSets(ROWS, 1, Forest(WIDTH, np.zeros((0, 2), np.int32)))
    w = favouring(sets.size_psi)
    w[N_FEATURES * WIDTH] = 1
    assert sets.predict(w)[0].tolist() == [[1, 1, 0, 0], [1, 0, 0, 1]]


def test_a_parse_that_overflows_only_on_the_way_back_is_refused():
    """The chart adds a rule's score to its children's, and its labels' after that."""
    rules, chains = np.array([[1, 0, 0]], np.int32), np.array([[0, 0], [1, 1]], np.int32)
    grammar = Grammar(1, np.array([-1, 0], np.int32), 1, rules, chains, [[], []], [[], [0]])
    candidates = np.arange(3), np.zeros(2, np.int32), np.zeros(2, np.int64)
    whole_span = FeatureRows(np.array([0] * 9 + [1]), np.zeros(1, np.int32), None, 1)
    parses = Parses(grammar, np.array([0, 2]), candidates, 1, whole_span, identity(0))
    assert parses.predict(0, np.zeros(7))[0].tolist() == [0, 2, 1, 0, 1]
    with pytest.raises(OverflowError):
        parses.predict(0, np.array([-1e308, 0, 0, -1e308, 0, 0, 5e307]))


def test_flags_may_be_of_any_type():
    rows, w = identity(3), np.array([-1.0, 2, 1, 0])
    cuts = [
        average_precision_oracle(rows, np.array([1, 0, 1], kind)).most_violated(0, w)
        for kind in (bool, np.int64)
    ]
    np.testing.assert_equal(*cuts)


def look_up(shift):
    values, out = np.zeros((1, 1), np.int32), np.zeros(1, np.int32)
    TupleIndex(values).look_up(values, np.arange(2), np.array([0]), np.array([shift]), False, out)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check_offsets(np.array([0, 2**63 - 1, -2, 5]), 5), "must not decrease"),
        (lambda: FeatureRows(*identity(1).arrays(), 2**62), r"2\^31"),
        (lambda: identity(4).scores(np.zeros(4), 2**62 + 1), "does not fit"),
        (lambda: pack_rows(np.ones((1, 1), np.int32), np.zeros(1, int), 0, 1, NO_ROOM), "fill"),
        (lambda: look_up(2**63 - 1), "outside"),
        (lambda: LinearCoordinates(identity(2), *np.ones((3, 2, 2)), 1, False, 0), "a row"),
        (
            lambda: WorkingSets(
                average_precision_oracle(identity(1), [True]), np.ones(1), False, None
            ).rows_of(np.arange(0)),
            "kernel",
        ),
    ],
)
def test_wrong_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
