"""Fitting on the merged statistics of shards is fitting on the whole, for every problem."""

import copy
from dataclasses import astuple
from itertools import starmap
from types import SimpleNamespace

import numpy as np
import pytest

from conformance.samples import graph
from support import EXAMPLES
from support.outside import GRADES, REVIEWS
from support.tasks import TASKS, Task
from svmstruct_py import InputError, Source, registry
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.core.statistics import Counts, Distinct, First, Greatest, Mean, merge
from svmstruct_py.training.distributed.recipe import Recipe
from svmstruct_py.training.distributed.shard import Order, Shard
from svmstruct_py.training.distributed.splitting import Files, split
from svmstruct_py.training.stages import train_stage

IN_PROCESS = SimpleNamespace(map=starmap)
DATA = TASKS | {
    "grids": Task("graph", graph.text, ""),
    "treebank": Task("dependency", (EXAMPLES / "errands/test.conllu").read_text(), ""),
    "outside": Task(GRADES, REVIEWS, ""),
    "plug-in": Task(
        EXAMPLES / "compounds/splitter.py", (EXAMPLES / "compounds/train.txt").read_text(), ""
    ),
}
AUTO, LOW_RANK = {"scale": "auto", "bias_value": "auto"}, {"kernel": "rbf", "low_rank": 8}
CASES = [
    *((name, {}) for name in DATA if name != "regression"),
    ("binary", AUTO),
    ("binary", {"bias_value": "auto"}),
    ("binary", LOW_RANK),
    ("bags", AUTO),
    ("grids", AUTO | {"bias": "auto", "class_weights": "balanced"}),
    ("multiclass", AUTO | {"bias": "auto"}),
    ("multiclass", {"kernel": "polynomial", "low_rank": 5, "basis": "spaced"}),
    ("columns", {"min_count": 2}),
    ("multilabel", AUTO | {"pairs": "tree", "loss": "f1"}),
    ("rank", {"scale": "standard", "loss": "swapped-fraction"}),
    ("regression", {"bias": "none", "tube": "auto", "scale": "auto"}),
    ("svmhmm", {"scale": "standard", "emission_order": 1}),
    ("conll", {"template": str(EXAMPLES / "recipes/window.template"), "min_count": 2}),
    ("conll", {"vectors": str(EXAMPLES / "recipes/words.vec")}),
    ("trees", {"loss": "f1", "max_length": 8}),
    ("pairs", {"scale": "standard", "loss": "muc"}),
]


def created(name, settings):
    needed = graph.settings if name == "grids" else {}
    return registry.create(registry.find_problem(DATA[name].problem), needed | settings)


def in_shards(problem, path, n_shards):
    """Return the shards, fitted and bound, and the statistics that were merged."""
    recipe, merged = Recipe.of(problem), []
    parts = split(IN_PROCESS, recipe, Files.of(Source(path)), n_shards)
    shards = [
        Shard(k, Order(recipe, part, Purpose(train_stage=train_stage)))
        for k, part in enumerate(parts)
    ]
    while isinstance(shards[0].pending, bytes):
        merged.append(shards[0].merge([shard.pending for shard in shards]))
        for shard in shards:
            shard.advance(merged)
    return shards, merged


def names(problem):
    return [(block.name, sorted(block.rows)) for block in problem.weight_blocks()]


def test_every_problem_has_a_case():
    assert {DATA[name].problem for name, _ in CASES} >= set(registry.PROBLEMS)


@pytest.mark.parametrize("n_shards", [2, 3])
@pytest.mark.parametrize(("name", "settings"), CASES)
def test_shards_fit_as_the_whole_does(write, name, settings, n_shards):
    path, whole = write("train", DATA[name].train), created(name, settings)
    data = whole.fit_alone(
        whole.read(Source(path), Pool(1)), Purpose(train_stage=train_stage), Pool(1)
    )
    scale = whole.bind(data, Purpose()).scale
    shards, _ = in_shards(created(name, settings), path, n_shards)
    assert len(shards) == n_shards
    for shard in shards:
        problem = shard.problem
        assert astuple(shard.task.scale) == pytest.approx(astuple(scale), rel=1e-8)
        assert (str(problem.summary), problem.settings) == (str(whole.summary), whole.settings)
        assert (problem.size_psi, names(problem)) == (whole.size_psi, names(whole))
        np.testing.assert_equal(problem.get_state(), shards[0].problem.get_state())


@pytest.mark.parametrize(
    ("name", "capability"),
    [(name, each) for name in DATA for each in Capability if not created(name, {}).lacks(each)],
)
def test_a_problem_binds_what_it_offers_and_is_unchanged(write, name, capability):
    problem, purpose = created(name, {}), Purpose(capability, train_stage=train_stage)
    examples = problem.read(Source(write("train", DATA[name].train.replace(":-", ":"))), Pool(1))
    data = problem.fit_alone(examples, purpose, Pool(1))
    before = copy.deepcopy((problem.get_state(), problem.settings, problem.size_psi))
    problem.bind(data, purpose)
    np.testing.assert_equal((problem.get_state(), problem.settings, problem.size_psi), before)


def test_a_lost_shard_is_rebuilt_from_the_merged_statistics(write):
    shards, merged = in_shards(created("conll", {}), write("train", DATA["conll"].train), 2)
    again = Shard(1, shards[1].order)
    again.advance(merged)
    assert again.pending == shards[1].pending
    np.testing.assert_equal(again.problem.get_state(), shards[1].problem.get_state())


def test_a_mistyped_label_is_judged_by_all_shards_and_has_its_line(write):
    problem = created("multiclass", {})
    problem.is_inferred = True
    with pytest.raises(InputError, match='train:91: only this line has the label "11"'):
        in_shards(problem, write("train", "1 1:1\n" * 50 + "-1 2:1\n" * 40 + "11 1:1\n"), 3)


def test_values_merge_by_their_kind():
    def part(numbers):
        own = Distinct(numbers), Greatest(max(numbers)), First(numbers[0]), Mean.of(numbers)
        return *own, dict.fromkeys(numbers, 1), Counts.of(np.array(numbers)), None

    *merged, counts, nothing = merge([part([3, 1]), part([8, 3])])
    assert merged == [[3, 1, 8], (8,), (3,), (15, 4), {3: 2, 1: 1, 8: 1}]
    assert (counts.keys.tolist(), counts.counts.tolist(), nothing) == ([1, 3, 8], [1, 2, 1], None)
    with pytest.raises(TypeError, match="list cannot be merged"):
        merge([[1], [2]])
