"""The originals' rules for a command line, without their mistakes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import BIN
from support.samples import FAMILIES
from support.text_models import TextModel, lines_of

STRUCTURAL = [family for family in FAMILIES if family != "svm"]
PROGRAMS = [f"{family}_{verb}" for family in FAMILIES for verb in ("learn", "classify")]
TUNING = "-q 42 -n 7 -m 0 -h 3 -f 0 -# 9"


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("svm_learn -cost 3 binary a", "svm_learn -c 3 binary b"),
        ("svm_learn -c1 3 binary a", "svm_learn -c 3 binary b"),
        ("svm_learn -c 9 -c 3 binary a", "svm_learn -c 3 binary b"),
        ("svm_learn -t 7 -t 2 binary a", "svm_learn -t 2 binary b"),
        ("svm_learn binary a -c 3 surplus", "svm_learn binary b"),
        ("svm_learn -t 1 -d 2.7 binary a", "svm_learn -t 1 -d 2 binary b"),
        ("svm_learn -b yes binary a", "svm_learn -b 0 binary b"),
        ("svm_learn -c auto binary a", "svm_learn binary b"),
        ("svm_learn -c .3e1x binary a", "svm_learn -c 3 binary b"),
        (f"svm_learn {TUNING} binary a", "svm_learn binary b"),
        ("svm_hmm_learn -c 1 --trans 2 tags a", "svm_hmm_learn -c 1 --t 2 tags b"),
        ("svm_multiclass_learn -c 9 --z 1 classes a", "svm_multiclass_learn -c 9 classes b"),
        ("svm_perf_learn -c 1 --r 2 --s 0 binary a", "svm_perf_learn -c 1 binary b"),
        ("svm_perf_learn -c 1 -l 1 binary a", "svm_perf_learn -c 1 -l 1 -w 3 binary b"),
        (f"svm_rank_learn -c 1 {TUNING} -k 1 -b 5 -y 1 queries a", "svm_rank_learn -c 1 queries b"),
    ],
)
def test_two_spellings_give_one_model(line, meaning, svm):
    svm(line)
    svm(meaning)
    assert lines_of("a") == lines_of("b")


def test_a_value_may_be_negative(svm):
    svm("svm_learn -t 3 -s 0.01 -r -0.2 -u mine binary")
    assert TextModel("svm_model").header["r"] == -0.2
    assert lines_of("svm_model")[6] == "mine# kernel parameter -u "


@pytest.mark.parametrize(
    ("line", "culprit"),
    [
        ("svm_learn -Z 1 binary", "-Z"),
        ("svm_learn -c", "-c needs a value"),
        ("svm_learn -c 1", "TRAIN"),
        ("svm_learn -c1 binary", "TRAIN"),
        ("svm_learn -c -1 binary", "-c"),
        ("svm_learn -c nan binary", "-c"),
        ("svm_learn -j 0 binary", "-j"),
        ("svm_learn -e 0 binary", "-e"),
        ("svm_learn -z x binary", "-z"),
        ("svm_learn -k 101 binary", "-k"),
        ("svm_learn -p 2 unlabelled", "-p"),
        ("svm_learn -t 4 binary", "compiled"),
        ("svm_classify binary", "MODEL"),
        ("svm_multiclass_classify --z 1 classes model", "--z"),
        ("svm_multiclass_learn -c 1 -l 2 classes", "-l"),
        ("svm_multiclass_learn -c 1 -w 9 classes", "-w"),
        ("svm_hmm_learn -c 1 -t 2 tags", "-t"),
        ("svm_hmm_learn -c 1 -l 0 tags", "-l"),
        ("svm_hmm_learn -c 1 --t 4 tags", "--t"),
        ("svm_hmm_learn -c 1 --t 0 --e 1 tags", "--e"),
        ("svm_perf_learn -c 1 -l 4 --p 2 binary", "--p"),
        ("svm_perf_learn -c 1 -l 5 --p 0.5 binary", "--p"),
        ("svm_perf_learn -c 1 -w 3 -l 14 binary", "must be one of"),
        ("svm_perf_learn -c 1 -t 1 --b 0 --i 2 binary", "RBF"),
        ("svm_perf_learn -c 1 -t 2 --b 0 --i 1 --t 1 binary", "--i 0"),
        ("svm_rank_learn -c 1 -o 1 queries", "-o"),
        ("svm_rank_learn -c 1 -l 3 queries", "-l"),
        *(
            (f"{family}_learn {flags} {FAMILIES[family]}", culprit)
            for family in STRUCTURAL
            for flags, culprit in [("", "-c is required"), ("-c 0", "-c"), ("-c 1 -w 5", "-w")]
        ),
    ],
)
def test_a_wrong_command_line_fails_before_any_work(line, culprit, svm):
    out, err = svm(line, status=2)
    assert culprit in err.partition("Error: ")[2]
    assert not out
    assert not list(Path().glob("svm_*"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_help_and_missing_files(program, svm):
    learns = program.endswith("learn")
    for flag in ["-?"] if learns else ["-?", "-h"]:
        assert svm(program, flag).out.startswith(f"Usage: {program} ")
    assert "absent" in svm(f"{program} {'-c 1' * learns} absent absent.model", status=1).err


@pytest.mark.parametrize(("arguments", "status"), [(["-?"], 0), (["-c"], 2)])
def test_a_learner_does_not_wait_for_a_key(arguments, status):
    with subprocess.Popen([BIN / "svm_learn", *arguments], stdin=subprocess.PIPE) as process:
        assert process.wait(30) == status


@pytest.mark.parametrize(
    ("family", "n_lines"),
    [("svm", 0), ("svm_multiclass", 0), ("svm_hmm", 1), ("svm_perf", 7), ("svm_rank", 2)],
)
def test_default_names_and_silence(family, n_lines, svm):
    sample, model = FAMILIES[family], "svm_model" if family == "svm" else "svm_struct_model"
    assert svm(f"{family}_learn -v 0 -c 1 {sample}") == ("", "")
    assert len(svm(f"{family}_classify -v 0 {sample}.test {model}").out.splitlines()) == n_lines
    assert len(lines_of("svm_predictions")) == 30


def test_svm_classify_by_verbosity_and_layout(svm, write):
    svm("svm_learn -b 0 -c 1", write("train", "1 1:1\n-1 1:-1\n"))
    write("test", "1 1:0.5\n-1 1:-2\n1\n" * 70)
    lines = svm("svm_classify test svm_model").out.splitlines()
    assert re.fullmatch(r"Reading model\.\.\.OK\. \([12] support vectors read\)", lines[0])
    assert lines[1] == "Classifying test examples..100..200..done"
    assert re.fullmatch(r"Runtime \(without IO\) in cpu-seconds: \d+\.\d\d", lines[2])
    assert lines[3:] == [
        "Accuracy on test set: 66.67% (140 correct, 70 incorrect, 210 total)",
        "Precision/recall on test set: 100.00%/50.00%",
    ]
    assert svm("svm_classify -v 1 -f 0 test svm_model").out.splitlines() == [lines[0], *lines[3:]]
    assert lines_of("svm_predictions")[:3] == ["0.5:+1 -0.5:-1", "2:-1 -2:+1", "-0:-1 0:+1"]
    assert "nan%/0.00%" in svm("svm_classify", write("test", "1 1:-1\n"), "svm_model").out


def test_a_long_path(svm):
    folder = Path("a" * 150, "b" * 150)
    folder.mkdir(parents=True)
    svm("svm_learn binary", folder / "model")
    svm("svm_classify binary.test", folder / "model", folder / "predictions")
    assert len(lines_of(folder / "predictions")) == 30


@pytest.mark.parametrize("family", FAMILIES)
def test_a_linear_model_needs_no_heavy_module(family, svm):
    """The second run of a script's loop, which finds the predictions of the first."""
    sample = FAMILIES[family]
    svm(f"{family}_learn -c 1 {sample} model")
    svm(f"{family}_classify {sample} model")
    expected = lines_of("svm_predictions")
    command = [sys.executable, "-v", BIN / f"{family}_classify", sample, "model"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = set(re.findall(r"^import '(.+?)'", log.partition("import 'site'")[2], re.MULTILINE))
    assert "svmstruct_py.compat.classifier" in modules
    assert not modules & {"numpy", "click", "dataclasses", "logging", "tempfile", "typing"}
    assert lines_of("svm_predictions") == expected
