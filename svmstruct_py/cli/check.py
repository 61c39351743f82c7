"""svmstruct check"""

from typing import Any

import click

from svmstruct_py import registry
from svmstruct_py.cli.command import ProblemCommand, problem_option
from svmstruct_py.data_formats.io.source import Source


@click.command(cls=ProblemCommand, options_of="learn", short_help="Test a plug-in's hooks.")
@click.argument("train")
@problem_option("a .py file or an installed name.")
@click.option(
    "--examples",
    "max_examples",
    type=click.IntRange(1),
    default=50,
    metavar="N",
    help="How many examples to try. Default: 50.",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For the weights.")
def check(
    train: str,
    problem: registry.ProblemClass | None,
    max_examples: int,
    seed: int,
    encoding: str | None,
    quiet: bool,
    settings: dict[str, Any],
) -> None:
    """Test a problem's hooks on the examples in TRAIN, and say which is wrong.

    \b
      svmstruct check --problem my_problem.py train.txt
    """
    from svmstruct_py.plugins import checking

    source = Source(train, encoding)
    instance = registry.choose_problem(source, problem, settings)
    wrong = []
    for finding in checking.check(instance, source, max_examples, seed):
        if finding.status == "wrong":
            wrong.append(finding.hook)
        if finding.status == "wrong" or not quiet:
            click.echo(f"{finding.status:<8}{finding.hook}: {finding.detail}")
    if wrong:
        raise click.ClickException(f"wrong hooks: {'; '.join(wrong)}.")
