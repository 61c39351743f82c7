"""Every problem scores outputs in memory, lists its errors, and can be resampled."""

import json

import numpy as np
import pytest

from conformance.cases import Pairing, problem_names
from svmstruct_py import evaluate


@pytest.fixture(params=problem_names())
def pairing(request):
    return Pairing(request.param, "svm")


def test_an_example_that_counts_twice_scores_as_two(pairing):
    model, (inputs, gold) = pairing.train(), zip(*pairing.sample.examples, strict=True)
    weak = type(model)(model.batch, -model.w, model.certificate, model.training)
    found, times = weak.predict(inputs), np.arange(len(gold)) % 3 + 1
    rows = np.repeat(np.arange(len(gold)), times)
    repeated = evaluate([gold[row] for row in rows], [found[row] for row in rows], model)
    resampled = model.batch.evaluate_outputs(gold, found).examples.measures(times)
    assert resampled == pytest.approx({name: repeated[name] for name in resampled})
    errors = evaluate(gold, found, pairing.problem, errors=True)["errors"]
    assert errors
    assert all(1 <= error["example"] <= len(gold) for error in errors)
    assert evaluate(gold, gold, pairing.problem, errors=True)["errors"] == []


def test_python_gives_what_the_command_prints(pairing, cli, write):
    pairing.train(train := write("train", pairing.sample.text)).save("model")
    named = "--problem", pairing.problem
    cli("classify", *named, train, "model", "found")
    printed = cli("evaluate", *named, "--json", "--errors", train, "found").stdout
    assert json.loads(printed) == evaluate(train, "found", pairing.problem, errors=True)
