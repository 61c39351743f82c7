"""Bags, from SVM-light lines with a qid and from memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Dataset, Examples, rows_of
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Labels, labels_in_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.features.ids import vectors_in_memory
from svmstruct_py.problems.base import NO_QIDS, CutQids, warn_of_shared_slacks
from svmstruct_py.problems.vector.classifier import read_classes
from svmstruct_py.problems.vector.groups import Convert, groups_in_memory
from svmstruct_py.problems.vector.two_classes import check_two_classes


@dataclass(eq=False, repr=False)
class Bags(Dataset):
    """Bag i has the vectors starts[i] to starts[i + 1]. `lines` has each bag's first."""

    vectors: Vectors
    starts: Indices
    labels: Coded
    costs: Floats
    lines: Indices | None = None
    qids: CutQids = NO_QIDS
    schema = None

    @classmethod
    def of(cls, examples: Examples, convert: Convert = vectors_in_memory) -> "Bags":
        if isinstance(examples, cls):
            return examples
        inputs, outputs = zip(*examples, strict=True)
        vectors, starts = bags_in_memory(inputs, convert)
        return cls(vectors, starts, labels_in_memory(outputs), np.ones(len(inputs)))

    def __len__(self) -> int:
        return len(self.labels)

    def example(self, index: int) -> tuple[Any, Any]:
        first, end = self.starts[index : index + 2]
        return self.vectors.slice(first, end).tolist(), self.labels.names[self.labels.codes[index]]

    def take(self, chosen: Indices) -> "Bags":
        rows, starts = rows_of(self.starts, chosen)
        labels = Coded(self.labels.codes[chosen], self.labels.names).compacted()
        return Bags(self.vectors.take(rows), starts, labels, self.costs[chosen])


def bags_in_memory(inputs: Iterable[Any], convert: Convert) -> tuple[Vectors, Indices]:
    vectors, starts = groups_in_memory(inputs, "bag", convert)
    if len(empty := np.flatnonzero(np.diff(starts) == 0)):
        raise InputError(f"bag {empty[0] + 1} has no vector.")
    return vectors, starts


def read_bags(source: Source, pool: Pool) -> Bags:
    """The bags are in the order of their first lines."""
    lines = read_classes(source, pool)
    _require_qids(source, lines)
    order, starts = svmlight.group_by_qid(source, lines)
    rows, starts = rows_of(starts, np.argsort(order[starts[:-1]]))
    order = order[rows]
    check_two_classes(source, lines.labels, lines.numbers)
    warn_of_shared_slacks(source, lines)
    firsts, leaders = order[starts[:-1]], np.empty(len(order), np.int64)
    leaders[order] = np.repeat(firsts, np.diff(starts))
    classes = Labels(lines.labels.names, numeric=True).encode(lines.labels)
    for noun, values in (("label", classes), ("cost", lines.costs)):
        if len(odd := np.flatnonzero(values != values[leaders])):
            raise source.error(
                lines.numbers[odd[0]],
                f"the {noun} differs from that of line {lines.numbers[leaders[odd[0]]]}, "
                "which has the same qid.",
                f"Give every line its bag's {noun}, and every bag a qid of its own.",
            )
    return Bags(
        lines.vectors if (np.diff(order) > 0).all() else lines.vectors.take(order),
        starts,
        Coded(lines.labels.codes[firsts], lines.labels.names).compacted(),
        lines.costs[firsts],
        lines.numbers[firsts],
        CutQids.of(source, lines.qids, lines.numbers),
    )


def read_test(source: Source) -> Iterator[tuple[svmlight.Lines, Indices]]:
    """Yield whole bags as they arrive, and where each starts among the lines."""
    file, seen = 0, np.zeros(0, np.int64)
    for lines in svmlight.read_groups(source):
        _require_qids(source, lines)
        starts = lines.group_starts()
        files = lines.files()[firsts := starts[:-1]]
        for own in np.split(firsts, np.flatnonzero(np.diff(files)) + 1):
            if file != (file := files[np.searchsorted(firsts, own[0])]):
                seen = seen[:0]
            seen, places = np.unique(np.append(before := seen, lines.qids[own]), return_index=True)
            if len(again := np.setdiff1d(np.arange(len(own)), places - len(before))):
                raise source.error(
                    lines.numbers[own[again[0]]],
                    f"the bag with qid {lines.qids[own[again[0]]]} has ended before this line.",
                    "Keep a bag's lines together, as sort -s -k2,2 does.",
                )
        yield lines, starts


def _require_qids(source: Source, lines: svmlight.Lines) -> None:
    if not lines.has_qid.all():
        hint = "The lines of one bag share a qid, as in: +1 qid:7 1:0.5 2:3"
        line = lines.numbers[lines.has_qid.argmin()]
        raise source.error(line, "the line has no qid, which names its bag.", hint)
