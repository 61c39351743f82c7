"""svmstruct learn"""

import json
import time
from contextlib import closing
from typing import Any

import click

from svmstruct_py import api, registry
from svmstruct_py.cli.command import ProblemCommand, cluster_options, problem_option
from svmstruct_py.cli.completion import Suggesting
from svmstruct_py.cli.progress import Progress, gap_text
from svmstruct_py.core.certificate import DEFAULT_GAP, Certificate
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.contents import Content
from svmstruct_py.data_formats.io.output import check_writable, write_file
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.training.tuning.table import table_text
from svmstruct_py.training.workflow import CV, EVERY_SECONDS, FOLDS


def _number_or_cv(_context: click.Context, _option: object, text: str | None) -> float | str | None:
    try:
        return text if text is None or text == CV else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither a number nor cv.") from None


@click.command(cls=ProblemCommand, short_help="Train a model on a file of examples.")
@click.argument("train")
@click.argument("model_path", metavar="MODEL")
@problem_option("a .py file or an installed name. Default: inferred from TRAIN.")
@click.option(
    "-c",
    metavar="C",
    callback=_number_or_cv,
    help="How closely to fit TRAIN: a number, cv to cross-validate, or inf for "
    "the hard margin. Default: from the data, with the scaling and the bias.",
)
@click.option("--folds", type=int, metavar="K", help=f"Of -c cv. Default: {FOLDS}.")
@click.option("--validation", metavar="FILE", help="Choose C on this file, in place of folds.")
@click.option(
    "--measure",
    metavar="KEY",
    help="What to choose C by: a measure of evaluate. Default: the one that the loss is for.",
)
@click.option(
    "--c-values",
    metavar="LIST",
    help="The values to choose from, such as 1,10,100. Default: a range around the default C.",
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
    type=Suggesting(registry.LEARNERS),
    metavar="NAME",
    default="svm",
    help=f"{', '.join(registry.LEARNERS)}, or an installed name. Default: svm.",
)
@click.option(
    "--max-iterations",
    type=int,
    metavar="N",
    help="Stop here, with a warning. Also the perceptron's number of passes.",
)
@click.option(
    "--max-time",
    type=float,
    metavar="SECONDS",
    help="Stop by about then, with the best model so far.",
)
@click.option("--init", metavar="MODEL", help="Start near an earlier model's weights.")
@click.option(
    "--checkpoint", metavar="FILE", help="Save the run here. The same command resumes it."
)
@click.option(
    "--checkpoint-every", type=float, metavar="SECONDS", help=f"Default: {EVERY_SECONDS:g}."
)
@click.option("--threads", type=int, metavar="N", help="Default: all available cores.")
@cluster_options
@click.option("--seed", type=int, metavar="N", default=0, help="For the order of the examples.")
@click.option("--report", metavar="FILE", help="Write the certificate and the trace as JSON.")
@click.option("--plot", metavar="FILE", help="Draw the run as .png, .svg or .pdf.")
def learn(
    train: str,
    model_path: str,
    problem: registry.ProblemClass | None,
    report: str | None,
    plot: str | None,
    encoding: str | None,
    quiet: bool,
    settings: dict[str, Any],
    **options: Any,
) -> None:
    """Train on the examples in TRAIN, and write MODEL.

    TRAIN is a file, a folder, or a quoted pattern such as 'shards/*.conll'.

    \b
      svmstruct learn train.conll model
      svmstruct learn -c cv --checkpoint run.checkpoint train.conll model
      svmstruct learn --template features.template train.conll model
    """
    started = time.perf_counter()
    inputs = [train, *registry.input_files(problem, settings)]
    learner = registry.find_learner(options["method"])
    files = [settings.get(option.name) for option in learner.options if option.path]
    inputs += filter(None, [options["validation"], *files])
    # A checkpoint is read before it is written, which refuses any other file.
    others = [(report, [Content.REPORT]), (plot, [Content.PLOT]), (options["checkpoint"], None)]
    outputs = [(model_path, [Content.MODEL]), *((path, kind) for path, kind in others if path)]
    for number, (path, content) in enumerate(outputs):
        # A model may replace the one that it started from.
        earlier = filter(None, [options["init"]] * bool(number))
        check_writable(path, [*inputs, *dict(outputs[:number]), *earlier], content)
    if plot:
        from svmstruct_py.inspection import plots

        plots.check(plot)
        if not learner.iterates:
            raise click.UsageError(
                f"--method {learner.name} {learner.summary}, so there is no run to --plot."
            )
    if options["validation"] == train == "-":
        raise click.UsageError("TRAIN and --validation cannot both be standard input.")
    if options["validation"]:
        options["validation"] = Source(options["validation"], encoding)
    with closing(Progress()) as progress:
        model = api.learn(
            Source(train, encoding),
            problem,
            progress=None if quiet else progress,
            **{name: value for name, value in options.items() if value is not None} | settings,
        )
    model.save(model_path)
    seconds = time.perf_counter() - started
    if report:
        write_file(report, [json.dumps(api.report(model, seconds), indent=1).encode(), b"\n"])
    stdout_is_taken = {model_path, report} & {"-", "/dev/stdout"}
    if table := model.training.get("tuning"):
        click.echo(table_text(table), err=bool(stdout_is_taken))
    click.echo(_summary(model.certificate, seconds), err=bool(stdout_is_taken))
    if plot and not (model.trace or table):
        click.echo(
            "Warning: the checkpoint's run had finished, so there is none to --plot.", err=True
        )
    elif plot:
        plots.learning(plot, model.trace, table)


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
