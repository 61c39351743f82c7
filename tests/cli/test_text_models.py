"""`svmstruct classify` and `svmstruct convert` on the originals' text models."""

import re
from pathlib import Path

import numpy as np
import pytest

from support import EXAMPLES
from support.samples import FAMILIES, SAMPLES
from support.text_models import lines_of, numbers_in

PROBLEMS = {
    "svm": "binary",
    "svm_multiclass": "multiclass",
    "svm_hmm": "sequence",
    "svm_perf": "binary",
    "svm_rank": "rank",
}


def assert_same_predictions(cli, svm, family, text_model, model, *options, suffix=".test"):
    test = FAMILIES[family] + suffix
    svm(f"{family}_classify {test} {text_model} old")
    cli("classify", *options, test, model, "new")
    old, new = numbers_in("old")[:, 0], np.loadtxt("new", ndmin=2)
    if PROBLEMS[family] == "binary":
        np.testing.assert_array_equal(new[:, 0], np.sign(old))
    assert new[:, int(PROBLEMS[family] == "binary")] == pytest.approx(old, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(
    ("family", "flags"),
    [
        *((family, "") for family in FAMILIES),
        *((family, "-t 2 -g 0.2") for family in FAMILIES if family != "svm_hmm"),
        ("svm", "-t 1 -d 2 -s 0.5 -r 2"),
        ("svm_hmm", "--t 2 --e 1"),
    ],
)
def test_a_text_model_is_read_and_survives_a_round_trip(family, flags, cli, svm):
    svm(f"{family}_learn -c 3 {flags} {FAMILIES[family]} text")
    options = ["--problem", "rank"] * (family == "svm_rank")
    assert_same_predictions(cli, svm, family, "text", "text", *options)
    cli("convert", *options, "text", "own")
    assert not Path("own").read_bytes().startswith(b"SVM-")
    assert_same_predictions(cli, svm, family, "text", "own")
    cli("convert", "own", "back")
    assert_same_predictions(cli, svm, family, "back", "own")


@pytest.mark.parametrize(
    ("family", "flags"),
    [
        *((family, "") for family in FAMILIES if family != "svm_perf"),
        ("svm", "--bias-value 10"),
        ("svm", "--kernel rbf --bias-value 3"),
        ("svm", "--kernel polynomial --bias free"),
        ("svm", "--kernel sigmoid --bias none"),
        ("svm_perf", "--loss f1 --kernel rbf --low-rank 9"),
        ("svm_rank", "--kernel rbf"),
        ("svm_multiclass", "--kernel rbf"),
        ("svm_multiclass", "--kernel polynomial --low-rank 9"),
        ("svm_hmm", "--transition-order 3 --emission-order 1"),
    ],
)
def test_our_model_as_text(family, flags, cli, svm, write):
    train = write("train", SAMPLES[FAMILIES[family]])
    cli("learn", "--problem", PROBLEMS[family], "-c", 3, *flags.split(), train, "own")
    cli("convert", "own", "text")
    # A feature unseen in training adds to an RBF distance in SVM-light's layout, and not in ours.
    differs = "rbf" in flags and family != "svm_multiclass"
    # Our own model refuses dense vectors that are all longer, so only some have that feature.
    test = re.sub(r" 5:-\S+", "", SAMPLES[FAMILIES[family] + ".test"])
    assert " 5:" in test
    write(FAMILIES[family] + ".some", test)
    assert_same_predictions(cli, svm, family, "text", "own", suffix="" if differs else ".some")


def test_changing_the_version_changes_only_the_first_line(cli, svm, write):
    svm("svm_learn -t 2 -u mine", write("train", SAMPLES["binary"].replace("\n", " # note\n")), "a")
    cli("convert", "--to", "V6.20", "a", "b")
    assert lines_of("b") == ["SVM-light Version V6.20", *lines_of("a")[1:]]
    cli("convert", "--to", "V6.02", "b", "c")
    assert lines_of("c") == lines_of("a")
    svm("svm_classify binary.test b first")
    svm("svm_perf_classify binary.test a second")
    assert numbers_in("first") == pytest.approx(numbers_in("second"), abs=1e-6)


@pytest.mark.parametrize(
    ("train", "flags", "reason"),
    [
        (EXAMPLES / "weather/train.dat", "", "multilabel"),
        (EXAMPLES / "shapes/train.dat", "", "classes are 1, 2, 3"),
        (EXAMPLES / "recipes/train.conll", "", "numbered features"),
        ("1 1:1\n2 2:1\n4 3:1\n", "", "classes are 1, 2, 3"),
        ("1 0:1\n2 1:1\n3 2:1\n", "", "above 0"),
        ("1 qid:1 1:1\n2 qid:1 2:1\n", "--problem sequence --kernel rbf", "kernels"),
    ],
    ids=["multilabel", "names", "templates", "gap", "id 0", "kernel"],
)
def test_a_model_with_no_text_form_is_refused(train, flags, reason, cli, write):
    train = write("train", train) if isinstance(train, str) else train
    cli("learn", "-c", 1, *flags.split(), train, "own")
    error = cli("convert", "own", "text", status=1).stderr
    assert "no text form" in error
    assert reason in error
    assert not Path("text").exists()


def test_a_model_of_the_wrong_kind_is_refused(cli, svm):
    svm("svm_multiclass_learn -c 1 classes text")
    assert "--to text" in cli("convert", "--to", "V6.02", "text", "light", status=2).stderr
    for program in ["svm_classify", "svm_hmm_classify", "svm_perf_classify", "svm_rank_classify"]:
        assert "is for multiclass" in svm(f"{program} classes text", status=1).err
    cli("convert", "text", "own")
    assert "svmstruct convert" in svm("svm_multiclass_classify classes own", status=1).err
