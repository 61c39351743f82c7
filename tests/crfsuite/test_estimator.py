"""`CRF`, against CRFsuite itself."""

import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RandomizedSearchCV

from svmstruct_py import InputError, load
from svmstruct_py.crfsuite import CRF, metrics, scorers

pycrfsuite = pytest.importorskip("pycrfsuite")

RECIPES = Path(__file__).parents[2] / "examples" / "recipes"
PEER_NAMES = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
}


@cache
def data(name="train", n=40):
    blocks = (RECIPES / f"{name}.conll").read_text("utf-8").strip().split("\n\n")
    rows = [[line.split() for line in block.splitlines()] for block in blocks[:n]]
    X = [
        [
            {
                "bias": 1.0,
                "w": w,
                "ñ": len(w) / 8,
                "up": w.istitle(),
                "in": {"end": [w[-2:] + "$", w[-1]]},
            }
            for w, _ in each
        ]
        for each in rows
    ]
    return X, [[row[1] for row in each] for each in rows]


def peer(path, n=40, **parameters):
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({PEER_NAMES.get(name, name): value for name, value in parameters.items()})
    for pair in zip(*data(n=n), strict=True):
        trainer.append(*pair)
    trainer.train(str(path))
    (tagger := pycrfsuite.Tagger()).open(str(path))
    return tagger, trainer.logparser.last_iteration["loss"]


@pytest.mark.parametrize("n", [8, 20], ids=["L-BFGS", "dual ascent"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True},
        {"c2": 0.3, "all_possible_states": True},
        {"c1": 0.05, "min_freq": 2.5},
    ],
    ids=str,
)
def test_the_model_is_that_of_crfsuite(parameters, n, tmp_path):
    tagger, loss = peer(tmp_path / "peer", n, epsilon=1e-9, delta=1e-9, **parameters)
    crf, info = CRF(epsilon=1e-7, delta=0, **parameters).fit(*data(n=n)), tagger.info()
    assert crf.training_log_.last_iteration["loss"] == pytest.approx(loss, rel=1e-6)
    both = (crf.state_features_, info.state_features), (crf.transition_features_, info.transitions)
    for ours, theirs in both:
        assert max(abs(ours.get(key, 0) - theirs.get(key, 0)) for key in ours | theirs) < 5e-3
    assert set(crf.attributes_) == {name for name, _ in crf.state_features_}


@pytest.mark.parametrize("parameters", [{"c1": 0.5, "c2": 0}, {"c2": 0}, {"c1": 0.1}], ids=str)
def test_as_many_iterations_reach_as_low_a_loss(parameters, tmp_path):
    crf = CRF(max_iterations=8, **parameters).fit(*data())
    assert len(crf.training_log_.iterations) <= 8
    loss = peer(tmp_path / "peer", max_iterations=8, **parameters)[1]
    assert crf.model_.certificate.primal <= loss


def test_separable_data_needs_no_prior():
    crf = CRF(c2=0).fit([[{"w": "a"}, {"w": "b"}]], [[b"A", b"B"]])
    assert 0 < crf.training_log_.last_iteration["loss"] < 1e-3
    assert crf.classes_ == crf.predict_single([{"w": "a"}, {"w": "b"}]) == ["A", "B"]


def test_a_model_of_crfsuite_is_read(tmp_path):
    tagger, _ = peer(path := tmp_path / "peer", c1=0.05, max_iterations=20)
    crf, (X, y) = CRF(model_filename=path), data("test", 10)
    assert crf.predict(X) == load(path).predict(X) == list(map(tagger.tag, X))
    assert crf.predict_single(pycrfsuite.ItemSequence(X[0])) == crf.tagger_.tag(iter(X[0]))
    tagger.set(X[0])
    assert crf.tagger_.probability(y[0]) == pytest.approx(tagger.probability(y[0]))
    assert crf.tagger_.marginal("O", 1) == pytest.approx(tagger.marginal("O", 1))
    expected = {label: tagger.marginal(label, 0) for label in tagger.labels()}
    assert crf.predict_marginals(X)[0][0] == pytest.approx(expected)
    assert crf.state_features_ == pytest.approx(tagger.info().state_features, abs=1e-6)
    whole = path.read_bytes()
    for damaged in whole[:30], whole[:-1], whole[:20] + b"\xff" + whole[21:]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="CRFsuite model is damaged"):
            load(path)


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_each_algorithm_learns_and_pickles(algorithm, capsys):
    X, y = data("test", 10)
    crf = CRF(algorithm, max_iterations=5, verbose=True).fit(*data(), X, y)
    assert crf.training_log_.last_iteration["item_accuracy_float"] == crf.score(X, y) > 0.8
    assert "Iter 1 " in capsys.readouterr().out
    again = pickle.loads(pickle.dumps(crf))
    assert (again.predict(X).tolist(), again.get_params()) == (crf.predict(X), crf.get_params())
    assert sum(again.predict_marginals_single(X[0])[0].values()) == pytest.approx(1)
    assert clone(crf).classes_ is None


