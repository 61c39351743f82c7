"""The four methods side by side on three tagging tasks, each with its default settings."""

import json
import tempfile
from pathlib import Path

import click

from experiments.bench_setup import SVMSTRUCT, Bench
from experiments.bench_vector_rows import OCR
from experiments.measure import Command, run

METHODS = ("generative", "perceptron", "crf", "svm")
TASKS: dict[str, tuple[tuple[str, str], Command]] = {
    "Spanish NER": (
        ("conll2002-es/esp.train", "conll2002-es/esp.testb"),
        ["--template", Path(__file__).with_name("three_words.template")],
    ),
    "chunking": (("conll2000/train.txt", "conll2000/test.txt"), []),
    "OCR letters": (OCR, []),
}


def cell(bench: Bench, files: tuple[str, str], options: Command, method: str) -> str:
    (train, test), found = map(bench.file, files), bench.scratch / "predictions"
    seconds = bench.learn(train, "--problem", "sequence", "--method", method, *options).run.seconds
    run([SVMSTRUCT, "classify", test, model := bench.scratch / "model", found])
    scores = json.loads(
        run([SVMSTRUCT, "evaluate", "--json", "--model", model, test, found]).output
    )
    chunks = f" (F1 {100 * scores['f1']:.2f})" if "f1" in scores else ""
    return f"{100 - 100 * scores['accuracy']:.2f}%{chunks}, {seconds:.1f} s"


@click.command()
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
def main(shared: Path) -> None:
    if not (shared / "data").is_dir():
        raise click.ClickException(f"{shared} has no data folder; set SHARED. See docs/results.md.")
    click.echo(f"| Wrong tokens, and time to learn | {' | '.join(METHODS)} |")
    click.echo("| --- " * (len(METHODS) + 1) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(shared / "data", None, Path(scratch), 1)
        for name, task in TASKS.items():
            click.echo(f"| {name} | {' | '.join(cell(bench, *task, m) for m in METHODS)} |")


if __name__ == "__main__":
    main()
