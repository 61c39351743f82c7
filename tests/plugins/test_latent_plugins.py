"""Plug-ins with latent variables."""

import json

import numpy as np
import pytest

from support import EXAMPLES, reference
from svmstruct_py import Constraint, HookError, Problem, UsageError, learn

pytestmark = pytest.mark.usefixtures("few_passes")
MOTIFS = EXAMPLES / "motifs"
INFER = "infer_latent_variables"
OUTPUTS = [(y, h) for y in range(2) for h in range(2)]
RNG = np.random.default_rng(0)
DATA = [(RNG.normal(size=(2, 2)).round(2), k % 2) for k in range(10)]


class Hidden(Problem):
    """Each class scores the better of two vectors."""

    size_psi = 4

    def psi(self, x, y):
        return np.outer(np.eye(2)[y[0]], x[y[1]]).ravel()

    def loss(self, y, candidate):
        return float(y != candidate[0])

    def classify(self, x, w):
        return max(OUTPUTS, key=lambda z: w @ self.psi(x, z))

    def find_most_violated_constraint(self, x, y, w):
        return max(OUTPUTS, key=lambda z: self.loss(y, z) + w @ self.psi(x, z))

    def infer_latent_variables(self, x, y, w):
        return max([(y, 0), (y, 1)], key=lambda z: w @ self.psi(x, z))


def constraints_at(w):
    own = Hidden()
    return [
        (k, own.psi(x, own.infer_latent_variables(x, y, w)) - own.psi(x, z), own.loss(y, z))
        for k, (x, y) in enumerate(DATA)
        for z in OUTPUTS
    ]


@pytest.mark.parametrize("options", [{}, {"solver": "1-slack"}, {"max_iterations": 1}], ids=str)
def test_the_bounds_are_for_the_latent_variables_that_the_model_prefers(options):
    model = learn(DATA, Hidden, c=10, gap=1e-3, **options)
    constraints, found = constraints_at(model.w), model.certificate
    assert (found.kind, found.converged) == ("local", "max_iterations" not in options)
    assert found.primal == pytest.approx(reference.primal(model.w, constraints, 1))
    assert found.dual <= reference.primal(reference.solve(constraints, 1), constraints, 1) + 1e-7
    assert not found.converged or found.dual >= found.primal * (1 - 1e-3)
    first = constraints_at(np.zeros(4))
    assert found.primal < reference.primal(reference.solve(first, 1), first, 1) or options


def test_every_round_keeps_to_constraints_and_bounds():
    class Kept(Hidden):
        def weight_bounds(self):
            return -0.05, 1

        def initial_constraints(self, examples):
            return [Constraint({0: 1, 1: 1}, 0.4, hard=True)]

    w = learn(DATA, Kept, c=10).w
    assert w.min() >= -0.05
    assert w[0] + w[1] >= 0.4 - 1e-9


def test_a_completion_must_have_no_loss_and_be_the_best():
    class Lossy(Hidden):
        def infer_latent_variables(self, x, y, w):
            return self.classify(x, w) if w.any() else (y, 0)

    class Worst(Hidden):
        def infer_latent_variables(self, x, y, w):
            return super().infer_latent_variables(x, y, -w)

    with pytest.raises(HookError, match=r"gives 1, not 0, for true output \d+ with its latent"):
        learn(DATA, Lossy, c=10)
    with pytest.raises(HookError, match=f"{INFER} missed the best latent variables of example"):
        learn(DATA, Worst, c=10)
    model = learn(DATA, type("Rough", (Worst,), {"exact": False}), c=10)
    assert model.certificate.kind == "local estimate"


@pytest.mark.parametrize("options", [{"method": "crf"}, {"rescaling": "slack"}])
def test_what_cannot_take_latent_variables_refuses_them(options):
    with pytest.raises(UsageError, match="latent"):
        learn(DATA, Hidden, **options)


@pytest.mark.parametrize("method", ["svm", "perceptron"])
def test_the_example_finds_its_motif(method, cli):
    named = "--problem", MOTIFS / "motif.py"
    cli("learn", *named, "--method", method, MOTIFS / "train.txt", "model")
    cli("classify", *named, MOTIFS / "test.txt", "model", "found")
    scores = cli("evaluate", "--json", *named, MOTIFS / "test.txt", "found").stdout
    assert json.loads(scores)["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("new", "told"),
    [
        ("self.best_start(x, w)[0] if y > 0 else ABSENT", "ok      "),
        ("(1, 0) if y > 0 else ABSENT", "wrong   "),
        ("self.classify(x, w)", "wrong   "),
    ],
)
def test_check_tries_the_completions(new, told, cli, write):
    code = (MOTIFS / "motif.py").read_text()
    plugin = write("p.py", code.replace("self.best_start(x, w)[0] if y > 0 else ABSENT", new))
    arguments = "--problem", plugin, "--examples", 6, MOTIFS / "train.txt"
    found = cli("check", *arguments, status=int("wrong" in told)).stdout
    assert f"{told}{INFER}:" in found
    assert found.count("wrong") == int("wrong" in told)


def test_a_run_that_is_cut_short_in_any_round_goes_on_from_its_checkpoint(write):
    options = {"c": 10, "gap": 1e-3, "checkpoint": "saved"}
    whole = learn(DATA, Hidden, c=10, gap=1e-3).certificate
    for limit in range(1, 3 * whole.iterations):
        model = learn(DATA, Hidden, max_iterations=limit, **options)
        assert model.certificate.primal == pytest.approx(
            reference.primal(model.w, constraints_at(model.w), 1)
        )
        if model.certificate.converged:
            break
    assert model.resumed_from_iteration == limit - 1 > 1
    assert model.certificate.primal == pytest.approx(whole.primal, rel=2e-3)
