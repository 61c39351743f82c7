"""The `svmstruct` command."""

from collections import UserDict
from importlib import import_module

import click

from svmstruct_py.core.version import __version__

__all__ = ["main"]


class Commands(UserDict[str, click.Command]):
    """Each is in the module of its name, which is imported only if the command is needed."""

    def __getitem__(self, name: str) -> click.Command:
        super().__getitem__(name)
        command: click.Command = getattr(import_module(f"{__name__}.{name}"), name)
        return command


class InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=InOrderOfUse,
    commands=Commands.fromkeys(
        ["learn", "classify", "evaluate", "inspect", "featurize", "convert", "shrink", "check"]
    ),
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
