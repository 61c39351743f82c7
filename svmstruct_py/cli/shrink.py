"""svmstruct shrink"""

from typing import Any

import click
import numpy as np

from svmstruct_py import registry
from svmstruct_py.cli.command import ProblemCommand, problem_option
from svmstruct_py.core.model import Model
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import values_of
from svmstruct_py.data_formats.errors import blaming_file
from svmstruct_py.data_formats.io.contents import Content
from svmstruct_py.data_formats.io.output import check_writable
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.io.table import table_lines
from svmstruct_py.inspection import shrinking
from svmstruct_py.storage.loading import load


@click.command(cls=ProblemCommand, short_help="Make a model smaller, and show what that costs.")
@click.argument("model_path", metavar="MODEL")
@click.argument("output")
@click.option("--size", required=True, metavar="BYTES", help="At most, such as 500k or 1.5MB.")
@click.option("--validation", metavar="FILE", help="Score both models on these examples.")
@problem_option("if MODEL was learned with one.")
def shrink(
    model_path: str,
    output: str,
    size: str,
    validation: str | None,
    problem: registry.ProblemClass | None,
    encoding: str | None,
    quiet: bool,
    settings: dict[str, Any],
) -> None:
    """Round MODEL's weights and drop the weakest, until it fits in OUTPUT.

    \b
      svmstruct shrink --size 500k --validation dev.conll model small.model
    """
    limit, others = shrinking.n_bytes_of(size), registry.input_files(problem, settings)
    check_writable(output, [model_path, *others, *filter(None, [validation])], [Content.MODEL])
    before = load(model_path, problem, **settings)
    with blaming_file(model_path):
        both = before, shrinking.shrink(before, limit)
    rows = [
        ["", "before", "after"],
        ["bytes", *(f"{shrinking.size_of(each):,}" for each in both)],
        ["weights", *(f"{np.count_nonzero(values_of(each.weights)):,}" for each in both)],
    ]
    if validation:
        rows += _scores(both, Source(validation, encoding))
    both[1].save(output)
    click.echo("\n".join(table_lines(rows, "<>>")), err=output in ("-", "/dev/stdout"))


def _scores(models: tuple[Model, Model], source: Source) -> list[list[str]]:
    problem = models[0].batch
    with Pool() as pool, blaming_file(source.name):
        examples = problem.read_validation(problem.joined(source), pool)
        problem.check_examples(examples, models[0].weights)
        found = [each.batch.score(examples, each.weights, pool) for each in models]
    return [[name, *(each.shown(name) for each in found)] for name in found[0].measures]
