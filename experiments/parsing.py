"""The columns of the parsing table in Tsochantaridis et al. (2005), for three models."""

import logging
import time
from pathlib import Path
from typing import Any

import click

from svmstruct_py import Source, learn
from svmstruct_py.data_formats.trees import Tree, parse_tree
from svmstruct_py.metrics.brackets import score_trees
from svmstruct_py.problems.parse.files import Treebank, read_treebank

MODELS: dict[str, dict[str, Any]] = {
    "PCFG": {"method": "generative"},
    "rule SVM, 1 − F1 loss": {"features": "rules", "loss": "f1"},
    "span SVM": {},
}
TREES = click.Path(exists=True, path_type=Path)


def short_trees(path: Path, most_words: int) -> list[Tree]:
    return [tree for tree in read_treebank(Source(path)) if 0 < len(tree.words) <= most_words]


def tagged(tree: Tree) -> list[tuple[str, str]]:
    return list(zip(tree.words, tree.tags, strict=True))


@click.command()
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
@click.option("--train", type=TREES, help="A treebank file or folder. Default: CRAFT's.")
@click.option("--test", type=TREES)
@click.option("--max-length", default=10, help="Applies to both.")
def main(shared: Path, train: Path | None, test: Path | None, max_length: int) -> None:
    if (train is None) != (test is None):
        raise click.UsageError("--train and --test need each other.")
    craft = [shared / "data" / "tasks" / f"parse-craft.{part}.mrg.gz" for part in ("train", "test")]
    if train is None and not craft[0].is_file():
        raise click.ClickException(f"{craft[0]} is missing; set SHARED. See docs/results.md.")
    logging.basicConfig()
    examples = Treebank(short_trees(train or craft[0], max_length))
    gold = short_trees(test or craft[1], max_length)
    click.echo("| Model | Exact match | F1 | Training | Iterations | Constraints |")
    click.echo("| --- | --- | --- | --- | --- | --- |")
    for name, options in MODELS.items():
        started = time.perf_counter()
        model = learn(examples, "parse", max_length=max_length, **options)
        seconds, done = time.perf_counter() - started, model.certificate
        found = score_trees(gold, list(map(parse_tree, model.predict(map(tagged, gold))))).measures
        work = f"{done.iterations} | {done.constraints:,}" if done.iterations else " | "
        scores = f"{100 * found['exact_match']:.1f} | {100 * found['f1']:.1f}"
        click.echo(f"| {name} | {scores} | {seconds:.1f} s | {work} |")


if __name__ == "__main__":
    main()
