"""CKY against enumeration, and the PCFG against NLTK."""

import math
from collections import Counter
from functools import cache, partial

import numpy as np
import pytest

from experiments.nltk_peer import viterbi_parser
from support import reference
from support.trees import candidates, dense, treebank
from svmstruct_py import Violation, learn
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Purpose
from svmstruct_py.cython_ext.solvers.working_sets import BlockSweep, WorkingSets
from svmstruct_py.data_formats.datasets.trees import parse_tree
from svmstruct_py.problems.parse import ParseProblem, encoder
from svmstruct_py.problems.parse import problem as parse_problem
from svmstruct_py.training.fitting import prepare

slow = partial(pytest.param, marks=pytest.mark.slow)
SETTINGS = [
    {"features": "rules"},
    {"features": "rules", "horizontal": 0, "parent_annotation": True},
    {"features": "rules", "retag": True},
    {},
    {"kernel": "rbf", "low_rank": 5},
]


@pytest.fixture(autouse=True)
def rare_rule_features(monkeypatch):
    monkeypatch.setattr(encoder, "RULE_FEATURE_COUNT", 2)


@cache
def loss_of(name, y, other):
    truth, found = (Counter(parse_tree(tree).brackets) for tree in (y, other))
    shared, total = (truth & found).total(), truth.total() + found.total()
    errors = total - 2 * shared
    return {"brackets": errors, "f1": errors and 1 - 2 * shared / total, "zero-one": errors > 0}[
        name
    ]


def bound_oracle(examples, settings):
    problem = ParseProblem(**settings)
    return problem, prepare(problem, problem.dataset(examples), Purpose(), Pool(1)).oracle


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("seed", [slow(0), 1, slow(2), 3])
def test_each_search_equals_enumeration(settings, seed):
    rng = np.random.default_rng(seed)
    examples = treebank(
        rng, (1, 2, 2, 3, 3, 3) if "retag" in settings else (1, 2, 2, 3, 3, 3, 4, 4)
    )
    problem = ParseProblem(**settings)
    problem.init_model(examples)
    n_rivals = 0
    for x, y in examples[:-1]:
        trees = candidates(problem, examples, x)
        vectors = np.array([dense(problem, x, t) for t in trees])
        n_rivals = n_rivals + len(trees) - 1
        for scale in (0, 1 / 16, 1):  # small multiples of a power of two provoke ties
            w = scale * rng.integers(-2, 3, problem.size_psi).astype(float)
            gains = dict(zip(trees, vectors @ w - vectors[trees.index(y)] @ w, strict=True))
            assert gains[problem.classify(x, w)] == pytest.approx(max(gains.values()))
            for name in ("brackets", "f1", "zero-one"):
                problem.settings["loss"] = name
                losses = {tree: loss_of(name, y, tree) for tree in trees}
                for rule in reference.RULES:
                    values = {t: reference.violation(losses[t], gains[t], *rule) for t in trees}
                    found = problem.find_most_violated_constraint_general(x, y, w, Violation(*rule))
                    assert values[found] == pytest.approx(max(values.values()), abs=1e-9)
    assert n_rivals >= 8


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize(("loss", "slack"), [("brackets", False), ("f1", False), ("f1", True)])
@pytest.mark.parametrize("features", ["rules", "spans"])
def test_the_optimum_is_that_of_all_constraints(features, loss, slack, solver):
    examples = treebank(np.random.default_rng(1), (2, 2, 3, 3))
    problem = ParseProblem(features=features)
    problem.init_model(examples)
    constraints = []
    for number, (x, y) in enumerate(examples):
        for tree in candidates(problem, examples, x):
            bound = float(loss_of(loss, y, tree))
            vector = dense(problem, x, y) - dense(problem, x, tree)
            constraints += [(number, vector * (bound if slack else 1), bound)] if bound else []
    used = np.any([vector for _, vector, _ in constraints], axis=0)
    constraints = [(number, vector[used], bound) for number, vector, bound in constraints]
    optimum = reference.primal(reference.solve(constraints, 0.5), constraints, 0.5)
    options = {"features": features, "loss": loss, "rescaling": "slack" if slack else "margin"}
    found = learn(examples, "parse", c=2, gap=1e-5, solver=solver, **options).certificate
    assert (found.primal, found.dual) == pytest.approx((optimum, optimum), rel=1e-4)


