"""The searches against enumeration and Biopython, and the optimum against one full QP."""

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices

from support import reference
from support.alignments import Pairwise, pairs_of, plain, random_alignment
from support.optima import SETTINGS, assert_optimal, train
from svmstruct_py import Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.inference.alignment.alignments import Alignments
from svmstruct_py.cython_ext.inference.alignment.oracle import AlignOracle
from svmstruct_py.problems.align import AlignProblem
from svmstruct_py.problems.align.aligner import Aligner
from svmstruct_py.problems.align.alphabet import Alphabet

MODES = ["global", "local"]
MARKED = (("ABC", "ABC"), ("ABc", "ABc"))
LENGTHS = [(0, 0), (0, 2), (3, 0), (1, 1), (1, 5), (2, 3), (4, 3), (3, 4), (2, 8), (4, 4)]


def definition_of(problem):
    aligner = problem.aligner
    alphabet = aligner.alphabet
    return Pairwise(alphabet.letters, alphabet.odds, aligner.context, aligner.local)


def dense(size, indices, values):
    return np.bincount(np.array(list(indices), int), list(values), size)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("context", [0, 2])
@pytest.mark.parametrize("seed", [0, *(pytest.param(k, marks=pytest.mark.slow) for k in (1, 2))])
def test_each_search_equals_enumeration(mode, context, seed):
    rng = np.random.default_rng(seed)
    examples = [random_alignment(rng, lengths) for lengths in LENGTHS]
    problem = AlignProblem(mode=mode, context=context)
    problem.init_model([MARKED, *examples])
    model = definition_of(problem)
    for x, y in [*examples, random_alignment(rng, (4, 4), "AYZ")]:
        outputs = list(model.outputs(x))
        vectors = np.array([model.psi(x, other) for other in outputs])
        losses = [model.loss(y, other) for other in outputs]
        for at in rng.integers(len(outputs), size=5):
            psi = problem.psi(x, outputs[at])
            assert np.array_equal(dense(problem.size_psi, psi, psi.values()), vectors[at])
            assert problem.loss(y, outputs[at]) == losses[at]
        # Small multiples of a power of two provoke ties, and let gaps score above 0.
        for scale in (0, 1 / 256, 1 / 32, 1 / 32, 1, 2**30):
            w = scale * rng.integers(-2, 3, problem.size_psi).astype(float)
            gains = vectors @ w - model.psi(x, y) @ w
            assert gains[outputs.index(problem.classify(x, w))] == gains.max()
            for rule in reference.RULES:
                values = [
                    reference.violation(*each, *rule) for each in zip(losses, gains, strict=True)
                ]
                found = problem.find_most_violated_constraint_general(x, y, w, Violation(*rule))
                assert values[outputs.index(found)] == pytest.approx(max(values), rel=1e-13)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("context", [0, 1])
@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
def test_the_optimum_is_that_of_all_constraints(mode, context, solver, rule):
    rng = np.random.default_rng(1)
    lengths = [(3, 3), (2, 4), (4, 3), (3, 2), (0, 1)]
    examples = [MARKED, *(random_alignment(rng, each) for each in lengths)]
    model = train(examples, "align", solver, rule, c=0.3, mode=mode, context=context)
    definition, constraints = definition_of(model.problem), []
    for number, (x, y) in enumerate(examples):
        for other in definition.outputs(x):
            bound = reference.violation(definition.loss(y, other), 0, *rule)
            vector = (definition.psi(x, y) - definition.psi(x, other)) * (bound if rule[0] else 1)
            constraints += [(number, vector, bound)] * bool(bound or vector.any())
    assert_optimal(model, constraints, 0.3 / len(examples), rule[1])


@pytest.mark.parametrize("mode", MODES)
def test_both_solvers_agree_where_constraints_come_in_pieces(mode):
    rng = np.random.default_rng(0)
    examples = []
    for _ in range(4):
        blocks = [random_alignment(rng, rng.integers(2, 4, 2))[1] for _ in range(12)]
        rows = tuple(map("".join, zip(*blocks, strict=True)))
        examples.append((plain(rows), rows))
    whole, pieces = (
        train(examples, "align", solver, c=0.5, gap=1e-4, mode=mode, context=1).certificate
        for solver in ("1-slack", "n-slack")
    )
    assert (pieces.primal, pieces.dual) == pytest.approx((whole.primal, whole.dual), rel=2e-4)


