"""Models and checkpoints, as files."""

from pathlib import Path

import numpy as np
import pytest

from conformance.cases import Pairing, each_pairing
from svmstruct_py import load


@each_pairing
def test_a_model_comes_back_whole(problem, learner, write):
    pairing = Pairing(problem, learner)
    model, inputs = pairing.train(), [x for x, _ in pairing.sample.examples]
    model.save("model")
    loaded = load("model", problem)
    assert np.array_equal(loaded.w, model.w)
    np.testing.assert_equal(loaded.predict(inputs), model.predict(inputs))
    loaded.save("again")
    assert Path("again").read_bytes() == Path("model").read_bytes()


@each_pairing
def test_classify_never_uses_the_answers(problem, learner, cli, write):
    pairing = Pairing(problem, learner)
    text, disguised = pairing.sample.text, pairing.sample.disguised
    assert text != disguised
    pairing.train(write("train", text)).save("model")
    answers, found = getattr(pairing.sample, "answers", str), []
    for path in ("train", write("disguised", disguised)):
        found.append(answers(cli("classify", "--problem", problem, path, "model").stdout))
    assert found[0]
    assert found[0] == found[1]


@each_pairing
def test_a_run_resumes_from_its_checkpoint(problem, learner, write):
    pairing = Pairing(problem, learner)
    first = pairing.train(max_iterations=1, checkpoint="saved")
    has_bounds = first.certificate.kind != "none"
    rule = {"gap": pairing.tight_gap} if has_bounds else {"max_iterations": 4}
    resumed, unbroken = pairing.train(checkpoint="saved", **rule), pairing.train(**rule)
    assert resumed.resumed_from_iteration == 1
    if has_bounds:
        assert resumed.certificate.converged
        assert resumed.certificate.primal == pytest.approx(
            unbroken.certificate.primal, rel=10 * pairing.tight_gap
        )
    else:
        assert np.array_equal(resumed.w, unbroken.w)
