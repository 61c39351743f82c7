"""Joachims' examples. Figures: SVM-light V6.02, -rank V1.00, -multiclass V2.20 and -hmm V3.10."""

import pytest

from support.text_models import figure, numbers_in

SPEECHES = "declaration_of_independence", "gettysburg_address"


def run(svm, shared, family, flags, number, train="train", test="test"):
    folder = shared / "data" / "joachims-examples" / f"example{number}"
    svm(f"{family}_learn {flags}", folder / f"{train}.dat.gz", "model")
    return svm(f"{family}_classify", folder / f"{test}.dat.gz", "model").out


@pytest.mark.parametrize(
    ("arguments", "before", "theirs", "points"),
    [
        (("svm", "", 1), "Accuracy on test set:", 97.67, 0.5),
        (("svm", "", 2, "train_induction"), "Accuracy on test set:", 84.33, 0.5),
        (("svm", "", 2, "train_transduction"), "Accuracy on test set:", 96.0, 0.5),
        (("svm_multiclass", "-c 5000", 4), "one-error on test set:", 32.8, 0.5),
        (("svm_hmm", "-c 5 -e 0.5", 7, *SPEECHES), "per token:", 0.2793, 0.005),
        (("svm_hmm", "-c 5 -e 0.01", 7, *SPEECHES), "per token:", 0.2828, 0.005),
    ],
)
def test_accuracy(arguments, before, theirs, points, svm, shared):
    found = figure(run(svm, shared, *arguments), before)
    assert found == pytest.approx(theirs, abs=points)


@pytest.mark.parametrize(
    ("family", "flags", "theirs"),
    [
        ("svm", "-z p", [1.7241, 0.7589, 0.6893, -0.4945]),
        ("svm_rank", "-c 3", [2.4513, 1.4126, 0.9298, -0.5558]),
    ],
)
def test_ranking(family, flags, theirs, svm, shared):
    run(svm, shared, family, flags, 3)
    assert numbers_in("svm_predictions")[:, 0] == pytest.approx(theirs, abs=0.03)