def test_the_saved_model_works_from_the_command_line(write, cli):
    crf, (X, y) = CRF(model_filename="model", max_iterations=3).fit(*data()), data("test", 10)
    assert crf.size_ == Path("model").stat().st_size
    assert CRF(model_filename="model").predict(X) == crf.predict(X)
    lines = [
        [
            "\t".join([tag, *(name.replace(":", r"\:") + f":{x}" for name, x in token.items())])
            for token, tag in zip(pycrfsuite.ItemSequence(tokens).items(), tags, strict=True)
        ]
        for tokens, tags in zip(X, y, strict=True)
    ]
    write("test", "".join("\n".join(each) + "\n\n" for each in lines))
    cli("classify", "test", "model", "predictions")
    assert Path("predictions").read_text().split() == [
        tag for each in crf.predict(X) for tag in each
    ]
    with pytest.raises(InputError, match="would be lost"):
        CRF(model_filename="test").fit(X, y)


def test_a_search_chooses_the_weaker_prior():
    search = RandomizedSearchCV(
        CRF(max_iterations=3), {"c1": [100, 0.01]}, n_iter=2, cv=2, scoring=scorers.flat_accuracy
    )
    assert search.fit(*data()).best_params_ == {"c1": 0.01}


def test_unknown_features_and_very_long_sequences_are_answered():
    crf, (X, _) = CRF(max_iterations=3).fit(*data()), data("test", 1)
    assert len(crf.predict_single([{"new": 1}] * 60)) == 60
    assert crf.predict([[]]) == [[]]
    tokens = [{"w": token["w"]} for token in X[0]]
    assert crf.predict_single(tokens * 12_000)[:3] == crf.predict_single(tokens * 9)[:3]


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"algorithm": "newton"}, "must be one of"),
        ({"algorithm": "ap", "c1": 1}, "has no parameter c1"),
        ({"c2": -1}, "c2 must be a number"),
        ({"trainer_cls": object}, "trainer_cls"),
    ],
)
def test_a_parameter_that_cannot_hold_is_refused(parameters, words):
    with pytest.raises(ValueError, match=words):
        CRF(**parameters).fit(*data())


def test_a_parameter_without_effect_is_named():
    with pytest.warns(UserWarning, match="ignores averaging=False"):
        CRF("pa", averaging=False, max_iterations=1).fit(*data())


def test_bad_data_is_a_value_error():
    with pytest.raises(NotFittedError):
        CRF().predict([[{}]])
    for X, y, words in [
        ([["word"]], [["A"]], "dicts or sets"),
        ([[{"a": np.ones(2)}]], [["A"]], "the feature 'a'"),
        ([[{"a": 1}]], [["A", "B"]], r"X\[0\] has 1 token"),
    ]:
        with pytest.raises(ValueError, match=words):
            CRF().fit(X, y)
    with pytest.raises(ValueError, match="list of tokens"):
        CRF(max_iterations=1).fit(*data()).predict([{"w": "salt"}])


def test_the_measures_count_tokens():
    truth, found = [["a", "b"], ["a"], ["b"]], [["a", "a"], ["a"], ["b"]]
    assert metrics.flat_accuracy_score(truth, found) == 3 / 4
    assert metrics.flat_precision_score(truth, found, pos_label="a") == 2 / 3
    assert metrics.flat_recall_score(truth, found, pos_label="b") == 1 / 2
    assert metrics.flat_fbeta_score(truth, found, 1, pos_label="a") == pytest.approx(0.8)
    assert metrics.flat_f1_score(truth, found, pos_label="a") == pytest.approx(0.8)
    assert "0.75" in metrics.flat_classification_report(truth, found)
    assert metrics.sequence_accuracy_score(truth, found) == 2 / 3
