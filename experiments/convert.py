"""Task files from the public ones, and the parts of a training file that settings are chosen on."""

import re
import tarfile
import zlib
from pathlib import PurePosixPath

import click
import numpy as np

from experiments.step import start, write_lines
from svmstruct_py import InputError, Source
from svmstruct_py.data_formats.io.output import write_file


def read_members(archive: str, ending: str) -> dict[str, bytes]:
    """Return the files whose last folders and name match `ending`, in the order of their names."""
    try:
        with tarfile.open(archive) as files:
            found = {
                member.name: file.read()
                for member in files
                if member.isfile()
                and re.search(f"(^|/)(?![.]){ending}$", member.name)
                and (file := files.extractfile(member))
            }
    except (tarfile.TarError, EOFError, zlib.error):
        raise InputError("this is not a whole tar archive.", archive) from None
    if not found:
        raise InputError(f"no file in it matches {ending}.", archive)
    return dict(sorted(found.items()))


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("archive")
@click.argument("ending")
@click.argument("output")
def members(archive: str, ending: str, output: str) -> None:
    """Join the files of ARCHIVE whose names match ENDING."""
    write_file(output, read_members(archive, ending).values())


@main.command()
@click.argument("archive")
@click.argument("splits")
@click.argument("name")
@click.argument("output")
def listed(archive: str, splits: str, name: str, output: str) -> None:
    """Join the .conll files of ARCHIVE that the list NAME in the archive SPLITS names."""
    files = read_members(archive, "[^/]*[.]conll")
    by_stem = {PurePosixPath(path).stem: text for path, text in files.items()}
    names = b"\n".join(read_members(splits, name).values()).decode(errors="replace").split()
    stems = [PurePosixPath(each).stem for each in names]
    if absent := [stem for stem in stems if stem not in by_stem]:
        raise InputError(f"it lacks {absent[0]}.conll, which {splits} lists.", archive)
    write_file(output, [by_stem[stem] for stem in stems])


@main.command()
@click.argument("path")
@click.argument("n_labels", type=int)
@click.argument("output")
def arff(path: str, n_labels: int, output: str) -> None:
    """Write a dense ARFF file, whose last attributes are labels, as LIBSVM multilabel lines."""
    source, lines = Source(path), []
    for number, line in source.lines():
        if not line.strip() or line.lstrip()[0] in "@%":
            continue
        fields = [field.strip() for field in line.split(",")]
        values, marks = fields[:-n_labels], fields[-n_labels:]
        if not values or set(marks) - {"0", "1"}:
            raise source.error(number, f"the line must be numbers, then {n_labels} times 0 or 1.")
        labels = ",".join(str(label) for label, mark in enumerate(marks) if mark == "1")
        features = [f"{k}:{value}" for k, value in enumerate(values, 1) if value != "0"]
        lines.append(" ".join([labels, *features]))
    write_lines(output, lines)


@main.command()
@click.argument("path")
@click.argument("which", type=click.IntRange(1, 2))
@click.argument("output")
def half(path: str, which: int, output: str) -> None:
    """Write one of two fixed random halves of the examples."""
    lines = _examples(path)
    rows = np.array_split(np.random.default_rng(0).permutation(len(lines)), 2)[which - 1]
    write_lines(output, (lines[row] for row in np.sort(rows)))


@main.command()
@click.argument("path")
@click.argument("part", type=click.Choice(["start", "end"]))
@click.argument("output")
def quarters(path: str, part: str, output: str) -> None:
    """Write the first three quarters of the examples, or the last."""
    lines = _examples(path)
    cut = len(lines) * 3 // 4
    write_lines(output, lines[:cut] if part == "start" else lines[cut:])


def _examples(path: str) -> list[str]:
    return [line for _, line in Source(path).lines() if line.partition("#")[0].strip()]


if __name__ == "__main__":
    start(main)
