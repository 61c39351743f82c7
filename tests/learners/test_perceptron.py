"""The averaged perceptron against its definition, and its dual form against the primal."""

import numpy as np
import pytest

from support import reference
from support.plugins import plugin_for
from support.trees import treebank
from svmstruct_py import Problem, UsageError, learn
from svmstruct_py.cython_ext.inference.chain import oracle as chain_oracle
from svmstruct_py.learners import perceptron


def as_given(problem):
    """Return the options under which the data decides nothing."""
    constant = {"bias_value": 1} if problem in ("binary", "multilabel") else {}
    return {"scale": "none"} | ({"bias": "none"} if problem == "multiclass" else constant)


def by_definition(model, examples, n_passes):
    """A tie goes to the output with the most loss, and then as the decoder has it."""
    rng, w, history = np.random.default_rng(0), np.zeros(model.size), []
    for _ in range(n_passes):
        for x, y in (examples[k] for k in rng.permutation(len(examples))):
            outputs = sorted(model.outputs(x), key=lambda z: np.flip(z).tolist())
            found = max(outputs, key=lambda z: (round(w @ model.psi(x, z), 9), model.loss(y, z)))
            w = w + model.psi(x, y) - model.psi(x, found)
            history.append(w)
    return np.mean(history, axis=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("problem", ["sequence", "multiclass"])
def test_the_weights_are_the_mean_over_all_visits(problem, seed):
    rng = np.random.default_rng(seed)
    if problem == "sequence":
        model, examples = reference.Chain(3, 3), reference.random_sequences(rng, 30)
    else:
        model, examples = reference.Classes(3, 1 - np.eye(3)), reference.random_classes(rng, 30)
    found = learn(examples, problem, method="perceptron", max_iterations=4, **as_given(problem))
    assert [step.mistakes > 0 for step in found.trace] == [True] * 4
    assert found.w == pytest.approx(by_definition(model, examples, 4))
    assert (found.certificate.kind, found.certificate.converged) == ("none", False)


def _queries(rng):
    return [(x, (x[:, 0] > 0) + (x[:, 1] > 0) * 1.0) for x in rng.normal(size=(30, 5, 3))]


def _label_sets(rng):
    return [(x, np.flatnonzero(x > 0).tolist()) for x in rng.normal(size=(50, 3))]


@pytest.mark.parametrize("group", [1, 8, 512])
@pytest.mark.parametrize(
    ("problem", "make"),
    [
        ("sequence", lambda rng: reference.random_sequences(rng, 40, longest=12)),
        ("multiclass", lambda rng: reference.random_classes(rng, 40)),
        ("binary", lambda rng: reference.random_classes(rng, 40, n_labels=2)),
        ("multilabel", _label_sets),
        ("rank", _queries),
    ],
)
def test_the_dual_form_of_a_dot_product_is_the_primal(problem, make, group, monkeypatch):
    monkeypatch.setattr(perceptron, "ROWS_A_GROUP", group)
    examples, test = make(np.random.default_rng(0)), [x for x, _ in make(np.random.default_rng(1))]
    kernel = {"kernel": "polynomial", "degree": 1, "gamma": 1, "coef0": 0}
    options = {"method": "perceptron"} | as_given(problem)
    primal, dual = (learn(examples, problem, **options, **own) for own in ({}, kernel))
    assert [step.mistakes for step in dual.trace] == [step.mistakes for step in primal.trace]
    for found, expected in zip(dual.predict(test), primal.predict(test), strict=True):
        assert found == pytest.approx(expected)


def test_a_kernel_separates_what_a_line_cannot():
    examples = [([a, b], int(a != b)) for a in (1, 2) for b in (1, 2)]
    assert not learn(examples, "binary", method="perceptron").certificate.converged
    model = learn(examples, "binary", method="perceptron", kernel="rbf", gamma=2)
    assert model.certificate.converged
    assert model.predict([x for x, _ in examples]) == [y for _, y in examples]


def test_a_parser_learns_its_trees():
    examples = treebank(np.random.default_rng(0), (3, 4, 5, 6, 7))
    model = learn(examples, "parse", method="perceptron", max_iterations=50)
    assert model.trace[0].mistakes > model.trace[-1].mistakes == 0


def test_a_plugin_needs_only_psi_and_classify():
    class Bare(Problem):
        size_psi = 4

        def psi(self, x, y):
            return np.outer(np.eye(2)[y], x).ravel()

        def classify(self, x, w):
            return int((w.reshape(2, 2) @ x).argmax())

    examples = [([1, 0.1], 0), ([0.1, 1], 1), ([1, -1], 0), ([-1, 1], 1)]
    model = learn(examples, Bare, method="perceptron")
    assert model.certificate.converged
    assert model.predict([x for x, _ in examples]) == [0, 1, 0, 1]
    for method, hook in (("crf", "log_partition"), ("generative", "event_groups")):
        with pytest.raises(UsageError, match=f"lacks the hook {hook}"):
            learn(examples, Bare, method=method)


def test_a_plugin_takes_the_textbook_steps():
    model = reference.Classes(3, 1 - np.eye(3))
    examples = reference.random_classes(np.random.default_rng(0), 30)
    found = learn(examples, plugin_for(model), method="perceptron", max_iterations=3)
    model.losses = np.zeros((3, 3))  # its classify breaks ties without the loss
    assert found.w == pytest.approx(by_definition(model, examples, 3))


@pytest.mark.parametrize(("cost", "value"), [(1e-10, 1), (1, 1e9)])
def test_extreme_scales_make_no_false_mistakes(cost, value, write):
    lines = [*["1 1:1", "-1 2:1"] * 9, f"1 3:{value}"]
    train = write("train", "".join(line.replace(" ", f" cost:{cost} ") + "\n" for line in lines))
    model = learn(train, method="perceptron", bias="none")
    assert [step.mistakes for step in model.trace] == [3, 0]


def test_the_lazy_search_follows_weights_that_change_within_a_pass(monkeypatch):
    examples, weights = reference.random_sequences(np.random.default_rng(0), 60, longest=9), []
    for least in (1, 1000):
        monkeypatch.setattr(chain_oracle, "LAZY_LABELS", least)
        weights.append(learn(examples, "sequence", method="perceptron", max_iterations=2).w)
    assert np.array_equal(*weights)
