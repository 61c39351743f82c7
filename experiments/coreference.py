"""Two baselines for coreference, and documents cut to their first mentions."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import click
import numpy as np

from experiments.step import start, write_report
from svmstruct_py import Source, learn
from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import fit_on
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.metrics.partitions import score_partitions
from svmstruct_py.problems.cluster.encoders import TextEncoder
from svmstruct_py.problems.cluster.files import read_inputs, read_training
from svmstruct_py.problems.cluster.graphs import first_items, together
from svmstruct_py.problems.cluster.inputs import Clusterings, Text
from svmstruct_py.problems.cluster.texts import format_document, read_documents
from svmstruct_py.problems.vector.examples import LabelledVectors

# Of the pair classifier's training documents, every HELD_OUT-th chooses its threshold instead.
HELD_OUT, THRESHOLDS = 5, np.arange(-1, 5.01, 0.1)

Predictor = Callable[[Text], Codes]


def texts(data: Clusterings) -> list[Text]:
    return [x for x in data.inputs if isinstance(x, Text)]


def part(data: Clusterings, chosen: Sequence[int]) -> Clusterings:
    inputs, truths = [data.inputs[k] for k in chosen], [data.truths[k] for k in chosen]
    return Clusterings(inputs, truths, np.ones(len(chosen)))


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
        encoder = fit_on(TextEncoder.learn(1), TrainingData(train, pool))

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


BASELINES = {"strings": string_match, "pairs": pair_classifier}


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("name", type=click.Choice(list(BASELINES)))
@click.argument("train")
@click.argument("test")
@click.argument("output")
def baseline(name: str, train: str, test: str, output: str) -> None:
    """Write a baseline's predictions, and its time to learn."""
    started = time.perf_counter()
    predict = BASELINES[name](read_training(Source(train)))
    write_report(output, seconds=time.perf_counter() - started)
    inputs = read_inputs(Source(test), Text.format)
    found = (each.write(predict(each.x).tolist()) for each in inputs if isinstance(each.x, Text))
    write_file(output, found)


@main.command()
@click.option("--mentions", type=int, help="Default: all.")
@click.argument("path")
@click.argument("output")
def cut(mentions: int | None, path: str, output: str) -> None:
    """Write the words of a file's or a folder's documents, and each one's first mentions."""
    pieces = []
    for document in read_documents(Source(path), labelled=True):
        lines = list(document.lines)
        for place, word in zip(document.places, document.words, strict=True):
            lines[place] = f"-\t-\t-\t{word}\t-"
        bare = replace(document, lines=lines, mentions=document.mentions[:mentions])
        pieces.append(format_document(bare, first_items(document.clusters[:mentions]).tolist()))
    write_file(output, pieces)


if __name__ == "__main__":
    start(main)
