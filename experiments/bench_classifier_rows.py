"""The benchmark's rows for calibrated probabilities, and for QuaPy's quantifiers."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from experiments.bench_setup import OURS, Bench, Result, Side
from experiments.measure import Run, time_call

A9A, PENDIGITS = ("a9a/a9a", "a9a/a9a.t"), ("pendigits/pendigits", "pendigits/pendigits.t")
QUANTIFIERS = ("SVMQ", "SVMKLD", "SVMNKLD", "SVMAE", "SVMRAE")


def _matrices(bench: Bench, names: tuple[str, str]) -> list[Any]:
    from sklearn.datasets import load_svmlight_files

    x, y, test, truth = load_svmlight_files([bench.file(name) for name in names])
    return [x.toarray(), y, test.toarray(), truth]


def log_losses(bench: Bench, names: tuple[str, str]) -> Result:
    """The times are of `fit`, on one thread. The peer calibrates the same SVM on five folds."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.metrics import log_loss

    from svmstruct_py.estimators import BinaryClassifier, MulticlassClassifier

    x, y, test, truth = _matrices(bench, names)
    y, truth = np.searchsorted(np.unique(y), y), np.searchsorted(np.unique(y), truth)
    svm = BinaryClassifier if len(set(y)) == 2 else MulticlassClassifier

    def measured(estimator: Any) -> tuple[float, float]:
        seconds = time_call(lambda: estimator.fit(x, y), bench.repeats)
        return seconds, log_loss(truth, estimator.predict_proba(test))

    bare = time_call(lambda: svm(calibration_folds=0).fit(x, y), bench.repeats)
    (seconds, loss), (longer, whole) = measured(svm()), measured(svm(calibration_folds=5))
    peer = partial(CalibratedClassifierCV, svm(calibration_folds=0))
    (theirs, sigmoid), (_, cooled) = measured(peer()), measured(peer(method="temperature"))
    ours = f"log loss {loss:.4f}; on five folds {whole:.4f} in {longer:.2f} s; none in {bare:.2f} s"
    peers = Side(Run(theirs, 0, ""), f"sigmoid {sigmoid:.4f}, temperature {cooled:.4f}")
    return Result(Side(Run(seconds, 0, ""), ours), "CalibratedClassifierCV", peers)


def quantifiers(bench: Bench) -> Result:
    """QuaPy runs our programs with its defaults. Its samples have from 10% to 90% positives."""
    methods = import_module("quapy.method.aggregative")
    names = "joachims-examples/example1/train.dat", "joachims-examples/example1/test.dat"
    x, y, test, truth = _matrices(bench, names)
    sides, shares = (test[truth > 0], test[truth < 0]), (0.1, 0.5, 0.9)
    samples = [np.vstack([sides[0][: (k := round(300 * p))], sides[1][k:]]) for p in shares]
    errors: list[str] = []

    def quantify() -> None:
        for name in QUANTIFIERS:
            fitted = getattr(methods, f"new{name}")(str(OURS)).fit(x, (y > 0).astype(int))
            found = np.array([fitted.predict(sample)[1] for sample in samples])
            errors.append(f"{name} {100 * np.abs(found - shares).mean():.1f}")

    seconds = time_call(quantify, 1)
    return Result(Side(Run(seconds, 0, ""), f"mean absolute error: {', '.join(errors)}"), "", None)


ROWS: dict[str, Callable[[Bench], Result]] = {
    "a9a-probabilities": partial(log_losses, names=A9A),
    "pendigits-probabilities": partial(log_losses, names=PENDIGITS),
    "quapy": quantifiers,
}
