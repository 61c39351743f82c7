"""Batch hooks give what the hooks for one example do, in few calls."""

import numpy as np
import pytest
from scipy import sparse

from support import EXAMPLES, reference
from support.optima import assert_optimal
from svmstruct_py import Constraint, HookError, Problem, learn, registry
from svmstruct_py.plugins.batches import as_batch

pytestmark = pytest.mark.usefixtures("few_passes")
FILE = EXAMPLES / "glyphs" / "classifier.py"
BATCHED = registry.find_problem(f"{FILE}:Batched")
PLAIN = BATCHED.__base__
DATA = reference.random_classes(np.random.default_rng(0), 60)
SEARCH = "find_most_violated_constraint"
SINGLES = ("psi", "loss", "classify", SEARCH)


def variant(**hooks):
    return type("Variant", (BATCHED,), hooks)


def train(problem, **options):
    return learn(DATA, problem, features=3, **{"c": 10, "max_iterations": 1} | options)


def dense(self, xs, ys):
    return np.array([PLAIN.psi(self, x, y) for x, y in zip(xs, ys, strict=True)])


VARIANTS = {
    "both": {},
    "batches alone": {name: getattr(Problem, name) for name in SINGLES},
    "the search alone": {"psi_batch": Problem.psi_batch, "loss_batch": Problem.loss_batch},
    "all but the search": {f"{SEARCH}_batch": getattr(Problem, f"{SEARCH}_batch")},
    "dense": {"psi_batch": dense},
    "sparse": {"psi_batch": lambda *given: sparse.coo_array(dense(*given))},
    "dicts": {"psi_batch": lambda *given: [dict(enumerate(row)) for row in dense(*given)]},
}


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize(
    "options", [{"solver": "1-slack", "max_iterations": 9}, {"method": "perceptron", "c": None}]
)
def test_any_mix_of_hooks_gives_the_same_model(name, options):
    found, expected = train(variant(**VARIANTS[name]), **options), train(PLAIN, **options)
    assert found.w == pytest.approx(expected.w)
    inputs = [x for x, _ in DATA]
    assert found.predict(inputs) == expected.predict(inputs)
    assert type(found.predict(inputs)[0]) is int


def test_n_slack_reaches_the_optimum_and_asks_for_many_examples_at_once():
    sizes = []

    def search(self, xs, ys, w):
        sizes.append(len(xs))
        return getattr(BATCHED, f"{SEARCH}_batch")(self, xs, ys, w)

    hooks = {f"{SEARCH}_batch": search, "initial_constraints": lambda *_: [Constraint({0: 1}, -99)]}
    model = train(variant(**hooks), gap=1e-6, max_iterations=None)
    model.problem.outputs = lambda _: range(3)
    constraints = reference.all_constraints(model.problem, DATA)
    assert_optimal(model, constraints, 10 / 60)
    assert sizes[-4:] == [16, 16, 16, 12]


def test_a_batch_is_an_array_only_if_its_items_are_alike():
    assert as_batch([1, 2.5]).tolist() == [1, 2.5]
    assert as_batch([np.zeros(2), np.ones(2)]).shape == (2, 2)
    for items in (["a", "b"], [(1, 2), (3, 4)], [np.zeros(2), np.zeros(3)]):
        assert type(as_batch(items)) is list


@pytest.mark.parametrize(
    ("hook", "result", "told"),
    [
        ("loss_batch", lambda n: 0.0, "one result for each"),
        ("loss_batch", lambda n: np.full(n, np.nan), "a finite number"),
        ("psi_batch", lambda n: np.ones((n + 1, 9)), "one result for each"),
        ("psi_batch", lambda n: np.ones((n, 8)), "its shape is"),
        ("psi_batch", lambda n: (np.full((n, 1), 9), np.ones((n, 1))), "out of the range"),
        (f"{SEARCH}_batch", lambda n: [None] * n, "returned None"),
        (f"{SEARCH}_batch", lambda n: 3, "raised TypeError"),
        (f"{SEARCH}_batch", lambda n: np.zeros(n, int), "missed"),
    ],
)
def test_a_faulty_batch_names_its_hook(hook, result, told):
    with pytest.raises(HookError, match=f"hook {hook} .*{told}"):
        train(variant(**{hook: lambda self, batch, *_: result(len(batch))}))


@pytest.mark.parametrize(
    ("hook", "old", "new"),
    [
        (None, "", ""),
        ("psi_batch", "np.arange(self.shape[1]), xs", "np.arange(self.shape[1]), xs[::-1]"),
        ("loss_batch", "(ys != candidates)", "(ys != candidates[0])"),
        ("classify_batch", "argmax(xs @", "argmax(xs[::-1] @"),
        (f"{SEARCH}_batch", "scores[np.arange(len(ys)), ys] -=", "scores[:, ys] -="),
    ],
)
def test_check_holds_a_batch_against_single_examples(hook, old, new, cli, write):
    plugin = write("p.py", FILE.read_text().replace(old, new))
    arguments = "--problem", plugin, "--examples", 8, FILE.with_name("train.dat")
    lines = cli("check", *arguments, status=int(hook is not None)).stdout.splitlines()
    assert sum("_batch: " in line for line in lines) == 4
    wrong = [line.split()[1] for line in lines if line.startswith("wrong")]
    assert wrong == ([f"{hook}:"] if hook else [])
