"""svmstruct learn"""

import json
import time
from contextlib import closing
from typing import Any

import click

from svmstruct_py import registry, training
from svmstruct_py.certificate import DEFAULT_GAP, Certificate
from svmstruct_py.cli.command import ProblemCommand, problem_option
from svmstruct_py.cli.progress import Progress, gap_text
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.output import check_writable, write_file
from svmstruct_py.data_formats.source import Source


@click.command(cls=ProblemCommand, short_help="Train a model on a file of examples.")
@click.argument("train")
@click.argument("model_path", metavar="MODEL")
@problem_option("a .py file or an installed name. Default: inferred from TRAIN.")
@click.option(
    "-c",
    type=float,
    metavar="C",
    help="How closely to fit TRAIN; inf is the hard margin. Default: scaled to the data.",
)
@click.option(
    "--gap", type=float, metavar="X", help=f"Stop at primal - dual <= X * primal ({DEFAULT_GAP})."
)
@click.option(
    "-e",
    "--epsilon",
    type=float,
    metavar="X",
    help="Stop at primal - dual <= C * X (0.1 for a loss over the whole sample).",
)
@click.option(
    "--method",
    type=click.Choice(training.METHOD_NAMES),
    default="svm",
    help="The learner. Default: svm.",
)
@click.option(
    "--solver",
    type=click.Choice(list(training.SOLVER_NAMES)),
    help="Default: the fastest for the problem, then 1-slack if it stalls.",
)
@click.option(
    "--rescaling",
    type=click.Choice(training.RESCALINGS),
    default="margin",
    help="What the loss scales. Default: margin.",
)
@click.option("--squared-slacks", is_flag=True, help="Penalise the squares of the slacks.")
@click.option(
    "--smoothing", type=float, metavar="X", help="Of --method generative: added to the counts."
)
@click.option(
    "--max-iterations",
    type=int,
    metavar="N",
    help="Stop here, with a warning. Also the perceptron's number of passes.",
)
@click.option("--threads", type=int, metavar="N", help="Default: all available cores.")
@click.option("--seed", type=int, metavar="N", default=0, help="For the order of the examples.")
@click.option("--report", metavar="FILE", help="Write the certificate and the trace as JSON.")
def learn(
    train: str,
    model_path: str,
    problem: registry.ProblemClass | None,
    report: str | None,
    encoding: str | None,
    quiet: bool,
    settings: dict[str, Any],
    **options: Any,
) -> None:
    """Train on the examples in TRAIN, and write MODEL.

    \b
      svmstruct learn train.conll model
      svmstruct learn --template features.template train.conll model
      svmstruct learn --problem sequence -c 900 -e 0.1 train.dat model
    """
    started = time.perf_counter()
    inputs = [train, *registry.input_files(problem, settings)]
    check_writable(model_path, inputs)
    if report:
        check_writable(report, [*inputs, model_path])
    with closing(Progress()) as progress:
        model = training.learn(
            Source(train, encoding),
            problem,
            progress=None if quiet else progress,
            **options,
            **settings,
        )
    model.save(model_path)
    seconds = time.perf_counter() - started
    if report:
        write_file(report, [json.dumps(training.report(model, seconds), indent=1).encode(), b"\n"])
    stdout_is_taken = {model_path, report} & {"-", "/dev/stdout"}
    click.echo(_summary(model.certificate, seconds), err=bool(stdout_is_taken))


def _summary(certificate: Certificate, seconds: float) -> str:
    if certificate.kind == "none":
        passes = f"{counted(certificate.iterations, 'pass', 'passes')} and "
        return f"Finished after {passes * (certificate.iterations > 0)}{seconds:.1f} s"
    return (
        f"{'Converged' if certificate.converged else 'Stopped'} after "
        f"{counted(certificate.iterations, 'iteration')} and {seconds:.1f} s: "
        f"primal {certificate.primal:.7g}, dual {certificate.dual:.7g}, "
        f"{gap_text(certificate.primal, certificate.dual)} ({certificate.kind})"
    )
