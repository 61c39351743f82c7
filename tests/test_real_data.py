"""Accuracy with no options, known optima, and the originals' golden cases."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from experiments.parsing import short_trees, tagged
from svmstruct_py import learn
from svmstruct_py.data_formats.datasets.trees import parse_tree
from svmstruct_py.metrics.brackets import score_trees
from svmstruct_py.problems.parse.files import Treebank

EWT = "ud-english-ewt/en_ewt-ud-"
slow = partial(pytest.param, marks=pytest.mark.slow)
HMM_CASES = ["t0-e0", "t1-e0", "t2-e0", "t3-e0", "t1-e1", "t2-e1"]


@pytest.mark.parametrize(
    ("train", "test", "measure", "least"),
    [
        ("conll2000/train.txt", "conll2000/test.txt", "f1", 0.937),
        slow("conll2002-es/esp.train", "conll2002-es/esp.testb", "f1", 0.793),
        (f"{EWT}train.conllu", f"{EWT}test.conllu", "accuracy", 0.950),
    ],
)
def test_accuracy_with_no_options(train, test, measure, least, shared, cli):
    train, test = (shared / "data" / f"{name}.gz" for name in (train, test))
    encoding = ["--encoding", "latin-1"] * ("conll2002-es" in str(train))
    cli("learn", *encoding, train, "model")
    cli("classify", *encoding, test, "model", "predictions")
    scores = cli("evaluate", *encoding, "--json", test, "predictions").stdout
    assert json.loads(scores)[measure] >= least


def measures(cli, shared, pattern, parts, *options):
    train, test = (shared / "data" / f"{pattern.format(part)}.gz" for part in parts)
    cli("learn", *options, train, "model")
    cli("classify", test, "model", "predictions")
    return json.loads(cli("evaluate", "--json", "--model", "model", test, "predictions").stdout)


@pytest.mark.parametrize(
    ("pattern", "options", "least", "most"),
    [
        ("tasks/multilabel-scene.{}.svm", "", {"subset_accuracy": 0.61}, {"hamming_loss": 0.098}),
        ("multilabel/yeast_{}.svm", "", {"subset_accuracy": 0.19}, {"hamming_loss": 0.202}),
        slow("tasks/reuters.{}.svm", "", {"micro_f1": 0.857}, {}),
        slow("tasks/reuters.{}.svm", "--loss macro-f1 -c 1e6 -e 0.1", {"macro_f1": 0.62}, {}),
        ("mq2008/{}.txt", "--problem rank", {"map": 0.445}, {}),
    ],
)
def test_measures_of_vector_problems(pattern, options, least, most, shared, cli):
    found = measures(cli, shared, pattern, ("train", "test"), *options.split())
    assert all(found[name] >= value for name, value in least.items()), found
    assert all(found[name] <= value for name, value in most.items()), found


def parsing_f1(shared, task, most_words, **options):
    files = (shared / "data" / f"tasks/parse-{task}.{part}.mrg.gz" for part in ("train", "test"))
    train, test = (short_trees(path, most_words) for path in files)

    def f1(**options):
        found = learn(Treebank(train), "parse", **options).predict(map(tagged, test))
        return score_trees(test, list(map(parse_tree, found))).measures["f1"]

    return f1(**options), f1(method="generative")


@pytest.mark.parametrize(
    ("task", "most_words", "least"), [("craft", 10, 0.9), slow("wsj", 20, 0.88)]
)
def test_parsing_with_no_options(task, most_words, least, shared):
    svm, pcfg = parsing_f1(shared, task, most_words)
    assert svm >= max(least, pcfg + 0.025)


@pytest.mark.slow
def test_the_rule_svm_beats_the_pcfg(shared):
    svm, pcfg = parsing_f1(shared, "craft", 10, features="rules", loss="f1")
    assert svm > pcfg


@pytest.mark.slow
def test_a_kernel_chain_beats_the_linear_one(shared, cli):
    task = cli, shared, "ocr-letters/{}_struct.txt", ("train", "test"), "--problem", "sequence"
    kernel = measures(*task, "--kernel", "rbf", "--gap", "0.5")["accuracy"]
    assert kernel >= measures(*task)["accuracy"] + 0.04


@pytest.mark.slow
def test_the_rbf_optimum_and_its_low_rank_form(shared, cli):
    task = cli, shared, "a9a/a9a{}", ("", ".t"), "--kernel", "rbf", "--gamma", "0.05"
    task += "--bias", "free", "-c", "325.61"
    exact = measures(*task, "--gap", "1e-5", "--report", "report")["accuracy"]
    report = json.loads(Path("report").read_text())
    assert (report["primal"], report["dual"]) == pytest.approx((10725.85, 10725.85), abs=0.15)
    low_rank = measures(*task, "--low-rank", "1000")["accuracy"]
    assert low_rank == pytest.approx(exact, abs=0.003)


def test_the_rbf_optimum_is_libsvms(shared):
    x, y = (part[:3000] for part in load_svmlight_file(str(shared / "data/a9a/a9a.gz")))
    x = x.toarray()
    peer = SVC(gamma=0.05, tol=1e-5).fit(x, y)
    alphas = peer.dual_coef_[0]
    optimum = np.abs(alphas).sum() - alphas @ rbf_kernel(x[peer.support_], gamma=0.05) @ alphas / 2
    options = {"kernel": "rbf", "gamma": 0.05, "bias": "free", "c": 30, "gap": 1e-5}
    found = learn(list(zip(x, y, strict=True)), "binary", **options).certificate
    assert (found.primal, found.dual) == pytest.approx((optimum, optimum), rel=2e-5)


@pytest.mark.parametrize(
    ("train", "c", "low", "high"),
    [
        ("tasks/chunk-features.train.dat.gz", 900, 1116.41, 1117.23),
        ("ocr-letters/train_struct.txt.gz", 1000, 2704.4, 2713.0),
    ],
)
def test_the_certificate_brackets_the_known_optimum(train, c, low, high, shared):
    certificate = learn(shared / "data" / train, "sequence", c=c, epsilon=0.01).certificate
    assert certificate.dual <= high
    assert certificate.primal >= low
    assert certificate.primal - certificate.dual <= c * 0.01


@pytest.mark.parametrize(
    ("case_id", "options"),
    [
        *(
            (f"hmm-{c}", {"transition_order": int(c[1]), "emission_order": int(c[4])})
            for c in HMM_CASES
        ),
        ("hmm-t2-e1", {"transition_order": 2, "emission_order": 1, "solver": "1-slack"}),
        ("multiclass-w0", {}),
        ("multiclass-w3", {"solver": "1-slack"}),
        ("multiclass-o1", {"rescaling": "slack"}),
        ("multiclass-p2", {"squared_slacks": True}),
        ("multiclass-l1", {"cost_matrix": "squares"}),
    ],
)
def test_the_same_c_gives_the_originals_optimum(case_id, options, shared, write):
    golden = shared / "compat" / "golden"
    case = next(c for c in json.loads((golden / "cases.json").read_text()) if c["id"] == case_id)
    flags = dict(zip(case["learn_args"][::2], case["learn_args"][1::2], strict=True))
    write("squares", "\n".join(" ".join(str((a - b) ** 2) for a in range(4)) for b in range(4)))
    problem = "sequence" if case_id.startswith("hmm") else "multiclass"
    c, epsilon = float(flags["-c"]), float(flags["-e"])
    found = learn(golden / case["train"], problem, c=c, epsilon=epsilon, **options).certificate
    assert case["lower_bound"] * (1 - 1e-5) <= found.primal <= case["objective"] * (1 + 1e-3)
    assert found.dual <= case["objective"] * (1 + 1e-6)


@pytest.mark.parametrize(
    ("method", "least"), [slow("crf", 0.936), ("perceptron", 0.933), ("generative", 0.75)]
)
def test_chunking_by_the_other_methods(method, least, shared, cli):
    found = measures(cli, shared, "conll2000/{}.txt", ("train", "test"), "--method", method)
    assert found["f1"] >= least


@pytest.mark.slow
def test_the_crf_parser_is_close_to_the_svm(shared):
    assert (
        parsing_f1(shared, "craft", 10, method="crf")[0]
        >= parsing_f1(shared, "craft", 10)[0] - 0.015
    )


@pytest.mark.slow
def test_the_factored_qp_reaches_the_known_optimum(shared):
    train = shared / "data/ocr-letters/train_struct.txt.gz"
    found = learn(train, "sequence", solver="factored", c=1000, gap=0.01).certificate
    assert found.converged
    assert 0.99 * 2704.4 <= found.dual <= 2713.0
    assert 2704.4 <= found.primal <= 2713.0 / 0.99
