"""Shrinking a model to a size."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from support import EXAMPLES
from svmstruct_py import InputError, UsageError, learn, load, named_weights, shrink
from svmstruct_py.inspection.shrinking import n_bytes_of, size_of

TRAIN, TEST = (EXAMPLES / "recipes" / f"{name}.conll" for name in ("train", "test"))


@cache
def tagger():
    return learn(TRAIN, max_iterations=3, threads=1)


def by_name(model):
    return {tuple(name): weight for *name, weight in named_weights(model)}


@pytest.mark.parametrize("share", [0.9, 0.3, 0.2])
def test_the_strong_weights_stay_under_their_names(share):
    before, limit = by_name(tagger()), int(share * size_of(tagger()))
    after = by_name(small := shrink(tagger(), limit))
    assert size_of(small) <= limit
    assert after == pytest.approx({name: before[name] for name in after}, rel=1e-3, abs=1e-7)
    if dropped := [abs(before[name]) for name in before.keys() - after.keys()]:
        assert size_of(small) > 0.9 * limit
        assert 2 * np.mean(dropped) < np.abs(list(after.values())).mean()
    assert bool(dropped) == (share < 0.9)
    assert small.certificate.kind == "none"
    assert by_name(tagger()) == before


@pytest.mark.parametrize("path", ["sentences/train.mrg", "stories/train.conll", "shapes/train.dat"])
def test_other_problems_shrink_too(path, tmp_path):
    model = learn(EXAMPLES / path, max_iterations=1, threads=1)
    shrink(model, limit := size_of(model) - 20).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size <= limit
    assert size_of(model) == limit + 20
    before, after = by_name(model), by_name(load(tmp_path / "model"))
    assert after == pytest.approx({name: before[name] for name in after}, rel=1e-3, abs=1e-7)
    assert after


def test_the_command_shows_the_cost(cli):
    tagger().save("model")
    lines = cli(
        "shrink", "--size", "6k", "--validation", TEST, "model", "small"
    ).stdout.splitlines()
    table = {line.split()[0]: line.split()[1:] for line in lines}
    assert table["bytes"] == [f"{Path(name).stat().st_size:,}" for name in ("model", "small")]
    for name, shown in zip(("model", "small"), table["f1"], strict=True):
        cli("classify", TEST, name, "predictions")
        assert ["f1", shown] in map(
            str.split, cli("evaluate", TEST, "predictions").stdout.split("\n")
        )
    assert "still takes" in cli("shrink", "--size", "100", "model", "small", status=1).stderr
    cli("shrink", "--size", "6k", "model", "model", status=1)


def test_what_cannot_shrink_is_refused():
    assert shrink(tagger(), "1 GB") is tagger()
    for options, words in ({"kernel": "rbf"}, "kernel"), ({"method": "generative"}, "log-prob"):
        with pytest.raises(InputError, match=words):
            shrink(learn([({1: 1}, 1), ({2: 1}, 2)], "multiclass", **options), 500)


def test_sizes_have_units():
    assert list(map(n_bytes_of, [12, 2e6, "1.5MB", "2 KiB", "3k"])) == [12, 2e6, 1.5e6, 2048, 3000]
    with pytest.raises(UsageError, match="such as 500k"):
        n_bytes_of("1,5 MB")
