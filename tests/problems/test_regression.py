"""Regression and its measures, against scikit-learn."""

import json
import re

import numpy as np
import pytest
from sklearn import metrics
from sklearn.svm import SVR

from support.samples import SAMPLES
from support.text_models import read_data


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("sample", ["numbers", "costs"])
def test_predictions_and_measures(kernel, sample, cli, svm, write):
    write("test", re.sub(r" 5:\S+", "", SAMPLES["numbers.test"]))
    train, test = read_data(write(sample, SAMPLES[sample])), read_data("test")
    peer = SVR(kernel=kernel, gamma=0.2, C=0.5, epsilon=0.3, tol=1e-8)
    expected = peer.fit(train.x, train.y, train.cost).predict(test.x)
    # C multiplies the mean over the 60 lines, and scikit-learn's the sum.
    flags = f"-c 30 --tube 0.3 --gap 1e-8 --kernel {kernel}" + " --gamma 0.2" * (kernel == "rbf")
    cli("learn", "--problem", "regression", *flags.split(), sample, "model")
    cli("classify", "test", "model", "predictions")
    found = np.loadtxt("predictions")
    assert found == pytest.approx(expected, abs=2e-3)

    result = cli("evaluate", "--problem", "regression", "--json", "test", "predictions")
    measures = json.loads(result.stdout)
    for name in ["mean_absolute_error", "root_mean_squared_error", "r2"]:
        measure = getattr(metrics, name.replace("r2", "r2_score"))
        assert measures[name] == pytest.approx(measure(test.y, found))

    cli("convert", "model", "text")
    svm("svm_classify test text")
    assert np.loadtxt("svm_predictions") == pytest.approx(found, abs=1e-5)
