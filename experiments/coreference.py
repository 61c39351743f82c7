"""Coreference with given mentions: the three searches, beside two baselines."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from svmstruct_py import Source, learn
from svmstruct_py.cython_ext.arrays import Codes, Floats
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.metrics.partitions import score_partitions
from svmstruct_py.pool import Pool
from svmstruct_py.problems.cluster.encoders import TextEncoder
from svmstruct_py.problems.cluster.files import read_training
from svmstruct_py.problems.cluster.graphs import first_items, together
from svmstruct_py.problems.cluster.inputs import Clusterings, Text, truth_in_memory
from svmstruct_py.problems.vectors import LabelledVectors

MEASURES = ("pairwise_f1", "muc", "b_cubed", "ceaf_e", "conll_f1")
CUT = 30
# Of the pair classifier's training documents, every HELD_OUT-th chooses its threshold instead.
HELD_OUT, THRESHOLDS = 5, np.arange(-1, 5.01, 0.1)
DOCUMENTS = click.Path(exists=True, path_type=Path)

Predictor = Callable[[Text], Codes]


def texts(data: Clusterings) -> list[Text]:
    return [x for x in data.inputs if isinstance(x, Text)]


def part(data: Clusterings, chosen: Sequence[int]) -> Clusterings:
    inputs, truths = [data.inputs[k] for k in chosen], [data.truths[k] for k in chosen]
    return Clusterings(inputs, truths, np.ones(len(chosen)))


def cut(data: Clusterings, n_mentions: int) -> Clusterings:
    """Keep each document's first mentions."""
    inputs = [replace(x, items=x.items[:n_mentions]) for x in texts(data)]
    return Clusterings(inputs, [truth[:n_mentions] for truth in data.truths], data.costs)


def measures(data: Clusterings, found: Sequence[Codes]) -> dict[str, float]:
    both = zip(data.truths, found, strict=True)
    return score_partitions((dict(enumerate(a)), dict(enumerate(b))) for a, b in both).measures


def string_match(_: Clusterings) -> Predictor:
    return lambda x: first_items([" ".join(x.words[a:b]).lower() for a, b in x.items])


def pair_classifier(train: Clusterings) -> Predictor:
    """A binary SVM on the built-in features, and the closure of the pairs above a threshold."""
    numbers = range(len(train))
    held_out = part(train, numbers[::HELD_OUT])
    train = part(train, [k for k in numbers if k % HELD_OUT])
    with Pool() as pool:
        encoder = TextEncoder.learn(texts(train), train.truths, 1, pool)

    def vectors(inputs: Sequence[Text]) -> Vectors:
        indptr, features, _ = encoder.rows(inputs, Pool(1)).arrays()
        return Vectors(indptr, features.astype(np.int64), None)

    same = [together(x.graph(), y) for x, y in zip(train.inputs, train.truths, strict=True)]
    labels = Coded(np.concatenate(same).astype(np.int32), [-1, 1])
    model = learn(LabelledVectors(vectors(texts(train)), labels, np.ones(len(labels))), "binary")
    classifier: Any = model.problem

    def scores(x: Text) -> Floats:
        products = classifier.scores(vectors([x]), model.w, Pool(1))[:, 0]
        return np.asarray(products + classifier.intercept(model.w))

    scored = [(x.graph(), scores(x)) for x in texts(held_out)]

    def quality(threshold: float) -> float:
        return measures(held_out, [g.closure(own > threshold) for g, own in scored])["conll_f1"]

    threshold = max(THRESHOLDS.tolist(), key=quality)
    return lambda x: x.graph().closure(scores(x) > threshold)


def structural(train: Clusterings, **options: Any) -> Predictor:
    model = learn(train, "cluster", **options)
    return lambda x: truth_in_memory(x, model.predict([x.plain()])[0])


MODELS: dict[str, Callable[[Clusterings], Predictor]] = {
    "string match": string_match,
    "pair SVM and closure": pair_classifier,
    "tree (the default)": structural,
    "greedy": partial(structural, search="greedy"),
    "greedy, MUC loss": partial(structural, loss="muc"),
    "lp": partial(structural, search="lp"),
}


@click.command()
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
@click.option("--train", type=DOCUMENTS, help="A CoNLL-2012 file or folder. Default: LitBank's.")
@click.option("--test", type=DOCUMENTS)
def main(shared: Path, train: Path | None, test: Path | None) -> None:
    if train is None and test is None:
        folder = shared / "data" / "tasks"
        train, test = (folder / f"coref-litbank.{name}.conll.gz" for name in ("train", "test"))
        if not train.is_file():
            raise click.ClickException(f"{train} is missing; set SHARED. See docs/cluster.md.")
    if train is None or test is None:
        raise click.UsageError("--train and --test need each other.")
    logging.basicConfig()
    whole = [read_training(Source(path)) for path in (train, test)]
    click.echo("| Mentions | Model | Pairwise F1 | MUC | B³ | CEAF-e | CoNLL F1 | Training |")
    click.echo("| --- " * 8 + "|")
    for scope, (examples, gold), left_out in (
        ("all", whole, "lp"),
        (f"first {CUT}", [cut(data, CUT) for data in whole], "greedy, MUC loss"),
    ):
        for name, fit in MODELS.items():
            if name != left_out:
                started = time.perf_counter()
                predict = fit(examples)
                seconds = time.perf_counter() - started
                found = measures(gold, list(map(predict, texts(gold))))
                scores = " | ".join(f"{100 * found[key]:.1f}" for key in MEASURES)
                click.echo(f"| {scope} | {name} | {scores} | {seconds:.1f} s |")


if __name__ == "__main__":
    main()
