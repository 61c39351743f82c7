"""The CRF's optimum and probabilities, against scikit-learn, CRFsuite, SciPy and enumeration."""

from collections import Counter
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from support import EXAMPLES, reference
from support.plugins import plugin_for
from support.trees import candidates, dense, treebank
from support.vectors import svmlight
from svmstruct_py import InputError, learn
from svmstruct_py.data_formats.datasets.trees import parse_tree

TIGHT = {"method": "crf", "gap": 1e-13}


def minimum(model, examples, c):
    vectors = [np.array([model.psi(x, z) for z in model.outputs(x)]) for x, _ in examples]
    truth, price = sum(model.psi(x, y) for x, y in examples), c / len(examples)

    def objective(w):
        logs, means = zip(*(reference.log_partition(each, w) for each in vectors), strict=True)
        return w @ w / 2 + price * (sum(logs) - w @ truth), w + price * (sum(means) - truth)

    return minimize(objective, np.zeros(len(truth)), jac=True, tol=1e-10)


@pytest.mark.parametrize("as_plugin", [False, True])
@pytest.mark.parametrize("order", [1, 2])
def test_the_optimum_lies_within_every_bound(order, as_plugin):
    examples = reference.random_sequences(np.random.default_rng(0), 12)
    chain = reference.Chain(3, 3, order)
    options = {"problem": "sequence", "transition_order": order}
    model = learn(
        examples, c=50, **TIGHT, **{"problem": plugin_for(chain)} if as_plugin else options
    )
    best = minimum(chain, examples, 50)
    assert model.w == pytest.approx(best.x, abs=1e-4)
    assert len(model.trace) > 5
    assert all(step.dual - 1e-9 <= best.fun <= step.primal + 1e-9 for step in model.trace)
    assert (model.certificate.kind, model.certificate.converged) == ("exact", True)


def test_multiclass_is_scikit_learns_logistic_regression(write):
    x, y = map(np.array, zip(*reference.random_classes(np.random.default_rng(0), 60), strict=True))
    costs = 1 + np.arange(60) % 4
    train = write("train", svmlight([f"{a} cost:{b}" for a, b in zip(y, costs, strict=True)], x))
    model = learn(train, c=120, **TIGHT)
    peer = LogisticRegression(C=2, fit_intercept=False, tol=1e-10).fit(x, y, costs)
    assert model.w.reshape(3, 3) == pytest.approx(peer.coef_.T, abs=1e-4)
    found = [list(each.values()) for each in model.marginals(x)]
    assert found == pytest.approx(peer.predict_proba(x), abs=1e-4)


@pytest.mark.parametrize("bias", [1, 5])
def test_binary_is_scikit_learns_logistic_regression(bias):
    examples = reference.random_classes(np.random.default_rng(0), 60, n_labels=2)
    x, y = map(np.array, zip(*examples, strict=True))
    model = learn(examples, "binary", c=120, bias_value=bias, cost_factor=3, **TIGHT)
    peer = LogisticRegression(C=2, solver="liblinear", intercept_scaling=bias, tol=1e-10)
    peer.fit(x, y, 1 + 2 * y)
    assert model.w == pytest.approx(np.append(peer.coef_, peer.intercept_ / bias), abs=1e-4)
    found = [[each[0], each[1]] for each in model.marginals(x)]
    assert found == pytest.approx(peer.predict_proba(x), abs=1e-4)


@pytest.mark.parametrize("support", ["all", "seen"])
def test_the_objective_and_the_marginals_are_crfsuites(support, write):
    rng, c2 = np.random.default_rng(0), 0.25
    examples = [(rng.choice(list("abcdefghijklmnop"), 5).tolist(), []) for _ in range(30)]
    for words, labels in examples:
        labels += ["XYZ"[(ord(word) + (rng.random() < 0.3)) % 3] for word in words]
    trainer = pycrfsuite.Trainer(verbose=False)
    every = {"feature.possible_states": support == "all", "feature.possible_transitions": True}
    trainer.set_params({"c2": c2, "delta": 0, "epsilon": 1e-7, **every})
    for words, labels in examples:
        trainer.append([[word] for word in words], labels)
    trainer.train("peer")
    (tagger := pycrfsuite.Tagger()).open("peer")
    template = write("template", "U:%x[0,0]\nB\n")
    model = learn(
        examples, "sequence", c=30 / (2 * c2), template=template, support=support, **TIGHT
    )
    loss = trainer.logparser.last_iteration["loss"]
    assert 2 * c2 * model.certificate.primal == pytest.approx(loss, rel=1e-6)
    tagger.set([[word] for word in examples[0][0]])
    for t, found in enumerate(model.marginals([examples[0][0]])[0]):
        assert found == pytest.approx({y: tagger.marginal(y, t) for y in "XYZ"}, abs=1e-4)


