"""No output takes the place of other work, and every command can be run again."""

import bz2
import gzip
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BIN, EXAMPLES
from support.samples import SAMPLES
from support.tasks import TASKS
from svmstruct_py import InputError, learn, load
from svmstruct_py.data_formats.io import output

SPLITTER = EXAMPLES / "compounds/splitter.py"
VECTORS = TASKS["binary"].train
WORK = {name: task.train.encode() for name, task in TASKS.items()} | {
    "gzip": gzip.compress(VECTORS.encode()),
    "bzip2": bz2.compress(b"1\n-1\n"),
    "utf-16": VECTORS.encode("utf-16"),
    "one long line": b"1 " + b" ".join(b"%d:0.5" % k for k in range(1, 20_000)),
    "template": (EXAMPLES / "recipes/window.template").read_bytes(),
    "span template": (EXAMPLES / "sentences/spans.template").read_bytes(),
    "word vectors": (EXAMPLES / "recipes/words.vec").read_bytes(),
    "python": SPLITTER.read_bytes(),
    "shell": b"#!/bin/sh\nmake\n",
    "csv": b"5.1,3.5,setosa\n4.9,3.0,setosa\n6.3,3.3,virginica\n",
    "numbers": b"5.1 3.5 0\n4.9 3.0 0\n6.3 3.3 1\n",
    "numbered tags": b"the 1\npump 2\n\na 1\nvalve 2\n",
    "zip": b"PK\x03\x04\0\0",
    "paper": b"%PDF-1.5\n%\xd0\xd4\xc5\xd8\n\0",
}
NOTES = {"notes": b"Things to try:\n- a larger C, perhaps\n", "costs": b"a b\na 0 1\nb 2 0\n"}


def assert_spared(run, name, contents):
    for kind, content in contents.items():
        Path(name).write_bytes(content)
        assert re.search(f"{name}: this (file holds|is not a checkpoint)", run()), kind
        assert Path(name).read_bytes() == content


def learn_from(cli, write, name):
    task = TASKS[name]
    cli("learn", "--problem", task.problem, "--max-iterations", 1, write("train", task.train), "m")
    write("test", task.test)


def copied(name):
    """A copy has no stamp, like the output of a redirection."""
    Path(name).write_bytes(Path(name).read_bytes())
    assert not output.is_stamped(name)


@pytest.mark.parametrize(
    "line",
    [
        "learn train out.svg",
        "learn --report out.svg train new",
        "learn --plot out.svg train new",
        "learn --checkpoint out.svg train new",
        "classify train m out.svg",
        "evaluate --plot out.svg train predictions",
        "convert m out.svg",
        "inspect --weights out.svg m",
        "featurize words out.svg",
        "featurize --names out.svg words new",
    ],
)
def test_a_command_spares_other_work_and_replaces_its_own(line, cli, write):
    cli("learn", write("train", VECTORS), "m")
    cli("classify", "train", "m", "predictions")
    write("words", "Stir O\nrice B-FOOD\n")
    others = {"model": Path("m").read_bytes()} if line.split()[:2] != ["learn", "train"] else {}
    others = {} if line.startswith("convert") else others
    if not line.startswith("classify"):
        others["predictions"] = Path("predictions").read_bytes()
    assert_spared(lambda: cli(*line.split(), status=1).stderr, "out.svg", WORK | NOTES | others)
    assert not Path("new").exists()
    write("out.svg", "")
    for _ in range(2):
        cli(*line.split())
        copied("out.svg")
    assert Path("out.svg").stat().st_size


@pytest.mark.parametrize("name", ["plot.png", "plot.pdf"])
def test_a_plot_replaces_a_plot_and_no_other_picture(name, cli, write):
    for _ in range(2):
        cli("learn", "--plot", name, write("train", VECTORS), "m")
    pictures = {"photo": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "paper": WORK["paper"]}
    run = ("learn", "--plot", name, "train", "m")
    assert_spared(lambda: cli(*run, status=1).stderr, name, pictures)


def test_a_model_replaces_a_model_in_any_format(cli, write):
    cli("learn", write("train", VECTORS), "m")
    for to in ("text", "svmstruct", "V6.20"):
        cli("convert", "--to", to, "m", "out")
    cli("learn", "train", "out")
    cli("learn", "--max-iterations", 1, write("pairs", TASKS["fasta"].train), "m")
    for _ in range(2):
        cli("convert", "m", "out")


@pytest.mark.parametrize("name", TASKS)
def test_predictions_spare_data_of_their_own_format(name, cli, write):
    learn_from(cli, write, name)
    data = {"train": Path("train").read_bytes(), "a copy of the test": Path("test").read_bytes()}
    assert_spared(lambda: cli("classify", "test", "m", "out", status=1).stderr, "out", data)
    os.remove("out")
    for test in ("test", "train", "test"):
        cli("classify", test, "m", "out")
    copied("out")
    cli("classify", "test", "m", "out")
    assert Path("out").read_text() == cli("classify", "test", "m").stdout


def test_predictions_replace_those_of_any_other_model(cli, write):
    for name in TASKS:
        learn_from(cli, write, name)
        cli("classify", "test", "m", "out")
    assert Path("out").read_text().startswith(">")


def test_words_without_labels_give_predictions_as_wide_as_the_training_file(cli, write):
    learn_from(cli, write, "conll")
    write(
        "words", "".join(f"{line.partition(' ')[0]}\n" for line in TASKS["conll"].test.split("\n"))
    )
    assert "would be lost" in cli("classify", "words", "m", "train", status=1).stderr
    cli("classify", "words", "m", "out")
    for test in ("words", write("other", "Stir\nrice\n"), "test", "words"):
        cli("classify", test, "m", "out")
    # A copy cannot be told from these words with their true labels.
    copied("out")
    assert "would be lost" in cli("classify", "words", "m", "out", status=1).stderr


