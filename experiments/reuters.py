"""Macro-F1 on the 90 Reuters categories, for the three SVMs of Joachims (2005).

The classification SVM gets the C that is best on the test set, as it did there. The
other two get their settings from two-fold cross-validation on the training set.
"""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from svmstruct_py import Source, learn
from svmstruct_py.cython_ext.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats import svmlight
from svmstruct_py.data_formats.label_lists import read_label_lists
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.labels import Labels
from svmstruct_py.pool import Pool
from svmstruct_py.problems.multilabel.sets import as_mask
from svmstruct_py.problems.vectors import LabelledVectors

CATEGORIES = Labels(range(1, 91), numeric=True)
Setting = dict[str, float]

# `price` is svm_learn's C. A tie goes to the earlier setting, so the closest fits come first.
PRICES = (64, 16, 4, 1, 0.25)
CLASSIFICATION: list[Setting] = [{"price": price} for price in PRICES]
LINEAR_COST: list[Setting] = [
    {"price": price, "cost_factor": factor}
    for price in PRICES[1:]
    for factor in (256, 64, 16, 4, 1)
]
F1_LOSS: list[Setting] = [{"c": c} for c in (1e6, 1e5, 1e4, 1e3)]


@dataclass(frozen=True)
class Stories:
    vectors: Vectors
    truth: Mask

    @classmethod
    def read(cls, path: Path) -> "Stories":
        lines = svmlight.read_all(source := Source(path))
        sets = read_label_lists(source, lines.labels, lines.numbers)
        return cls(lines.vectors, as_mask(sets, CATEGORIES))

    def take(self, rows: Indices) -> "Stories":
        return Stories(self.vectors.take(rows), self.truth[rows])


def outcome(train: Stories, test: Stories, category: int, setting: Setting) -> Floats:
    """Return twice the true positives, and the true and predicted positives together."""
    n, options = len(train.truth), dict[str, Any](setting)
    if "price" in options:
        options |= {"c": options.pop("price") * n / 100, "bias": "free"}
    else:
        options["loss"] = "f1"
    labels = Coded(train.truth[:, category].astype(np.int32), [0, 1]).compacted()
    model = learn(
        LabelledVectors(train.vectors, labels, np.ones(n)), "binary", threads=1, **options
    )
    found = np.array(model.predict(test.vectors, threads=1), np.bool_)  # type: ignore[arg-type]
    truth = test.truth[:, category]
    return np.array([2.0 * np.sum(found & truth), found.sum() + truth.sum()])


def f1_scores(
    splits: Sequence[tuple[Stories, Stories]], setting: Callable[[int], Setting]
) -> Floats:
    """Return each category's F1, from its counts summed over the splits."""

    def f1(category: int) -> float:
        hits, total = np.sum([outcome(*split, category, setting(category)) for split in splits], 0)
        return float(100 * hits / max(total, 1))

    with Pool() as pool:
        return np.array(list(pool.map(f1, range(len(CATEGORIES)), len(CATEGORIES))))


def row(grid: list[Setting], tuning: list[tuple[Stories, Stories]], final: Any) -> list[str]:
    started = time.perf_counter()
    table = np.array([f1_scores(tuning, lambda _, own=own: own) for own in grid])  # type: ignore[misc]
    shared, by_category = grid[table.mean(axis=1).argmax()], table.argmax(axis=0)
    return [
        f"{f1_scores([final], lambda _: shared).mean():.1f}",
        ", ".join(f"{name} {value:g}" for name, value in shared.items()),
        f"{f1_scores([final], lambda category: grid[by_category[category]]).mean():.1f}",
        f"{time.perf_counter() - started:.0f} s",
    ]


@click.command()
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
def main(shared: Path) -> None:
    files = [shared / "data" / "tasks" / f"reuters.{part}.svm.gz" for part in ("train", "test")]
    if not all(path.is_file() for path in files):
        raise click.ClickException(f"{files[0]} is missing; set SHARED. See docs/results.md.")
    # A fold may hold none of a rare category's stories.
    logging.getLogger("svmstruct_py.labels").setLevel(logging.ERROR)
    train, test = map(Stories.read, files)
    order = np.random.default_rng(0).permutation(len(train.truth))
    first, second = (train.take(np.sort(half)) for half in np.array_split(order, 2))
    folds = [(first, second), (second, first)]
    click.echo("| SVM | Published | One setting | That setting | A setting a category | Time |")
    click.echo("| --- | --- | --- | --- | --- | --- |")
    for name, published, grid, tuning in (
        ("classification", "52.8", CLASSIFICATION, [(train, test)]),
        ("linear cost", "56.1", LINEAR_COST, folds),
        ("F1 loss", "62.0", F1_LOSS, folds),
    ):
        click.echo(f"| {' | '.join([name, published, *row(grid, tuning, (train, test))])} |")


if __name__ == "__main__":
    main()