def test_least_loss_tags_have_the_fewest_expected_errors_among_the_well_formed():
    rng, chain, names = np.random.default_rng(2), reference.Chain(3, 3), ["B-X", "I-X", "O"]
    shapes = [[0, 1, 2, 0], [2, 0, 1, 1], [0, 0, 2, 2], [2, 2, 0, 1]] * 3
    examples = [(rng.normal(size=(4, 3)), [names[k] for k in y]) for y in shapes]
    model, n_changed = learn(examples, "sequence", c=3, method="crf"), 0
    for x in rng.normal(size=(30, 4, 3)):
        outputs = np.array(list(chain.outputs(x)))
        shares = softmax([chain.psi(x, y) @ model.w for y in outputs])
        risks = {tuple(y): shares @ (outputs != y).sum(axis=1) for y in outputs}
        allowed = [y for y in risks if (2, 1) not in zip((2, *y), y, strict=False)]
        found = model.predict([x], decode="least-loss")
        assert tuple(map(names.index, found[0])) == min(allowed, key=risks.get)
        n_changed += found != model.predict([x])
    assert n_changed


def test_least_loss_classes_follow_the_cost_matrix(write):
    examples = reference.random_classes(np.random.default_rng(0), 60)
    costs = np.array([[0, 1, 1], [9, 0, 9], [1, 1, 0]])
    path = write("costs", "".join(" ".join(map(str, row)) + "\n" for row in costs))
    model = learn(examples, "multiclass", method="crf", cost_matrix=path)
    x = np.array([x for x, _ in examples])
    risks = softmax(x @ model.w[:9].reshape(3, 3) + model.w[9:], axis=1) @ costs
    assert (
        model.predict(x, decode="least-loss") == risks.argmin(axis=1).tolist() != model.predict(x)
    )


def test_least_loss_sets_have_the_likely_labels():
    rng = np.random.default_rng(0)
    examples = [(rng.normal(size=2), [k % 3, 3][: 1 + k % 2]) for k in range(30)]
    model = learn(examples, "multilabel", method="crf")
    sets = reference.LabelSets(4, model.problem.search.edges)
    outputs = np.array(list(sets.outputs(None)))
    for x in rng.normal(size=(10, 2)):
        expected = softmax([sets.psi(x, y) @ model.w for y in outputs]) @ outputs
        assert list(model.marginals([x])[0].values()) == pytest.approx(expected)
        assert model.predict([x], decode="least-loss") == [np.flatnonzero(expected > 0.5).tolist()]


@pytest.mark.parametrize("method", ["crf", "generative"])
@pytest.mark.parametrize("seed", [*(pytest.param(k, marks=pytest.mark.slow) for k in (0, 1)), 2])
def test_brackets_probabilities_and_the_least_loss_tree(method, seed):
    examples = treebank(np.random.default_rng(seed), (2, 2, 3, 3, 3, 3, 3, 4))
    model = learn(examples, "parse", method=method, **{"c": 0.3} if method == "crf" else {})
    problem = model.problem
    for x, _ in examples[:-1]:
        trees = candidates(problem, examples, x)
        shares, expected = softmax([dense(problem, x, tree) @ model.w for tree in trees]), Counter()
        for tree, share in zip(trees, shares, strict=True):
            expected.update(dict.fromkeys(parse_tree(tree).brackets, share))
        found = model.marginals([x])[0]
        assert set(found) <= set(expected)
        assert {key: found.get(key, 0) for key in expected} == pytest.approx(expected, abs=2e-6)
        chosen = model.predict([x], decode="least-loss")[0]
        risks = [shares @ [problem.loss(y, z) for y in trees] for z in [chosen, *trees[:30]]]
        assert risks[0] <= min(risks) + 1e-9


def test_a_plugins_marginal_is_its_predictions_probability():
    examples, chain = reference.random_sequences(np.random.default_rng(0), 8), reference.Chain(3, 3)
    model, x = learn(examples, plugin_for(chain), method="crf"), examples[0][0]
    shares = softmax([chain.psi(x, y) @ model.w for y in chain.outputs(x)])
    assert model.marginals([x]) == pytest.approx([shares.max()])


def test_a_run_can_be_repeated_on_the_same_threads(cli):
    train = EXAMPLES / "recipes/train.conll"
    for name in "ab":
        cli("learn", "--method", "crf", "--threads", 3, train, name)
    assert Path("a").read_bytes() == Path("b").read_bytes()


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_default_follows_the_features_scale(scale):
    examples = reference.random_classes(np.random.default_rng(0), 60)
    plain = learn(examples, "multiclass", **TIGHT)
    scaled = learn([(scale * x, y) for x, y in examples], "multiclass", **TIGHT)
    weights, biases = np.split(scaled.w, [9])
    assert np.append(scale * weights, biases) == pytest.approx(plain.w, abs=1e-4)


def test_a_wrong_partition_function_is_not_certified():
    class Wrong(plugin_for(reference.Classes(3, 1 - np.eye(3)))):
        def log_partition(self, x, w):
            return 0, {}

    with pytest.raises(InputError, match="probabilities above 1"):
        learn(reference.random_classes(np.random.default_rng(0), 9), Wrong, method="crf")
