"""The benchmark's rows for multilabel with thousands of labels."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from experiments.bench_setup import Bench, Result, Side
from experiments.measure import run

DELICIOUS = ("xmc/delicious_train.txt", "xmc/delicious_test.txt")
PEERS = {"omikuji": "omikuji", "napkinxc": "napkinXC"}
N_TEXTS, N_WORDS, N_TOPICS = 20_000, 150_000, 3000


def delicious(bench: Bench) -> Result:
    """The peer is the faster of two, whose times leave out Python's start."""
    ours, peers = bench.learn_and_score(*DELICIOUS, "", "precision_at_1"), {}
    for module in filter(find_spec, PEERS):
        files = [*map(bench.file, DELICIOUS), bench.scratch / module]
        theirs = run([sys.executable, "-m", "experiments.label_tree_peers", module, *files])
        told = json.loads(theirs.output.splitlines()[-1])
        score = f"precision_at_1 {100 * told['precision_at_1']:.2f}"
        peers[PEERS[module]] = Side(replace(theirs, seconds=told["seconds"]), score)
    name = min(peers, key=lambda each: peers[each].run.seconds, default="omikuji")
    return Result(ours, name, peers.get(name))


def tenfold_labels(bench: Bench) -> Result:
    """The same texts with 300 labels and with 3,000. Time may grow as the labels do."""

    def side(n_labels: int) -> Side:
        write_texts(path := bench.scratch / "texts", n_labels)
        return replace(bench, repeats=1).learn(path)

    small, large = side(N_TOPICS // 10), side(N_TOPICS)
    memory = f"{large.run.megabytes / small.run.megabytes:.1f}× the memory"
    return Result(small, "10 times the labels", replace(large, result=memory))


def write_texts(path: Path, n_labels: int) -> None:
    """A text has three topics, some of the words of each, and others by Zipf's law."""
    rng = np.random.default_rng(0)

    def zipf(size: int, exponent: float, count: int) -> np.ndarray:
        shares = np.arange(10, size + 10) ** -exponent
        return rng.choice(size, (N_TEXTS, count), p=shares / shares.sum())

    topics, keywords = zipf(N_TOPICS, 0.8, 3), rng.integers(N_WORDS, size=(N_TOPICS, 20))
    chosen = keywords[np.repeat(topics, 4, axis=1), rng.integers(20, size=(N_TEXTS, 12))]
    words = np.hstack([chosen, zipf(N_WORDS, 1.0, 40)]) + 1
    with path.open("w") as file:
        for labels, ids in zip((topics % n_labels).tolist(), words.tolist(), strict=True):
            features = " ".join(f"{id_}:1" for id_ in sorted(set(ids)))
            file.write(f"{','.join(map(str, sorted(set(labels))))} {features}\n")


ROWS: dict[str, Callable[[Bench], Result]] = {
    "delicious": delicious,
    "tenfold-labels": tenfold_labels,
}
