"""The `svmstruct` command."""

import click

from svmstruct_py.cli.check import check
from svmstruct_py.cli.classify import classify
from svmstruct_py.cli.convert import convert
from svmstruct_py.cli.evaluate import evaluate
from svmstruct_py.cli.featurize import featurize
from svmstruct_py.cli.inspect import inspect
from svmstruct_py.cli.learn import learn
from svmstruct_py.core.version import __version__

__all__ = ["main"]


class InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=InOrderOfUse,
    commands=[learn, classify, evaluate, inspect, featurize, convert, check],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="svmstruct")
def main() -> None:
    """Learn to predict structured outputs.

    \b
      svmstruct learn train.txt model
      svmstruct classify test.txt model predictions
      svmstruct evaluate test.txt predictions

    `svmstruct COMMAND --help` has a command's options, and more examples.
    """
