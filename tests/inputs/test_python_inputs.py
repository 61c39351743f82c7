"""Whatever Python passes in gives a result or one of our errors, for every problem."""

from pathlib import Path

import numpy as np
import pytest

from svmstruct_py import Error, InputError, learn, load, registry

STORED = Path(__file__).parents[1] / "models" / "format-1"

ODD = [None, 7, 1.5, b"bytes", object(), {-1: 1.0}, {2**70: 1}, {("a",): "b"}, {1: float("nan")}]
ODD += [np.zeros((2, 2, 2)), np.array([1j]), [None], [[None]], [("a", 1)], ((), [(5, 2)]), {1.5: 1}]


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_predict_refuses_inputs_of_the_wrong_kind(folder):
    model = load(folder / "model")
    for x in ODD:
        with pytest.raises(InputError):
            model.predict([x])


@pytest.mark.parametrize("problem", registry.PROBLEMS)
def test_learn_refuses_examples_of_the_wrong_kind(problem):
    for x in ODD:
        for y in (None, 1, [1], "a"):
            with pytest.raises(Error):
                learn([(x, y)], problem)


def test_dense_vectors_must_agree_in_length():
    with pytest.raises(InputError, match="lengths run from 1 to 2"):
        learn([([1, 0], "a"), ([1], "b")], "binary")
    model = learn([([1, 0], "a"), ([0, 1], "b")], "binary")
    with pytest.raises(InputError, match="length 1, but the model uses feature 2"):
        model.predict([[1]])
