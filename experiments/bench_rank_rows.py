"""The benchmark's rows for ranking, over the five folds of MQ2008."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from experiments.bench_setup import SVMSTRUCT, Bench, Result, Side
from experiments.measure import Run, run, time_call
from svmstruct_py import Model, Source, learn
from svmstruct_py.core.pool import Pool
from svmstruct_py.problems.rank import RankProblem
from svmstruct_py.problems.rank.queries import Queries

PARTS = 5
# In LETOR's fold 1, the training file is the first three parts.
PART_LINES = (2933, 3635, 3062)
SESSIONS, NOISE, LOGGED_SHARE = 20, 0.1, 0.01
PEER_NAMES = {"map": "AP", "ndcg_at_10": "nDCG@10", "mrr": "RR", "precision_at_5": "P@5"}

Fold = tuple[Queries, Queries, Queries]


def folds(bench: Bench) -> Iterator[Fold]:
    """Yield LETOR's training, validation and test queries."""
    files = [bench.file(f"mq2008/{name}.txt").read_bytes() for name in ("train", "vali", "test")]
    (path := bench.scratch / "mq2008").write_bytes(b"".join(files))
    every = RankProblem().read_vectors(Source(path), Pool(1))
    ends = np.cumsum([*PART_LINES, files[1].count(b"\n")])
    parts = np.searchsorted(ends, every.starts[:-1], "right")
    for fold in range(PARTS):
        roles = np.maximum((parts - fold) % PARTS - 2, 0)
        train, validation, test = (every.take(np.flatnonzero(roles == k)) for k in range(3))
        yield train, validation, test


def _side(runs: list[Fold], loss: str = "swapped-pairs", measure: str | None = None) -> Side:
    """The time is that of the calls of `learn`, and each score the mean of the test parts'.

    With a `measure`, that chooses C on the validation part.
    """
    models: list[Model] = []

    def train() -> None:
        for queries, validation, _ in runs:
            held_out = validation if measure else None
            models.append(learn(queries, "rank", loss=loss, validation=held_out, measure=measure))

    seconds = time_call(train, 1)
    found = [
        model.batch.score(test, model.w, Pool(1)).measures
        for model, (*_, test) in zip(models, runs, strict=True)
    ]
    means = (f"{key} {100 * np.mean([each[key] for each in found]):.2f}" for key in PEER_NAMES)
    return Side(Run(seconds, 0, ""), ", ".join(means))


def direct(bench: Bench, loss: str, measure: str | None = None) -> Result:
    runs = list(folds(bench))
    return Result(_side(runs, loss, measure), "swapped pairs", _side(runs, measure=measure))


def clicks(queries: Queries, rng: np.random.Generator) -> tuple[Queries, Queries]:
    """Simulate a log as Joachims et al. (2017) do. Return it with and without propensities.

    A ranker that was trained on a few queries orders the lines. That at rank r is seen with the
    chance 1/r, and then clicked if it is relevant, or else with the chance NOISE. Each clicked line
    gets a copy of its query, whose cost counts the clicks.
    """
    starts, relevant = queries.starts, queries.grades > 0
    judged = np.flatnonzero(np.maximum.reduceat(relevant, starts[:-1]))
    few = rng.choice(judged, round(LOGGED_SHARE * len(queries)), replace=False)
    logger = learn(queries.take(few), "rank")
    scores = logger.problem.values(queries.vectors, logger.w, Pool(1))
    owners = np.repeat(np.arange(len(queries)), np.diff(starts))
    ranks = np.argsort(np.lexsort((-scores, owners))) - starts[owners] + 1
    counts = rng.binomial(SESSIONS, np.where(relevant, 1, NOISE) / ranks)
    clicked = np.flatnonzero(counts)
    log = queries.take(owners[clicked])
    is_click = np.zeros(len(log.grades), bool)
    is_click[log.starts[:-1] + clicked - starts[owners[clicked]]] = True

    def with_costs(of_clicks: Any) -> Queries:
        costs = np.ones(len(is_click))
        costs[is_click] = of_clicks[clicked]
        return replace(log, grades=is_click.astype(np.float64), costs=costs)

    return with_costs(counts * ranks), with_costs(counts)


def position_bias(bench: Bench) -> Result:
    rng = np.random.default_rng(0)
    logs = [(clicks(train, rng), validation, test) for train, validation, test in folds(bench)]
    weighted, plain = (
        _side([(pair[k], held, test) for pair, held, test in logs]) for k in range(2)
    )
    return Result(weighted, "clicks without propensities", plain)


def trec_run(bench: Bench) -> Result:
    """Both times are of the scoring alone."""
    ir_measures, test = import_module("ir_measures"), bench.file("mq2008/test.txt")
    bench.learn(bench.file("mq2008/train.txt"), "--problem", "rank")
    run(
        [
            SVMSTRUCT,
            "classify",
            "--trec",
            test,
            bench.scratch / "model",
            found := bench.scratch / "run",
        ]
    )
    ours = run([SVMSTRUCT, "evaluate", "--json", "--problem", "rank", test, found])
    rows = (line.split() for line in test.read_text().splitlines())
    qrels = [ir_measures.Qrel(x[1][4:], x[x.index("#docid") + 2], int(x[0])) for x in rows]
    measures, theirs = list(map(ir_measures.parse_measure, PEER_NAMES.values())), dict[Any, float]()
    lines = list(ir_measures.read_trec_run(str(found)))
    seconds = time_call(
        lambda: theirs.update(ir_measures.calc_aggregate(measures, qrels, lines)), 1
    )
    own = ", ".join(f"{key} {json.loads(ours.output)[key]:.8f}" for key in PEER_NAMES)
    peer = Side(Run(seconds, 0, ""), ", ".join(f"{key} {theirs[key]:.8f}" for key in measures))
    return Result(Side(ours, own), "ir_measures", peer)


ROWS: dict[str, Callable[[Bench], Result]] = {
    "mq2008-ndcg": partial(direct, loss="ndcg"),
    "mq2008-map": partial(direct, loss="map"),
    "mq2008-ndcg-tuned": partial(direct, loss="ndcg", measure="ndcg_at_10"),
    "mq2008-map-tuned": partial(direct, loss="map", measure="map"),
    "mq2008-clicks": position_bias,
    "mq2008-trec": trec_run,
}
