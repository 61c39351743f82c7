"""Dense vectors beside the templates' features."""

import os

import numpy as np
import pytest

from svmstruct_py import InputError, UsageError, learn, load
from svmstruct_py.problems.sequence import decoder

VECTORS = "red 1 0\nblue 1 0.1\ncat 0 1\ndog 0.1 1\nBlue 0 1\nred 9 9\n. . . 0 0\n"
TRAIN = "red C\n\ncat A\n"


@pytest.mark.parametrize("header", ["", "7 2\n"])
@pytest.mark.parametrize(
    "options", [[], ["--method", "crf"], ["--method", "perceptron"], ["--kernel", "rbf"]], ids=str
)
def test_new_words_are_tagged_by_their_vectors_in_the_model(header, options, cli, write):
    flags = (
        "--vectors",
        write("vectors", header + VECTORS),
        "--template",
        write("t", "U:%x[0,0]\nB"),
    )
    cli("learn", *options, *flags, write("train", TRAIN), "model")
    os.remove("vectors")
    found = cli("classify", write("test", "blue\n\ndog\n\nBLUE\n\nBlue\n"), "model").stdout
    assert found.split()[1::2] == ["C", "A", "C", "A"]


def test_the_features_are_the_scaled_vectors_of_the_window(write):
    examples = [([("a", [2.0]), ("b", [-2.0])], ["x", "y"])]
    path = write("vectors", "a 3 4\nb 0 5\nc 5 10\n")
    options = {"vectors": path, "vector_length": 1, "template": write("t", "U\nB")}
    problem = type(learn(examples, "sequence").problem)(**options)
    problem.init_model(examples)
    names = ["bias", *problem.encoder.dense.names()]
    psi = problem.psi([("c", [1]), ("unknown", [4])], ["x", "y"])
    found = {(names[k // 2], "xy"[k % 2]): v for k, v in psi.items() if 2 <= k < 2 * len(names)}
    assert found == pytest.approx(
        {
            ("vector[0,0]", "x"): 1,
            ("vector[0,1]", "x"): 2,
            ("given[0,0]", "x"): 0.5,
            ("given[1,0]", "x"): 2,
            ("vector[-1,0]", "y"): 1,
            ("vector[-1,1]", "y"): 2,
            ("given[-1,0]", "y"): 0.5,
            ("given[0,0]", "y"): 2,
        }
    )


def test_tokens_may_bring_their_own_vectors(cli, write, monkeypatch):
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (40, 4))
    inputs = [[("w", "t", np.array([sign, rng.normal(), 0])) for sign in row] for row in signs]
    outputs = [["x", *("xy"[int(sign > 0)] for sign in row[:-1])] for row in signs]
    learn(list(zip(inputs[:30], outputs[:30], strict=True)), "sequence").save("model")
    model = load("model")
    assert model.predict([*inputs[30:], []]) == [*outputs[30:], []]
    monkeypatch.setattr(decoder, "DENSE_VALUES_A_RUN", 1)
    assert model.predict([[], *inputs[30:], []]) == [[], *outputs[30:], []]
    assert (
        "had a vector of length 3" in cli("classify", write("t", "w t\n"), "model", status=1).stderr
    )
    for tokens in ([("w", "t", [1, 2])], [inputs[0][0], ("w", "t")], [("w", "t", [np.nan] * 3)]):
        with pytest.raises(InputError, match="vector"):
            model.predict([tokens])
    with pytest.raises(UsageError, match="takes no vectors"):
        learn([(inputs[0], outputs[0])], "sequence", method="generative")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("red 1 0\ncat 1\n", "v:2: the word has 1 number, not 2"),
        ("red 1 0\ncat 1 2 3\n", "v:2: the word has 3 numbers, not 2 as on line 1"),
        ("New York 1 0\ncat 1\n", "v:2: the word has 1 number, not 2"),
        ("My vectors\n\nred 1 0\n", "v:1: the vectors have no numbers"),
        ("red 0,5 1\ncat 0,5 1\n", 'v:1: "0,5" is not a number'),
        ("red 1 1_0\n", 'v:1: "1_0" is not a number'),
        ("red 1 0\ncat 1 0,5\n", 'v:2: "0,5" is not a number'),
        ("red 1 nan\n", 'v:1: "nan" is not a number'),
        ("3 2\nred 1 0\n", "v:1: the first line promises 3 vectors"),
        ("1 2\nred \0\0\0\0", "Save binary vectors as text"),
        ("red\ncat\n", "v:1: the vectors have no numbers"),
        ("\n", "v: the file has no vectors"),
        ("other 1 0\n", "v: none of the training words"),
    ],
)
def test_a_bad_file_of_vectors(text, message, cli, write):
    result = cli("learn", "--vectors", write("v", text), write("train", TRAIN), "model", status=1)
    assert message in result.stderr
