"""The short sentences of a treebank."""

from pathlib import Path

import click

from experiments.step import start, write_lines
from svmstruct_py import InputError, Source
from svmstruct_py.data_formats.datasets.trees import Tree, format_tree
from svmstruct_py.problems.parse.files import read_treebank


def short_trees(path: Path, most_words: int) -> list[Tree]:
    return [tree for tree in read_treebank(Source(path)) if 0 < len(tree.words) <= most_words]


def tagged(tree: Tree) -> list[tuple[str, str]]:
    return list(zip(tree.words, tree.tags, strict=True))


@click.command()
@click.argument("most_words", type=int)
@click.argument("treebank", type=click.Path(path_type=Path))
@click.argument("output")
def main(most_words: int, treebank: Path, output: str) -> None:
    if not (trees := short_trees(treebank, most_words)):
        raise InputError(f"every sentence is longer than {most_words}.", str(treebank))
    write_lines(output, map(format_tree, trees))


if __name__ == "__main__":
    start(main)
