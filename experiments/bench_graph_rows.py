"""The benchmark's rows for graphs. PYSTRUCT names an old Python that has pystruct and ad3."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from experiments.bench_setup import SVMSTRUCT, Bench, Result, Side
from experiments.measure import run

# pystruct's C, the number of training graphs, and the direction of the edges.
PYSTRUCT = {
    "snakes": (0.1, 200, "directed"),
    "cora": (0.01, 103, "symmetric"),
    "horses": (0.1, 164, "symmetric"),
}
PEER_SECONDS, SIDE, PATCH = 60, 1000, 20


def unpacked(bench: Bench, name: str) -> list[Path]:
    kinds = ("train.nodes", "train.edges", "test.nodes", "test.edges")
    return [bench.file(f"{name}/{name}.{kind}") for kind in kinds]


def with_flags(bench: Bench, name: str, flags: str) -> Side:
    unpacked(bench, name)
    return bench.learn_and_score(f"{name}/{name}.train.nodes", f"{name}/{name}.test.nodes", flags)


def without_options(bench: Bench, name: str) -> Result:
    return Result(with_flags(bench, name, ""), "", None)


def beside_pystruct(bench: Bench, name: str) -> Result:
    """The peer's time is the CPU time of `fit` alone. We stop at its gap."""
    (c, n_graphs, direction), peer, gap = PYSTRUCT[name], None, 0.01
    if python := os.environ.get("PYSTRUCT"):
        script, settings = (
            Path(__file__).with_name("pystruct_peer.py"),
            (c, direction, PEER_SECONDS),
        )
        theirs = run([python, script, *unpacked(bench, name), *map(str, settings)])
        told = json.loads(theirs.output)
        result = "accuracy {:.2f}; primal {primal:.6g}, dual {dual:.6g}"
        result = result.format(100 * told["accuracy"], **told)
        peer = Side(replace(theirs, seconds=told["seconds"]), result)
        gap = 1 - told["dual"] / told["primal"]
    flags = f"-c {c * n_graphs:g} --gap {gap} --direction {direction} --inference lp"
    return Result(with_flags(bench, name, flags), "pystruct", peer)


def large_grid(bench: Bench) -> Result:
    """`classify` on a quarter of a million nodes, and on a million. Time may grow as they do."""
    nodes, found = bench.scratch / "grid.nodes", bench.scratch / "predictions"
    write_grids(nodes, 10, 3 * PATCH)
    bench.learn(nodes, "--grid", f"{3 * PATCH}x{3 * PATCH}")

    def side(size: int) -> Side:
        write_grids(nodes, 1, size)
        flags = "--grid", f"{size}x{size}"
        ours = run([SVMSTRUCT, "classify", *flags, nodes, bench.scratch / "model", found])
        return Side(ours, bench.score(nodes, found))

    return Result(side(SIDE // 2), "4 times the nodes", side(SIDE))


def write_grids(path: Path, n_grids: int, size: int, n_labels: int = 2) -> None:
    """Labels come in square patches. A node's features mark its label, under as much noise."""
    rng = np.random.default_rng(size)
    patches = rng.integers(n_labels, size=(n_grids, size // PATCH, size // PATCH))
    labels = patches.repeat(PATCH, axis=1).repeat(PATCH, axis=2).ravel()
    features = np.eye(n_labels)[labels] + rng.normal(size=(len(labels), n_labels))
    table = np.column_stack([labels, np.arange(len(labels)) // size**2, features])
    np.savetxt(path, table, "%d qid:%d" + "".join(f" {k + 1}:%.2f" for k in range(n_labels)))


ROWS: dict[str, Callable[[Bench], Result]] = {
    **{name: partial(without_options, name=name) for name in PYSTRUCT},
    **{f"{name}-pystruct": partial(beside_pystruct, name=name) for name in PYSTRUCT},
    "large-grid": large_grid,
}
