"""Inputs that once gave a traceback, a hang, a wrong result or a bad access to memory."""

import random
import time
from contextlib import suppress

import numpy as np
import pytest

import svmstruct_py
from fuzz import cases, container
from fuzz.targets import TARGETS, TEXT_CASES, Input, as_text, saved
from svmstruct_py import Error, InputError, load
from svmstruct_py.core import limits

RBF = cases.BINARY.varied(kernel="rbf", scale="none")
POLYNOMIAL = cases.BINARY.varied(kernel="polynomial")
SQUARED = cases.Case("multiclass", cases.RANK.text, {"loss": "squared", "method": "crf"})
PARSER = cases.TREES.varied(method="generative")
WRAPS = [0, 2**63 - 1, -2]  # each difference is above 0 in 64 bits


def starting(values):
    return lambda array: np.concatenate([values, array[len(values) :]])


# A case, a path into its model's JSON or an array's name, and the new value or a function for it.
DAMAGE = {
    "offsets that wrap around": (RBF, ["state.support.indptr"], starting(WRAPS)),
    "ids that wrap around": (cases.BINARY, ["state.ids"], starting(WRAPS)),
    "ids as floats": (cases.BINARY, ["state.ids"], lambda ids: ids + 0.5),
    "one weight for all": (cases.BINARY, ["weights"], lambda weights: weights[:1]),
    "weights that overflow": (cases.CONLL, ["weights"], lambda weights: weights * 0 + 1e308),
    "an endless degree": (POLYNOMIAL, ["state", "kernel", "degree"], 2**62),
    "a limit on ids beyond 64 bits": (RBF, ["state", "highest_counted_id"], 2**64),
    "costs of another shape": (SQUARED, ["state.costs"], lambda costs: costs[1:]),
    "labels out of order": (cases.MULTICLASS, ["state", "labels"], lambda names: names[::-1]),
    "half a surrogate pair": (cases.BINARY, ["state", "positive"], "\ud800"),
    "no class": (cases.BINARY, ["state"], lambda old: old | {"negative": None, "positive": None}),
    "one class twice": (cases.BINARY, ["state", "positive"], "-1"),
    "an unknown scheme": (cases.CONLL, ["state", "scheme"], "BIO"),
    "a column beyond the width": (cases.CONLL, ["state", "layout", "inputs"], [5]),
    "a width that is no number": (cases.CONLLU, ["state", "layout", "width"], None),
    "an endless order": (cases.CONLL, ["state", "order"], 2**31),
    "endless features": (cases.CONLL, ["state", "nodes.sizes", 0], 2**40),
    "lexical rules in a matrix": (PARSER, ["state.pairs"], lambda pairs: pairs[:, None]),
    "lexical rules out of order": (PARSER, ["state.pairs"], lambda pairs: pairs[::-1]),
    "odds that overflow": (cases.FASTA, ["state.log_odds"], lambda odds: odds * 0 + 1e308),
    "a constant that overflows": (cases.PAIRS, ["state", "constant"], 1e308),
    "a list for the training": (cases.BINARY, ["training"], []),
    "a count that is text": (cases.BINARY, ["certificate", "constraints"], "many"),
    "a number that JSON lacks": (cases.BINARY, ["training", "seed"], float("nan")),
    "a setting out of range": (cases.BINARY, ["settings", "min_count"], 0),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_behind_a_right_checksum_is_refused(write, name):
    case, (*parents, key), new = DAMAGE[name]
    document, arrays = container.split(saved(case.model))
    node = arrays if key in arrays else document
    for parent in parents:
        node = node[parent]
    node[key] = new(node[key]) if callable(new) else new
    with pytest.raises(InputError, match=r"^model: the model is damaged"):
        load(write("model", container.wrap(container.join(document, arrays))))


@pytest.mark.parametrize(
    ("old", "new"), [(b'"<f8"', b'"f8,("'), (b'"<f8", [', b'"<f8", [-1, '), (b"\n", b"\n\0")]
)
def test_a_wrong_list_of_arrays_is_refused(write, old, new):
    with pytest.raises(InputError, match="the model is damaged"):
        load(write("model", container.wrap(saved(cases.BINARY.model).replace(old, new, 1))))


def test_changed_models_are_refused_or_work():
    rng, n_used = random.Random(0), 0
    for number, case in enumerate(cases.ALL_CASES):
        content = saved(case.model)
        for use in range(16):
            with suppress(Error):
                changed = container.mutate(content, rng) or b""
                TARGETS["model"].run(bytes(Input(changed, number, use)))
                n_used += 1
    assert 0 < n_used < 16 * len(cases.ALL_CASES)


def with_header(case, meaning, value):
    lines = as_text(case.model).split(b"\n")
    return b"\n".join(value + b" #" if meaning in line else line for line in lines)


def test_a_degree_that_the_kernel_ignores_may_be_anything(write):
    text = with_header(RBF, b"parameter -d", b"1000")
    load(write("text", text)).save("model")
    expected = cases.classify(load(write("text", as_text(RBF.model))), RBF.source())
    assert cases.classify(load("model"), RBF.source()) == expected


def test_a_text_models_tags_are_held_against_memory(write, monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 2**30)
    tagger = next(case for case in TEXT_CASES if case.problem == "sequence")
    text = with_header(tagger, b"number of classes", b"10000000")
    text = text.replace(b"1 # HMM order of transitions", b"0 #")
    with pytest.raises(InputError, match="would need"):
        load(write("model", text))


def test_a_cost_too_large_to_add_up_is_refused(write):
    costs = write("costs", "0 1e308 1e308\n1 0 1\n1 1 0\n")
    with pytest.raises(InputError, match=r'costs:1: "1e308" is not a cost'):
        cases.MULTICLASS.learn(cases.MULTICLASS.source(), cost_matrix=costs)


def test_a_label_that_is_nearly_a_long_number_takes_linear_time(write):
    start = time.process_time()
    with pytest.raises(InputError, match="train:1: the label"):
        svmstruct_py.learn(write("train", "1" * 100_000 + "x 1:1\n"), "regression")
    assert time.process_time() - start < 5


def test_a_label_that_no_file_could_hold_is_refused_before_training():
    with pytest.raises(InputError, match="cannot be written as UTF-8"):
        svmstruct_py.learn([({1: 1}, "\udce9"), ({2: 1}, "b")], "multiclass")
