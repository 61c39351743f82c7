"""Modes with no golden case. The figures are from svm_learn V6.02 and svm_perf_learn V3.00."""

import pytest

from support.samples import SAMPLES
from support.text_models import TextModel, figure, lines_of, numbers_in, objective, read_data

RBF = "-t 2 -g 0.2"


@pytest.mark.parametrize(
    ("line", "norm", "loss", "counts", "scores"),
    [
        ("-c 1 -i 1 binary", 1.60688, 23.14556, "5 (plus 27 ", [1.3458, -4.7965, 3.235]),
        ("-c 1 -i 2 binary", 2.8649, 21.42394, "13 (plus 8 ", [2.7664, -8.5678, 6.0782]),
        ("-c 1 -i 3 binary", 2.68601, 23.58377, "12 (plus 8 ", [2.6791, -8.2238, 5.5141]),
        (f"-c 1 {RBF} -i 2 binary", 4.09591, 16.57821, "30 (plus 6 ", [0.9448, -0.7907, 1.1239]),
        (f"-c 1 {RBF} -i 3 binary", 4.11069, 16.5744, "31 (plus 5 ", [0.9455, -0.8206, 1.1588]),
        ("-c 0.1 -z o numbers", 1.16799, 25.80521, "38 (including 36 ", [1.3794, -2.6633, 2.3806]),
        ("-c 0.1 -z o -j 2 costs", 1.24302, 25.25392, "39 (including 35 ", [1.4709, -2.7105]),
        ("-c 1 -z o -t 2 -g 0.5 numbers", 4.94069, 5.97022, "18 (including 9 ", [1.0474, 0.006]),
        ("-c 0.1 -z s slacks", 0.95939, 17.19129, "19\n", [1.4983, -2.5642, 2.1516]),
        ("-c 1 -z s -t 2 -g 0.5 slacks", 4.56256, 5.8185, "18\n", [1.1152, 0.0057, 0.8433]),
    ],
)
def test_svm_learn(line, norm, loss, counts, scores, svm):
    out = svm(f"svm_learn -e 0.00001 {line}").out
    assert f"Number of SV: {counts}" in out
    found = [figure(out, "|w|="), TextModel("svm_model").squared_norm() ** 0.5]
    assert [*found, figure(out, "loss=")] == pytest.approx([norm, norm, loss], rel=1e-3)
    svm("svm_classify binary.test svm_model")
    assert numbers_in("svm_predictions")[: len(scores), 0] == pytest.approx(scores, abs=5e-3)


def test_starting_from_alphas(svm, write):
    svm("svm_learn -c 1 -e 1e-5 -a alphas binary")
    for start in ["alphas", write("beyond", "-5\n" * 60)]:
        out = svm(f"svm_learn -c 1 -e 1e-5 -y {start} binary").out
        assert figure(out, "|w|=") == pytest.approx(2.02417, abs=1e-3)
    assert "for 60 examples" in svm("svm_learn -y", write("few", "1\n"), "binary", status=1).err


@pytest.mark.parametrize(
    ("flags", "size", "theirs"),
    [
        ("--i 1", 8, 41.25475),
        ("--i 2", 8, 39.52698),
        ("--i 4", 8, 40.9471),
        ("-t 1 -d 2 --i 1", 6, 34.59396),
        ("--i 0 -w 3 --t 1", 8, 48.91024),
        ("--i 0 -w 3 --t 1 -l 1", 8, 55.95052),
        ("--i 0 -w 3 --t 2", 8, 53.0573),
        ("--i 0 -w 3 --t 1 --f candidates", 5, 64.91077),
        ("--i 0 -w 3 --t 2 --f candidates", 20, 40.73016),
    ],
)
def test_sparse_kernel_models(flags, size, theirs, svm, write):
    write("candidates", "".join(SAMPLES["binary"].splitlines(keepends=True)[20:40]))
    arguments = f"-c 1 -e 0.01 {RBF} --b 0 --k {size} {flags}".split()
    out = svm("svm_perf_learn", *arguments, "binary", "model").out
    assert len(TextModel("model").vectors.y) <= size
    found = objective("svm_perf_learn", arguments, "binary", "model")
    assert figure(out, "pval=") == pytest.approx(found, rel=1e-4)
    if "--t" in flags:  # the same basis, so within C·ε
        assert found == pytest.approx(theirs, abs=0.01)
    assert found <= 1.05 * theirs


