"""Transferred weights must score as the old ones did, by the problems' own code."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from svmstruct_py import Source, UsageError, learn, load, registry
from svmstruct_py.core.pool import Pool
from svmstruct_py.inspection.transfer import transfer

EXAMPLES = Path(__file__).parents[2] / "examples"
MODELS = Path(__file__).parents[1] / "models/format-1"
SPLITTER = registry.find_problem(EXAMPLES / "compounds/splitter.py")


class NamedSplitter(SPLITTER):
    def feature_names(self):
        return list(self.vocabulary)


def examples_of(problem, path):
    return list(registry.find_problem(problem)().read_examples(Source(EXAMPLES / path)))


def prepared(problem, examples, **settings):
    instance = registry.create(registry.find_problem(problem), settings)
    instance.origin.init_model(examples)
    return instance


def random_model(problem, examples, tmp_path, **settings):
    """Return a saved model with many zeros, so that it is compacted, and no two equal weights."""
    model = learn(examples, problem, max_iterations=1, threads=1, **settings)
    rng = np.random.default_rng(0)
    w = rng.normal(size=len(model.w)) * (rng.random(len(model.w)) < 0.7)
    if hasattr(model.problem, "compact"):
        w = model.problem.compact(w)
    replace(model, w=w).save(tmp_path / "model")
    return load(tmp_path / "model", problem)


def score(problem, w, x, y):
    return sum(
        w[index] * value for index, value in getattr(problem, "origin", problem).psi(x, y).items()
    )


@pytest.mark.parametrize(
    ("problem", "path", "settings", "changes"),
    [
        ("sequence", "recipes/train.conll", {}, {"transition_order": 2}),
        ("sequence", "recipes/train.conll", {"transition_order": 3, "emission_order": 1}, {}),
        ("sequence", "recipes/train.conll", {"min_count": 3}, {"min_count": 1}),
        ("multiclass", "shapes/train.dat", {"bias": "none"}, {}),
        ("multiclass", "shapes/train.dat", {}, {"bias_value": 2.0}),
        ("binary", "pumps/train.dat", {"bias_value": 3.0}, {"bias_value": 0.5}),
        ("multilabel", "weather/train.dat", {"pairs": "tree"}, {"pairs": "all", "bias_value": 2}),
        ("parse", "sentences/train.mrg", {}, {}),
        ("parse", "sentences/train.mrg", {"parent_annotation": True, "features": "rules"}, {}),
        ("align", "peptides/train.fasta", {}, {"context": 2}),
        (NamedSplitter, "compounds/train.txt", {}, {}),
    ],
)
def test_outputs_keep_their_scores(problem, path, settings, changes, tmp_path):
    examples = examples_of(problem, path)
    some = examples[: len(examples) // 2]
    old = random_model(problem, some, tmp_path, **settings)
    new = prepared(problem, examples[::-1], **settings | changes)

    w, n_matched = transfer(old.batch, old.w, new)

    assert n_matched == np.count_nonzero(old.w) > 0
    for x, y in some[:12]:
        for output in (y, old.predict([x], threads=1)[0]):
            expected = score(old.problem, old.w, x, output)
            assert score(new, w, x, output) == pytest.approx(expected)


def test_labels_and_ids_may_come_and_go(tmp_path):
    before = [([{2: 1}, {5: 1}, {10**12: 2}], ["b", "d", "c"])]
    after = [([{1: 1}, {5: 1}, {10**12: 1}], ["a", "d", "b"])]
    old = random_model("sequence", before, tmp_path, transition_order=2, emission_order=1)
    new = prepared("sequence", after, transition_order=2, emission_order=1)

    w, n_matched = transfer(old.batch, old.w, new)

    x = [{5: 1, 1: 7}, {10**12: 3}, {5: -1}]
    assert 0 < n_matched == np.count_nonzero(w) < np.count_nonzero(old.w)
    for y in ("bdb", "ddb", "bbd"):
        assert score(new, w, x, y) == pytest.approx(score(old.problem, old.w, x, y))
    assert score(new, w, x, "aaa") == 0


def test_a_new_word_keeps_the_score_of_an_unknown_one(tmp_path):
    def example(noun):
        return [(noun, "N"), ("run", "V")], f"(S (N {noun}) (V run))"

    old = random_model("parse", [example("dogs")], tmp_path, features="rules")
    old = replace(old, w=np.arange(1.0, len(old.w) + 1))
    new = prepared("parse", [example("cats")], features="rules")
    w, _ = transfer(old.batch, old.w, new)
    assert score(new, w, *example("cats")) == score(old.problem, old.w, *example("cats"))


@pytest.mark.parametrize(
    ("problem", "path"), [("rank", "search/train.dat"), ("regression", "pumps/train.dat")]
)
def test_scores_stay(problem, path, tmp_path):
    examples = examples_of(problem, path)
    old, new = random_model(problem, examples[:9], tmp_path), prepared(problem, examples)
    inputs = [x for x, _ in examples[:5]]
    found = new.predict(inputs, transfer(old.batch, old.w, new)[0], Pool(1))
    assert np.hstack(found) == pytest.approx(np.hstack(old.predict(inputs)))


@pytest.mark.parametrize("path", ["stories/train.conll", "contacts/train.pairs"])
def test_pairs_keep_their_scores(path):
    old, new = learn(EXAMPLES / path, threads=1), registry.find_problem("cluster")()
    examples = new.read(Source(EXAMPLES / path.replace("train", "test")), Pool(1))
    new.init_model(examples)
    w, _ = transfer(old.batch, old.w, new)

    # Two neighbours, all of whose features the new run has.
    x = examples.inputs[0]
    graph = x.graph()
    earlier, later = graph.ends()
    near = later - earlier == 1
    expected = old.problem.clusterer.encoder.scores(x, graph, old.w)[near]
    assert expected.any()
    assert new.clusterer.encoder.scores(x, graph, w)[near] == pytest.approx(expected)


def test_categories_are_matched_by_value_and_the_sign_follows_the_positive_class(tmp_path):
    before = [(("red", "big"), "yes"), (("tan", "small"), "no")]
    old = random_model("binary", before, tmp_path)
    new = prepared("binary", [*before, (("blue", "huge"), "no")], positive="no")
    w, _ = transfer(old.batch, old.w, new)
    for x, y in before:
        assert score(new, w, x, y) == pytest.approx(score(old.problem, old.w, x, y))


@pytest.mark.parametrize("folder", sorted(MODELS.iterdir()), ids=lambda folder: folder.name)
def test_every_stored_model_has_names_and_transfers_to_itself(folder):
    model = load(folder / "model")
    tables = model.blocks
    for table in tables:
        assert len(set(table.rows)) == len(table.rows)
        assert len(set(table.columns)) == len(table.columns)
    if tables[0].space:
        with pytest.raises(UsageError, match="only a linear model"):
            transfer(model.batch, model.w, model.batch)
    else:
        assert np.array_equal(transfer(model.batch, model.w, model.batch)[0], model.w)


def test_a_plugin_without_names_needs_the_same_state(tmp_path):
    examples = [("sunflower", 3), ("rain", 0)]
    old = random_model(SPLITTER, examples, tmp_path)
    assert np.array_equal(transfer(old.batch, old.w, prepared(SPLITTER, examples))[0], old.w)
    with pytest.raises(UsageError, match=r"the model has \d+ weights, and this run"):
        transfer(old.batch, old.w, prepared(SPLITTER, examples[:1]))
    with pytest.raises(UsageError, match="get_state gives something else"):
        transfer(old.batch, old.w, prepared(SPLITTER, [("sunflowez", 3), ("zain", 0)]))


@pytest.mark.parametrize("hook", [["a"], lambda self: ["a"], lambda self, x: x])
def test_something_else_by_the_hooks_name_leaves_indices(hook):
    problem = prepared(type("Own", (SPLITTER,), {"feature_names": hook}), [("rain", 0)])
    assert list(problem.weight_blocks()[0].rows) == list(map(str, range(problem.size_psi)))


def test_what_makes_no_sense_is_refused(tmp_path):
    vectors = [([{1: 1}, {2: 1}], ["a", "b"])]
    old = random_model("sequence", vectors, tmp_path)
    for new, reason in [
        (prepared("multiclass", [({1: 1}, 1), ({2: 1}, 2)]), "for sequence, not multiclass"),
        (prepared("sequence", [(["x", "y"], ["a", "b"])]), "on numbered features, and this"),
        (prepared("sequence", vectors, kernel="rbf", low_rank=2), "only a linear"),
    ]:
        with pytest.raises(UsageError, match=reason):
            transfer(old.batch, old.w, new)
