"""Whatever the scores in a predictions file are for, the measures of ranking are right."""

import json

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

FORMS = {
    "margin": lambda label, m: f"{label} {m}",
    "margin of the earlier class": lambda label, m: f"{label} {-m}",
    "probability": lambda label, m: f"{label} {expit(m)}",
    "probability of the earlier class": lambda label, m: f"{label} {expit(-m)}",
    "probability of the label": lambda label, m: f"{label} {expit(abs(m))}",
    "margin of the label": lambda label, m: f"{label} {abs(m)}",
    "both probabilities": lambda label, m: f"{label} {expit(-m)} {expit(m)}",
    "margin alone": lambda _, m: f"{m}",
    "probability alone": lambda _, m: f"{expit(m)}",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("positive", [1, -1])
@pytest.mark.parametrize("offset", [-1.5, 0, 1.5])
def test_measures_equal_those_of_the_margins(cli, write, form, positive, offset):
    rng = np.random.default_rng(0)
    truth = rng.choice([-1, 1], 200)
    margins = offset + truth + rng.normal(size=200)
    labels = np.where(margins > 0, 1, -1)
    write("gold", "".join(f"{y} 1:1\n" for y in truth))
    write("said", "\n".join(map(FORMS[form], labels, margins)))
    found = json.loads(cli("evaluate", "--json", "--positive", positive, "gold", "said").stdout)
    is_positive, scores = truth == positive, positive * margins
    assert found["roc_area"] == pytest.approx(roc_auc_score(is_positive, scores))
    assert found["average_precision"] == pytest.approx(average_precision_score(is_positive, scores))
    assert found["f1"] == pytest.approx(f1_score(is_positive, labels == positive))


@pytest.mark.parametrize("scores", ["-0.1 -0.4 -2", "0.4 0.2 0.1", "0.6 0.8 0.9"])
def test_a_class_that_is_never_predicted_still_has_its_order(cli, write, scores):
    write("gold", "1 1:1\n-1 1:1\n-1 1:1\n")
    write("said", "".join(f"-1 {score}\n" for score in scores.split()))
    assert json.loads(cli("evaluate", "--json", "gold", "said").stdout)["roc_area"] == 1


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ("0.4\n0.3\n0.2\n0.1\n", "margins or probabilities"),
        ("1 2\n1 -2\n-1 1\n-1 -1\n", "do not follow the labels"),
    ],
)
def test_scores_that_could_mean_either_are_refused(cli, write, said, message):
    write("gold", "1 1:1\n1 1:1\n-1 1:1\n-1 1:1\n")
    assert message in cli("evaluate", "gold", write("said", said), status=1).stderr
