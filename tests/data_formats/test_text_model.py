"""Truncated and damaged text models are refused, with the file and the line."""

import re
from pathlib import Path

import numpy as np
import pytest

from support.samples import FAMILIES
from support.text_models import lines_of
from svmstruct_py.data_formats.io import streams
from svmstruct_py.data_formats.models import text_model
from svmstruct_py.data_formats.records import Vectors, offsets_of
from svmstruct_py.problems.text_models.exporting import LINEAR


@pytest.mark.parametrize("family", ["svm", "svm_multiclass", "svm_hmm"])
def test_truncation(family, svm, write):
    svm(f"{family}_learn -c 1 {FAMILIES[family]} model")
    text = Path("model").read_text()
    ends = [match.end() for match in re.finditer("\n", text)][:17]
    for size in {*ends, *(end - 4 for end in ends), len(text) - 2} - {len(text)}:
        write("cut", text[:size])
        error = svm(f"{family}_classify {FAMILIES[family]} cut", status=1).err
        assert re.match(r"Error: cut:\d+: ", error), size
    assert not Path("svm_predictions").exists()


@pytest.mark.parametrize(
    ("number", "line"),
    [
        (1, "SVM-light Version V5.00"),
        (2, "7 # kernel type"),
        (4, "wide # kernel parameter -g "),
        (8, "-4 # highest feature index "),
        (10, "2 # number of support vectors plus 1 "),
        (11, "nan # threshold b"),
        (12, "x 1:1 #"),
        (13, "1 1:one #"),
        (13, "inf 1:1 #"),
        (14, "1:1 #"),
    ],
)
def test_damage(number, line, svm, cli, write):
    svm("svm_learn binary model")
    lines = lines_of("model")
    lines[number - 1] = line
    write("model", "\n".join([*lines, ""]))
    assert f"model:{number}: " in svm("svm_classify binary model", status=1).err
    assert f"model:{number}: " in cli("classify", "binary", "model", status=1).stderr
    assert f"model:{number}: " in cli("convert", "model", "own", status=1).stderr


@pytest.mark.parametrize(
    ("family", "kernel", "reason"), [("svm", 4, "compiled"), ("svm_hmm", 2, "kernel")]
)
def test_a_kernel_that_cannot_be_run(family, kernel, reason, svm, write):
    svm(f"{family}_learn -c 1 {FAMILIES[family]} model")
    write("model", Path("model").read_text().replace("0 # kernel type", f"{kernel} #"))
    assert reason in svm(f"{family}_classify {FAMILIES[family]} model", status=1).err


@pytest.mark.parametrize("size", [1, 3, 41, 1000])
def test_lines_of_any_length_are_written_and_read_in_pieces(size, write, monkeypatch):
    monkeypatch.setattr(text_model, "ENTRIES_A_PIECE", size)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 40 + size)
    rows = [{k + 1: k / 4 for k in range(length)} for length in (0, 2, 1, 50, 0, 3, 4, 0)]
    ids, values = [k for row in rows for k in row], [v for row in rows for v in row.values()]
    vectors = Vectors(offsets_of(list(map(len, rows))), np.array(ids), np.array(values))
    header = {**LINEAR, "highest": 50, "documents": 8, "threshold": 0}
    comments = [b"#" * (k % 3) for k in range(8)]
    model = text_model.TextModel(
        text_model.LIGHT_602, header, np.arange(8.0), vectors, None, comments
    )
    text_model.write_text_model(write("model", ""), model)
    assert Path("model").read_text().splitlines()[11:] == [
        " ".join([str(k), *(f"{id_}:{value:g}" for id_, value in row.items()), "#" * (k % 3 + 1)])
        for k, row in enumerate(rows)
    ]
    again = text_model.read_if_text_model("model")[0]
    assert (Vectors.of(again.vectors).tolist(), again.comments) == (rows, comments)
