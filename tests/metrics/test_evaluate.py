"""Scores as data, the listing of errors, and the paired bootstrap."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from svmstruct_py import InputError, UsageError, evaluate, learn


def guesses(rng, gold, share, n_labels=4):
    return np.where(rng.random(len(gold)) < share, gold, rng.integers(n_labels, size=len(gold)))


@pytest.mark.parametrize(("problem", "n_labels"), [("binary", 2), ("multiclass", 4)])
def test_tables_match_scikit_learn(problem, n_labels):
    rng = np.random.default_rng(0)
    gold = rng.integers(n_labels, size=200)
    found = guesses(rng, gold, 0.5, n_labels)
    ours = evaluate(gold, found, problem, errors=True)
    for label, own in ours["by_label"].items():
        theirs = metrics.classification_report(gold, found, output_dict=True)[label]
        assert [own[key] for key in ("precision", "recall", "f1", "gold")] == pytest.approx(
            list(theirs.values())
        )
    table = [list(row.values()) for row in ours["confusions"].values()]
    assert table == metrics.confusion_matrix(gold, found).tolist()
    assert [error["example"] - 1 for error in ours["errors"]] == list(np.flatnonzero(gold != found))


def test_wrong_chunks_are_listed_with_their_words_and_lines(cli, write):
    write("gold", "ok O\n\nNew B-LOC\nYork I-LOC\n=1+1 B-PER\nsaid O\n")
    write("found", "ok O\n\nNew B-ORG\nYork I-ORG\n=1+1 O\nsaid B-PER\n")
    assert cli("evaluate", "--errors", "gold", "found").stdout.splitlines() == [
        "example\tposition\tline\ttext\tgold\tpredicted",
        "2\t1\t3\tNew York\tLOC\tORG",
        "2\t3\t5\t\\=1+1\tPER\t",
        "2\t4\t6\tsaid\t\tPER",
    ]
    scores = json.loads(cli("evaluate", "--json", "gold", "found").stdout)
    assert scores["confusions"]["O"] == {"B-PER": 1, "O": 1}
    assert [scores["by_chunk"]["PER"][key] for key in ("gold", "predicted", "correct")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("problem", "gold", "found", "expected"),
    [
        ("multilabel", [["a", "b"], ["a"]], [["b"], ["a"]], [(1, ["a", "b"], ["b"])]),
        ("regression", [1, 2, 3], [1.5, 2, 0], [(3, 3, 0), (1, 1, 1.5)]),
        ("rank", [[1, 0], [0, 2, 1]], [[5, 4], [3, 2, 1]], [(2, [2, 1, 0], [0, 2, 1])]),
        ("align", [("AB-", "-BC")], [("AB", "BC")], [(1, 1, 0)]),
        (
            "parse",
            ["(S (NP (D a) (N b)) (V c))"],
            ["(S (VP (D a) (N b)) (V c))"],
            [(1, "NP", "VP")],
        ),
        ("sequence", [["N", "V"]], [["N", "N"]], [(1, "V", "N")]),
        (
            "cluster",
            [[["a", "b"], ["c"]]],
            [[]],
            [(1, ["a", "b"], None), (1, None, ["a"]), (1, None, ["b"])],
        ),
    ],
)
def test_each_kind_of_mistake(problem, gold, found, expected):
    errors = evaluate(gold, found, problem, errors=True)["errors"]
    assert [(each["example"], each["gold"], each["predicted"]) for each in errors] == expected


def test_the_bootstrap_agrees_with_a_paired_t_test():
    rng = np.random.default_rng(1)
    gold = rng.normal(size=400)
    first, second = (gold + rng.normal(scale=scale, size=400) for scale in (1, 1.1))
    ours = evaluate(gold, first, "regression", baseline=second)["comparison"]["mean_absolute_error"]
    theirs = stats.ttest_rel(abs(first - gold), abs(second - gold))
    assert ours["p"] == pytest.approx(theirs.pvalue, abs=0.08)  # three standard errors
    assert ours["interval"] == pytest.approx(list(theirs.confidence_interval()), abs=0.012)


def test_the_verdict_follows_the_direction_and_the_evidence(cli, write):
    rng = np.random.default_rng(2)
    gold = rng.integers(4, size=300)
    write("gold", "".join(f"{y + 1} 1:1\n" for y in gold))
    for name, share in (("good", 0.8), ("poor", 0.5)):
        write(name, "".join(f"{y + 1}\n" for y in guesses(rng, gold, share)))
    for found, other, verdict in (("good", "poor", "better"), ("good", "good", "unclear")):
        text = cli("evaluate", "--baseline", other, "gold", found).stdout
        assert text.splitlines()[1].split()[::8] == ["accuracy", verdict]
    errors = evaluate(gold, gold + 1, "regression", baseline=gold)["comparison"]
    assert errors["mean_absolute_error"]["verdict"] == errors["r2"]["verdict"] == "worse"
    assert "twice" in cli("evaluate", "--baseline", "poor", "-", "good", status=2).stderr


def test_one_long_sequence_proves_nothing():
    gold = [["N", "V"] * 50]
    comparison = evaluate(gold, gold, "sequence", baseline=[["N"] * 100])["comparison"]
    assert (comparison["accuracy"]["p"], comparison["accuracy"]["verdict"]) == (1, "unclear")


def test_predictions_in_memory_go_with_a_gold_file(write):
    model = learn(train := write("train", "a B-X\nb O\n\nb O\na B-X\n"))
    for problem in (model, None):
        assert evaluate(train, model.predict([["a", "b"], ["b", "a"]]), problem)["f1"] == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1], [1]), UsageError, "need a problem"),
        (([1, 2], [1], "multiclass"), InputError, "1 prediction for 2"),
        (([], [], "multiclass"), InputError, "0 predictions"),
        (({1, 2}, [1, 2], "multiclass"), UsageError, "not set"),
        (([1], "found", "multiclass"), UsageError, "in a file too"),
        (([["a"]], [["a", "b"]], "sequence"), InputError, "sequence 1 has 1 true label"),
        ((["a", "b"], ["a", "b"], "sequence"), InputError, "not one string"),
        (([[1, 0]], [[1]], "rank"), InputError, "finite score"),
        ((["(S (A a))"], ["(S (A a) (B b))"], "parse"), InputError, "2 words"),
        (([("AB", "AB")], [("AC", "AB")], "align"), InputError, "other letters"),
    ],
)
def test_outputs_that_do_not_fit_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        evaluate(*arguments)
