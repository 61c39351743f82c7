"""One compiled call for a few inputs, against the problems' own way with many."""

import pickle
import random
import subprocess
import sys
import time
import zlib
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from fuzz import container
from svmstruct_py import InputError, learn, load
from svmstruct_py.core.saving import as_bytes
from svmstruct_py.data_formats.models.model_file import pieces_of, seal_of
from svmstruct_py.estimators import SequenceTagger
from svmstruct_py.storage.deferring import from_blocks

RECIPES = Path(__file__).parents[2] / "examples" / "recipes"
ODD = [("Cafe\u0301", "NN"), ("Ünknown-9", "??"), ("", ""), ("\ud83d", "NN"), ("SALT", "NN")]


@cache
def sentences(name):
    blocks = (RECIPES / f"{name}.conll").read_text("utf-8").strip().split("\n\n")
    rows = [[line.split() for line in block.splitlines()] for block in blocks]
    return [([(w, f"N{len(w) % 4}") for w, _ in each], [y for _, y in each]) for each in rows[:40]]


def as_dicts(tokens):
    return [
        {"w": w, "n": len(w) / 4, "up": w.istitle(), "in": {"tag": tag, "ends": [w[-1:], w[-2:]]}}
        for w, tag in tokens
    ]


def vectors(rng, n):
    """One column has wild values, and one lies far from 0."""
    x = rng.normal(size=(n, 5)) + np.array([0, 0, 0, 0, 100])
    x[::50, 0] = 1e6
    return x


@cache
def trained(kind):
    """Return a model, and inputs for it."""
    rng, short = np.random.default_rng(0), {"max_iterations": 2, "threads": 1}
    if kind in ("binary", "multiclass", "regression"):
        x = vectors(rng, 200)
        y = {"binary": np.where(x[:, 1] > 0, "yes", "no"), "multiclass": x[:, 1:4].argmax(axis=1)}
        options = {} if kind == "regression" else {"method": "crf"}
        model = learn(zip(x, y.get(kind, x[:, 1]), strict=True), kind, **options | short)
        return model, [row.tolist() for row in vectors(rng, 9)]
    inputs = [x for x, _ in sentences("test")[:8]] + [[], ODD]
    if kind == "dicts":
        x, y = zip(*sentences("train"), strict=True)
        tagger = SequenceTagger(method="crf", gap=0.5).fit(list(map(as_dicts, x)), y)
        return tagger.model_, list(map(as_dicts, inputs))
    if kind == "ids":
        pairs = [(vectors(rng, 4), rng.integers(3, size=4)) for _ in range(30)]
        model = learn(pairs, "sequence", method="crf", emission_order=1, **short)
        return model, [vectors(rng, 1).tolist(), list(vectors(rng, 2)), vectors(rng, 5)]
    options = {
        "words": {"method": "crf"},
        "sparse": {"method": "crf", "support": "seen", "emission_order": 1},
        "order 2": {"transition_order": 2, "beam": 3},
        "order 0": {"transition_order": 0},
        "hmm": {"method": "generative", "max_iterations": None},
        "word vectors": {"vectors": RECIPES / "words.vec", "method": "crf"},
    }[kind]
    return learn(sentences("train"), "sequence", **short | options), inputs


KINDS = ["words", "sparse", "order 2", "order 0", "hmm", "word vectors", "dicts", "ids"]
KINDS += ["binary", "multiclass", "regression"]


def reloaded(model):
    return from_blocks(iter([as_bytes(model)]), "model")


def flat(found):
    if isinstance(found, dict):
        return flat([each for pair in found.items() for each in pair])
    if isinstance(found, list):
        return [x for each in found for x in flat(each)]
    return [zlib.crc32(found.encode()) if isinstance(found, str) else found]


@pytest.mark.parametrize("kind", KINDS)
def test_the_answers_are_the_problems_own(kind):
    model, inputs = trained(kind)
    loaded = reloaded(model)
    for name in ["predict", "marginals"][: 1 + model.has_probabilities]:
        expected = getattr(model, name)(iter(inputs))  # an iterator goes the other way
        for each in model, loaded:
            ask = getattr(each.predictor, name)
            found = [ask([x])[0] for x in inputs]
            assert flat(found) == pytest.approx(flat(expected), rel=0, abs=1e-9)
            assert ask(inputs, False) == found
    assert "batch" not in vars(loaded)
    assert replace(loaded, trace=()).w.tolist() == model.w.tolist()


def test_a_vector_may_come_in_any_form():
    model, (x, *_) = trained("regression")
    by_id = dict(enumerate(x, 1))
    forms = [tuple(x), np.array(x), by_id, by_id | {99: 1}, csr_array([x])]
    forms += [{np.int32(k): np.float64(by_id[k]) for k in reversed(by_id)}]
    found = [model.predictor.predict([each]) for each in forms]
    assert [*found, model.predictor.predict(np.array([x]))] == [model.predict([x])] * 7


