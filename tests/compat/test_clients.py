"""The command lines of third-party programs, and what they parse."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from quapy.classification.svmperf import SVMperf
from sklearn.svm import SVC

from support import BIN
from support.samples import SAMPLES
from support.text_models import TextModel, figure, lines_of, numbers_in, objective, read_data

SMALLEST_PIPE = 4096


def relabelled(sample, pattern):
    return re.sub(pattern, "0", SAMPLES[sample], flags=re.MULTILINE)


@pytest.mark.parametrize("loss", ["01", "f1", "kld", "q", "mae"])
def test_quapy(loss, write, tmp_path):
    data = read_data(write("train", relabelled("binary", "^-1")))
    data.x[:, 3] += 4 * data.y  # separable, or the zero/one loss would give w = 0
    peer = SVMperf(str(BIN), C=100, loss=loss, host_folder=str(tmp_path))
    peer.fit(data.x[:40], data.y[:40].astype(int))
    expected = TextModel(peer.model).scores(data.x)
    assert peer.decision_function(data.x) == pytest.approx(expected, abs=1e-5)
    assert np.mean(peer.predict(data.x[40:]) == data.y[40:]) >= 0.8


@pytest.mark.parametrize(("flags", "sample"), [("", "binary"), ("-z r", "numbers")])
def test_klar_copies_the_model_as_text(flags, sample, svm, write):
    svm(f"svm_learn {flags} {sample} model")
    assert {path.name for path in Path().iterdir()} == {sample, "model"}
    write("copy", "".join(f"{line}\r\n" for line in lines_of("model")))
    svm("svm_classify", write("test", relabelled(f"{sample}.test", r"^\S+")), "copy", "scores")
    expected = TextModel("model").scores(read_data("test").x)
    assert numbers_in("scores")[:, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("line", ["svm_learn binary", "svm_rank_learn -c 1 queries"])
def test_cleartk_and_svm2weight_read_by_position(line, svm):
    assert not svm(line, "model").err
    lines = lines_of("model")
    assert lines[1] == "0 # kernel type"
    assert "threshold b" in lines[10]
    assert len(lines[11:]) == int(lines[9].split(" ")[0]) - 1 > 0
    w = np.zeros(5)
    for vector in lines[11:]:
        alpha, *entries, end = vector.split(" ")
        assert end == "#"
        for index, value in (entry.split(":") for entry in entries):
            w[int(index) - 1] += float(alpha) * float(value)
    svm(line.split()[0].replace("learn", "classify"), "binary.test", "model")
    expected = read_data("binary.test").x @ w - float(lines[10].split(" ")[0])
    assert numbers_in("svm_predictions")[:, 0] == pytest.approx(expected, abs=1e-5)


def test_search_engines_never_drains_the_pipes(write):
    command = [BIN / "svm_rank_learn", "-c", "1000", write("feats", SAMPLES["queries"]), "model"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.wait(30) == 0
        assert len(process.stdout.read()) < SMALLEST_PIPE


def test_ultra_scores_a_file_without_qids(svm):
    svm("svm_rank_learn -c 200 -k 10 -e 0.01 -l 2 queries model")
    svm("svm_rank_classify numbers.test model scores")
    expected = TextModel("model").scores(read_data("numbers.test").x)
    assert numbers_in("scores")[:, 0] == pytest.approx(expected, abs=1e-6)


def test_dkpro_passes_any_tuning_value(svm):
    flags = ["-c", "1", "--e", "0", "--t", "1", "-e", "0.5", "-b", "1", "-m", "0"]
    svm("svm_hmm_learn", *flags, "tags", "model")
    svm("svm_hmm_learn -c 1 -e 0.001 tags best")
    found, best = (objective("svm_hmm_learn", flags, "tags", name) for name in ("model", "best"))
    assert found <= best + 0.5
    svm("svm_hmm_classify tags.test model")
    assert set(lines_of("svm_predictions")) == {"1", "2", "3"}


def test_paramsearch_greps_the_accuracy(svm):
    learned = svm("svm_learn -t 2 -j 2 -c 4 -g 0.25 binary model")
    out, err = svm("svm_classify binary.test model")
    (line,) = re.findall(".*Accuracy.*", "".join([*learned, out, err]))
    train, test = read_data("binary"), read_data("binary.test")
    peer = SVC(C=4, gamma=0.25, class_weight={1: 2}).fit(np.pad(train.x, [(0, 0), (0, 1)]), train.y)
    assert figure(line, "test set:") == round(100 * peer.score(test.x, test.y), 2)
    assert len(lines_of("svm_predictions")) == 30
    assert out.splitlines()[-1].startswith("Precision/recall on test set")


@pytest.mark.parametrize("loss", [1, 2, 10])
def test_aizkolari_greps_the_seven_measures(loss, svm):
    svm(f"svm_perf_learn -l {loss} -c 1 -t 2 -g 0.2 binary model")
    output = "".join(svm("svm_perf_classify binary.test model"))
    for name in ["Accuracy", "Precision", "Recall", "F1", "PRBEP", "ROCArea", "AvgPrec"]:
        (line,) = re.findall(f".*{name}.*", output)
        assert 0 < float(line.split(":")[1]) <= 100


def test_stprtool_trains_with_a_hard_margin(svm, write):
    write("ex", "1 1:3 2:1\n1 1:5\n-1 1:1 2:1\n-1 2:4\n")
    out = svm("svm_learn -c Inf -t 0 -v 1 -m 40 -q 42 -j 1 -e 0.001 -b 1 -a alphas ex model").out
    # The nearest points are 2 apart, so w = (1, 0), b = 2 and each α is 1/2.
    pattern = r"\((\d+) misclassified,.*SV: (\d+) .*weight vector: \|w\|=(\S+).*evaluations: \d+"
    found = re.search(pattern, out.split("\n", 3)[3], re.DOTALL).groups()
    assert list(map(float, found)) == pytest.approx([0, 2, 1], abs=2e-3)
    for word in ["misclassified,", "weight vector:", "SV:", "evaluations:"]:
        assert out.count(word) == 1
    assert numbers_in("alphas")[:, 0] == pytest.approx([0.5, 0, -0.5, 0], abs=2e-3)
    assert TextModel("model").header["b"] == pytest.approx(2, abs=5e-3)
