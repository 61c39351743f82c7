"""The workers' sums, with threads for workers."""

import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from svmstruct_py.training.distributed.team import Team, Vector


def on_each(size, work):
    boxes = {(a, b): queue.Queue() for a in range(size) for b in range(size)}

    def member(rank):
        def post(other, number, data):
            boxes[rank, other].put(data)

        team = Team(rank, size, post, lambda other, number: boxes[other, rank].get(timeout=20))
        return work(team), team.n_bytes

    with ThreadPoolExecutor(size) as threads:
        found = list(threads.map(member, range(size)))
    assert all(box.empty() for box in boxes.values())
    return zip(*found, strict=True)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 7, 12])
def test_every_worker_counts_once_and_all_get_the_same_bits(size):
    rng = np.random.default_rng(size)
    rows = rng.normal(size=(size, 50)) * (rng.random((size, 50)) < 0.3)

    def work(team):
        told, own = team.spread(f"from {team.rank}"), (Vector(rows[team.rank]), 2**team.rank)
        return told, team.total(own), team.collect(own)

    found, _ = on_each(size, work)
    for vector, count in (found[0][1], found[0][2]):
        assert vector.values == pytest.approx(rows.sum(axis=0))
        assert count == 2**size - 1
    for told, (vector, count), _ in found:
        assert (told, count) == ("from 0", 2**size - 1)
        assert np.array_equal(vector.values, found[0][1][0].values)


@pytest.mark.parametrize("method", ["total", "collect", "spread"])
def test_traffic_grows_with_the_logarithm_and_leaves_zeros_out(method):
    vector = Vector(np.append(np.ones(1000), np.zeros(99_000)))
    most = [max(list(on_each(n, lambda team: getattr(team, method)(vector)))[1]) for n in (2, 16)]
    assert most[0] < 2 * 13 * 1000
    assert most[1] <= 4 * most[0]