def test_a_value_that_is_left_out_is_pulled_in_too():
    model, _ = trained("regression")
    assert model.predict([{2: 1.0}]) == pytest.approx(model.predict(iter([{2: 1.0}])))


def test_named_features_may_come_in_any_form():
    model, _ = trained("dicts")
    forms = [{"w": "salt", "up": 1}, OrderedDict(up=np.True_, w=np.str_("salt")), {"w:salt", "up"}]
    forms += [["up", b"w:salt"], {b"w": b"salt", "up": True, "n": 0, "new": 3}]
    found = [model.predictor.marginals([[each]]) for each in forms]
    assert found == [model.marginals(iter([[forms[0]]]))] * 5
    assert found[0] != model.marginals([[{}]])


@pytest.mark.parametrize(
    ("kind", "x", "words"),
    [
        ("words", "one string", "list of tokens"),
        ("words", ["salt"], "2 strings"),
        ("words", [("salt", 1)], "2 strings"),
        ("words", [(tag, word) for x, _ in sentences("train") for word, tag in x], "another order"),
        ("words", [(word, "_") for x, _ in sentences("train") for word, _ in x], "is empty"),
        ("dicts", ["salt"], "dicts or sets"),
        ("dicts", [{"w": None}], "the feature 'w' has the value None"),
        ("dicts", [{"n": float("nan")}], "finite"),
        ("dicts", [{"new": 1}] * 50, "knows no feature"),
        ("binary", [1.0] * 4, "length 4"),
        ("binary", [1.0] * 6, "length 6"),
        ("binary", {1: float("inf")}, "finite"),
        ("binary", {-1: 1}, "0 or more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_wrong_is_named(kind, x, words):
    model, inputs = trained(kind)
    with pytest.raises(InputError, match=words):
        (loaded := reloaded(model)).predict([x])
    assert loaded.predict(inputs[:1]) == model.predict(iter(inputs[:1]))


def test_a_long_sentence_needs_no_more_of_the_model():
    model, _ = trained("words")
    tokens = [token for x, _ in sentences("test") for token in x]
    assert (loaded := reloaded(model)).predict([tokens]) == model.predict(iter([tokens]))
    assert len(tokens) > 50
    assert "batch" not in vars(loaded)


def test_threads_share_a_model():
    """Each call is interrupted by the others, halfway through its tokens."""

    class Yielding:
        def __format__(self, _):
            time.sleep(0)
            return "n" if loaded.predict([[{"w": "salt"}]]) else ""

    model, inputs = trained("dicts")
    loaded, expected = reloaded(model), model.marginals(inputs[:8])
    inputs = [[{Yielding() if k == "n" else k: t[k] for k in t} for t in x] for x in inputs[:8]]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda x: loaded.marginals([x])[0], inputs * 20)) == expected * 20


SERVICE = """
import os, sys, threading
from svmstruct_py import load
model, x = load(sys.argv[1]), [[("salt", "NN")]]
first = model.predict(x), model.marginals(x)
threading.Thread(target=lambda: [model.predict(x) for _ in range(2000)]).start()
if hasattr(os, "fork") and not os.fork():
    os._exit((model.predict(x), model.marginals(x)) != first)
assert not hasattr(os, "fork") or os.wait()[1] == 0
print(*sys.modules)
"""


def test_a_service_forks_and_imports_nothing_that_trains(tmp_path):
    trained("word vectors")[0].save(path := tmp_path / "model")
    command = [sys.executable, "-W", "ignore", "-c", SERVICE, path]
    names = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "svmstruct_py.serving.predictor" in names
    heavy = "numpy", "click", "svmstruct_py.learners", "svmstruct_py.problems"
    assert [name for name in names if name.startswith(heavy)] == []


@pytest.mark.parametrize("kind", ["word vectors", "dicts"])
def test_a_model_that_has_served_still_pickles(kind, tmp_path):
    model, inputs = trained(kind)
    model.save(tmp_path / "model")
    for each in model, load(tmp_path / "model"):
        expected = each.predict(inputs[:1]) + each.predict(iter(inputs[1:2]))
        assert pickle.loads(pickle.dumps(each)).predict(inputs[:2]) == expected


@pytest.mark.parametrize("kind", ["word vectors", "dicts", "multiclass"])
def test_damage_behind_a_right_seal_is_refused_or_harmless(kind):
    (model, inputs), rng, n_served = trained(kind), random.Random(0), 0
    content = container.unwrap(as_bytes(model))
    for _ in range(60):
        try:
            document, arrays = container.split(container.mutate(content, rng))
            document["seal"] = seal_of(document, arrays)
            data = b"".join(pieces_of(document, arrays))
        except (AttributeError, ValueError):  # the change cannot be written
            continue
        try:
            loaded = from_blocks(iter([data]), "model")
        except InputError:
            continue
        if "batch" not in vars(loaded):
            n_served += loaded.predictor.predict(inputs[:2]) is not None
    assert n_served
