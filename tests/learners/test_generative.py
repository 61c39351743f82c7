"""Naive Bayes against scikit-learn, and the HMM against the definition of a distribution."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, MultinomialNB

from support import reference
from support.plugins import plugin_for
from support.vectors import svmlight
from svmstruct_py import learn, load


def counts(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=50)
    return rng.poisson(1 + np.eye(n_classes, 6)[y]).astype(float), y


def shares(model, inputs):
    return np.array([list(each.values()) for each in model.marginals(inputs)])


def probability(model, x, y):
    return np.exp(sum(model.w[k] * value for k, value in model.problem.psi(x, y).items()))


@pytest.mark.parametrize("smoothing", [None, 0.2])
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [(3, {}), (2, {}), (2, {"bias_value": 3}), (2, {"bias": "free"}), (2, {"bias": "none"})],
)
def test_counts_give_scikit_learns_naive_bayes(n_classes, options, smoothing, write):
    (x, y), costs = counts(n_classes), 1 + np.arange(50) % 3
    train = write("train", svmlight([f"{a} cost:{b}" for a, b in zip(y, costs, strict=True)], x))
    learn(train, method="generative", smoothing=smoothing, **options).save("model")
    peer = MultinomialNB(alpha=smoothing or 1, fit_prior=options.get("bias") != "none")
    assert shares(load("model"), x) == pytest.approx(peer.fit(x, y, costs).predict_proba(x))
    assert list(map(int, load("model").predict(x))) == peer.predict(x).tolist()


def test_each_label_of_a_set_has_its_own_naive_bayes():
    x, y = counts(4)
    model = learn(
        [(a, {b, 0}) for a, b in zip(x, y, strict=True)], "multilabel", method="generative"
    )
    expected = [MultinomialNB().fit(x, y == k).predict_proba(x)[:, 1] for k in (1, 2, 3)]
    assert shares(model, x)[:, 1:] == pytest.approx(np.column_stack(expected))
    assert all(0 in labels for labels in model.predict(x))


@pytest.mark.parametrize(("problem", "n_classes"), [("multiclass", 3), ("binary", 2)])
def test_columns_give_scikit_learns_categorical_naive_bayes(problem, n_classes, cli, write):
    x, y = counts(n_classes)
    x = np.minimum(x[:, :3], [1, 2, 2]).astype(int)
    rows = [tuple(f"v{value}" for value in row) for row in x]
    write("train", "".join(f"{' '.join(a)} c{b}\n" for a, b in zip(rows, y, strict=True)))
    write("test", "".join(" ".join(row) + "\n" for row in rows))
    peer = CategoricalNB().fit(x, y)
    cli("learn", "--problem", problem, "--method", "generative", "train", "model")
    in_memory = learn(list(zip(rows, y, strict=True)), problem, method="generative")
    for model in (load("model"), in_memory):
        assert shares(model, rows) == pytest.approx(peer.predict_proba(x))
    for test, flags in itertools.product(("train", "test"), ([], ["--marginals"])):
        cli("classify", *flags, test, "model", "found")
        score = json.loads(cli("evaluate", "--json", "--model", "model", "train", "found").stdout)
        assert score["accuracy"] == pytest.approx(peer.score(x, y))
    first = Path("found").read_text().split("\n")[0].split()
    assert first[3:5] == [f"c{peer.predict(x)[0]}", f"c0/{peer.predict_proba(x)[0, 0]:.6f}"]
    without = CategoricalNB().fit(x[:, 1:], y).predict_proba(x[:1, 1:])
    assert shares(in_memory, [("unseen", *rows[0][1:])]) == pytest.approx(without)


SENTENCES = [("Ann runs", "NV"), ("dogs run far", "NVA"), ("Bob sees Ann", "NVN"), ("run", "V")]
EXAMPLES = [(text.split(), list(labels)) for text, labels in SENTENCES]


@pytest.mark.parametrize(("order", "min_count"), [(0, 2), (1, 1), (1, 2), (2, 2)])
def test_the_hmm_is_a_distribution(order, min_count):
    """The words are those known, one unknown for each known kind, and one of no known kind."""
    options = {"transition_order": order, "min_count": min_count}
    model = learn(EXAMPLES, "sequence", method="generative", **options)
    known = ["Ann", "run", "runs", "dogs", "far", "Bob", "sees"][: 7 if min_count == 1 else 2]
    words = [*known, *(word[0] + "q" + word[1:] for word in known), "1984"]
    lengths = []
    for n in (1, 2):
        pairs = itertools.product(*(itertools.product(s, repeat=n) for s in (words, "NVA")))
        lengths.append(sum(probability(model, list(x), y) for x, y in pairs))
    if order == 0:
        assert lengths == pytest.approx([1, 1])
        return
    # By label N, V, A: 3, 1, 0 start; 1, 2, 1 end a sentence, and 3, 2, 0 go on.
    start, end = np.array([4, 2, 1]) / 7, np.array([2 / 6, 3 / 6, 2 / 3])
    steps = np.array([[1, 4, 1], [2, 1, 2], [1, 1, 1]]) / np.array([[6], [5], [3]])
    assert lengths == pytest.approx([start @ end, start * (1 - end) @ steps @ end])


def test_with_little_smoothing_the_hmm_is_the_relative_frequency(write):
    for template in (None, write("template", "U:%x[0,0]\nB\n")):
        model = learn(EXAMPLES, "sequence", method="generative", smoothing=1e-9, template=template)
        # N starts, says Ann, goes on, and is followed by V, which says run and ends.
        expected = 3 / 4 * 2 / 4 * 3 / 4 * 1 * 2 / 4 * 2 / 4
        assert probability(model, ["Ann", "run"], "NV") == pytest.approx(expected)


def test_an_unknown_word_is_tagged_by_its_shape_and_ending(tmp_path):
    words = {"walking": "V", "talking": "V", "Paris": "N", "Davis": "N", "17": "D", "2017": "D"}
    examples = [([word], [label]) for word, label in words.items()]
    learn(examples, "sequence", method="generative").save(tmp_path / "model")
    found = load(tmp_path / "model").predict([["singing"], ["Lewis"], ["417"], []])
    assert found == [["V"], ["N"], ["D"], []]


def test_an_hmm_of_vectors_with_no_transitions_is_naive_bayes():
    x, y = counts(3)
    model = learn([(x, y)], "sequence", method="generative", transition_order=0)
    found = [list(each.values()) for each in model.marginals([x])[0]]
    assert found == pytest.approx(MultinomialNB().fit(x, y).predict_proba(x))


def test_a_plugins_counts_are_shared_out_within_their_groups():
    class Counting(plugin_for(reference.Classes(6, 1 - np.eye(3)))):
        def event_groups(self):
            return [10, 20, 30] * 6

    x, y = counts(3)
    model = learn(list(zip(x, y, strict=True)), Counting, method="generative")
    assert model.w.reshape(6, 3) == pytest.approx(MultinomialNB().fit(x, y).feature_log_prob_.T)