@pytest.mark.parametrize("flags", ["", "--n-best 2", "--confidence", "--marginals"])
def test_copied_predictions_of_another_file_show_what_they_are(flags, cli, write):
    cli("learn", "--method", "crf", write("train", TASKS["conll"].train), "m")
    write("out", cli("classify", *flags.split(), "train", "m").stdout)
    cli("classify", write("test", TASKS["conll"].test), "m", "out")


def test_a_plug_in_spares_its_own_format(cli, write):
    flags = ("--problem", SPLITTER)
    for name in ("train", "test"):
        shutil.copyfile(EXAMPLES / f"compounds/{name}.txt", name)
    cli("learn", *flags, "--max-iterations", 1, "train", "m")
    data = {"train": Path("train").read_bytes(), "vectors": WORK["binary"], **NOTES}
    assert_spared(lambda: cli("classify", *flags, "test", "m", "x", status=1).stderr, "x", data)
    for test in ("train", "test"):
        cli("classify", *flags, test, "m", "out")
    copied("out")
    cli("classify", *flags, "test", "m", "out")


def test_save_spares_what_is_no_model(write):
    model = learn(write("train", VECTORS))
    with pytest.raises(InputError, match="train: this file holds data"):
        model.save("train")
    assert Path("train").read_text() == VECTORS
    for _ in range(2):
        model.save(write("m", "") if not Path("m").exists() else "m")
    assert load("m").w.tolist() == model.w.tolist()


@pytest.mark.parametrize(
    "line", ["svm_learn train out", "svm_learn -a out train new", "svm_classify train m out"]
)
def test_the_old_programs_spare_other_work_but_no_scratch(line, svm, write):
    svm("svm_learn", write("train", VECTORS), "m")
    others = {} if line == "svm_learn train out" else {"model": Path("m").read_bytes()}
    assert_spared(lambda: svm(line, status=1).err, "out", WORK | others)
    for scratch in ("left over\n", "0.5\n-0.25\n", None):
        scratch and write("out", scratch)
        svm(line)


def test_the_old_programs_replace_a_taggers_predictions(cli, svm, write):
    learn_from(cli, write, "conll")
    cli("classify", "test", "m", "out")
    svm("svm_learn", write("vectors", VECTORS), "light")
    svm("svm_classify vectors light out")
    assert len([float(line) for line in Path("out").read_text().split()]) == 300


@pytest.mark.parametrize(
    ("family", "train", "flags"),
    [
        ("svm", VECTORS + "0 1:1\n", "-l labels"),
        ("svm_perf", VECTORS, "-c 1"),
        ("svm_rank", TASKS["rank"].train, "-c 1"),
        ("svm_hmm", SAMPLES["tags"], "-c 1"),
        ("svm_multiclass", "1 1:1\n2 2:1\n3 3:1\n", "-c 1"),
    ],
    ids=lambda value: value if value.startswith("svm") else "",
)
@pytest.mark.parametrize("before", ["", "0\n" * 50_000], ids=["empty", "longer"])
def test_the_old_programs_fill_files_that_are_held_open(family, train, flags, before, svm, write):
    def run():
        svm(f"{family}_learn {flags} -a alphas", write("train", train), "model")
        svm(f"{family}_classify train model out")

    run()
    expected = {name: Path(name).read_bytes() for name in set(os.listdir()) - {"train"}}
    handles = {name: open(write(name, before), "rb") for name in expected}  # noqa: SIM115
    run()
    for name, handle in handles.items():
        with handle:
            assert handle.read() == expected[name] != b""
    assert len(expected) == 3 + (family == "svm")


def test_a_fault_late_in_the_test_file_leaves_a_held_file_as_it_was(svm, write):
    svm("svm_learn", write("train", VECTORS), "model")
    write("test", "1 1:1\n" * 400_000 + "1 1:x\n")
    svm("svm_classify test model", write("out", "0.5\n"), status=1)
    assert Path("out").read_text() == "0.5\n"


def test_no_room_to_fill_a_file_leaves_it_as_it_was(svm, write):
    svm("svm_learn", write("train", VECTORS), "model")
    done = subprocess.run(
        [BIN / "svm_classify", "train", "model", write("out", "0.5\n")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "out: cannot be written" in done.stderr) == (1, True)
    assert Path("out").read_text() == "0.5\n"


@pytest.mark.parametrize(
    "text",
    ["0 0.12 0.45 0.78\n" * 20, "sun 1 0.53\n" * 20, "1\n-1\n" * 10, "numpy\nscipy\nclick\n"],
)
def test_predictions_spare_lines_of_another_shape(cli, write, text):
    cli("learn", write("train", TASKS["binary"].train), "model")
    assert (
        "would be lost" in cli("classify", "train", "model", write("other", text), status=1).stderr
    )
    assert Path("other").read_text() == text


def test_predictions_spare_the_labelled_twin_of_a_test_file(cli, write):
    gold = "the DT B-NP\npump NN I-NP\nruns VB B-VP\n\n" * 5
    cli("learn", write("gold", gold), "model")
    write("test", "the DT\npump NN\nruns VB\n\n" * 5)
    assert "would be lost" in cli("classify", "test", "model", "gold", status=1).stderr
    for _ in range(2):
        cli("classify", "test", "model", "predicted")
