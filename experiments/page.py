"""Fill in one of pages/*.md from the scores and reports of its runs.

{run.key} is a measure as a percentage, `error` for 100 - accuracy, or a field of the report.
{word} is text from the command line. An image is one of these, and is dropped if it has no data:

    ![title](runs/RUN.png)     what `evaluate --plot` drew
    ![title](training:RUN)     the run's trace, and any choice of C
    ![title](bars:A,B)         the columns A and B of the table above
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from experiments.step import start, write_lines
from svmstruct_py import InputError
from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.charts import Bars
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.inspection import plots

ABSENT = "–"
Runs = Mapping[str, dict[str, Any] | None]  # None for one that was skipped


def read_run(stem: Path) -> dict[str, Any]:
    report = Path(f"{stem}.report")
    fields = json.loads(report.read_text()) if report.exists() else {}
    scores = json.loads(Path(f"{stem}.scores").read_text())
    if "accuracy" in scores:
        scores["error"] = 1 - scores["accuracy"]
    return fields | {key: f"{100 * x:.2f}" for key, x in scores.items() if not isinstance(x, dict)}


def cell(run: dict[str, Any] | None, key: str) -> str:
    if run is None or key not in run:
        return ABSENT
    if key == "seconds":
        return f"{run[key]:.1f} s"
    return f"{run[key]:,}" if isinstance(run[key], int) else str(run[key])


def escaped(text: str) -> str:
    return re.sub(r"([\\`*_|<>\[\]$&])", r"\\\1", text)


def bars(title: str, table: Sequence[str], columns: Sequence[str]) -> Bars:
    """Take the number that starts each cell. A row with none is left out."""
    header, _, *rows = ([text.strip() for text in re.split(r"(?<!\\)\|", row)[1:]] for row in table)
    starts = [[re.match(r"[\d.]+", row[header.index(name)]) for name in columns] for row in rows]
    values = np.array(
        [[float(found[0]) / 100 if found else np.nan for found in own] for own in starts]
    )
    kept = np.flatnonzero(np.isfinite(values).any(axis=1))
    names = [re.sub(r"[`\\]", "", rows[k][0]) for k in kept]
    return Bars(title, names, dict(zip(columns, values[kept].T, strict=True)))


def picture(title: str, target: str, table: Sequence[str], runs: Runs, path: Path) -> str | None:
    """Return the image's file, which is `path` if it is drawn here."""
    kind, _, subject = target.partition(":")
    if kind == "bars":
        if not any(runs.values()) or not (chart := bars(title, table, subject.split(","))).names:
            return None
        plots.evaluation(str(path), Evaluation({}, chart=lambda: chart))
        return path.name
    if kind == "training":
        if not (run := runs[subject]) or "trace" not in run:
            return None
        plots.learning(str(path), [Iteration(**step) for step in run["trace"]], run.get("tuning"))
        return path.name
    return target if runs[Path(target).stem] else None


@click.command()
@click.argument("template", type=click.Path(path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--run", "done", multiple=True)
@click.option(
    "--skip", "skips", nargs=2, multiple=True, help="A run, and a missing file or 'long'."
)
@click.option("--word", "words", nargs=2, multiple=True, help="A name, and its text.")
def main(
    template: Path,
    output: Path,
    done: Sequence[str],
    skips: Sequence[tuple[str, str]],
    words: Sequence[tuple[str, str]],
) -> None:
    runs: dict[str, dict[str, Any] | None] = {name: None for name, _ in skips}
    runs |= {name: read_run(output.parent / "runs" / name) for name in done}

    def fill(found: re.Match[str]) -> str:
        name, _, key = found[1].partition(".")
        return cell(runs[name], key) if key else escaped(dict(words)[name])

    lines: list[str] = []
    table: list[str] = []
    for number, line in enumerate(template.read_text("utf-8").splitlines(), 1):
        try:
            line = re.sub(r"{([\w.-]+)}", fill, line)
        except KeyError as error:
            raise InputError(f"{error} is not a run or a word.", str(template), number) from None
        if line.startswith("|"):
            table = [*table, line] if lines[-1].startswith("|") else [line]
        if image := re.fullmatch(r"!\[(.*)\]\((.*)\)", line):
            path = output.with_name(f"{output.stem}-{number}.png")
            name = picture(image[1], image[2], table, runs, path)
            line = f"![{image[1]}]({name})" if name else ""
        lines.append(line)

    if files := sorted({reason for _, reason in skips} - {"long"}):
        lines += ["", "Skipped, for lack of:", "", *(f"- {escaped(file)}" for file in files)]
    if long := [f"`{name}`" for name, reason in skips if reason == "long"]:
        lines += ["", f"Left out as long: {', '.join(long)}. `LONG=1` adds them."]
    write_lines(str(output), [re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip(), ""])


if __name__ == "__main__":
    start(main)
