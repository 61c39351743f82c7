"""A model with few weights keeps only those, and answers as its dense array does."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from svmstruct_py import learn, load
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Decoding, Purpose
from svmstruct_py.core.sparse_vector import SparseVector
from svmstruct_py.data_formats.models.model_file import read_model, write_model
from svmstruct_py.problems.text_models.exporting import to_text_model
from svmstruct_py.problems.vector import classifier

N_LABELS, N_FEATURES = 12, 40
CASES = [
    ("multiclass", {}),
    ("multiclass", {"scale": "standard", "bias": "regularised"}),
    ("sequence", {}),
    ("sequence", {"transition_order": 0}),
    ("sequence", {"transition_order": 2, "emission_order": 1}),
    ("sequence", {"scale": "standard", "emission_order": 1}),
]


def examples_of(problem, n_features=N_FEATURES, n_labels=N_LABELS):
    """Every feature and label occurs. Feature 1 is dense, so scaling centres it."""
    rng = np.random.default_rng(0)
    tokens = [
        ({1: 5.0 + k % 4, k + 2: 2.0, int(rng.integers(n_features)) + 2: 1.0}, k % n_labels + 1)
        for k in range(n_features)
    ]
    if problem == "multiclass":
        return tokens
    return [tuple(map(list, zip(*tokens[k : k + 4], strict=True))) for k in range(0, n_features, 4)]


def few_weights(size, share):
    """Whole numbers add up exactly in any order, and provoke ties. The first row is full."""
    rng = np.random.default_rng(1)
    w = np.where(rng.random(size) < share, rng.integers(-4, 5, size), 0.0)
    w[:N_LABELS] = np.arange(N_LABELS) % 3 - 1
    return w


@pytest.mark.parametrize("share", [0.002, 0.06])  # stored by places, and by bits
@pytest.mark.parametrize(("problem", "options"), CASES)
def test_a_sparse_model_is_saved_and_decodes_as_the_dense_one(problem, options, share, tmp_path):
    examples = examples_of(problem)
    inputs = [x for x, _ in examples]
    model = learn(examples, problem, c=1, max_iterations=1, **options)
    w = few_weights(len(model.w), share)
    replace(model, w=w).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert isinstance(model.weights, SparseVector)

    def by_array(**asked):
        return model.batch.decode(inputs, w, Pool(1), Decoding(**asked))

    assert model.predict(inputs, threads=2) == by_array()
    assert model.n_best(inputs, 3) == by_array(n_best=3)
    probable = replace(model, w=model.weights, training={"method": "crf"})
    assert probable.marginals(iter(inputs)) == by_array(marginals=True)
    if problem == "sequence":
        allowed = [[None, {2, 3}, 5, None]] * len(inputs)
        assert model.predict(inputs, allowed=allowed) == by_array(allowed=allowed)
        assert model.confidence(inputs) == by_array(confidence=True)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model.weights)).dense(), w)
    np.testing.assert_array_equal(model.w, w)
    assert not model.w.flags.writeable


@pytest.mark.parametrize("share", [0, 0.01])
@pytest.mark.parametrize(("problem", "options"), CASES)
def test_sparse_weights_are_compacted_as_dense_ones(problem, options, share):
    examples = examples_of(problem)
    kind, found = type(learn(examples, problem, c=1, max_iterations=1).problem), []
    for form in (np.array, SparseVector.of):
        own = kind(**options)
        own.fit_alone(examples, Purpose(), Pool(1))
        w = SparseVector.of(own.compact(form(few_weights(own.size_psi, share) * bool(share))))
        found.append((w.dense(), own.size_psi, [list(b.rows) for b in own.weight_blocks()]))
    np.testing.assert_allclose(found[1][0], found[0][0], atol=1e-12)
    assert found[1][1:] == found[0][1:]


def test_classes_are_the_same_in_runs_of_a_few_vectors(monkeypatch, cli, write, tmp_path):
    examples = examples_of("multiclass")
    inputs, model = [x for x, _ in examples], learn(examples, "multiclass", c=1, max_iterations=1)
    model.save(tmp_path / "model")
    test = write("test", "".join(f"1 1:5 {k + 2}:2\n" for k in range(N_FEATURES)))

    def answers():
        written = cli("classify", test, tmp_path / "model", "-").stdout
        return model.predict(inputs), model.n_best(inputs, 2), written.splitlines()

    whole = answers()
    monkeypatch.setattr(classifier, "SCORES_A_RUN", 6 * N_LABELS)
    assert answers() == whole
    assert list(map(len, whole)) == [N_FEATURES] * 3


def test_the_text_form_has_each_class_in_turn():
    model = learn(examples_of("multiclass"), "multiclass", c=1, max_iterations=1)
    w = few_weights(len(model.w), 0.05)
    by_class = w.reshape(N_FEATURES + 1, N_LABELS).T.ravel()
    vectors = to_text_model(replace(model, w=w)).vectors
    np.testing.assert_array_equal(vectors.ids, np.flatnonzero(by_class) + 1)
    np.testing.assert_array_equal(vectors.values, by_class[by_class != 0])


@pytest.mark.parametrize("problem", ["multiclass", "sequence"])
def test_memory_and_the_file_follow_the_weights_in_use(problem, tmp_path):
    examples, path = examples_of(problem, 8000, 200), tmp_path / "model"
    model = learn(examples_of(problem), problem, c=1, max_iterations=1)
    (fitted := type(model.problem)()).fit_alone(examples, Purpose(), Pool(1))
    places = np.arange(0, fitted.size_psi, 199)
    w = SparseVector(fitted.size_psi, places, np.ones(len(places)))
    tracemalloc.start()
    try:
        replace(model, batch=fitted, w=fitted.compact(w)).save(path)
        load(path).predict([x for x, _ in examples[:50]])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * len(w) / 4
    assert path.stat().st_size < 24 * len(places)


@pytest.mark.parametrize(
    "damage",
    [lambda p: p[::-1], lambda p: p + 10**6, lambda p: p[1:], np.float64, lambda p: p * 0],
)
def test_damaged_places_are_refused(damage, tmp_path):
    model, path = learn(examples_of("multiclass"), "multiclass", c=1), str(tmp_path / "model")
    replace(model, w=few_weights(len(model.w), 0.002)).save(path)
    document, arrays = read_model(path)
    write_model(path, document, {**arrays, "places": damage(arrays["places"])})
    with pytest.raises(InputError, match="damaged"):
        load(path)
