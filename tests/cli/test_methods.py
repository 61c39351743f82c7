"""Each method on each problem from the shell, the probabilities' formats, and the refusals."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import CategoricalNB

from support import EXAMPLES
from support.samples import SAMPLES

CONLLU = "1\tHi\t_\tINTJ\t_\t_\t_\t_\t_\tSpaceAfter=No\n2\t%s\t_\t%d\t_\t_\t_\t_\t_\t_\n\n"
FILES = {
    "binary": "1 1:2 2:1\n-1 2:3\n1 1:1\n-1 2:1 3:1\n-1 3:2\n",
    "multiclass": "1 1:2\n2 2:3\n3 3:1\n1 1:1 3:0.1\n",
    "multilabel": "1,2 1:2\n2 2:3\n1,3 3:3\n1,2 1:4\n",
    "sequence": "1 qid:1 1:3\n2 qid:1 2:3\n2 qid:2 2:2\n1 qid:2 1:2\n",
    "conll": "a\tB-X\nb\tI-X\nc\tO\n\nc\tO\na\tB-X\n",
    "conllu": CONLLU,
    "parse": "(S (NP (D a) (N cat)) (VP (V sat)))\n(S (NP (N cats)) (VP (V see) (NP (N dogs))))\n",
}
PERFECT = {"multilabel": "subset_accuracy", "parse": "exact_match"}


@pytest.mark.parametrize("method", ["crf", "perceptron", "generative"])
@pytest.mark.parametrize("name", FILES)
def test_each_method_fits_a_small_file(name, method, cli, write):
    problem = "sequence" if name.startswith("conll") else name
    train = write("train", FILES[name])
    cli("learn", "--problem", problem, "--method", method, "--report", "report", train, "model")
    report = json.loads(Path("report").read_text())
    assert report["method"] == method
    assert report["certificate"] == ("exact" if method == "crf" else "none")
    assert (report["primal"] is None) == (report["dual"] is None) == (method != "crf")
    ways = [[], ["--marginals"], ["--decode", "least-loss", "--marginals"]]
    for flags in ways[: 1 if method == "perceptron" else 3]:
        cli("classify", *flags, train, "model", "found")
        found = json.loads(cli("evaluate", "--json", "--model", "model", train, "found").stdout)
        assert found[PERFECT.get(name, "accuracy")] == 1
        assert found.get("roc_area", 1) == 1


@pytest.mark.parametrize(
    ("name", "pattern", "size"),
    [
        ("binary", r"1 (\S+) (\S+)", 2),
        ("multiclass", r"1 (\S+) (\S+) (\S+)", 3),
        ("sequence", r"1 (\S+) (\S+)", 2),
        ("conll", r"a\tB-X\tB-X\tB-X/(\S+)\tI-X/(\S+)\tO/(\S+)", 3),
        ("conllu", r"1\tHi\t_\tINTJ(?:\t_){5}\tSpaceAfter=No\|Marginals=%d/(\S+),INTJ/(\S+)", 2),
    ],
)
def test_a_lines_probabilities_sum_to_one(name, pattern, size, cli, write):
    problem = "sequence" if name.startswith("conll") else name
    cli("learn", "--problem", problem, "--method", "crf", write("train", FILES[name]), "model")
    line = cli("classify", "--marginals", "train", "model").stdout.split("\n")[0]
    shares = np.array(re.fullmatch(pattern, line).groups(), float)
    assert (len(shares), shares.sum()) == pytest.approx((size, 1), abs=1e-5)
    assert 0.5 < shares.max() < 1


def test_a_bracket_carries_its_probability(cli, write):
    trees = "(A (x a) (y b))\n" * 3 + "(B (x a) (y b))\n"
    cli("learn", "--method", "generative", "--smoothing", 1e-9, write("train", trees), "model")
    assert "(A=0.7500 (x a) (y b))" in cli("classify", "--marginals", "train", "model").stdout


@pytest.mark.parametrize(
    ("sample", "flags", "reason"),
    [
        ("binary", "--method crf -c inf", "finite -c"),
        ("binary", "--method crf --solver n-slack", "likelihood, so it takes no --solver"),
        ("binary", "--method crf --kernel rbf", "needs --low-rank"),
        ("binary", "--method crf --loss f1", "--loss f1 has no effect under --method crf"),
        ("binary", "--method crf --bias free", "learns the bias as a weight"),
        ("binary", "--method perceptron --bias free", "learns the bias as a weight"),
        ("binary", "--method perceptron -c 1", "has no objective, so it takes no -c"),
        ("binary", "--method generative --kernel rbf", "takes no --kernel"),
        ("binary", "--method generative --smoothing 0", "above 0"),
        ("binary", "--smoothing 1", "takes no --smoothing"),
        ("binary", "--solver factored", "adds up along a chain"),
        ("classes", "--solver factored --variant weston-watkins", "adds up along a chain"),
        ("classes", "--solver factored --rescaling slack", "adds up along a chain"),
        ("classes", "--solver factored -c inf", "finite -c"),
        ("classes", "--solver factored --kernel rbf", "needs --low-rank"),
        ("classes", "--variant weston-watkins --squared-slacks", "cannot square"),
        ("classes", "--variant weston-watkins --method crf", "it is for svm"),
        ("tags", "--problem sequence --solver factored --loss zero-one", "adds up along a chain"),
        ("tags", "--problem sequence --support seen", "it is for crf"),
        ("tags", "--problem sequence --method generative --emission-order 1", "from one label"),
        ("queries", "--problem rank --method crf", "all orders of a query"),
        ("queries", "--problem rank --method generative", "no events to count"),
        ("numbers", "--problem regression --method perceptron", "is a number"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(sample, flags, reason, cli, write):
    result = cli("learn", *flags.split(), write("train", SAMPLES[sample]), "model", status=2)
    assert reason in " ".join(result.stderr.split())
    assert not Path("model").exists()


@pytest.mark.parametrize("flags", ["--marginals", "--decode least-loss"])
@pytest.mark.parametrize("method", ["svm --calibration-folds 0", "perceptron"])
def test_only_probabilistic_models_have_marginals(method, flags, cli, write):
    cli("learn", "--method", *method.split(), write("train", FILES["binary"]), "model")
    assert (
        "needs probabilities" in cli("classify", *flags.split(), "train", "model", status=2).stderr
    )


@pytest.mark.parametrize("problem", ["binary", "multiclass", "multilabel", "sequence"])
def test_a_negative_count_is_named_by_its_line(problem, cli, write):
    write("train", "# counts\n1 qid:1 1:1\n2 qid:1 1:2 2:-3\n")
    result = cli("learn", "--problem", problem, "--method", "generative", "train", "m", status=1)
    assert "train:3: --method generative takes values as counts, and -3" in result.stderr


@pytest.mark.parametrize("method", ["svm", "crf", "perceptron", "generative"])
def test_every_method_takes_categorical_columns(method, cli):
    train = EXAMPLES / "returns" / "train.txt"
    cli("learn", "--problem", "multiclass", "--method", method, train, "model")
    cli("classify", train, "model", "found")
    found = json.loads(cli("evaluate", "--json", "--problem", "multiclass", train, "found").stdout)
    assert found["accuracy"] > 0.9
    assert "no text form" in cli("convert", "model", "text", status=1).stderr


@pytest.mark.parametrize("text", ["1 0.5 0.25\n2 1.5 0.75\n", "1 red:1\n2 blue:1\n"])
def test_broken_vectors_are_not_taken_for_categories(text, cli, write):
    result = cli("learn", "--problem", "multiclass", write("train", text), "model", status=1)
    assert "train:1:" in result.stderr


@pytest.mark.parametrize("problem", ["multiclass", "sequence"])
def test_priors_have_no_place_in_the_originals_text(problem, cli, write):
    cli(
        "learn", "--problem", problem, "--method", "generative", write("a", FILES[problem]), "model"
    )
    assert "no text form" in cli("convert", "model", "text", status=1).stderr


def scores_of(cli, gold, *flags):
    cli("classify", *flags, gold, "model", "found")
    return json.loads(cli("evaluate", "--json", "--model", "model", gold, "found").stdout)


@pytest.mark.parametrize("flags", [[], ["--positive", "no"]])
def test_binary_columns_are_ranked_by_their_probabilities(flags, cli, write):
    x = np.random.default_rng(0).integers(3, size=(60, 3))
    y = x.sum(axis=1) > 3
    rows = (f"a{a} b{b} {'yes' if c else 'no'}\n" for (a, b, _), c in zip(x, y, strict=True))
    train = write("train", "".join(rows))
    cli("learn", "--problem", "binary", "--method", "generative", *flags, train, "model")
    expected = roc_auc_score(y, CategoricalNB().fit(x[:, :2], y).predict_proba(x[:, :2])[:, 1])
    assert scores_of(cli, train, "--marginals")["roc_area"] == pytest.approx(expected)


def test_probabilities_near_one_keep_their_order(cli, write):
    cli("learn", "--method", "generative", write("train", "1 1:9\n-1 2:9\n"), "model")
    test = write("test", "1 1:90\n-1 1:40\n1 1:60\n-1 2:50\n")
    assert scores_of(cli, test, "--marginals")["roc_area"] == 1


def test_columns_are_scored_by_the_models_classes_and_format(cli, write):
    cli("learn", "--problem", "binary", write("train", ">2 b yes\n1.5 a no\n"), "model")
    found = scores_of(cli, write("test", "1.5 a no\n1.5 a no\n"))
    assert (found["accuracy"], found["recall"]) == (1, 0)


def test_marginals_keep_misc_apart(cli, write):
    train = write("train", CONLLU.replace("INTJ", "A|B"))
    cli("learn", "--method", "crf", train, "model")
    assert r"A\pB/" in cli("classify", "--marginals", train, "model").stdout
    cli("learn", "--method", "crf", "--label-column", "MISC", train, "model")
    assert "MISC" in cli("classify", "--marginals", train, "model", status=2).stderr
