"""svmstruct evaluate"""

import json
from typing import Any

import click

from svmstruct_py import registry
from svmstruct_py.cli.command import ProblemCommand, check_encoding, problem_option
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io.contents import Content
from svmstruct_py.data_formats.io.output import check_writable, write_file
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.inspection.evaluating import Scoring
from svmstruct_py.metrics.bootstrap import comparison_text
from svmstruct_py.storage.loading import load


class Predictions(Source):
    _encoding_hint = Message(
        "`classify` writes UTF-8. Name another encoding, as in {predictions_encoding:cp1252}."
    )


@click.command(cls=ProblemCommand, short_help="Score predictions against the true outputs.")
@click.argument("gold")
@click.argument("predictions")
@problem_option("a .py file or an installed name. Default: inferred from GOLD.")
@click.option("--model", metavar="MODEL", help="Take the problem and its options from a model.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--errors", is_flag=True, help="List the mistakes, as tab-separated lines.")
@click.option(
    "--baseline",
    metavar="FILE",
    help="Other predictions for GOLD: say whether PREDICTIONS really beat them.",
)
@click.option("--plot", metavar="FILE", help="Also draw the result: .png, .svg or .pdf.")
@click.option(
    "--predictions-encoding",
    metavar="NAME",
    callback=check_encoding,
    help="Default: UTF-8, which classify writes.",
)
def evaluate(
    gold: str,
    predictions: str,
    problem: registry.ProblemClass | None,
    model: str | None,
    as_json: bool,
    errors: bool,
    baseline: str | None,
    plot: str | None,
    encoding: str | None,
    predictions_encoding: str | None,
    quiet: bool,
    settings: dict[str, Any],
) -> None:
    """Compare PREDICTIONS, as `classify` wrote them, with the true outputs in GOLD."""
    if [gold, predictions, baseline].count("-") > 1:
        raise click.UsageError("only one of the files can be standard input.")
    if errors and baseline and not as_json:
        raise click.UsageError("--errors and --baseline go together only with --json.")
    if plot is not None:
        from svmstruct_py.inspection import plots

        plots.check(plot)
        others = registry.input_files(problem, settings)
        inputs = [gold, predictions, *others, *filter(None, [model, baseline])]
        check_writable(plot, inputs, [Content.PLOT])
    source, found = Source(gold, encoding), Predictions(predictions, predictions_encoding)
    other = None if baseline is None else Predictions(baseline, predictions_encoding)
    if model:
        scoring = Scoring.of(source, found, load(model, problem, **settings), other, {})
    else:
        scoring = Scoring.of(source, found, problem, other, settings)
    if as_json:
        text = json.dumps(scoring.data(errors)) + "\n"
    elif other:
        text = comparison_text(scoring.evaluation, scoring.comparison())
    else:
        text = scoring.error_lines() if errors else scoring.evaluation.text()
    write_file("-", [text.encode(errors="backslashreplace")])
    if plot is not None:
        plots.evaluation(plot, scoring.evaluation)
