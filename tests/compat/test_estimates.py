"""Leave-one-out equals retraining, and the ξα estimates follow their definition."""

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC

from support.samples import SAMPLES
from support.text_models import TextModel, figure, numbers_in, read_data
from svmstruct_py.compat.light import leave_one_out


def rates(y, errors):
    hits, false_alarms = np.sum(~errors[y > 0]), np.sum(errors[y < 0])
    shares = errors.mean(), hits / np.sum(y > 0), hits / (hits + false_alarms)
    return pytest.approx(100 * np.array(shares), abs=0.006)


@pytest.mark.parametrize(
    ("flags", "peer"),
    [
        ("-c 1", SVC(kernel="linear")),
        ("-c 0.05 -j 2", SVC(kernel="linear", C=0.05, class_weight={1: 2})),
        ("-c 10 -t 2 -g 0.5", SVC(C=10, gamma=0.5)),
        ("-c 1 -t 1 -d 2", SVC(kernel="poly", degree=2, gamma=1, coef0=1)),
    ],
)
def test_leave_one_out(flags, peer, svm):
    out = svm(f"svm_learn -x 1 -e 1e-5 {flags} binary").out.partition("Leave-one-out")[2]
    data = read_data("binary")
    predicted = cross_val_predict(peer.set_params(tol=1e-6), data.x, data.y, cv=LeaveOneOut())
    found = [figure(out, f"{name}=") for name in ("error", "recall", "precision")]
    assert found == rates(data.y, predicted != data.y)


@pytest.mark.parametrize(
    "rest",
    [
        "-c 30 binary",
        "-c 0.001 binary",
        "-b 0 -c 2 binary",
        "-b 0 -t 2 -g 50 -c 1 binary",
        "-t 2 -c Inf binary",
        "-z p -c 0.2 pairs",
        "-z p -t 2 -c 1 pairs",
    ],
)
def test_steps_among_few_rows_agree_with_retraining(rest, svm, write, monkeypatch):
    def estimates():
        return svm(f"svm_learn -x 1 -e 1e-5 {rest}").out.partition("Leave-one-out")[2]

    # Pairs that share lines can hold each other's scores at exactly 0, where rounding decides.
    lines = enumerate(SAMPLES["binary"].splitlines(keepends=True))
    write("pairs", "".join(line.replace(" ", f" qid:{k // 2} ", 1) for k, line in lines))
    monkeypatch.setattr(leave_one_out, "NEIGHBOURS", 2)
    stepped = estimates()
    monkeypatch.setattr(leave_one_out, "MOST_ROWS", 0)
    assert "error=" in stepped
    assert stepped == estimates()


@pytest.mark.parametrize("rho", [0.5, 2])
def test_xi_alpha(rho, svm):
    out = svm(f"svm_learn -c 0.1 -o {rho} -e 1e-5 -a alphas binary").out
    data, alphas = read_data("binary"), np.abs(numbers_in("alphas")[:, 0])
    slacks = np.maximum(1 - data.y * TextModel("svm_model").scores(data.x), 0)
    errors = rho * alphas * (data.x**2).sum(1).max() + slacks >= 1
    found = [figure(out, name) for name in ("error<=", "recall=>", "precision=>")]
    assert found == rates(data.y, errors)


@pytest.mark.parametrize("rest", ["unlabelled", "-i 1 binary", "lonely"])
def test_leave_one_out_is_skipped_with_a_warning(rest, svm, write):
    write("lonely", "1 1:1\n-1 2:1\n-1 3:1\n")
    out, err = svm(f"svm_learn -c 1 -x 1 {rest}")
    assert "Leave-one-out" not in out
    assert ("XiAlpha" in out) == (rest == "lonely")
    assert "-x 1 is skipped" in err
