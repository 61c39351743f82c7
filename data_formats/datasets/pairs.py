"""Pair features, `label item item [qid:n] id:value …`, and the clusters predicted for them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import ORDER
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.svmlight import has_features
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Vectors

LINE_FORM = "Each line is: label item item id:value ..., with the label 1 for one cluster, else 0."
SAME = {"1": True, "0": False, "-1": False}
FIELD = re.compile(r"\S+", re.ASCII)
# A test file may be endless, so only this many of its qids are checked for coming again.
MOST_REMEMBERED = 100_000


@dataclass(eq=False, repr=False)
class PairSet:
    """The lines of one qid. Items are numbered as they first appear, on the lines `first_lines`.

    `ends` is (n_pairs, 2), the earlier item first. Pairs are sorted by the later, then the earlier.
    """

    qid: int | None
    items: list[str]
    first_lines: list[int]
    ends: Codes
    vectors: Vectors
    same: list[bool]
    numbers: Indices
    cost: float


def recognise(sample: Sample) -> str | None:
    # A label and two items. In a list of labels, all but the last would end with a comma.
    has_items = sample.mostly(r"(?a)[-+]?[\d.]+\s+[^\s:#]*[^\s:#,]\s+[^\s:#]+(\s|$)")
    return "pairs" if has_items and has_features(sample) else None


def read_sets(source: Source, labelled: bool) -> Iterator[PairSet]:
    """Yield each run of one qid. Unless `labelled`, labels are optional and are not looked at."""
    seen: set[tuple[int, int]] = set()
    has_qid = None
    for batch in svmlight.read_groups(source):
        has_qid = bool(batch.has_qid[0]) if has_qid is None else has_qid
        if len(odd := np.flatnonzero(batch.has_qid != has_qid)):
            message = f"the line has {'no' if has_qid else 'a'} qid, unlike the first."
            raise source.error(batch.numbers[odd[0]], message, "Give every line a qid.")
        files = batch.files()
        for start, end in pairwise(batch.group_starts().tolist()):
            if (key := (int(files[start]), int(batch.qids[start]))) in seen:
                message = f"qid {key[1]} comes again after another."
                raise source.error(batch.numbers[start], message, "Keep a set's lines together.")
            if labelled or len(seen) < MOST_REMEMBERED:
                seen.add(key)
            yield _pair_set(source, batch, start, end, labelled)


def format_clusters(pairs: PairSet, clusters: Sequence[int]) -> bytes:
    qid = "" if pairs.qid is None else f" qid:{pairs.qid}"
    lines = zip(clusters, pairs.items, strict=True)
    return "".join([f"{cluster} {item}{qid}\n" for cluster, item in lines]).encode()


def read_clusters(
    source: Source, n_files: int = 1
) -> dict[tuple[int | None, str], list[tuple[str, int]]]:
    """Return the cluster and the line of each (qid, item), once for each test file that has it."""
    found: dict[tuple[int | None, str], list[tuple[str, int]]] = {}
    for batch in svmlight.read_batches(source):
        for k, head in enumerate(batch.labels.tolist()):
            fields, line = FIELD.findall(head), int(batch.numbers[k])
            if len(fields) != 2 or batch.vectors.indptr[k] < batch.vectors.indptr[k + 1]:
                raise source.error(line, "a prediction must be: cluster item [qid:N].", ORDER)
            key = int(batch.qids[k]) if batch.has_qid[k] else None, item_key(fields[1])
            found.setdefault(key, []).append((fields[0], line))
            if len(found[key]) > n_files:
                raise source.error(line, f"the item {quote(fields[1])} has a cluster already.")
    return found


def item_key(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _pair_set(
    source: Source, batch: svmlight.Lines, start: int, end: int, labelled: bool
) -> PairSet:
    numbers: dict[str, int] = {}
    items: list[str] = []
    first_lines, ends, same = [], [], []
    lines = batch.numbers[start:end]
    heads = batch.labels.slice(start, end).tolist()
    has_labels = labelled or len(FIELD.findall(heads[0])) != 2
    for line, head in zip(lines.tolist(), heads, strict=True):
        fields = FIELD.findall(head)
        if len(fields) != 2 + has_labels:
            wanted = "a label and two items" if has_labels else "two items, as the first line is"
            raise source.error(line, f"{quote(head)} is not {wanted}.", LINE_FORM)
        label = SAME.get(fields[0], SAME.get(svmlight.class_key(fields[0]))) if labelled else False
        if label is None:
            raise source.error(line, f"the label {quote(fields[0])} is not 1, 0 or -1.", LINE_FORM)
        same.append(label)
        for name in fields[-2:]:
            ends.append(numbers.setdefault(item_key(name), len(numbers)))
            if len(numbers) > len(items):
                items.append(name)
                first_lines.append(line)

    table = np.sort(np.array(ends, np.int32).reshape(-1, 2), axis=1)
    order = np.lexsort(table.T)
    order = order[table[order, 0] != table[order, 1]]  # an item paired with itself is only named
    if len(again := np.flatnonzero((table[order[1:]] == table[order[:-1]]).all(axis=1))):
        first, second = lines[order[again[0] : again[0] + 2]]
        raise source.error(second, f"line {first} has this pair already.", "Give each pair once.")
    costs = batch.costs[start:end]
    if len(odd := np.flatnonzero(costs != costs[0])):
        raise source.error(lines[odd[0]], "all lines of a set must have the same cost.")
    return PairSet(
        int(batch.qids[start]) if batch.has_qid[start] else None,
        items,
        first_lines,
        table[order],
        batch.vectors.take(start + order),
        [same[k] for k in order.tolist()],
        lines[order],
        float(costs[0]),
    )
