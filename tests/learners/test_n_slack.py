"""Packing and damping change how fast n-slack runs, and not what it finds."""

import numpy as np
import pytest

from support import EXAMPLES, reference
from support.optima import assert_optimal, train
from support.reference import RULES, Chain, random_classes, random_sequences
from svmstruct_py import learn
from svmstruct_py.cython_ext.solvers import packed_blocks
from svmstruct_py.learners.svm import n_slack, proximal

ALWAYS, NEVER = 2**30, 0
RECIPES = EXAMPLES / "recipes" / "train.conll"


@pytest.mark.parametrize("rule", RULES)
def test_packed_passes_reach_the_reference_optimum(rule, monkeypatch):
    monkeypatch.setattr(proximal, "PACKED_BYTES", ALWAYS)
    examples = random_sequences(np.random.default_rng(3), 8)
    model = train(examples, "sequence", "n-slack", rule, c=6, emission_order=1)
    constraints = reference.all_constraints(Chain(3, 3, 1, 1), examples, *rule)
    assert_optimal(model, constraints, 6 / 8, rule[1])


@pytest.mark.parametrize(
    ("data", "problem", "options"),
    [
        (RECIPES, "sequence", {}),
        (RECIPES, "sequence", {"emission_order": 1, "squared_slacks": True}),
        (random_sequences(np.random.default_rng(0), 200, 40, longest=9), "sequence", {}),
        (EXAMPLES / "sentences" / "train.mrg", "parse", {}),
    ],
    ids=["words", "two-tables", "values", "trees"],
)
def test_packing_changes_no_weight(data, problem, options, monkeypatch):
    """But for the rounding that dropped constraints leave behind, which packing clears."""
    monkeypatch.setattr(n_slack, "CHEAP_BYTES", 0)
    monkeypatch.setattr(packed_blocks, "LEAST_WORDS", 10)
    models = []
    for most, threads in [(NEVER, 1), (ALWAYS, 1), (ALWAYS, 3)]:
        monkeypatch.setattr(proximal, "PACKED_BYTES", most)
        models.append(learn(data, problem, max_iterations=1, threads=threads, **options))
    plain, packed, shared = models
    assert np.count_nonzero(plain.w) > 100
    assert np.array_equal(packed.w, shared.w)
    assert np.allclose(packed.w, plain.w, rtol=0, atol=1e-12)
    assert packed.certificate.dual == pytest.approx(plain.certificate.dual)


def test_damping_saves_iterations_where_examples_overlap(monkeypatch):
    monkeypatch.setattr(n_slack, "CHEAP_BYTES", 0)
    examples = [(x + 2, y) for x, y in random_classes(np.random.default_rng(0), 600, 8, 4)]
    damped = learn(examples, "multiclass", solver="n-slack", c=3e4).certificate
    monkeypatch.setattr(proximal, "FIRST_DAMPING", 1)
    monkeypatch.setattr(proximal, "MOST_DAMPING", 1)
    plain = learn(examples, "multiclass", solver="n-slack", c=3e4).certificate
    assert damped.converged
    assert 2 * damped.iterations < plain.iterations
    assert max(damped.dual, plain.dual) <= min(damped.primal, plain.primal)
