"""Data that is not UTF-8, through every command."""

import json
from pathlib import Path

import pytest

from svmstruct_py import compat

TEXT = "żółć rzecz\njest łącznik\n\nźle błąd\njest łącznik\n\n" * 6
NAMED = ("--encoding", "cp1250")


@pytest.fixture(autouse=True)
def _files(write):
    write("clean", TEXT)
    write("data", TEXT.encode("cp1250"))
    write("template", "# słowo\nU:%x[0,0]\nB\n")


@pytest.mark.parametrize(
    "line", ["learn data out", "classify data model out", "featurize data out", "evaluate data a"]
)
def test_an_unnamed_encoding_is_refused_with_the_line_and_the_option(line, cli):
    cli("learn", "clean", "model")
    cli("classify", "clean", "model", "a")
    told = cli(*line.split(), status=1).stderr
    assert "data:1: the text is not valid UTF-8" in told
    assert "--encoding cp1252" in told
    assert not Path("out").exists()


@pytest.mark.parametrize("command", ["learn", "featurize"])
def test_the_data_is_decoded_and_templates_stay_utf8(command, cli):
    cli(command, "--template", "template", "clean", "expected")
    cli(command, "--template", "template", *NAMED, "data", "found")
    assert Path("found").read_bytes() == Path("expected").read_bytes()


def test_validation_data_has_the_same_encoding(cli):
    printed = cli("learn", *NAMED, "--validation", "data", "--c-values", "10,100", "data", "model")
    assert "100.00%" in printed.stdout


def test_predictions_are_utf8_unless_theirs_is_named(cli, write):
    cli("learn", "clean", "model")
    for _ in range(2):
        cli("classify", *NAMED, "data", "model", "ours")
    write("theirs", Path("ours").read_text("utf-8").encode("cp1250"))
    evaluate = ("evaluate", "--json", *NAMED, "data")
    assert "--predictions-encoding" in cli(*evaluate, "theirs", status=1).stderr
    for more in (["ours"], ["theirs", "--predictions-encoding", "cp1250"]):
        assert json.loads(cli(*evaluate, *more).stdout)["accuracy"] == 1


def test_data_in_another_encoding_is_not_written_over(cli):
    cli("learn", "clean", "model")
    assert "holds data" in cli("classify", "clean", "model", "data", status=1).stderr


@pytest.mark.parametrize("family", ["svm", "svm_multiclass", "svm_hmm", "svm_rank"])
def test_the_drop_in_programs_take_any_bytes_in_comments(family, write):
    low = "-1" if family == "svm" else "2"
    lines = f"1 qid:1 1:1 # a\n{low} qid:1 2:1 # a\n".encode()
    for name, content in {"plain": lines, "odd": lines.replace(b"a", b"\xe9\x81\xff")}.items():
        write(name, content)
        assert getattr(compat, f"{family}_learn")(["-c", "1", name, f"{name}.model"]) == 0
        assert getattr(compat, f"{family}_classify")([name, f"{name}.model", f"{name}.out"]) == 0
    assert Path("odd.out").read_bytes() == Path("plain.out").read_bytes()
