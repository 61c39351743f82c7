"""The subcommands' classes: one for all, and one that also takes its problem's options."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from svmstruct_py import registry
from svmstruct_py.cli import help as pages
from svmstruct_py.cli.completion import ProblemName, Suggesting, complete_files
from svmstruct_py.cli.reporting import exit_statuses
from svmstruct_py.console import messages
from svmstruct_py.core.automatic import Automatic
from svmstruct_py.core.errors import HookError
from svmstruct_py.core.options import Option
from svmstruct_py.core.problem import is_builtin

METAVARS = {int: "N", float: "X"}
# Keywords of the Python API, which a problem's option would be mistaken for.
RESERVED = {"c", "epsilon", "gap", "method", "solver", "rescaling", "squared_slacks"}
RESERVED |= {"max_iterations", "threads", "seed", "progress", "train", "path", "problem"}
RESERVED |= {"smoothing", "decode", "marginals"}
RESERVED |= {"encoding", "quiet", "help"}
# These and the above never grow: any other flag gives way to a plug-in's option of its name.
RESERVED_IN = {
    "learn": {"model_path", "report"},
    "classify": {"test", "model_path", "predictions"},
    "evaluate": {"gold", "predictions", "model", "json", "as_json"},
    "check": {"examples", "max_examples"},
}
# Keeps a problem's options apart from the callback's own parameters.
SETTING = "setting__"


class Command(click.Command):
    """Lays out its help by `cli/help.py`, and completes the names of files."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        complete_files(self.params)

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        pages.write_examples(self, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        pages.write_sections(pages.first_page(ctx, self.get_params(ctx)), formatter)


class ProblemCommand(Command):
    """Passes the callback `problem`, a class or None, and `settings`, the options given.

    Without --problem, the options of all built-in problems are accepted here, and the
    problem that the data or the model implies refuses those that are not its own.
    """

    def __init__(
        self, *arguments: Any, options_of: str = "", reads_data: bool = True, **keywords: Any
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.options_of = options_of or self.name
        self.params += shared_options() if reads_data else []

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = [each for each in super().get_params(ctx) if each not in ctx.meta.get("shadowed", ())]
        return [*own, *ctx.meta.get("problem_parameters", [])]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with exit_statuses(ctx):
            spec, method = _given(args, "--problem"), _given(args, "--method")
            problems: list[registry.ProblemClass] = []
            ctx.meta["problem"] = None
            # Completion parses resiliently, and must not run a plug-in.
            if spec and (not ctx.resilient_parsing or spec in registry.PROBLEMS):
                ctx.meta["problem"] = registry.find_problem(spec)
                problems = [ctx.meta["problem"]]
            elif not spec and ctx.resilient_parsing:
                problems = registry.builtin_problems()
            elif not spec:
                problems = registry.problems_with(self._other_options(ctx, args))
            options = [option for problem in problems for option in self._options(problem)]
            if self.name == "learn":
                learners = registry.builtin_learners()
                if method and not ctx.resilient_parsing:
                    ctx.meta["learner"] = registry.find_learner(method)
                    learners.append(ctx.meta["learner"])
                options = [option for each in learners for option in each.options] + options
        by_name: dict[str, list[Option]] = {}
        for option in options:
            by_name.setdefault(option.name, []).append(option)
        ctx.meta["problem_parameters"] = parameters = list(map(_parameter, by_name.values()))
        flags = {flag for each in parameters for flag in _flags(each)}
        ctx.meta["shadowed"] = [each for each in self.params if flags & _flags(each)]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        given = {
            each.name.removeprefix(SETTING): ctx.params.pop(each.name)
            for each in ctx.meta["problem_parameters"]
        }
        ctx.params["settings"] = {name: value for name, value in given.items() if value is not None}
        ctx.params["problem"] = ctx.meta["problem"]
        if shadowed := ctx.meta["shadowed"]:
            ctx.params |= click.Command(None, params=shadowed).make_context(None, []).params
        with exit_statuses(ctx), messages(ctx.params.get("quiet", False)):
            return super().invoke(ctx)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """With --problem or --method, the page is that problem's or learner's."""
        own = [each for each in self.get_params(ctx) if not _is_setting(each)]
        sections: dict[str, list[pages.Record]] = {}
        if problem := ctx.meta.get("problem"):
            sections[f"Options of {problem.name}"] = _records(ctx, self._options(problem))
        if learner := ctx.meta.get("learner"):
            sections |= pages.learner_page(ctx, own, learner, _records(ctx, learner.options))
        self.format_usage(ctx, formatter)
        if any(sections.values()):
            pages.write_sections(sections, formatter)
            formatter.write_paragraph()
            formatter.write_text(f"`{ctx.command_path} --help` has the main options.")
        else:
            self.format_help_text(ctx, formatter)
            pages.write_sections(pages.first_page(ctx, own), formatter)
            if not problem:
                pages.write_further_pages(ctx, formatter)

    def _other_options(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Name the options that the flags stand for, beyond the command's own."""
        own = {"-"}.union(*map(_flags, super().get_params(ctx)))
        flags = {each.partition("=")[0] for each in args if each.startswith("-")} - own
        return [flag.removeprefix("--").removeprefix("no-").replace("-", "_") for flag in flags]

    def _options(self, problem: registry.ProblemClass) -> list[Option]:
        """A model holds no path, so every command takes those of a plug-in."""
        options = [option for option in problem.options if self.options_of in option.commands]
        reserved = RESERVED | RESERVED_IN.get(self.name or "", set())
        if self.options_of != "learn" and not is_builtin(problem):
            paths = (each for each in problem.options if each.path and each.name not in reserved)
            options += [each for each in paths if each not in options]
        for option in options:
            if option.name in reserved or not option.name.isidentifier():
                raise HookError(f"{problem.name} cannot have an option named {option.name}.")
        return options


def shared_options() -> list[click.Parameter]:
    return [
        click.Option(
            ["--encoding"],
            metavar="NAME",
            callback=check_encoding,
            help="Of the data, such as latin-1. Default: UTF-8.",
        ),
        click.Option(["-q", "--quiet"], is_flag=True, help="Print only results and warnings."),
    ]


def cluster_options(command: Callable[..., None]) -> Callable[..., None]:
    scheduler = click.option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, as tcp://host:8786."
    )
    text = "Start N worker processes here. With --scheduler: wait for N workers, and use those."
    return click.option("--workers", type=click.IntRange(1), metavar="N", help=text)(
        scheduler(command)
    )


def problem_option(text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    text = f"{', '.join(registry.PROBLEMS)}, or a plug-in: {text}"
    return click.option("--problem", type=ProblemName(), metavar="NAME", help=text)


def _parameter(namesakes: Sequence[Option]) -> click.Option:
    """Return one flag for several problems' options. Values stay text, for the problem to read."""
    option = namesakes[-1]
    notes = [", ".join(map(str, option.choices))] if option.choices else []
    if option.default not in (None, "") and option.value_type is not bool:
        default = "from the data; under a numeric -c, " * isinstance(option, Automatic)
        notes.append(f"default: {default}{option.default}")
    text = option.help + (f" [{'; '.join(notes)}]" if notes else "")
    if any(each.help != option.help for each in namesakes):
        text = "Depends on the problem."
    if option.value_type is bool:
        flags = f"{option.flag}/--no-{option.flag[2:]}"
        return click.Option([flags, SETTING + option.name], default=None, help=text)
    metavar = METAVARS.get(option.value_type, "NAME" if option.choices else "TEXT")
    return click.Option(
        [option.flag, SETTING + option.name],
        type=Suggesting((word for each in namesakes for word in each.choices), option.path),
        metavar="FILE" if option.path else metavar,
        help=text,
    )


def _records(ctx: click.Context, options: Sequence[Option]) -> list[pages.Record]:
    return list(filter(None, (_parameter([each]).get_help_record(ctx) for each in options)))


def _is_setting(parameter: click.Parameter) -> bool:
    return (parameter.name or "").startswith(SETTING)


def _flags(parameter: click.Parameter) -> set[str]:
    return {*parameter.opts, *parameter.secondary_opts}


def _given(args: list[str], flag: str) -> str | None:
    spec = None
    for argument, following in zip(args, [*args[1:], None], strict=False):
        if argument == "--":
            break
        if argument == flag:
            spec = following
        elif argument.startswith(flag + "="):
            spec = argument.partition("=")[2]
    return spec or None


def check_encoding(_context: click.Context, _parameter: object, name: str | None) -> str | None:
    try:
        "text".encode(name or "utf-8")
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"there is no text encoding named {name!r}.") from None
    return name or None
