"""svmstruct classify"""

from typing import Any

import click

from svmstruct_py import registry
from svmstruct_py.cli.command import ProblemCommand, problem_option
from svmstruct_py.data_formats.output import check_writable, write_file
from svmstruct_py.data_formats.source import Source
from svmstruct_py.model import DECODERS, classify_file, load
from svmstruct_py.pool import Pool


@click.command(cls=ProblemCommand, short_help="Predict with a model.")
@click.argument("test")
@click.argument("model_path", metavar="MODEL")
@click.argument("predictions", default="-")
@problem_option("needed if MODEL was learned with one, or is SVM-light's and not binary.")
@click.option("--marginals", is_flag=True, help="Write probabilities too (crf, generative).")
@click.option(
    "--decode",
    type=click.Choice(DECODERS),
    default="best",
    help="The highest score (the default), or the least expected loss (crf, generative).",
)
@click.option("--threads", type=int, metavar="N", help="Default: all available cores.")
def classify(
    test: str,
    model_path: str,
    predictions: str,
    problem: registry.ProblemClass | None,
    marginals: bool,
    decode: str,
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
        text = classify_file(model, Source(test, encoding), pool, decode, marginals)
        write_file(predictions, text)
