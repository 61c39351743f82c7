"""The --help pages: a screen for each command, and a page for each problem and learner."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from svmstruct_py.core.learner import LearnerClass

# Each command's first page. Any flag that no page names is added to its last group.
GROUPS: Mapping[str, Mapping[str, str]] = {
    "learn": {
        "Main options": "--problem -c --method --max-time --checkpoint --report --plot",
        "Other options": "--threads --encoding --quiet",
    },
    "classify": {
        "Main options": "--problem --n-best --confidence --allowed-tags --marginals --decode",
        "Other options": "--threads --workers --scheduler",
    },
    "evaluate": {
        "Main options": "--problem --model --json --errors --baseline --plot",
        "Other options": "",
    },
    "inspect": {
        "What to show": "--top --label --feature",
        "For programs": "--json --weights",
        "Other options": "",
    },
    "featurize": {
        "Main options": "--names --template --min-count",
        "The input": "--label-column --input-columns --format --annotation --encoding",
        "Other options": "",
    },
}
# A learner's page has its own flags, and then the groups that they all share.
OBJECTIVE_FLAGS = "-c --gap --epsilon"
TRAINING_GROUPS = {
    "Choosing C": "--folds --validation --measure --c-values",
    "The run": "--max-iterations --max-time --seed",
    "Going on from earlier work": "--init --checkpoint --checkpoint-every",
    "Cores and machines": "--threads --workers --scheduler",
}
# For the commands whose description has none.
EXAMPLES: Mapping[str, Sequence[str]] = {
    "classify": (
        "test.conll model predictions",
        "--marginals test.conll crf.model",
        "--problem my_problem.py test.txt model predictions",
    ),
    "evaluate": (
        "test.conll predictions",
        "--model model --json test.dat predictions",
        "--baseline old.predictions test.conll predictions",
    ),
}
FLAGS_WIDTH = 24

Record = tuple[str, str]


def write_examples(command: click.Command, formatter: click.HelpFormatter) -> None:
    if command.name and command.name in EXAMPLES and "\b" not in (command.help or ""):
        formatter.write_paragraph()
        for line in EXAMPLES[command.name]:
            formatter.write(f"    svmstruct {command.name} {line}\n")


def first_page(ctx: click.Context, options: Iterable[click.Parameter]) -> dict[str, list[Record]]:
    groups = dict(GROUPS.get(ctx.command.name or "", {"Options": ""}))
    options = list(options)
    elsewhere = [OBJECTIVE_FLAGS, *TRAINING_GROUPS.values()] * (ctx.command.name == "learn")
    named = set(" ".join([*groups.values(), *elsewhere]).split())
    rest = (each.opts[0] for each in options if named.isdisjoint(each.opts))
    groups[list(groups)[-1]] += " " + " ".join(rest)
    return _sections(ctx, options, groups)


def learner_page(
    ctx: click.Context,
    options: Iterable[click.Parameter],
    learner: "LearnerClass",
    own: list[Record],
) -> dict[str, list[Record]]:
    title = f"Options of {learner.name}"
    groups = {title: OBJECTIVE_FLAGS * learner.has_objective} | TRAINING_GROUPS
    if not learner.has_objective:
        del groups["Choosing C"]
    sections = _sections(ctx, options, groups)
    return sections | {title: sections[title] + own}


def write_further_pages(ctx: click.Context, formatter: click.HelpFormatter) -> None:
    pages = {"--problem NAME": "a problem's own options"}
    if ctx.command.name == "learn":
        pages = {
            "--problem NAME": "features, losses, kernels",
            "--method svm": "choosing C, stopping, clusters",
        }
    with formatter.section("More options"):
        formatter.write_dl(
            [(f"{ctx.command_path} {flag} --help", text) for flag, text in pages.items()], 50
        )


def _sections(
    ctx: click.Context, options: Iterable[click.Parameter], groups: Mapping[str, str]
) -> dict[str, list[Record]]:
    records = {
        flag: record
        for option in options
        if isinstance(option, click.Option) and (record := option.get_help_record(ctx))
        for flag in option.opts
    }
    return {
        title: [records[flag] for flag in flags.split() if flag in records]
        for title, flags in groups.items()
    }


def write_sections(sections: Mapping[str, list[Record]], formatter: click.HelpFormatter) -> None:
    """The descriptions of all sections start in one column."""
    for title, records in sections.items():
        if records:
            with formatter.section(title):
                padded = [(flags.ljust(FLAGS_WIDTH), text) for flags, text in records]
                formatter.write_dl(padded, col_max=FLAGS_WIDTH)
