"""The fuzzer's targets on their seeds, with neither the fuzzer nor the sanitizers."""

import random

import pytest

from fuzz import cases, container
from fuzz.targets import TARGETS, saved
from svmstruct_py import Error, registry


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_are_accepted_and_junk_is_refused(name):
    target = TARGETS[name]
    seeds = [bytes(seed) for seed in target.seeds()]
    assert seeds
    assert max(map(len, seeds)) <= target.longest
    for seed in seeds:
        target.run(seed)
    with pytest.raises(Error):
        target.run(seeds[-1][:3] + b"\0junk")


def test_every_problem_has_a_case():
    assert {case.problem for case in cases.ALL_CASES} == set(registry.PROBLEMS)


def test_most_mutations_of_a_model_keep_its_structure():
    content, rng = saved(cases.BINARY.model), random.Random(0)
    content = container.join(*container.split(content))  # whose arrays are no longer narrow
    assert container.join(*container.split(content)) == content
    changed = {container.mutate(content, rng) for _ in range(100)} - {None, content}
    assert len(changed) > 50
