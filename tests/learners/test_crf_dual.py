"""The CRF's dual ascent, against L-BFGS, whose objective is checked by enumeration elsewhere."""

import numpy as np
import pytest

from support import reference
from svmstruct_py import InputError, learn
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.data_formats.models.checkpoint_file import read_checkpoint, write_checkpoint
from svmstruct_py.learners.crf import sdca
from svmstruct_py.learners.crf.lbfgs import Lbfgs
from svmstruct_py.learners.crf.posterior import NegativeLogPosterior
from svmstruct_py.problems.binary import BinaryProblem
from svmstruct_py.problems.multiclass.problem import MulticlassProblem
from svmstruct_py.problems.multilabel import MultilabelProblem
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.training.fitting import prepare


@pytest.fixture(autouse=True)
def even_for_small_data(monkeypatch, write):
    monkeypatch.setattr(sdca, "FEWEST_EXAMPLES", 0)
    monkeypatch.setattr(sdca, "FEWEST_PRODUCTS", 0)


def sentences(rng):
    """Words of all frequencies, so that some are damped, some dense and some rare."""
    words = [np.minimum(rng.zipf(1.3, rng.integers(1, 7)), 300) for _ in range(80)]
    return [([f"w{k}" for k in x], (x + (rng.random(len(x)) < 0.2)) % 5) for x in words]


def label_sets(rng):
    return [
        (x, np.flatnonzero(x + rng.normal(size=4) > 0).tolist()) for x in rng.normal(size=(60, 4))
    ]


def objective_of(problem, examples, c, pool, costs=1):
    task = prepare(problem, examples, Purpose(Capability.LIKELIHOOD), pool)
    task.costs = task.costs * costs
    return NegativeLogPosterior(task, c, pool)


def optimum(objective):
    search = Lbfgs(objective, objective.curvatures, np.zeros(len(objective.curvatures)))
    while search.value - search.bound > 1e-10 * search.value and search.step():
        pass
    return search.value


def assert_converges(dual, objective):
    best = optimum(objective)
    while dual.value - dual.bound > 1e-4 * best:
        assert dual.step(lambda *_: False)
        assert dual.value == pytest.approx(objective(dual.x)[0], rel=1e-11)
        assert dual.bound <= best * (1 + 1e-11)
        offset, v = dual.lower_model()
        for z in (dual.x, v, 2 * v, 0 * v):
            assert offset - v @ z + z @ z / 2 <= objective(z)[0] * (1 + 1e-11)


@pytest.mark.parametrize(
    ("problem", "make"),
    [
        (SequenceProblem(transition_order=0), sentences),
        (SequenceProblem(support="seen"), sentences),
        (SequenceProblem(support="frequent"), sentences),
        (SequenceProblem(transition_order=2), lambda rng: reference.random_sequences(rng, 60)),
        (MulticlassProblem(), lambda rng: [(rng.normal(size=70) / 8, k % 35) for k in range(60)]),
        (BinaryProblem(bias_value=5), lambda rng: reference.random_classes(rng, 60, n_labels=2)),
        (MultilabelProblem(bias_value=2), label_sets),
        (MultilabelProblem(pairs="tree"), label_sets),
    ],
)
def test_the_bounds_are_true_and_meet(problem, make):
    examples = make(np.random.default_rng(0))
    with Pool(2) as pool:
        objective = objective_of(problem, examples, 10, pool, np.arange(len(examples)) % 4)
        assert sdca.suits(objective)
        assert_converges(sdca.Sdca(objective), objective)


def test_rare_features_keep_their_values():
    rng = np.random.default_rng(0)
    examples = [
        ([{int(word[1:]): rng.normal(), 0: 1.0} for word in x], y) for x, y in sentences(rng)
    ]
    objective = objective_of(SequenceProblem(support="seen"), examples, 40, Pool(1))
    assert_converges(sdca.Sdca(objective), objective)


@pytest.mark.parametrize("growth", [0.5, 3])
def test_a_state_for_another_c_gives_true_bounds(growth):
    examples = sentences(np.random.default_rng(0))
    first, second = (objective_of(SequenceProblem(), examples, c, Pool(1)) for c in (5, 5 * growth))
    (earlier := sdca.Sdca(first)).step(lambda *_: False)
    (dual := sdca.Sdca(second)).restore(earlier.state(), growth)
    assert_converges(dual, second)


def run(**options):
    examples = sentences(np.random.default_rng(0))
    return learn(examples, "sequence", method="crf", **{"c": 40, "gap": 1e-5} | options)


def test_neither_threads_nor_a_pause_change_the_model():
    whole = run(threads=1, support="seen")
    run(threads=2, support="seen", max_iterations=1, checkpoint="saved")
    assert "marginals" in read_checkpoint("saved")["states"][""]["search"]
    resumed = run(threads=3, support="seen", checkpoint="saved")
    assert resumed.certificate.iterations > 1
    assert (resumed.w.tolist(), resumed.certificate) == (whole.w.tolist(), whole.certificate)


@pytest.mark.parametrize("options", [{"gap": 1e-14}, {"c": 1e6, "gap": 1e-3}], ids=str)
def test_lbfgs_finishes_what_dual_ascent_cannot(options, monkeypatch):
    monkeypatch.setattr(sdca, "SLOW", 0.5)
    model = run(checkpoint="saved", **options)
    assert "marginals" not in read_checkpoint("saved")["states"][""]["search"]
    monkeypatch.setattr(sdca, "FEWEST_EXAMPLES", 1000)
    alone = run(**options).certificate
    assert model.certificate.primal == pytest.approx(alone.primal, rel=options["gap"] + 1e-12)
    assert all(step.dual <= alone.primal * (1 + 1e-12) for step in model.trace)


def test_an_overflow_is_reported():
    examples = reference.random_classes(np.random.default_rng(0), 40)
    with pytest.raises(InputError, match="overflowed"):
        learn([(1e37 * x, y) for x, y in examples], "multiclass", method="crf", c=1e140)


def test_a_damaged_state_is_refused():
    run(max_iterations=1, checkpoint="saved")
    document = read_checkpoint("saved")
    for key, right in (state := document["states"][""]["search"]).items():
        state[key] = right[1:] if isinstance(right, np.ndarray) else "text"
        write_checkpoint("saved", document)
        with pytest.raises(InputError, match="damaged"):
            run(checkpoint="saved")
        state[key] = right
