"""svmstruct classify"""

from typing import Any

import click

from svmstruct_py import registry
from svmstruct_py.cli.command import ProblemCommand, problem_option
from svmstruct_py.data_formats.output import check_writable, write_file
from svmstruct_py.data_formats.source import Source
from svmstruct_py.hook_engine import engine_for
from svmstruct_py.model import load
from svmstruct_py.pool import Pool


@click.command(cls=ProblemCommand, short_help="Predict with a model.")
@click.argument("test")
@click.argument("model_path", metavar="MODEL")
@click.argument("predictions", default="-")
@problem_option("needed if MODEL was learned with one, or is SVM-light's and not binary.")
@click.option("--threads", type=int, metavar="N", help="Default: all available cores.")
def classify(
    test: str,
    model_path: str,
    predictions: str,
    problem: registry.ProblemClass | None,
    threads: int | None,
    encoding: str | None,
    quiet: bool,
    settings: dict[str, Any],
) -> None:
    """Predict the outputs of TEST, and write them to PREDICTIONS or standard output.

    TEST needs no labels, and any that it has are not used.
    """
    check_writable(predictions, [test, model_path, *registry.input_files(problem, settings)])
    model = load(model_path, problem, **settings)
    with Pool(threads) as pool:
        text = engine_for(model.problem).classify_source(Source(test, encoding), model.w, pool)
        write_file(predictions, text)
