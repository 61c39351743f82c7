"""A subcommand that also takes its problem's options."""

from collections.abc import Callable
from typing import Any

import click

from svmstruct_py import registry
from svmstruct_py.cli.reporting import exit_statuses
from svmstruct_py.console import messages
from svmstruct_py.errors import HookError
from svmstruct_py.options import Option

METAVARS = {int: "N", float: "X"}
# Keywords of the Python API, which a problem's option would be mistaken for.
RESERVED = {"c", "epsilon", "gap", "method", "solver", "rescaling", "squared_slacks"}
RESERVED |= {"max_iterations", "threads", "seed", "progress", "train", "path", "problem"}
RESERVED |= {"smoothing", "decode", "marginals"}


class ProblemCommand(click.Command):
    """Passes the callback `problem`, a class or None, and `settings`, the options given.

    Without --problem, the options of all built-in problems are accepted here, and the
    problem that the data or the model implies refuses those that are not its own.
    """

    def __init__(self, *arguments: Any, options_of: str = "", **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.options_of = options_of or self.name
        self.params += [
            click.Option(
                ["--encoding"],
                metavar="NAME",
                callback=_check_encoding,
                help="The encoding of the data (default: UTF-8, else Latin-1).",
            ),
            click.Option(["-q", "--quiet"], is_flag=True, help="Print only results and warnings."),
        ]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get("problem_parameters", [])]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with exit_statuses(ctx):
            spec = _given_problem(args)
            ctx.meta["problem"] = spec and registry.find_problem(spec)
            problems = [ctx.meta["problem"]] if spec else registry.builtin_problems()
            ctx.meta["problem_parameters"] = self._parameters(ctx, problems)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        given = {each.name: ctx.params.pop(each.name) for each in ctx.meta["problem_parameters"]}
        ctx.params["settings"] = {name: value for name, value in given.items() if value is not None}
        ctx.params["problem"] = ctx.meta["problem"]
        with exit_statuses(ctx), messages(ctx.params["quiet"]):
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, parameters in (
            ("Options", super().get_params(ctx)),
            ("Options of the problem", ctx.meta.get("problem_parameters", [])),
        ):
            options = [each for each in parameters if isinstance(each, click.Option)]
            if records := [record for each in options if (record := each.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(records)

    def _parameters(
        self, ctx: click.Context, problems: list[registry.ProblemClass]
    ) -> list[click.Option]:
        own = super().get_params(ctx)
        taken = RESERVED | {each.name for each in own} | {o for each in own for o in each.opts}
        by_name: dict[str, dict[str, Option]] = {}
        for problem in problems:
            for option in problem.options:
                if self.options_of not in option.commands:
                    continue
                if {option.name, option.flag} & taken or not option.name.isidentifier():
                    raise HookError(f"{problem.name} cannot have an option named {option.name}.")
                by_name.setdefault(option.name, {})[problem.name] = option
        return [_parameter(owners, len(problems) > 1) for owners in by_name.values()]


def problem_option(text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    names = ", ".join(registry.PROBLEMS)
    return click.option("--problem", metavar="NAME", help=f"{names}, or a plug-in: {text}")


def _parameter(owners: dict[str, Option], name_owners: bool) -> click.Option:
    """Values stay text here, and the problem converts them."""
    owners_of: dict[str, list[str]] = {}
    for owner, option in owners.items():
        notes = ["|".join(map(str, option.choices))] if option.choices else []
        if option.default not in (None, "") and option.value_type is not bool:
            notes.append(f"default: {option.default}")
        text = option.help + (f" [{'; '.join(notes)}]" if notes else "")
        owners_of.setdefault(text, []).append(owner)
    text = " ".join(f"{', '.join(o)}: {t}" if name_owners else t for t, o in owners_of.items())
    if option.value_type is bool:
        flags = f"{option.flag}/--no-{option.flag[2:]}"
        return click.Option([flags, option.name], default=None, help=text)
    metavar = "FILE" if option.path else METAVARS.get(option.value_type, "TEXT")
    return click.Option([option.flag, option.name], metavar=metavar, help=text)


def _given_problem(args: list[str]) -> str | None:
    spec = None
    for argument, following in zip(args, [*args[1:], None], strict=False):
        if argument == "--":
            break
        if argument == "--problem":
            spec = following
        elif argument.startswith("--problem="):
            spec = argument.partition("=")[2]
    return spec or None


def _check_encoding(_context: click.Context, _parameter: object, name: str | None) -> str | None:
    try:
        "text".encode(name or "utf-8")
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"there is no text encoding named {name!r}.") from None
    return name or None
