"""svmstruct inspect"""

import json
from typing import Any

import click

from svmstruct_py import registry
from svmstruct_py.cli.command import ProblemCommand, problem_option
from svmstruct_py.data_formats.io.contents import Content
from svmstruct_py.data_formats.io.output import check_writable, write_file

TOP = 10


@click.command(
    cls=ProblemCommand,
    reads_data=False,
    short_help="Show what a model has learned, or export its weights.",
)
@click.argument("model_path", metavar="MODEL")
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="N",
    help=f"How many of the highest weights, and of the lowest. Default: {TOP}.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="NAME",
    help="Only the weights that concern this label. May be repeated.",
)
@click.option("--feature", metavar="TEXT", help="Only the features whose names contain this.")
@click.option("--json", "as_json", is_flag=True, help="Print the same as one object.")
@click.option(
    "--weights", metavar="FILE", help="Instead, write all the weights as tab-separated lines."
)
@problem_option("for its names of the weights, or if MODEL is SVM-light's and not binary.")
def inspect(
    model_path: str,
    top: int | None,
    labels: tuple[str, ...],
    feature: str | None,
    as_json: bool,
    weights: str | None,
    problem: registry.ProblemClass | None,
    settings: dict[str, Any],
) -> None:
    """Show MODEL's settings, its certificate, and its strongest weights by name.

    \b
      svmstruct inspect model
      svmstruct inspect --label B-PER --top 30 model
      svmstruct inspect --feature suffix3: model
      svmstruct inspect --weights weights.tsv model
    """
    from svmstruct_py.inspection import export, opening, selection, summary, text

    if weights is not None and (as_json or top is not None):
        raise click.UsageError("--weights writes every weight, so it takes no --top or --json.")
    chosen = selection.Selection(labels, feature)
    if weights is not None:
        inputs = [model_path, *registry.input_files(problem, settings)]
        check_writable(weights, inputs, [Content.WEIGHTS])
    model = opening.open_model(model_path, problem, **settings)
    if weights is not None:
        write_file(weights, export.weights_file(model, chosen))
        return
    shown = summary.summarise(model, TOP if top is None else top, chosen)
    output = json.dumps(shown, indent=1) + "\n" if as_json else text.summary_text(shown)
    write_file("-", [output.encode()])