@pytest.mark.parametrize("mode", MODES)
def test_a_constraint_under_huge_weights_is_a_real_difference(mode):
    """The rounding of large sums must not pass for a violation."""
    rng = np.random.default_rng(0)
    xs = [tuple("".join(rng.choice(list("AB"), n)) for n in (60, 50)) for _ in range(30)]
    problem = AlignProblem(mode=mode)
    problem.init_model([(("AB", "AB"), ("AB", "AB"))])
    w = rng.normal(size=problem.size_psi) * 2**30
    w[:4] = -abs(w[:4])
    examples = list(zip(xs, problem.predict(xs, w, Pool(1)), strict=True))
    for x, y in examples:
        oracle = problem._oracle(*problem._example(x, y), Violation())
        _, values, bound, violation = oracle.most_violated(0, w)
        # Only an alignment with the very same Ψ can tie with the best one.
        assert (len(values), violation) == (0, bound)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("ends", [(-12, -1), (0, 0), (-3, -0.5)])
def test_the_best_score_is_biopythons(mode, ends):
    blosum, letters = substitution_matrices.load("BLOSUM62"), "ACDEFGHIKLMNPQRSTVWY"
    peer = PairwiseAligner(mode=mode, substitution_matrix=blosum)
    peer.open_gap_score, peer.extend_gap_score = -12, -1
    if mode == "global":
        peer.open_end_gap_score, peer.extend_end_gap_score = ends
    entries = np.array([blosum[a][b] for k, a in enumerate(letters) for b in letters[: k + 1]])
    problem = AlignProblem(mode=mode)
    problem.aligner = Aligner(Alphabet(letters, 0 * entries), 0, mode == "local")
    problem.marked = False
    w = np.array([-11 / 16, -1 / 4, (ends[0] - ends[1]) / 16, ends[1] / 4, 0, 0, 0, *entries])
    rng = np.random.default_rng(0)
    for length in (1, 2, 7, 30, 31, 32, 33, 150, 400):
        a = rng.choice(list(letters), length)
        changed = np.where(rng.random(length) < 0.4, rng.choice(list(letters), length), a)
        b = np.repeat(changed, rng.choice([0, 1, 4], length, p=[0.05, 0.92, 0.03]))
        x = "".join(a), "W" + "".join(b[length // 5 :])
        found = problem.classify(x, w)
        assert plain(found) == x
        assert sum(w[k] * value for k, value in problem.psi(x, found).items()) == peer.score(*x)


def test_the_log_odds_compare_reliable_pairs_with_chance():
    problem = AlignProblem()
    problem.init_model([(("AAABA", "AABBB"), ("AAABa", "AABBb"))])
    # Both ways round, AA is seen 4 times, AB once and BB twice, among 5 As and 3 Bs.
    odds = np.log((np.array([4, 1, 2]) + 2) / (np.array([25, 15, 9]) / 8 + 2))
    assert problem.aligner.alphabet.odds == pytest.approx(odds, abs=1 / 128)


def test_a_tie_goes_to_the_truth():
    problem, y = AlignProblem(), ("Ab-", "A-b")
    problem.init_model([MARKED])
    w = np.zeros(problem.size_psi)
    assert pairs_of(problem.find_most_violated_constraint(("A", "B"), ("a", "b"), w)) == {(0, 0)}
    assert pairs_of(problem.find_most_violated_constraint(plain(y), y, w), str.isupper) != {(0, 0)}


@pytest.mark.parametrize(
    "change",
    [
        {"letters": np.array([0, -1, 0], np.int32)},
        {"starts": np.array([0, 3])},
        {"starts": np.array([0, 2, 4])},
        {"n_letters": 2},
        {"context": -1},
        {"truth": np.array([0, 2], np.uint8)},
        {"truth": np.array([0, 3], np.uint8)},
        {"counted": np.array([True, True])},
        {"counted": np.array([True])},
        {"columns": np.array([0, 1, 2])},
    ],
    ids=str,
)
def test_the_kernels_check_their_arguments(change):
    def create(truth, counted, columns, **pairs):
        return AlignOracle(Alignments(**pairs, local=False), truth, counted, columns, Violation())

    given = {"letters": np.zeros(3, np.int32), "starts": np.array([0, 2, 3]), "n_letters": 1}
    given |= {"odds": np.zeros(1), "context": 0, "truth": np.array([0, 1], np.uint8)}
    given |= {"counted": np.array([True, False]), "columns": np.array([0, 2])}
    assert create(**given).n_examples == 1
    with pytest.raises(ValueError, match=r"need|must|outside|only|fit"):
        create(**given | change)
