"""The outer loop over latent outputs."""

from dataclasses import replace

import numpy as np
import pytest

from support import EXAMPLES
from svmstruct_py import Source, learn
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.inference.plugin.callback_oracle import CallbackOracle
from svmstruct_py.problems.cluster.files import read_training
from svmstruct_py.training import solving
from svmstruct_py.training.plan import Plan

CONTACTS = EXAMPLES / "contacts" / "train.pairs"


def rounds(lengths, max_iterations=None):
    """Round k has the one constraint lengths[k] * w >= 1, so its optimum is 1 / 2 lengths[k]²."""
    solved = set()

    def task(k):
        def find(_example, _w):
            solved.add(k)
            return 1.0, np.array([0]), np.array([lengths[k]], float)

        oracle = CallbackOracle(find, 1, 1, Violation())
        plain = Task(oracle, np.ones(1), Scale(1, 1))
        return replace(plain, impute=lambda _: task(k + 1) if k + 1 < len(lengths) else None)

    plan = Plan.of("svm", 100.0, Stopping(max_iterations=max_iterations))
    solution = solving.solve(task(0), plan, Pool(1))
    assert solution.certificate.kind == "local"
    return len(solved), 1 / solution.w[0], solution.certificate.converged


@pytest.mark.parametrize(
    ("lengths", "max_iterations", "expected"),
    [
        ([1, 2, 3], None, (3, 3, True)),
        ([1, 2, 2.001, 9], None, (3, 2.001, True)),
        ([1, 3, 2, 9], None, (3, 3, True)),
        ([1, 2, 3], 2, (2, 2, False)),
        (range(1, 41), None, (solving.MAX_ROUNDS, solving.MAX_ROUNDS, False)),
        (range(1, 41), 100, (40, 40, True)),
    ],
)
def test_rounds_end_and_keep_the_best(lengths, max_iterations, expected):
    assert rounds(lengths, max_iterations) == pytest.approx(expected)


def test_the_primal_is_the_latent_objective_and_the_trace_counts_on():
    model = learn(CONTACTS, search="tree", c=24, gap=1e-7)
    data, slack = read_training(Source(CONTACTS)), 0
    for x, truth in zip(data.inputs, data.truths, strict=True):
        scores = [sum(model.w[k - 1] * v for k, v in row.items()) for row in x.vectors.tolist()]
        scores = np.array(scores) + model.w[-1] * model.problem.get_state()["constant"]
        for item in range(len(truth)):
            own = x.ends[:, 1] == item
            is_right = truth[x.ends[own, 0]] == truth[item]
            right, wrong = scores[own][is_right].tolist(), scores[own][~is_right].tolist()
            slack += max(0, 1 + max(wrong + [0] * bool(right), default=-1) - max(right, default=0))
    objective = model.w @ model.w / 2 + 24 / len(data) * slack
    assert model.certificate.primal == pytest.approx(objective, rel=1e-5)
    assert [s.iteration for s in model.trace] == list(range(1, model.certificate.iterations + 1))
    assert sorted(model.trace, key=lambda step: step.seconds) == list(model.trace)
