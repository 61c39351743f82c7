"""The benchmark's rows for binary, rank, multilabel and kernels."""

import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from experiments.bench_setup import Bench, Result, Side, number
from experiments.measure import Run, run

A9A, A9A_LINES = ("a9a/a9a", "a9a/a9a.t"), 32_561
RBF = f"--bias free -c {A9A_LINES / 100} --kernel rbf --gamma 0.05"
REUTERS = ("tasks/reuters.train.svm", "tasks/reuters.test.svm")
SCENE = ("tasks/multilabel-scene.train.svm", "tasks/multilabel-scene.test.svm")
YEAST = ("multilabel/yeast_train.svm", "multilabel/yeast_test.svm")
OCR = ("ocr-letters/train_struct.txt", "ocr-letters/test_struct.txt")
MQ2008 = ("mq2008/train.txt", "mq2008/test.txt")
SET_MEASURES = ("subset_accuracy", "hamming_loss", "micro_f1")


def alone(bench: Bench, files: tuple[str, str], flags: str, names: tuple[str, ...] = ()) -> Result:
    return Result(bench.learn_and_score(*files, flags, *names), "", None)


def reuters_f1(bench: Bench) -> Result:
    """The peer's time is the sum of its 90 runs, each on a file made beforehand."""
    flags = "-c 1e6 -e 0.1"
    ours = bench.learn_and_score(*REUTERS, f"--loss macro-f1 {flags}", "macro_f1")
    learner, classifier = bench.original("svm_perf_learn"), bench.original("svm_perf_classify")
    if not (learner and classifier):
        return Result(ours, "svm_perf_learn", None)
    runs, scores, model = [], [], bench.scratch / "perf"
    for label in range(1, 91):
        train, test = (write_category(bench, name, label) for name in REUTERS)
        runs.append(run([learner, "-l", "1", "-w", "3", *flags.split(), train, model]))
        scores.append(number(r"F1 +: +(\S+)", run([classifier, test, model, f"{model}.out"])))
    primal, dual = (sum(number(rf"{key}=(\S+)", each) for each in runs) for key in ("pval", "dval"))
    total = Run(sum(each.seconds for each in runs), max(each.megabytes for each in runs), "")
    result = f"macro_f1 {np.mean(scores):.2f}; primal {primal:.7g}, dual {dual:.7g}"
    return Result(ours, "svm_perf_learn", Side(total, result))


def libsvm(bench: Bench) -> Result:
    """Both have a cache of 200 MB, and we stop at the gap that LIBSVM ends with."""
    peer, gap, model = None, 1e-5, bench.scratch / "libsvm"
    if program := shutil.which("svm-train"):
        theirs = run([program, "-c", "1", "-g", "0.05", "-m", "200", bench.file(A9A[0]), model])
        primal = _rbf_primal(bench.file(A9A[0]), model, 0.05)
        dual = -number(r"obj = (\S+),", theirs)
        peer, gap = Side(theirs, f"primal {primal:.7g}, dual {dual:.7g}"), 1 - dual / primal
    return Result(
        bench.learn_and_score(*A9A, f"{RBF} --cache-size 200 --gap {gap}", "accuracy"),
        "LIBSVM",
        peer,
    )


def onedal(bench: Bench) -> Result:
    """The peer's time is that of `fit` alone, and we stop at the gap that it ends with."""
    peer, gap = None, 1e-5
    if find_spec("sklearnex"):
        theirs = run([sys.executable, "-m", "experiments.onedal_peer", bench.file(A9A[0]), "0.05"])
        seconds, primal, dual = map(float, theirs.output.split()[-3:])
        peer = Side(replace(theirs, seconds=seconds), f"primal {primal:.7g}, dual {dual:.7g}")
        gap = 1 - dual / primal
    return Result(bench.learn_and_score(*A9A, f"{RBF} --gap {gap}", "accuracy"), "oneDAL", peer)


def write_category(bench: Bench, name: str, label: int) -> Path:
    """Write one category against the rest."""
    lines = [line.partition(" ") for line in bench.file(name).read_text().splitlines()]
    path = bench.scratch / f"category-{Path(name).name}"
    signs = ["+1" if str(label) in labels.split(",") else "-1" for labels, _, _ in lines]
    path.write_text("".join(f"{s} {line[2]}\n" for s, line in zip(signs, lines, strict=True)))
    return path


def _rbf_primal(train: Path, model: Path, gamma: float) -> float:
    """Return the objective of a LIBSVM model with C = 1, by scikit-learn."""
    from io import BytesIO

    from sklearn.datasets import load_svmlight_file
    from sklearn.metrics.pairwise import rbf_kernel

    header, _, body = model.read_bytes().partition(b"\nSV\n")
    x, y = load_svmlight_file(str(train))
    support, coefficients = load_svmlight_file(BytesIO(body), n_features=x.shape[1])
    rho, first = (float(re.findall(key + rb" (\S+)", header)[0]) for key in (b"rho", b"label"))

    def scores(rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, len(rows) // 2000 + 1)
        return np.concatenate([rbf_kernel(b, support, gamma) @ coefficients for b in blocks])

    slacks = np.maximum(1 - first * y * (scores(x.toarray()) - rho), 0)
    return float(coefficients @ scores(support.toarray()) / 2 + slacks.sum())


def _once(row: Callable[[Bench], Result]) -> Callable[[Bench], Result]:
    return lambda bench: row(replace(bench, repeats=1))


ROWS: dict[str, Callable[[Bench], Result]] = {
    "reuters-f1": reuters_f1,
    "a9a-rbf": libsvm,
    "a9a-rbf-onedal": onedal,
    "a9a-low-rank": partial(alone, files=A9A, flags=f"{RBF} --low-rank 1000", names=("accuracy",)),
    "ocr-linear": partial(alone, files=OCR, flags="--problem sequence -c 1000 -e 0.01"),
    "ocr-rbf": _once(partial(alone, files=OCR, flags="--problem sequence --kernel rbf")),
    "mq2008": partial(alone, files=MQ2008, flags="--problem rank", names=("map", "ndcg_at_10")),
    "scene": partial(alone, files=SCENE, flags="", names=SET_MEASURES),
    "yeast": partial(alone, files=YEAST, flags="", names=SET_MEASURES),
    "reuters-joint": partial(alone, files=REUTERS, flags="", names=SET_MEASURES),
}