@pytest.mark.parametrize("settings", SETTINGS[:4], ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_the_rivals_make_up_a_most_violated_constraint(settings, seed):
    rng = np.random.default_rng(seed)
    examples = treebank(rng, (1, 2, 3, 3) if "retag" in settings else (1, 2, 3, 3, 4))
    problem, oracle = bound_oracle(examples, settings)
    rivals = oracle.for_working_sets()
    assert rivals is not oracle
    for number, (x, y) in enumerate(examples):
        trees = candidates(problem, examples, x)
        vectors = np.array([dense(problem, x, t) for t in trees]) - dense(problem, x, y)
        losses = np.array([loss_of("brackets", y, tree) for tree in trees])
        for scale in (0, 1 / 16, 1 / 2, 1):
            w = scale * rng.integers(-2, 3, problem.size_psi).astype(float)
            *_, bound, violation = rivals.most_violated(number, w)
            values = losses + vectors @ w
            assert violation == values.max()
            assert bound in losses[values == violation]


@pytest.mark.parametrize("lengths", [(5, 6, 7, 8), (3, 12)], ids=str)
def test_pieces_reach_the_optimum_of_whole_trees(lengths):
    """A piece that was no constraint would raise n-slack's dual above 1-slack's primal."""
    examples = treebank(np.random.default_rng(0), lengths)
    pieces, whole = (
        learn(examples, "parse", c=0.5, gap=1e-3, features="rules", solver=solver).certificate
        for solver in ("n-slack", "1-slack")
    )
    assert (pieces.primal, pieces.dual) == pytest.approx((whole.primal, whole.dual), rel=2e-3)


def test_stored_whole_trees_overlap_every_piece():
    examples = treebank(np.random.default_rng(0), (3, 5, 6))
    whole, pieces = (bound_oracle(examples, {"loss": loss})[1] for loss in ("f1", "brackets"))
    stored, loaded = (WorkingSets(each, np.ones(3), False, None) for each in (whole, pieces))
    BlockSweep(whole, stored, None).run(np.arange(3), np.zeros(whole.size_psi), *np.zeros((2, 3)))
    assert stored.dump()["members"][:, :2].tolist() == [[0, 1]] * 3
    loaded.load(stored.dump())
    assert loaded.dump()["members"][:, :2].tolist() == [[0, 6], [0, 10], [0, 12]]


def test_rule_features_count_the_rules():
    x = [("a", "x"), ("b", "x"), ("c", "x"), ("d", "x")]
    y = "(A (B (x a) (x b)) (B (x c) (x d)))"
    problem = ParseProblem(features="rules")
    problem.init_model([(x, y)])
    # B → x x and B's empty chain twice; A → B B, TOP → A and four words once; x's chain four times.
    assert sorted(problem.psi(x, y).values()) == [1, 1, 1, 1, 1, 1, 2, 2, 4]


@pytest.mark.parametrize("seed", range(5))
def test_the_pcfg_gives_nltks_best_probability(seed):
    """The last grammar's rules fill several of the parser's blocks of 64."""
    rng, is_large = np.random.default_rng(seed), seed == 4
    examples = treebank(rng, rng.integers(1, 11 if is_large else 8, 25 + 200 * is_large).tolist())
    model = learn(examples, "parse", method="generative", parent_annotation=is_large)
    parser, rules = viterbi_parser(model), model.problem.encoder.rules
    assert len(rules.rules) > 128 or not is_large
    phrasal = len(rules.rules) + len(rules.chains)
    for x, _ in examples[: 4 if is_large else 8]:
        ours = dense(model.problem, x, model.predict([x])[0])[:phrasal] @ model.w[:phrasal]
        assert ours == pytest.approx(math.log(next(parser.parse([tag for _, tag in x])).prob()))


def test_tags_that_share_a_bit_lose_no_tree():
    """The parser rules out a left child by a set of its last tags, which has 64 bits."""
    sentences = [[("u", "x"), ("v", f"t{k:02}"), ("w", "y")] for k in range(70)]
    examples = [(x, f"(A (B{k} (x u) ({x[1][1]} v)) (y w))") for k, x in enumerate(sentences)]
    model = learn(examples, "parse", method="generative")
    assert model.predict(sentences) == [f"(TOP {y})" for _, y in examples]


@pytest.mark.parametrize("options", [{}, {"loss": "f1"}, {"method": "crf"}], ids=str)
def test_the_order_of_the_rules_changes_no_optimum(options, monkeypatch):
    examples, rng = treebank(np.random.default_rng(0), (3, 4, 5, 6)), np.random.default_rng(1)
    usual = learn(examples, "parse", c=1, gap=1e-4, **options)
    monkeypatch.setattr(
        parse_problem, "by_tags", lambda rules: sorted(sorted(rules), key=lambda _: rng.random())
    )
    mixed = learn(examples, "parse", c=1, gap=1e-4, **options)
    assert mixed.problem.encoder.rules.rules != usual.problem.encoder.rules.rules
    assert mixed.certificate.primal == pytest.approx(usual.certificate.primal, rel=2e-4)


def test_the_pcfg_is_the_relative_frequency():
    x = [("a", "x"), ("b", "y")]
    trees = ["(A (x a) (y b))"] * 3 + ["(B (x a) (y b))"]
    model = learn([(x, y) for y in trees], "parse", method="generative", smoothing=1e-9)
    found = [math.exp(dense(model.problem, x, y) @ model.w) for y in trees[2:]]
    assert found == pytest.approx([0.75, 0.25])
