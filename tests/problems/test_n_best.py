"""Lists of trees, of classes and of a plug-in's outputs."""

from pathlib import Path

import numpy as np
import pytest

from support import reference
from support.plugins import plugin_for
from support.trees import all_trees, dense, treebank
from svmstruct_py import HookError, Model, learn
from svmstruct_py.core.certificate import Certificate
from svmstruct_py.data_formats.datasets.trees import format_tree
from svmstruct_py.problems.parse import ParseProblem, encoder

MODELS = Path(__file__).parents[1] / "models" / "format-1"
GRAMMARS = [
    {"features": "rules"},
    {"features": "rules", "horizontal": 0, "parent_annotation": True},
    {"features": "rules", "horizontal": 2, "retag": True},
    {},
    {"kernel": "rbf", "low_rank": 5},
]


def parser(settings, rng):
    examples = treebank(rng, (1, 2, 2, 3, 3, 3, 4))
    problem = ParseProblem(**settings)
    problem.init_model(examples)
    return problem, examples


def models(problem, rng):
    for scale in (0, 1, 0.1):
        w = scale * rng.integers(-2, 3, problem.size_psi).astype(float)
        yield Model(problem, w, Certificate.absent(), {})


def assert_listed(model, x, scores):
    (found,) = model.n_best([x], 10**30)
    assert len(found) == len(scores)
    assert dict(found) == pytest.approx(scores)
    assert [score for _, score in found] == sorted(dict(found).values(), reverse=True)
    assert [found[0][0]] == model.predict([x])
    assert model.n_best([x], 2) == [found[:2]]


@pytest.mark.parametrize("settings", GRAMMARS, ids=str)
def test_trees_equal_enumeration(settings, monkeypatch):
    monkeypatch.setattr(encoder, "RULE_FEATURE_COUNT", 2)
    problem, examples = parser(settings, rng := np.random.default_rng(1))
    seen, n_trees = {pair for x, _ in examples for pair in x}, 0
    for x, _ in examples[: -1 if "retag" in settings else None]:
        tags = [
            {tag} | {t for v, t in seen if v == word and "retag" in settings} for word, tag in x
        ]
        trees = list(map(format_tree, all_trees(problem.encoder.rules, [v for v, _ in x], tags)))
        vectors, n_trees = np.array([dense(problem, x, y) for y in trees]), n_trees + len(trees)
        for model in models(problem, rng):
            assert_listed(model, x, dict(zip(trees, vectors @ model.w, strict=True)))
    assert n_trees > 2 * len(examples)


@pytest.mark.parametrize("seed", range(3))
def test_trees_that_differ_in_hidden_tags_are_one(seed):
    problem, _ = parser({"features": "rules"}, rng := np.random.default_rng(seed))
    trees = all_trees(problem.encoder.rules, ["new"] * 3, ["xy"] * 3)
    vectors = [dense(problem, [("new", tag) for tag in t.tags], format_tree(t)) for t in trees]
    for model in models(problem, rng):
        scores = {}
        for tree, score in zip(trees, vectors @ model.w, strict=True):
            shown = format_tree(tree._replace(tags=["?"] * 3))
            scores[shown] = max(scores.get(shown, -np.inf), score)
        assert len(scores) < len(trees)
        assert_listed(model, [("new", "?")] * 3, scores)
        assert len(dict(model.n_best([[("new", "?")] * 40], 50)[0])) == 50


def test_the_fallback_tree_stands_alone():
    model = learn(treebank(np.random.default_rng(0), (2, 2)), "parse", max_length=2)
    x = [("u", "x")] * 3
    assert model.n_best([x], 5) == [[(model.predict([x])[0], -np.inf)]]


def test_classes_are_listed_by_score_with_ties_in_order():
    model = learn([([1, 1], label) for label in "abc"] + [([1, 2], "a")], "multiclass", c=1)
    model = Model(model.problem, np.array([1.0, 2, 1, 0, 0, 3]), model.certificate, {})
    assert model.n_best([[1, 0], [0, 1]], 2) == [[("b", 2), ("a", 1)], [("c", 3), ("a", 0)]]
    assert len(model.n_best([[1, 0]], 10**30)[0]) == 3


@pytest.mark.parametrize(
    "name",
    ["trees", "trees-generative", "multiclass", "multiclass-polynomial", "columns-generative"],
)
def test_evaluate_scores_the_best_of_each_list(name, cli):
    test, model, plain = (MODELS / name / each for each in ("test", "model", "predictions"))
    cli("classify", "--n-best", 3, test, model, "lists")
    assert Path("lists").read_text() != plain.read_text()
    reports = [cli("evaluate", "--model", model, test, each).stdout for each in (plain, "lists")]
    assert reports[0] == reports[1]


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("rank", "--n-best 2", "is for rank, which has no --n-best"),
        ("binary", "--n-best 2", "this model is for binary"),
        ("trees", "--confidence", "is for parse, which has no --confidence"),
        ("multiclass", "--allowed-tags tags", "which has no --allowed-tags"),
        ("conll-crf", "--n-best 2 --marginals", "takes no --marginals"),
        ("conll", "--n-best 0", "1 or more"),
    ],
)
def test_refusals(name, flags, message, cli):
    files = MODELS / name / "test", MODELS / name / "model"
    assert message in cli("classify", *flags.split(), *files, status=2).stderr


def test_a_plug_in_lists_through_its_hook():
    chain = reference.Chain(3, 3)
    examples = reference.random_sequences(np.random.default_rng(0), 4)

    class Listing(plugin_for(chain)):
        def classify_n_best(self, x, w, k):
            return sorted(chain.outputs(x), key=lambda y: -w @ chain.psi(x, y))

    model, x = learn(examples, Listing), examples[0][0]
    assert_listed(model, x, {y: model.w @ chain.psi(x, y) for y in chain.outputs(x)})
    with pytest.raises(HookError, match="lacks the hook classify_n_best"):
        learn(examples, plugin_for(chain)).n_best([x], 2)
