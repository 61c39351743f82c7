"""The layout of the --help pages: examples, the options that matter most, then titled groups."""

from collections.abc import Iterable, Mapping, Sequence

import click

# By command. A flag that is not named here falls in the last group.
GROUPS: Mapping[str, Mapping[str, str]] = {
    "learn": {
        "Main options": "--problem -c --method --report --plot",
        "Choosing C": "--folds --validation --measure --c-values",
        "When to stop": "--gap --epsilon --max-iterations --max-time",
        "The objective and its solver": "--solver --rescaling --squared-slacks --smoothing",
        "Going on from earlier work": "--init --checkpoint --checkpoint-every",
        "Cores and machines": "--threads --workers --scheduler",
    },
    "classify": {
        "Main options": "--problem --n-best --confidence --allowed-tags --marginals --decode",
        "Cores and machines": "--threads --workers --scheduler",
    },
    "evaluate": {"Main options": "--problem --model --json --plot"},
    "inspect": {
        "What to show": "--top --label --feature",
        "For programs": "--json --weights",
    },
    "featurize": {
        "Main options": "--names --template --min-count",
        "The input": "--label-column --input-columns --format --encoding",
    },
}
# For the commands whose description has none.
EXAMPLES: Mapping[str, Sequence[str]] = {
    "classify": (
        "test.conll model predictions",
        "--marginals test.conll crf.model",
        "--problem my_problem.py test.txt model predictions",
    ),
    "evaluate": ("test.conll predictions", "--model model --json test.dat predictions"),
}
# An option that more problems share is listed once, and not under each.
MOST_REPEATS = 3
FLAGS_WIDTH = 24

Record = tuple[str, str]


def write_examples(command: click.Command, formatter: click.HelpFormatter) -> None:
    if command.name and command.name in EXAMPLES and "\b" not in (command.help or ""):
        formatter.write_paragraph()
        for line in EXAMPLES[command.name]:
            formatter.write(f"    svmstruct {command.name} {line}\n")


def own_sections(ctx: click.Context, options: Iterable[click.Parameter]) -> dict[str, list[Record]]:
    records = {
        option: record
        for option in options
        if isinstance(option, click.Option) and (record := option.get_help_record(ctx))
    }
    by_flag = {flag: option for option in records for flag in option.opts}
    sections = {
        title: [records.pop(by_flag[flag]) for flag in flags.split() if flag in by_flag]
        for title, flags in GROUPS.get(ctx.command.name or "", {}).items()
    }
    return sections | {"Other options" if sections else "Options": list(records.values())}


def problem_sections(records: Mapping[str, Sequence[Record]]) -> dict[str, list[Record]]:
    """`records` are each problem's options."""
    sections: dict[str, list[Record]] = {f"Options of {problem}": [] for problem in records}
    for problem, own in records.items():
        for record in own:
            owners = [name for name in records if record in records[name]]
            if len(owners) <= MOST_REPEATS:
                sections[f"Options of {problem}"].append(record)
            elif problem == owners[0]:
                others = [name for name in records if name not in owners]
                title = f"every problem{' but ' * bool(others)}{' and '.join(others)}"
                title = title if len(others) < len(owners) else ", ".join(owners)
                sections.setdefault(f"Options of {title}", []).append(record)
    return sections


def write_sections(sections: Mapping[str, list[Record]], formatter: click.HelpFormatter) -> None:
    """The descriptions of all sections start in one column."""
    for title, records in sections.items():
        if records:
            with formatter.section(title):
                padded = [(flags.ljust(FLAGS_WIDTH), text) for flags, text in records]
                formatter.write_dl(padded, col_max=FLAGS_WIDTH)
