"""The originals' classifiers read our models. PEERS names a folder that holds them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.samples import FAMILIES, SAMPLES
from support.text_models import numbers_in

PEERS = os.environ.get("PEERS") and Path(os.environ["PEERS"]).resolve()
pytestmark = pytest.mark.skipif(not PEERS, reason="set PEERS to a folder with the originals")

KERNELS = ["", "-t 1 -d 2 -s 0.5 -r 2", "-t 2 -g 0.2", "-t 3 -s 0.02 -r -0.1"]


def assert_same_answers(svm, family, test):
    ours = svm(f"{family}_classify {test} model ours").out
    command = [PEERS / f"{family}_classify", test, "model", "theirs"]
    theirs = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, timeout=60)
    assert numbers_in("ours") == pytest.approx(numbers_in("theirs"), rel=1e-5, abs=1e-5)
    ours, theirs = (re.sub(r"(?m)^(Runtime|NOTE| ).*\n", "", out) for out in (ours, theirs))
    assert ours == theirs


@pytest.mark.parametrize(
    ("family", "flags", "sample"),
    [
        *(
            (family, kernel, sample)
            for family, sample in FAMILIES.items()
            for kernel in KERNELS[: 1 if family == "svm_hmm" else None]
        ),
        ("svm", "-z r -t 2", "numbers"),
        ("svm", "-z p", "queries"),
        ("svm", "-z o", "numbers"),
        ("svm", "-z s", "slacks"),
        ("svm", "-i 1", "binary"),
        ("svm", "", "unlabelled"),
        ("svm_multiclass", "-l 1 -p 2 -w 0", "classes"),
        *(("svm_hmm", flags, "tags") for flags in ("--t 0", "--t 1 --e 1", "--t 3 --e 1")),
        ("svm_perf", "-l 10 -w 3", "binary"),
        ("svm_perf", "-t 2 --b 0 --k 5", "binary"),
        ("svm_perf", "-t 2 --b 0 --k 5 -w 3 --i 0 --t 2", "binary"),
    ],
)
def test_learned_models(family, flags, sample, svm):
    svm(f"{family}_learn -c 3 {flags} {sample} model")
    assert_same_answers(svm, family, f"{sample}.test")


@pytest.mark.parametrize(
    ("family", "flags", "to"),
    [
        ("svm", "--kernel rbf", "V6.02"),
        ("svm_perf", "--loss f1", "V6.20"),
        ("svm_rank", "--problem rank --kernel polynomial", "text"),
        ("svm_multiclass", "--kernel rbf --low-rank 9", "text"),
        ("svm_hmm", "--problem sequence", "text"),
    ],
)
def test_converted_models(family, flags, to, svm, cli, write):
    sample = FAMILIES[family]
    cli("learn", "-c", 1, *flags.split(), write(sample, SAMPLES[sample]), "own")
    cli("convert", "--to", to, "own", "model")
    assert_same_answers(svm, family, f"{sample}.test")
