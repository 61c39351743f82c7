"""Cutting the training data into shards of about one size. The workers do the reading."""

import os
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io.shards import Joined, Piece, data_files, locating
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.plugins.adapter import PluginAdapter
from svmstruct_py.training.distributed.cluster import Cluster
from svmstruct_py.training.distributed.recipe import SAME_FILES, Recipe

# A file is cut only if it is larger than this share of a shard.
WHOLE_SHARE = 1 / 8
MOST_CUTS = 2048


@dataclass(frozen=True)
class Files:
    """Examples that a worker reads. `name` is what the user called all the files."""

    name: str
    pieces: Sequence[Piece]
    encoding: str | None
    format: str | None = None  # as the start of the data shows it
    start: Sequence[Piece] = ()  # of all the data, if these are one of several shards

    @classmethod
    def of(cls, source: Source) -> "Files":
        if source.path == "-" or any(map(_is_stream, files := data_files(source))):
            raise UsageError(
                f"the workers read for themselves, so {source.name} must be a file, "
                "a folder or a pattern."
            )
        return cls(source.name, list(map(Piece.whole, files)), source._encoding)

    def open(self) -> Joined:
        for piece in self.pieces:
            if not os.path.exists(piece.path):
                raise InputError(f"a worker cannot find {piece.path}.", piece.name, hint=SAME_FILES)
            if os.path.isfile(piece.path) and os.path.getsize(piece.path) != piece.size:
                fault = "it has changed, or a worker has another file at its path."
                raise InputError(fault, piece.name, hint=SAME_FILES)
        source = Joined(self.name, self.pieces, self.encoding)
        source._format = self.format
        return source

    def read(self, problem: BatchProblem, source: Joined, pool: Pool) -> Examples:
        """`source` is what `open` gave."""
        if not self.start:
            return problem.read(source, pool)
        return problem.read_shard(source, replace(self, pieces=self.start).open(), pool)

    def each(self) -> list["Files"]:
        return [replace(self, pieces=[piece]) for piece in self.pieces]


@dataclass(frozen=True)
class InMemory:
    """Examples that were given in Python, and so must be sent."""

    pickled: bytes

    @classmethod
    def of(cls, examples: Examples) -> "InMemory":
        import cloudpickle

        try:
            return cls(cloudpickle.dumps(list(examples)))
        except (pickle.PicklingError, TypeError) as error:
            raise UsageError(f"the examples cannot be sent to the workers: {error}.") from None

    def open(self) -> Examples:
        examples: Examples = pickle.loads(self.pickled)
        return examples


Data = Files | InMemory


def own_files(cluster: Cluster, recipe: Recipe, source: Source) -> Files:
    """Return the files that the problem would read."""
    files = Files.of(source)
    folder = Piece.whole(source.path) if os.path.isdir(source.path) else None
    selected: Files = cluster.run(_select, recipe, files, folder)
    return selected


def split(cluster: Cluster, recipe: Recipe, data: Files | Examples, n_shards: int) -> list[Data]:
    """Keep the examples in order. There are fewer shards only if there are fewer examples."""
    if not isinstance(data, Files):
        ends = np.unique(np.linspace(0, len(data), n_shards + 1).astype(int)).tolist()
        return [InMemory.of(data[first:end]) for first, end in pairwise(ends)]
    shards = split_files(cluster, recipe, data, n_shards)
    return [replace(each, start=shards[0].pieces if len(shards) > 1 else ()) for each in shards]


def split_files(cluster: Cluster, recipe: Recipe, files: Files, n_shards: int) -> list[Files]:
    share = sum(piece.size for piece in files.pieces) / n_shards
    is_large = [n_shards > 1 and piece.size > WHOLE_SHARE * share for piece in files.pieces]
    jobs = ((recipe, file) for file, large in zip(files.each(), is_large, strict=True) if large)
    found = cluster.map(_find_cuts, jobs)
    atoms: list[tuple[Piece, float]] = []
    for piece, large in zip(files.pieces, is_large, strict=True):
        cuts = next(found) if large else [(0, 0.0)] * (piece.size > 0)
        ends: list[tuple[int | None, float]] = [*cuts[1:], (None, 1.0)]
        for (skipped, before), (end, after) in zip(cuts, ends, strict=False):
            atoms.append((piece._replace(skipped=skipped, end=end), piece.size * (after - before)))
    if not atoms:
        raise InputError("the file has no examples.", files.name)
    limits = _even_ends([weight for _, weight in atoms], min(n_shards, len(atoms)))
    runs = ([piece for piece, _ in atoms[first:end]] for first, end in pairwise(limits))
    return [replace(files, pieces=_rejoined(run)) for run in runs]


def _is_stream(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def _select(recipe: Recipe, files: Files, folder: Piece | None) -> Files:
    problem = recipe.create()
    files.open()
    if isinstance(problem, PluginAdapter):
        is_whole = folder and problem.reads_folder(folder.source(files.encoding))
        return replace(files, pieces=[folder]) if folder and is_whole else files
    if folder:
        files = replace(files, pieces=problem.select_files(files.open()))
    return replace(files, format=sniff(files.open()))


def _find_cuts(recipe: Recipe, file: Files) -> list[tuple[int, float]]:
    """Return how many units come before some of the examples, and what share of the file."""
    problem, source = recipe.create(), file.open()
    cuts: list[tuple[int, int]] = []
    spacing = size = 1
    with locating(source):
        for n_units, size in _starts(problem, source):
            if n_units is not None and (not cuts or size >= cuts[-1][1] + spacing):
                cuts.append((n_units, size))
            if len(cuts) > MOST_CUTS:
                cuts = cuts[::2]
                spacing = size // len(cuts)
    return [(0, 0.0)] * bool(cuts) + [(n_units, at / size) for n_units, at in cuts[1:]]


def _starts(problem: BatchProblem, source: Joined) -> Iterator[tuple[int | None, int]]:
    """Yield the units and the size before each example, and last the whole size."""
    size = 0
    if isinstance(problem, PluginAdapter):
        for size, _ in enumerate(problem.each_example(source), 1):
            yield size - 1, size - 1
    else:
        find, is_empty = problem.example_starts(source, training=True), True
        for text, line in source.chunks():
            done = 0
            for start in find(text):
                line, done, is_empty = line + text.count(b"\n", done, start), start, False
                yield line - 1, size + start
            size += len(text)
            if is_empty and text.strip():
                # The reader will say what is wrong, if this is no comment.
                is_empty = not any(_is_data(each) for each in text.split(b"\n"))
                yield from [] if is_empty else [(0, 0)]
    yield None, size


def _is_data(line: bytes) -> bool:
    return line.lstrip()[:1] not in (b"", b"#")


def _even_ends(weights: Sequence[float], n_runs: int) -> list[int]:
    """Cut a list into runs of about one weight, none of them empty."""
    sums, ends = np.cumsum(weights), [0]
    middles = sums - np.asarray(weights) / 2
    for run in range(1, n_runs):
        end = int(np.searchsorted(middles, sums[-1] * run / n_runs))
        ends.append(min(max(end, ends[-1] + 1), len(weights) - n_runs + run))
    return [*ends, len(weights)]


def _rejoined(atoms: Sequence[Piece]) -> list[Piece]:
    pieces = [atoms[0]]
    for atom in atoms[1:]:
        if atom.skipped:
            pieces[-1] = pieces[-1]._replace(end=atom.end)
        else:
            pieces.append(atom)
    return pieces
