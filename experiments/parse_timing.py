"""Time one parser on a PCFG of ours, in a process of its own, and print JSON."""

import json
import math
from pathlib import Path

import click

from experiments.measure import time_call
from experiments.nltk_peer import viterbi_parser
from experiments.parsing import tagged
from svmstruct_py import Model, Source, load
from svmstruct_py.data_formats.datasets.trees import Tree
from svmstruct_py.problems.parse import ParseProblem
from svmstruct_py.problems.parse.files import read_treebank


def ours(model: Model, trees: list[Tree], repeats: int) -> tuple[float, float]:
    """Return the seconds, and the best trees' log-probability less that of their words."""
    assert isinstance(model.problem, ParseProblem)
    inputs, n_phrasal = list(map(tagged, trees)), len(model.w) - len(model.problem.encoder.lexicon)
    seconds = time_call(lambda: model.predict(inputs), repeats)
    vectors = map(model.problem.psi, inputs, model.predict(inputs))
    terms = [model.w[k] * count for psi in vectors for k, count in psi.items() if k < n_phrasal]
    return seconds, sum(terms)


def nltk(model: Model, trees: list[Tree], repeats: int) -> tuple[float, float]:
    parser, best = viterbi_parser(model), [0.0] * len(trees)

    def parse() -> None:
        best[:] = [next(parser.parse(tree.tags)).prob() for tree in trees]

    return time_call(parse, repeats), sum(map(math.log, best))


PARSERS = {"ours": ours, "nltk": nltk}


@click.command()
@click.argument("parser", type=click.Choice(list(PARSERS)))
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("sentences", type=click.Path(path_type=Path))
@click.argument("repeats", type=int)
def main(parser: str, model: Path, sentences: Path, repeats: int) -> None:
    click.echo(json.dumps(PARSERS[parser](load(model), read_treebank(Source(sentences)), repeats)))


if __name__ == "__main__":
    main()
