"""Naive Bayes beside the linear SVM on the 90 Reuters categories (Joachims 2002).

The measure is the micro-averaged break-even point. Naive Bayes gets word counts, and the SVM
unit-length TF-IDF of the same words. Each chooses one setting on the last quarter of the
training set.
"""

import html
import re
import tarfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.sparse import csr_array, diags_array

from svmstruct_py import learn
from svmstruct_py.cython_ext.arrays import Floats, Mask
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.pool import Pool
from svmstruct_py.problems.multilabel import MultilabelProblem
from svmstruct_py.problems.vectors import LabelledVectors

Story = tuple[set[str], Counter[str]]
Setting = dict[str, Any]

NAIVE_BAYES: list[Setting] = [
    {"method": "generative", "min_count": count} for count in (1, 3, 10, 30, 100)
]
SVM: list[Setting] = [{"pairs": "none", "c": c} for c in (1e3, 3e3, 1e4)]


def read_stories(archive: Path) -> Iterator[tuple[str, Story]]:
    """Yield the ModApte stories, each after its side of the split."""
    with tarfile.open(archive) as files:
        for name in sorted(name for name in files.getnames() if name.endswith(".sgm")):
            file = files.extractfile(name)
            text = file.read().decode("latin-1") if file else ""
            for head, body in re.findall(r"<REUTERS (.*?)>(.*?)</REUTERS>", text, re.DOTALL):
                if side := re.match(r'TOPICS="YES" LEWISSPLIT="(TRAIN|TEST)"', head):
                    topics = re.findall(r"<D>(.*?)</D>", body.partition("</TOPICS>")[0])
                    own = re.sub(r"<[^>]*>", " ", "<" + body.partition("<TEXT")[2])
                    words = Counter(re.findall(r"[a-z]+", html.unescape(own).lower()))
                    yield side[1], (set(topics), words)


def word_counts(stories: Sequence[Story]) -> Any:
    words = Coded.of(word for _, counts in stories for word in counts)
    values = np.array([n for _, counts in stories for n in counts.values()], np.float64)
    offsets = offsets_of([len(counts) for _, counts in stories])
    return csr_array((values, words.codes, offsets)).sorted_indices()


def tf_idf(counts: Any, n_train: int) -> Any:
    seen = (counts[:n_train] > 0).sum(axis=0)
    weighted = counts @ diags_array(np.log(n_train / np.maximum(seen, 1)) * (seen > 0))
    lengths = np.sqrt((weighted**2).sum(axis=1))
    return (diags_array(1 / np.where(lengths > 0, lengths, 1)) @ weighted).sorted_indices()


def break_even(scores: Floats, truth: Mask) -> float:
    """Each category predicts as many stories as it has, so precision equals recall."""
    places = np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0)
    return float(100 * np.sum(truth & (places < truth.sum(axis=0))) / truth.sum())


def outcome(x: Any, truth: Mask, n_train: int, end: int, setting: Setting) -> float:
    """Learn from the first rows, and score those from there to `end`."""
    train, test = (
        Vectors(part.indptr.astype(np.int64), part.indices.astype(np.int64), part.data)
        for part in (x[:n_train], x[n_train:end])
    )
    sets = Coded.of(tuple(np.flatnonzero(row).tolist()) for row in truth[:n_train])
    model = learn(LabelledVectors(train, sets, np.ones(n_train)), "multilabel", **setting)
    assert isinstance(model.problem, MultilabelProblem)
    scores = np.zeros((end - n_train, truth.shape[1]))
    scores[:, truth[:n_train].any(axis=0)] = model.problem.scores(test, model.w, Pool(1))
    return break_even(scores, truth[n_train:end])


@click.command()
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
def main(shared: Path) -> None:
    if not (archive := shared / "data/reuters21578/reuters21578.tar.gz").is_file():
        raise click.ClickException(f"{archive} is missing; set SHARED. See docs/results.md.")
    found = list(read_stories(archive))
    train, test = ([story for own, story in found if own == side] for side in ("TRAIN", "TEST"))
    first, second = ({name for topics, _ in part for name in topics} for part in (train, test))
    categories, stories, n = sorted(first & second), train + test, len(train)
    truth = np.array([[name in topics for name in categories] for topics, _ in stories])
    counts = word_counts(stories)
    click.echo(f"{n:,} and {len(test):,} stories, {len(categories)} categories\n")
    click.echo("| Learner | Published | Break-even point | Setting | Time |")
    click.echo("| --- | --- | --- | --- | --- |")
    for name, published, x, grid, key in (
        ("naive Bayes", 72.1, counts, NAIVE_BAYES, "min_count"),
        ("linear SVM", 87.5, tf_idf(counts, n), SVM, "c"),
    ):
        best = grid[np.argmax([outcome(x, truth, n * 3 // 4, n, setting) for setting in grid])]
        started, score = time.perf_counter(), outcome(x, truth, n, len(stories), best)
        seconds = time.perf_counter() - started
        click.echo(
            f"| {name} | {published} | {score:.1f} | {key} {best[key]:g} | {seconds:.1f} s |"
        )


if __name__ == "__main__":
    main()
