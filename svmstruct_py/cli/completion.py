"""What the shell offers for a value. These types accept any text, and load no plug-in."""

from collections.abc import Iterable

import click
from click.shell_completion import CompletionItem
from click.types import StringParamType

from svmstruct_py import registry

FILE_METAVARS = ("FILE", "MODEL", "PATH", "DIR", "FOLDER")


class Suggesting(StringParamType):
    def __init__(self, words: Iterable[object] = (), files: bool = False) -> None:
        self.words, self.files = list(dict.fromkeys(map(str, words))), files

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        # Bash forgets the words that come before a file.
        files = [CompletionItem(incomplete, type="file")] * self.files
        return files + [CompletionItem(word) for word in self.words if word.startswith(incomplete)]


class ProblemName(StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from importlib.metadata import entry_points

        names = [*registry.PROBLEMS, *sorted(entry_points(group=registry.ENTRY_POINTS).names)]
        return Suggesting(names, files=True).shell_complete(ctx, param, incomplete)


def complete_files(parameters: Iterable[click.Parameter]) -> None:
    """Every argument is a file, and so is an option whose help calls it one."""
    for each in parameters:
        is_file = isinstance(each, click.Argument) or each.metavar in FILE_METAVARS
        if is_file and each.type is click.STRING:
            each.type = Suggesting(files=True)
