"""The align problem through the commands and the Python API."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Align import PairwiseAligner, substitution_matrices

from experiments import alignment
from support import EXAMPLES, SVMSTRUCT
from support.alignments import pairs_of, plain
from svmstruct_py import InputError, learn, load
from svmstruct_py.core import limits
from svmstruct_py.data_formats.io.streams import read_blocks
from svmstruct_py.data_formats.models.model_file import read_model, write_model

TRAIN, TEST = (EXAMPLES / "peptides" / f"{part}.fasta" for part in ("train", "test"))
WORDS = [("ЖУК-", "ЖУКИ"), ("straße", "str-ße"), ("中文字", "中-字")]


def fasta(*rows):
    return "".join(f">s{number}\n{row}\n" for number, row in enumerate(rows, 1))


def rows_in(path):
    with open(path) as file:
        rows = [str(record.seq) for record in SeqIO.parse(file, "fasta")]
    return list(zip(rows[::2], rows[1::2], strict=True))


def changing_rows(function):
    return re.sub(r"(?m)^[^>\n]+", lambda row: function(row[0]), TEST.read_text())


def scores(cli, *arguments):
    return json.loads(cli("evaluate", "--json", *arguments).stdout)


@pytest.fixture
def model(cli):
    cli("learn", TRAIN, "model")
    return "model"


@pytest.mark.parametrize("options", ["", "--mode local", "--context 2", "--rescaling slack"])
def test_the_example_is_learned(options, cli):
    cli("learn", *options.split(), TRAIN, "model")
    cli("classify", TEST, "model", "found")
    gold, found = rows_in(TEST), rows_in("found")
    assert list(map(plain, found)) == list(map(plain, gold))
    assert re.findall(">.*", Path("found").read_text()) == re.findall(">.*", TEST.read_text())
    true = [pairs_of(rows, str.isupper) for rows in gold]
    hits = [len(pairs & pairs_of(rows)) for pairs, rows in zip(true, found, strict=True)]
    q = sum(hits) / sum(map(len, true))
    assert scores(cli, TEST, "found")["q"] == q > 0.93
    assert load("model").predict(map(plain, gold)) == found


@pytest.mark.parametrize("options", ["", "--mode local --context 1"])
def test_the_hooks_pass_the_check(options, cli):
    lines = cli("check", *options.split(), "--examples", 4, TRAIN).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 9


def test_classify_uses_neither_gaps_nor_case(model, cli, write):
    expected = cli("classify", TEST, model).stdout
    for change in (lambda row: row.replace("-", "").upper(), str.swapcase, ".".join):
        assert cli("classify", write("test", changing_rows(change)), model).stdout == expected


def test_classify_answers_before_its_input_ends(model):
    command = [*SVMSTRUCT, "classify", "-", model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b">a\nKLMN\n>b\nKLMN\n>c\n")
        process.stdin.flush()
        assert [process.stdout.readline() for _ in range(4)][2:] == [b">b\n", b"KLMN\n"]
        assert process.communicate(b"A\n>d\nA\n")[0] == b">c\nA\n>d\nA\n"


def test_the_model_is_the_same_from_memory_and_on_any_threads():
    examples = [(plain(rows), rows) for rows in rows_in(TRAIN)]
    assert np.array_equal(learn(examples, "align", threads=1).w, learn(TRAIN, threads=3).w)


@pytest.mark.parametrize(
    ("gold", "options", "expected"),
    [
        (("AAcc-", "AAc.c", "GG", "GG"), "", (3 / 4, 3 / 4, 1 / 2)),
        (("AAcc-", "AAc.c", "GG", "GG"), "--all-columns", (3 / 5, 2 / 3, 1 / 2)),
        (("aacc-", "aac.c", "gg", "gg"), "", (3 / 5, 2 / 3, 1 / 2)),
        (("A-Acc-", "A-Ac.c", "gg", "gg"), "", (1 / 2, 1 / 2, 0)),
    ],
)
def test_q_counts_the_reliable_columns(gold, options, expected, cli, write):
    write("gold", fasta(*gold))
    write("found", fasta("AA--CC", "A-AC-C", "GG", "gg"))
    found = scores(cli, *options.split(), "gold", "found")
    assert (found["q"], found["mean_q"], found["exact_match"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (("AC", "AG", "T", "T"), "found:3: the letters are not those of the record at gold:3"),
        (("AC", "AC"), "gold:5: no prediction for this pair"),
        (("AC", "AC", "T", "T", "T", "T"), "found:9: one prediction too many"),
        (("AC", "A-C", "T", "T"), 'found:3: the row "s2" has 3 columns'),
    ],
)
def test_predictions_must_line_up(found, message, cli, write):
    files = write("gold", fasta("AC", "AC", "T", "T")), write("found", fasta(*found))
    assert message in cli("evaluate", *files, status=1).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (fasta("AC", "AC", "ACG", "AC"), 'train:7: the row "s4" has 2 columns, but its partner'),
        (fasta("A-", "-C"), "train: no column pairs two letters"),
        (fasta("", ""), "train: no column pairs two letters"),
        (fasta("Ac", "-c"), "unless --all-columns"),
        ("\n", "train: the file has no examples"),
        ("1 1:1\n2 2:1\n", "train:1: this looks like SVM-light lines"),
    ],
)
def test_bad_training_files(content, message, cli, write):
    write("train", content)
    assert message in cli("learn", "--problem", "align", "train", "model", status=1).stderr
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("example", "message"),
    [
        (("AC", ("A", "C")), "two strings each"),
        ((("A", "C"), (["A"], ["C"])), "two strings each"),
        ((("A", "C"), ("A", "G")), "other letters than its sequences"),
        ((("A", "CC"), ("A", "CC")), "has 2 columns"),
    ],
)
def test_bad_examples_in_memory(example, message):
    with pytest.raises(InputError, match=message):
        learn([example], "align")


@pytest.mark.parametrize("mode", ["global", "local"])
def test_empty_sequences(mode, cli, write):
    write("train", TRAIN.read_text() + fasta("", "", "--", "AG"))
    cli("learn", "--mode", mode, "train", "model")
    found = cli("classify", write("test", fasta("", "AG", "K", "", "", "")), "model").stdout
    assert found == fasta("--", "AG", "K", "-", "", "")
    assert cli("classify", write("test", ""), "model").stdout == ""
    assert load("model").predict([]) == []


def test_unseen_letters_match_themselves(cli, write):
    rows = "ABCDEFGH", "ABC-EFGH", "HGF-DCBA", "HGFEDCBA"
    cli("learn", write("train", fasta(*rows)), "model")
    result = cli("classify", write("test", fasta("uvwxyzЖ", "uvxyzЖ")), "model")
    assert result.stdout == fasta("UVWXYZЖ", "UV-XYZЖ")
    assert re.search('test: letters unseen in training .*"U", "V"', result.stderr)


def test_any_alphabet(cli, write):
    write("train", fasta(*(row for rows in WORDS for row in rows)))
    cli("learn", "--all-columns", "train", "model")
    expected = fasta("ЖУК-", "ЖУКИ", "STRAßE", "STR-ßE", "中文字", "中-字")
    assert cli("classify", "train", "model").stdout == expected


def test_a_pair_too_long_for_memory(model, cli, write, monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 2**30)
    write("long", fasta("A", "A", "A" * 50_000, "A" * 50_000))
    message = "long:5: aligning 50,000 letters with 50,000 would need 1.8 GiB"
    assert message in cli("classify", "long", model, "found", status=1).stderr
    assert message in cli("learn", "long", "other", status=1).stderr
    write("long", fasta(*["A" * 30_000] * 4))
    assert "Lower --threads" in cli("learn", "--threads", 2, "long", "other", status=1).stderr
    write("long", fasta(*["A" * 2_000] * 2))
    error = cli("learn", "--rescaling", "slack", "long", "other", status=1).stderr
    assert "Use --rescaling margin" in error
    assert not Path("found").exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("letters", "AC"),
        ("letters", 3),
        ("log_odds", np.zeros(3)),
        ("log_odds", np.full(136, np.nan)),
    ],
)
def test_a_damaged_model_is_refused(name, value, model, cli):
    document, arrays = read_model(model, read_blocks(model))
    if name == "letters":
        document["state"][name] = value
    else:
        arrays = {**arrays, f"state.{name}": value}
    write_model("damaged", document, arrays)
    assert "the model is damaged" in cli("classify", TEST, "damaged", status=1).stderr


@pytest.mark.parametrize("mode", ["global", "local"])
def test_biopython_aligns_alike_with_the_exported_scores(mode, cli):
    cli("learn", "--mode", mode, TRAIN, "model")
    told = cli("convert", "model", "matrix").stderr
    matrix = substitution_matrices.read("matrix")
    assert np.array_equal(matrix, np.round(matrix).T)
    assert np.abs(matrix).max() == 100
    gaps = [tuple(map(int, pair)) for pair in re.findall(r"gaps: (-?\d+) .*, (-?\d+)", told)]
    assert told.splitlines()[: 1 + len(gaps)] == matrix.header
    peer = PairwiseAligner(mode=mode, substitution_matrix=matrix)
    peer.open_gap_score, peer.extend_gap_score = gaps[0]
    if mode == "global":
        peer.open_end_gap_score, peer.extend_end_gap_score = gaps[1]
        assert np.max(gaps) == 0
    inputs = list(map(plain, rows_in(TEST) + rows_in(TRAIN)))
    shared = total = 0
    for x, rows in zip(inputs, load("model").predict(inputs), strict=True):
        theirs = {(i, j) for i, j in peer.align(*x)[0].indices.T.tolist() if min(i, j) >= 0}
        shared, total = shared + len(theirs & pairs_of(rows)), total + len(theirs | pairs_of(rows))
    assert shared / total > 0.98  # rounding decides near ties


def test_what_a_matrix_cannot_hold(model, cli):
    assert "Use --to text" in cli("convert", "--to", "V6.02", model, "matrix", status=2).stderr
    cli("learn", "--context", 1, TRAIN, "model")
    assert "without --context" in cli("convert", "model", "matrix", status=1).stderr
    learn([(("A B", "A B"), ("A B", "A B"))], "align").save("model")
    assert 'the letter " "' in cli("convert", "model", "matrix", status=1).stderr
    cli("learn", EXAMPLES / "shapes" / "train.dat", "model")
    assert "is for align" in cli("convert", "--to", "ncbi", "model", "matrix", status=2).stderr
    assert not Path("matrix").exists()


def test_balifam_with_no_options(shared, cli):
    train, test = (shared / f"data/tasks/align-balifam.{p}.fasta.gz" for p in ("train", "test"))
    cli("learn", train, "model")
    cli("classify", test, "model", "ours")
    alignment.blosum62([str(test), "blosum"], standalone_mode=False)
    ours, blosum = (
        100 * json.loads(cli("evaluate", "--json", test, found).stdout)["q"]
        for found in ("ours", "blosum")
    )
    assert ours >= max(83.5, blosum)


def test_the_python_in_the_manual(write):
    page = (EXAMPLES.parent / "docs/problems/align.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert load("model").problem.name == "align"


@pytest.mark.parametrize("row", ["ACGT", "AC*T"])
def test_the_matrix_has_one_row_and_column_for_any_other_letter(row, cli, write):
    matrices = pytest.importorskip("Bio.Align.substitution_matrices")
    cli("learn", write("train", f">a\n{row}AC\n>b\n{row}-C\n"), "model")
    cli("convert", "model", "matrix")
    matrix = matrices.read("matrix")
    assert sorted(matrix.alphabet) == sorted({*row, "*"})
    if "*" not in row:
        lowest = min(matrix[a, b] for a in row for b in row)
        assert {matrix["*", a] for a in row} == {matrix[a, "*"] for a in row} == {lowest}
        assert matrix["*", "*"] == 1
