"""How the svm_* programs read examples, and the originals' mistakes that they avoid."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import BIN
from support.samples import FAMILIES, SAMPLES
from support.text_models import TextModel, figure, lines_of, numbers_in, objective, read_data
from svmstruct_py.data_formats.io import streams

PLAIN = "1 1:0.5 2:0.1\n-1 1:-1 3:2\n1 cost:0.25 2:1 3:1\n"
SPELLINGS = {
    "white space": PLAIN.replace(" ", " \t ").replace("\n", "\r\n"),
    "labels": "+1.0 1:0.5 2:0.1\n-1e0 1:-1 3:2\n1e0 cost:0.25 2:1 3:1\n",
    "only the sign": "7 1:0.5 2:0.1\n-0.2 1:-1 3:2\n0.5 cost:0.25 2:1 3:1\n",
    "values": PLAIN.replace("0.5", ".5").replace("0.1", "1e-1"),
    "single precision": PLAIN.replace("0.5", "0.500000001"),
    "keyword between features": PLAIN.replace("cost:0.25 2:1", "2:1 cost:0.25"),
    "repeated keyword": PLAIN.replace("cost:", "cost:9 cost:"),
    "unused keywords": PLAIN.replace(" 1:", " qid:3 sid:2 1:"),
    "comment lines": "# 1 1:5\n" + PLAIN + "  # indented\n",
    "blank lines": PLAIN.replace("\n", "\n\n"),
    "no last newline": PLAIN.strip(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_change_nothing(name, svm, write):
    for file, text in [("a", PLAIN), ("b", SPELLINGS[name])]:
        svm("svm_learn -c 1", write(file, text), f"{file}.model")
        svm(f"svm_classify {file} a.model {file}.predictions")
    assert Path("a.model").read_bytes() == Path("b.model").read_bytes()
    assert lines_of("a.predictions") == lines_of("b.predictions")
    assert len(lines_of("b.predictions")) == 3


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("line", ["one 1:1", "1,2 1:1", "nan 1:1", "1 1:nan", "1 1 : 1", "1:1 2:1"])
def test_a_malformed_line_is_refused_by_its_real_number(line, family, svm, write):
    write("train", f"# a comment\n1 1:1\n\n2 2:1\n{line}\n")
    assert "train:5: " in svm(f"{family}_learn -c 1 train model", status=1).err
    assert not Path("model").exists()


@pytest.mark.parametrize("family", FAMILIES)
def test_an_empty_training_file_is_refused(family, svm, write):
    assert "empty" in svm(f"{family}_learn -c 1", write("empty", "# none\n"), status=1).err


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("svm_multiclass_learn", "0 1:1"),
        ("svm_hmm_learn", "0 1:1"),
        ("svm_hmm_learn", "-1 1:1"),
        ("svm_learn -z s", "1 1:1"),
        ("svm_learn -z s", "1 sid:0 1:1"),
        ("svm_learn", "-1 1:1 1:2"),
    ],
)
def test_what_one_program_refuses(command, line, svm, write):
    write("train", f"1 sid:1 1:1\n{line}\n")
    assert "train:2: " in svm(f"{command} -c 1 train", status=1).err


def test_comments_zeros_and_bare_labels(svm, write):
    svm("svm_learn -c 0.1", write("train", "1 1:1 9:0 # kept # whole \n-1\n"))
    model = TextModel("svm_model")
    assert model.header["highest"] == 9
    assert sorted(line.partition(" #")[2] for line in lines_of("svm_model")[11:]) == [
        "",
        " kept # whole ",
    ]
    svm("svm_classify train svm_model")
    assert numbers_in("svm_predictions")[1] == pytest.approx(-model.header["b"])


def test_the_highest_id(svm, write):
    svm("svm_learn -c 10 -b 0", write("train", "1 99999999:1\n-1 1:1\n"))
    svm("svm_classify train svm_model")
    assert numbers_in("svm_predictions")[:, 0] == pytest.approx([1, -1], abs=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_pipe_is_read_once(family, svm):
    sample = FAMILIES[family]
    svm(f"{family}_learn -c 1 {sample} model")
    command = [BIN / f"{family}_learn", "-c", "1", "/dev/stdin", "piped"]
    subprocess.run(command, input=SAMPLES[sample], text=True, check=True)
    assert lines_of("piped") == lines_of("model")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_may_lack_its_last_newline(family, svm, write):
    sample = FAMILIES[family]
    svm(f"{family}_learn -c 1 {sample} model")
    text = Path("model").read_text()
    assert text.endswith("#\n")
    svm(f"{family}_classify {sample} model a")
    svm(f"{family}_classify {sample}", write("model", text[:-1]), "b")
    assert lines_of("a") == lines_of("b")


@pytest.mark.parametrize(
    ("family", "flags", "is_kept"),
    [
        *((family, "", False) for family in FAMILIES),
        ("svm", "-t 2", True),
        ("svm_perf", "-t 2 --b 0", True),
        ("svm_multiclass", "-t 2", False),
    ],
)
def test_features_unseen_in_training(family, flags, is_kept, svm, write):
    svm(f"{family}_learn -c 1 {flags} {FAMILIES[family]} model")
    svm(f"{family}_classify", write("test", "1 qid:1 1:1\n1 qid:2 1:1 9:1\n"), "model")
    plain, longer = lines_of("svm_predictions")
    assert (plain != longer) == is_kept


@pytest.mark.parametrize(
    ("family", "old", "new"),
    [
        ("svm_multiclass", "\n2 ", "\n1.95 "),
        ("svm_hmm", "\n2 ", "\n2.95 "),
        ("svm_perf", "\n-1 ", "\n0 "),
        ("svm_rank", "\n0 ", "\n-0.5 "),
        *((family, "\n1 ", "\n1 cost:5 ") for family in FAMILIES if family != "svm"),
    ],
)
def test_labels_and_costs_by_program(family, old, new, svm, write):
    sample = FAMILIES[family]
    text = "\n" + SAMPLES[sample]
    assert old in text
    svm(f"{family}_learn -c 1 {sample} a")
    svm(f"{family}_learn -c 1", write("train", text.replace(old, new)), "b")
    assert lines_of("a") == lines_of("b")


@pytest.mark.parametrize(
    ("family", "absent"), [("svm", "Accuracy"), ("svm_multiclass", "loss"), ("svm_perf", "F1")]
)
def test_an_unlabelled_test_file_gets_predictions_and_no_measures(family, absent, svm, write):
    svm(f"{family}_learn -c 1 {FAMILIES[family]} model")
    assert absent not in svm(f"{family}_classify", write("test", "0 1:1\n0 2:1\n"), "model").out
    assert len(lines_of("svm_predictions")) == 2


@pytest.mark.parametrize(("family", "label"), [("svm_multiclass", 9), ("svm_hmm", 0)])
def test_an_unknown_test_label_is_an_error(family, label, svm, write):
    svm(f"{family}_learn -c 1 {FAMILIES[family]} model")
    out = svm(f"{family}_classify", write("test", f"{label} 1:1\n"), "model").out
    assert "100.00% (0 correct, 1 incorrect, 1 total)" in out


def test_a_class_that_never_occurs_has_a_score_and_ties_go_to_the_lowest(svm, write):
    svm("svm_multiclass_learn -c 1", write("train", "2 1:1\n4 2:1\n"), "model")
    svm("svm_multiclass_classify", write("test", "2\n"), "model")
    assert lines_of("svm_predictions") == ["1" + " 0.000000" * 4]


def test_a_query_without_pairs_counts_and_a_tie_is_a_swap(svm, write):
    write("train", "2 qid:1 1:1\n1 qid:1\n1 qid:2 1:5\n")
    svm("svm_rank_learn -c 1 -e 1e-6 train model")
    assert TextModel("model").weights(1) == pytest.approx([0.5], abs=2e-3)
    write("test", "2 qid:1 1:1\n1 qid:1 1:1\n1 qid:2 1:5\n")
    out = svm("svm_rank_classify test model").out
    assert "50.00% (1 correct, 1 incorrect, 2 total)" in out
    assert "queries with at least one" in out
    assert figure(out, "Avg Swappedpairs Percent:") == 50


def test_preferences_do_not_depend_on_the_order_of_the_lines(svm, write):
    flags, lines = (
        ["-z", "p", "-c", "0.1", "-j", "3", "-e", "1e-5"],
        SAMPLES["queries"].splitlines(keepends=True),
    )
    svm("svm_learn", *flags, "queries", "a")
    write("shuffled", "".join(np.random.default_rng(0).permutation(lines)))
    svm("svm_learn", *flags, "shuffled", "b")
    a, b = (objective("svm_learn", flags, "queries", model) for model in "ab")
    assert a == pytest.approx(b, rel=1e-4)


@pytest.mark.parametrize("label", [1, -1])
def test_one_class_gives_a_constant_and_a_warning(label, svm, write):
    assert "one class" in svm("svm_learn", write("train", f"{label} 1:1\n{label} 2:1\n")).err
    model = TextModel("svm_model")
    assert model.header["count"] == 1
    assert model.scores(read_data("train").x) == pytest.approx([label, label])


@pytest.mark.parametrize("size", [1, 30, 200])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_size_of_the_batches_changes_nothing(family, size, svm, write, monkeypatch):
    sample = FAMILIES[family]
    svm(f"{family}_learn -c 1 {sample} model")
    write("test", SAMPLES[sample].replace("\n", "\n\n# a comment\n", 20))
    whole = svm(f"{family}_classify -v 0 {sample} model a").out
    monkeypatch.setattr(streams, "BLOCK_BYTES", 4 + size)
    assert svm(f"{family}_classify -v 0 test model b").out == whole
    assert lines_of("a") == lines_of("b")
    write("test", SAMPLES[sample] + "1 1:x\n")
    line = SAMPLES[sample].count("\n") + 1
    assert f"test:{line}: " in svm(f"{family}_classify test model", status=1).err


@pytest.mark.parametrize("unseen", ["9:1", "9:2", "9:0.5"])
def test_an_unseen_feature_lengthens_the_distance_between_indicators(unseen, svm, write):
    svm("svm_learn -c 1 -t 2 -g 0.3", write("train", "1 1:1 2:1\n-1 2:1 3:1\n1 1:1\n-1 3:1\n"))
    svm("svm_classify", write("test", f"1 1:1 {unseen}\n-1 2:1 3:1\n"), "svm_model")
    expected = TextModel("svm_model").scores(read_data("test").x)
    assert numbers_in("svm_predictions")[:, 0] == pytest.approx(expected, abs=1e-6)