@pytest.mark.parametrize(
    ("basis", "rows"),
    [("spaced", [0, 9, 17, 26, 34, 43, 51]), ("cholesky", [0, 5, 6, 10, 26, 36, 45, 54])],
)
def test_our_basis_option_picks_the_rows_of_svm_perf(basis, rows, cli, write):
    flags = f"--kernel rbf --gamma 0.2 --low-rank {len(rows)} --basis {basis}".split()
    cli("learn", "-c", 1, *flags, write("train", SAMPLES["binary"]), "own")
    cli("convert", "own", "text")
    expected = read_data("train").x[rows]
    assert sorted(TextModel("text").vectors.x.tolist()) == sorted(expected.tolist())


def test_our_unlabelled_option_is_svm_learns_transduction(cli, svm):
    svm("svm_learn -c 0.5 unlabelled")
    assert len(lines_of("trans_predictions")) == 30
    # Our C multiplies 100 times the mean over the 60 lines.
    flags = [
        "--problem",
        "binary",
        "--unlabelled",
        "0",
        "--bias",
        "free",
        "-c",
        "0.3",
        "--gap",
        "1e-6",
    ]
    cli("learn", *flags, "unlabelled", "own")
    cli("convert", "own", "text")
    x = read_data("unlabelled").x
    assert TextModel("text").scores(x) == pytest.approx(TextModel("svm_model").scores(x), abs=0.02)


def test_our_squared_loss_reaches_the_golden_optimum(shared, cli):
    golden = shared / "compat" / "golden"
    train, flags = golden / "data/multi.train", ["-c", "20", "-l", "1"]
    cli("learn", "-c", 20, "--loss", "squared", "--gap", 1e-5, train, "own")
    cli("convert", "own", "text")
    ours, theirs = (
        objective("svm_multiclass_learn", flags, train, model)
        for model in ("text", golden / "expected/multiclass-l1.model")
    )
    assert ours == pytest.approx(theirs, rel=1e-4)


@pytest.mark.parametrize(
    ("family", "flags", "sample"),
    [
        ("svm_multiclass", "-p 2 -l 1", "classes"),
        ("svm_multiclass", "-p 2 -w 0", "classes"),
        ("svm_multiclass", "-w 1", "classes"),
        ("svm_hmm", "-o 1", "tags"),
        ("svm_hmm", "-p 2 -w 0", "tags"),
        ("svm_perf", "-o 1 -w 3", "binary"),
        ("svm_perf", "-o 1", "binary"),
        ("svm_perf", "-l 10 -w 3", "binary"),
    ],
)
def test_what_the_originals_get_wrong_is_solved_quietly(family, flags, sample, svm):
    arguments = f"-c 2 -e 0.00001 {flags}".split()
    out, err = svm(f"{family}_learn", *arguments, sample, "model")
    found = objective(f"{family}_learn", arguments, sample, "model")
    assert found == pytest.approx(figure(out, "dval="), rel=1e-4)
    assert not err
    assert len(out.splitlines()) < 20


def test_a_free_bias_converges_on_three_lines(svm, write):
    write("train", "1 1:0.5 2:0.1\n-1 1:-1 3:2\n1 cost:0.25 2:1 3:1\n")
    assert not svm("svm_learn -c 1 train").err
    assert TextModel("svm_model").header["b"] == pytest.approx(-0.71646, abs=5e-3)


def test_a_beam_does_not_understate_the_objective(svm, write):
    arguments = ["-c", "5", "--t", "2", "--b", "1", "-e", "0.001"]
    printed = svm(
        f"svm_hmm_learn {' '.join(arguments)}", write("train", SAMPLES["tags"]), "model"
    ).out
    true = objective("svm_hmm_learn", arguments, "train", "model")
    assert figure(printed, "pval=") == pytest.approx(true, rel=1e-5)
