"""The outer loop over latent outputs."""

from dataclasses import replace

import numpy as np
import pytest

from support import EXAMPLES, reference
from svmstruct_py import Source, learn
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.inference.plugin.callback_oracle import CallbackOracle
from svmstruct_py.learners.svm import n_slack
from svmstruct_py.problems.cluster.files import read_training
from svmstruct_py.training import solving
from svmstruct_py.training.plan import Plan

pytestmark = pytest.mark.usefixtures("few_passes")
CONTACTS = EXAMPLES / "contacts" / "train.pairs"


def rounds(lengths, max_iterations=None):
    """Round k has the one constraint lengths[k] * w >= 1, so its optimum is 1 / 2 lengths[k]²."""

    def task(k):
        def find(_example, _w):
            return 1.0, np.array([0]), np.array([lengths[k]], float)

        oracle = CallbackOracle(find, 1, 1, Violation())
        plain = Task(oracle, np.ones(1), Scale(1, 1))
        return replace(plain, impute=lambda _: task(k + 1) if k + 1 < len(lengths) else None)

    plan = Plan.of("svm", 100.0, Stopping(max_iterations=max_iterations))
    solution = solving.solve(task(0), plan, Pool(1))
    assert solution.certificate.kind == "local"
    return 1 / solution.w[0], solution.certificate.converged


@pytest.mark.parametrize(
    ("lengths", "max_iterations", "expected"),
    [
        ([1, 2, 3], None, (3, True)),
        ([1, 2, 2.001, 9], None, (2, True)),
        ([1, 2, 3], 1, (1, False)),
        (range(1, 7), None, (4, False)),
        (range(1, 7), 1000, (6, True)),
    ],
)
def test_rounds_end_when_one_gains_too_little(lengths, max_iterations, expected, monkeypatch):
    monkeypatch.setattr("svmstruct_py.training.rounds.MAX_ROUNDS", 4)
    assert rounds(lengths, max_iterations) == pytest.approx(expected, rel=0.006)


def latent_constraints(model):
    """Return each item's constraints, under the true antecedent that the model prefers."""
    data, constraints = read_training(Source(CONTACTS)), []
    constant, size = model.problem.get_state()["constant"], len(model.w)
    for number, (x, truth) in enumerate(zip(data.inputs, data.truths, strict=True)):
        rows = [[row.get(k, 0) for k in range(1, size)] + [constant] for row in x.vectors.tolist()]
        for item in range(len(truth)):
            own = np.array(rows)[x.ends[:, 1] == item]
            is_right = truth[x.ends[x.ends[:, 1] == item, 0]] == truth[item]
            held = max(own[is_right], key=model.w.__matmul__, default=np.zeros(size))
            wrong = [*own[~is_right], *[np.zeros(size)] * bool(is_right.any())]
            constraints += [((number, item), held - row, 1.0) for row in wrong]
    slacks = {key: k for k, key in enumerate(dict.fromkeys(key for key, *_ in constraints))}
    return [(slacks[key], *rest) for key, *rest in constraints], len(data)


@pytest.mark.parametrize(
    "options",
    [{"gap": 0.2}, {"gap": 1e-4}, {"solver": "1-slack"}, {"max_iterations": 1}, {"max_time": 1e-9}],
    ids=str,
)
def test_the_bounds_are_those_of_the_latent_outputs_that_the_model_prefers(options):
    model = learn(CONTACTS, search="tree", c=24, **options)
    (constraints, n), found = latent_constraints(model), model.certificate
    assert found.primal == pytest.approx(reference.primal(model.w, constraints, 24 / n, False))
    best = reference.solve(constraints, 24 / n, False)
    assert found.dual <= reference.primal(best, constraints, 24 / n, False) * (1 + 1e-9)
    assert found.converged == (not options.keys() & {"max_iterations", "max_time"})
    if found.converged:
        assert found.primal - found.dual <= options.get("gap", 0.01) * found.primal


def test_an_unfinished_run_claims_no_bound_on_the_optimum(caplog):
    learn(CONTACTS, search="tree", c=24, gap=1e-9, max_iterations=1)
    assert "the objective is" in caplog.text
    assert "optimum" not in caplog.text


def test_a_round_keeps_the_constraints_that_still_hold(monkeypatch):
    counts, filtered = [], n_slack.still_valid

    def counting(sets, changed):
        kept = filtered(sets, changed)
        counts.append((len(sets["blocks"]), len(kept["blocks"]), len(changed)))
        return kept

    monkeypatch.setattr(n_slack, "still_valid", counting)
    learn(CONTACTS, search="tree", c=24, gap=1e-4)
    assert counts
    assert all(0 < kept <= before for before, kept, _ in counts)
    assert any(kept < before for before, kept, _ in counts)


def test_a_start_from_a_model_takes_its_latent_outputs():
    first = learn(CONTACTS, search="tree", c=24, gap=1e-4)
    again = learn(CONTACTS, search="tree", c=24, gap=1e-4, init=first)
    assert again.certificate.primal <= first.certificate.primal * (1 + 1e-9)
    assert again.trace[0].primal <= first.certificate.primal * (1 + 1e-9)


def test_the_trace_counts_on():
    model = learn(CONTACTS, search="tree", c=24, gap=1e-7)
    assert [s.iteration for s in model.trace] == list(range(1, model.certificate.iterations + 1))
    assert sorted(model.trace, key=lambda step: step.seconds) == list(model.trace)
