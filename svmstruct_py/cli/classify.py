"""svmstruct classify"""

from collections.abc import Iterable
from typing import Any

import click

from svmstruct_py import registry
from svmstruct_py.cli.command import ProblemCommand, cluster_options, problem_option
from svmstruct_py.core.model import DECODERS, classify_file
from svmstruct_py.core.pool import Pool, sized_for
from svmstruct_py.data_formats.io.output import check_writable, stamp, write_file
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.storage.loading import load
from svmstruct_py.storage.replacing import spare_all_but_predictions, sparing_other_tables


@click.command(cls=ProblemCommand, short_help="Predict with a model.")
@click.argument("test")
@click.argument("model_path", metavar="MODEL")
@click.argument("predictions", default="-")
@problem_option("needed if MODEL was learned with one, or is SVM-light's and not binary.")
@click.option("--marginals", is_flag=True, help="Write probabilities, if MODEL has them.")
@click.option(
    "--decode",
    type=click.Choice(DECODERS),
    default="best",
    help="The highest score (the default), or the least expected loss.",
)
@click.option(
    "--n-best",
    type=int,
    metavar="K",
    help="Write the K best outputs or labels, with their scores.",
)
@click.option(
    "--allowed-tags",
    metavar="FILE",
    help="A line for each token: the tags that it may take, or * for any (sequence).",
)
@click.option(
    "--confidence",
    is_flag=True,
    help="Write each tag's margin over the best tagging without it (sequence).",
)
@click.option("--threads", type=int, metavar="N", help="Default: all available cores.")
@cluster_options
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
    n_best: int | None = None,
    allowed_tags: str | None = None,
    confidence: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Predict the outputs of TEST, into PREDICTIONS or standard output.

    TEST needs no labels, and any that it has are not used.
    """
    inputs = [test, model_path, *registry.input_files(problem, settings)]
    check_writable(predictions, [*inputs, allowed_tags] if allowed_tags else inputs)
    model = load(model_path, problem, **settings)
    source = Source(test, encoding)
    if companions := model.batch.companions(source):
        check_writable(predictions, companions)
    spare_all_but_predictions(predictions, source, model.batch)
    allowed = None if allowed_tags is None else Source(allowed_tags, encoding)
    options: dict[str, Any] = {
        "decode": decode,
        "marginals": marginals,
        "n_best": n_best,
        "confidence": confidence,
    }

    def write(pieces: Iterable[bytes]) -> None:
        write_file(predictions, sparing_other_tables(predictions, pieces))

    with sized_for(test), Pool(threads) as pool:
        if workers is None and scheduler is None:
            write(classify_file(model, source, pool, allowed=allowed, **options))
        elif allowed is not None:
            raise click.UsageError("--allowed-tags is read in step with TEST, so takes no cluster.")
        else:
            from svmstruct_py.training.distributed.connection import connect
            from svmstruct_py.training.distributed.predicting import classify_on

            with connect(scheduler, workers, threads) as cluster:
                write(classify_on(cluster, model, source, **options))
    stamp(predictions)
