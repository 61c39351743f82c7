"""The weights of word vectors: their names, and carrying them over."""

import numpy as np
import pytest

from svmstruct_py import learn, registry
from svmstruct_py.inspection.export import named_weights
from svmstruct_py.inspection.transfer import transfer

EXAMPLES = [(["cat", "runs"], ["N", "V"]), (["dog", "sits"], ["N", "V"])]
VECTORS = "cat 1 2\ndog 2 3\nruns -1 0.5\nsits -7 1\nfox 3 5\n"


def score(problem, w, x, y):
    return sum(w[index] * value for index, value in problem.psi(x, y).items())


@pytest.fixture
def model(write):
    template = write("t", "U:%x[0,0]\nB\n")
    return learn(EXAMPLES, "sequence", template=template, vectors=write("v", VECTORS))


def test_a_weight_multiplies_the_files_entry(model):
    w = {tuple(names): weight for *names, weight in named_weights(model)}
    expected = 3 * w["word-vectors", "vector[0,0]", "N"] + 5 * w["word-vectors", "vector[0,1]", "N"]
    assert score(model.problem, model.w, ["fox"], ["N"]) == pytest.approx(expected)


def test_they_carry_over_to_another_scale_and_window_but_not_to_other_vectors(model, write):
    def prepared(path):
        new = registry.find_problem("sequence")(template="t", vectors=path, vector_window=2)
        new.init_model([*EXAMPLES, (["fox"], ["A"])])
        return new

    w, n_matched = transfer(model.problem, model.w, new := prepared("v"))
    example = ["fox", "sits"], ["N", "V"]
    assert n_matched == np.count_nonzero(model.w)
    assert score(new, w, *example) == pytest.approx(score(model.problem, model.w, *example))
    w, _ = transfer(model.problem, model.w, new := prepared(write("u", "cat 2 1\nfox 3 5\n")))
    assert score(new, w, ["fox"], ["N"]) == 0


def test_support_vectors_name_their_entries(write):
    model = learn(EXAMPLES, "sequence", vectors=write("v", VECTORS), kernel="polynomial")
    names = {name for table, name, *_ in named_weights(model) if table == "support-vector-features"}
    assert {"Ubias", "vector[0,1]"} <= names
