"""`classify` on a cluster: batches are independent jobs, and their outputs come back in order."""

import os
import pickle
import threading
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import Any

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.model import Model, classify_file
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.datasets.tokens import head
from svmstruct_py.data_formats.io.boundaries import Finder
from svmstruct_py.data_formats.io.shards import Joined, join, locating
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.plugins.adapter import PluginAdapter
from svmstruct_py.training.distributed.cluster import Cluster
from svmstruct_py.training.distributed.recipe import Learned, Recipe
from svmstruct_py.training.distributed.splitting import Files, own_files, split_files

JOBS_A_THREAD = 4
LEAST_BYTES, MOST_BYTES = 1 << 12, 1 << 20


class Predictor:
    """A model on its way to the workers. Each sets it up once."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled, self._lock = pickled, threading.Lock()
        self._model: Model | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.pickled,)

    @classmethod
    def of(cls, model: Model, recipe: Recipe) -> "Predictor":
        parts = recipe, Learned.of(model.problem), Packed.of(model.weights), model.certificate
        return cls(pickle.dumps((*parts, dict(model.training)), pickle.HIGHEST_PROTOCOL))

    def classify(self, source: Source, options: Mapping[str, Any]) -> bytes:
        with self._lock:
            if self._model is None:
                recipe, learned, w, certificate, training = pickle.loads(self.pickled)
                learned.restore(problem := recipe.create())
                self._model = Model(problem, w.sparse(learned.size_psi), certificate, training)
        return b"".join(classify_file(self._model, source, Pool(1), **options))


def classify_on(cluster: Cluster, model: Model, source: Source, **options: Any) -> Iterator[bytes]:
    """Yield the predictions file. `options` are those of `classify_file`."""
    problem, recipe = model.batch, Recipe.of(model.batch, is_trained=True)
    predictor, n_jobs = cluster.share(Predictor.of(model, recipe)), JOBS_A_THREAD * cluster.threads
    if isinstance(problem, PluginAdapter):
        files = own_files(cluster, recipe, source)
        parts = split_files(cluster, recipe, files, n_jobs)
        yield from cluster.map(_classify_files, ((predictor, part, options) for part in parts))
        return
    if os.path.isdir(source.path):
        source = own_files(cluster, recipe, source).open()
    source = join(source)
    size = min(max(_size_of(source) // n_jobs, LEAST_BYTES), MOST_BYTES)
    with locating(source):
        known = str(source.name), sniff(source, eager=True), head(source)
        batches = _batches(source, problem.example_starts(source, training=False), size)
        try:
            jobs = ((predictor, *known, b, _file_starts(source, b), options) for b in batches)
            yield from cluster.map(_classify_text, jobs)
        except InputError as error:
            if error.path == source.name:
                error.path = source.name
            raise


def _size_of(source: Source) -> int:
    if isinstance(source, Joined):
        return sum(piece.size for piece in source.pieces)
    return os.path.getsize(source.path) if os.path.isfile(source.path) else MOST_BYTES


def _file_starts(source: Source, batch: Chunk) -> list[int]:
    """Return the lines of a batch, from 1, at which another file starts."""
    later = source._file_starts[bisect_right(source._file_starts, batch.first_line) :]
    return [line + 1 - batch.first_line for line in later]


def _batches(source: Source, find: Finder, size: int) -> Iterator[Chunk]:
    pending: list[bytes] = []
    n_pending, line, has_example = 0, 1, False
    for text, _ in source.chunks():
        done = 0
        for start in find(text):
            if has_example and n_pending + start - done >= size:
                yield Chunk(batch := b"".join([*pending, text[done:start]]), line)
                pending, n_pending, line, done = [], 0, line + batch.count(b"\n"), start
            has_example = True
        pending.append(text[done:])
        n_pending += len(text) - done
    yield Chunk(b"".join(pending), line)


def _classify_files(predictor: Predictor, files: Files, options: Mapping[str, Any]) -> bytes:
    return predictor.classify(files.open(), options)


def _classify_text(
    predictor: Predictor,
    name: str,
    format_: str | None,
    first_lines: bytes,
    batch: Chunk,
    file_starts: list[int],
    options: Mapping[str, Any],
) -> bytes:
    source = Source._of_blocks(os.devnull, iter([batch.text]))
    source.name, source._format, source._file_starts = name, format_, file_starts
    source._is_continuation = batch.first_line > 1
    source._head = first_lines
    try:
        return predictor.classify(source, options)
    except InputError as error:
        if error.path == name and error.line:
            error.line += batch.first_line - 1
        raise
