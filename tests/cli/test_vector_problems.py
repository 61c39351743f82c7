"""What the commands promise for binary, rank and multilabel files."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import SVMSTRUCT
from support.vectors import svmlight
from svmstruct_py import load

X = np.random.default_rng(0).normal(size=(12, 3)).round(2)
LABELS = {"binary": ["1", "-1", "-1"], "rank": ["2", "0", "1"], "multilabel": ["1,2", "3", "2,3"]}
TWO = "1 1:1\n-1 2:1\n"


def data(problem, labels=None):
    labels = labels or LABELS[problem]
    qids = [f" qid:{k // 4}" * (problem == "rank") for k in range(len(X))]
    return svmlight([labels[k % len(labels)] + qid for k, qid in enumerate(qids)], X)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (TWO, "binary"),
        ("ham 1:1\nspam 2:1\n", "binary"),
        (TWO + "+1 1:2\n1.0 1:3\n", "binary"),
        (TWO + "0 3:1\n", "multiclass"),
        (TWO * 150 + "3 3:1\n" * 2, "multiclass"),
        ("1,2 1:1\n2,3 2:1\n", "multilabel"),
        ("a,b 1:1\nb,c 2:1\n", "multilabel"),
        ("1 1:1\n2 2:1\n" * 150 + "1,2 1:1 2:1\n" * 2, "multilabel"),
        ("1 1:1\n1,2 2:1\n3:1\n", "multilabel"),
    ],
    ids=lambda value: value[-20:],
)
def test_the_problem_is_inferred_from_all_the_labels(content, problem, cli, write):
    assert f"Problem: {problem}, inferred" in cli("learn", write("data", content), "model").stderr
    assert load("model").problem.name == problem


def test_inference_from_standard_input_loses_no_line(cli, write):
    content = TWO * 150 + "3 3:1\n" * 2
    cli("learn", "--problem", "multiclass", write("data", content), "model")
    subprocess.run([*SVMSTRUCT, "learn", "-q", "-", "piped"], input=content.encode(), check=True)
    assert Path("piped").read_bytes() == Path("model").read_bytes()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("problem", LABELS)
def test_classify_never_uses_the_answers(problem, kernel, cli, write):
    cli("learn", "--problem", problem, "--kernel", kernel, write("train", data(problem)), "model")
    expected = cli("classify", "train", "model").stdout
    assert len(expected.splitlines()) == len(X)
    assert len(set(expected.splitlines())) > 3
    for label in ("", "0"):
        assert cli("classify", write("test", data(problem, [label])), "model").stdout == expected


@pytest.mark.parametrize("kernel", ["", "--kernel rbf", "--kernel rbf --low-rank 4"])
@pytest.mark.parametrize(
    ("problem", "flags"),
    [("binary", ""), ("binary", "--bias none"), ("multilabel", ""), ("multilabel", "--loss f1")],
)
def test_check_passes(problem, flags, kernel, cli, write):
    options = f"--problem {problem} {flags} {kernel} --examples 6".split()
    lines = cli("check", *options, write("data", data(problem))).stdout.splitlines()
    assert any(line.startswith("ok") and "most_violated" in line for line in lines)


@pytest.mark.parametrize(
    ("problem", "content", "message"),
    [
        ("binary", TWO + "# note\n2 1:1\n", ':4: "2" is a third class'),
        ("binary", TWO + "1:1\n", ":3: the line has no label"),
        ("binary", TWO + "0.5 1:1\n", ':3: the label "0.5" is not a class'),
        ("binary", TWO + "1,2 1:1\n", ':3: the label "1,2" is not one class'),
        ("rank", "1 qid:1 1:1\n2 1:1\n", ":2: the line has no qid"),
        ("rank", "1 qid:1 1:1\nqid:1 1:1\n", ":2: the line has no label"),
        ("rank", "1 qid:1 1:1\ngood qid:1 1:1\n", ':2: the label "good" is not'),
        ("rank", "1 qid:1 1:1\nnan qid:1 1:1\n", ':2: the label "nan" is not'),
        ("multilabel", "1,2 1:1\n1,,2 1:1\n", ':2: "1,,2" is not a list of labels'),
        ("multilabel", "1,2 1:1\n1 2 1:1\n", ':2: "1 2" is not a list of labels'),
        ("multilabel", "1,2 1:1\n1,0.5 1:1\n", ':2: the label "0.5" is not a class'),
        ("multilabel", "1,2 1:1\n1 1:nan\n", ':2: feature 1 has the value "nan"'),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(problem, content, message, cli, write):
    found = cli("learn", "--problem", problem, write("data", content), "model", status=1)
    assert f"Error: data{message}" in found.stderr
    assert [path.name for path in Path().iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("problem", "flags", "message"),
    [
        ("binary", "--loss f1 --bias free", "--bias free needs --loss hinge"),
        ("binary", "--loss f1 --cost-factor 2", "--cost-factor needs --loss hinge"),
        ("binary", "--loss f-beta", "f-beta needs --beta"),
        ("binary", "--beta 2", "--beta needs --loss f-beta"),
        ("binary", "--k 3", "--k needs --loss"),
        ("binary", "--bias none --bias-value 2", "--bias-value needs"),
        ("binary", "--bias free --squared-slacks", "--bias free needs --rescaling margin"),
        ("binary", "--loss roc-area --rescaling slack", "needs --rescaling margin"),
        ("binary", "--loss f1 --solver coordinate", "--solver coordinate needs"),
        ("binary", "--gamma 1", "--gamma needs --kernel"),
        ("binary", "--kernel rbf --degree 2", "--degree needs --kernel polynomial"),
        ("binary", "--kernel rbf --gamma 0", "--gamma must be above 0"),
        ("binary", "--pairs tree", "--pairs"),
        ("rank", "--rescaling slack", "rank needs --rescaling margin"),
        ("rank", "--loss f1", "--loss"),
        ("multilabel", "--loss macro-f1 --pairs all", "has no --pairs"),
        ("multilabel", "--bias free", "--bias"),
    ],
)
def test_options_that_conflict(problem, flags, message, cli, write):
    options = ["--problem", problem, *flags.split()]
    assert message in cli("learn", *options, write("data", data(problem)), "m", status=2).stderr
    assert not Path("m").exists()
