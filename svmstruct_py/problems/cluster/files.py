"""Sets of items from either format, and predictions to score."""

import logging
import os
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Codes
from svmstruct_py.data_formats.datasets import pairs
from svmstruct_py.data_formats.datasets.documents import Document
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io.shards import Joined
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.metrics.partitions import Partition
from svmstruct_py.problems.base import NO_QIDS, CutQids, require_format
from svmstruct_py.problems.cluster import texts
from svmstruct_py.problems.cluster.graphs import first_items, together
from svmstruct_py.problems.cluster.inputs import Clusterings, Input, Pairs, Text

log = logging.getLogger(__name__)

NO_EXAMPLES = "the file has no examples."


@dataclass(eq=False, repr=False)
class Unclustered:
    """An input, and what gives the text of a prediction for it."""

    x: Input
    write: Callable[[Sequence[int]], bytes]


def read_training(source: Source) -> Clusterings:
    inputs: list[Input] = []
    truths, costs, cut = [], [], NO_QIDS
    if _has_texts(source):
        for document in texts.read_documents(source, labelled=True):
            _warn_of_two_clusters(document)
            inputs.append(_as_text(document))
            truths.append(first_items(document.clusters))
            costs.append(1.0)
    else:
        qids = []
        for found in pairs.read_sets(source, labelled=True):
            qids.append((found.qid or 0, found.first_lines[0]))
            inputs.append(_as_pairs(source, found))
            truths.append(_true_clusters(source, found))
            costs.append(found.cost)
        cut = CutQids.of(source, *np.array(qids, np.int64).reshape(-1, 2).T)
    if not inputs:
        raise source.error(None, NO_EXAMPLES)
    return Clusterings(inputs, truths, np.array(costs), cut)


def read_inputs(source: Source, format_: str) -> Iterator[Unclustered]:
    if format_ == Text.format:
        if not os.path.isdir(source.path):
            require_format(source, (format_, "conll", "conllu"))
        for document in _with_mentions(source):
            yield Unclustered(_as_text(document), partial(texts.format_document, document))
    else:
        # Lines without labels or features look like other formats.
        require_format(source, (format_, "svmlight", "svmhmm", "conll"))
        for found in pairs.read_sets(source, labelled=False):
            yield Unclustered(_as_pairs(source, found), partial(pairs.format_clusters, found))


def read_for_scoring(gold: Source, predictions: Source) -> list[tuple[Partition, Partition]]:
    if not os.path.isdir(gold.path) and sniff(gold) is None:
        raise gold.error(None, NO_EXAMPLES)
    found = list((_paired_documents if _has_texts(gold) else _paired_sets)(gold, predictions))
    if not found:
        raise gold.error(None, NO_EXAMPLES)
    return found


def _warn_of_two_clusters(document: Document) -> None:
    used = dict(zip(document.mentions, document.clusters, strict=True))
    for span, cluster in document.marked:
        if cluster != used[span]:
            place = document.path, document.line_of(span[1] - 1)
            log.warning("%s:%d: a mention is in two clusters; training uses the first.", *place)


def _with_mentions(source: Source) -> Iterator[Document]:
    """Yield the documents, unless none has a mention. A pipe's are never held back."""
    may_hold = os.path.isfile(source.path) or os.path.isdir(source.path)
    held: list[Document] = []
    # A part of a file cannot speak for the whole.
    first, has_mentions = None, source._format is not None
    for document in texts.read_documents(source, labelled=False):
        first, has_mentions = first or document, has_mentions or bool(document.mentions)
        held.append(document)
        if has_mentions or not may_hold:
            yield from held
            held = []
    if first is not None and not has_mentions:
        hint = "The model groups mentions, and does not find them. Mark each in the last column, "
        hint += "with any id: (0) for one word, and (0 and 0) around more; in CoNLL-U, Entity=(0)."
        raise InputError("no document has a mention.", first.path, first.first_line, hint)


def _has_texts(source: Source) -> bool:
    return os.path.isdir(source.path) or sniff(source) in (Text.format, "conll", "conllu")


def _as_text(document: Document) -> Text:
    place = document.path, document.first_line
    return Text(document.words, document.sentences, document.mentions, place)


def _as_pairs(source: Source, found: pairs.PairSet) -> Pairs:
    return Pairs(found.items, found.ends, found.vectors, (source.name, found.first_lines[0]))


def _true_clusters(source: Source, found: pairs.PairSet) -> Codes:
    graph, same = _as_pairs(source, found).graph(), np.array(found.same, bool)
    clusters = graph.closure(same)
    if len(odd := np.flatnonzero(together(graph, clusters) & ~same)):
        pair = odd[found.numbers[odd].argmin()]
        a, b = (quote(found.items[item]) for item in found.ends[pair])
        message = f"{a} and {b} are labelled apart, but pairs labelled 1 connect them."
        raise source.error(found.numbers[pair], message, "The labels must describe a partition.")
    return clusters


def _paired_documents(gold: Source, predictions: Source) -> Iterator[tuple[Partition, Partition]]:
    """Documents are paired by name, and those of one name in order."""
    truths = list(texts.read_documents(gold, labelled=True))
    left: dict[str, deque[Document]] = defaultdict(deque)
    for found in texts.read_documents(predictions, labelled=True):
        left[found.name].append(found)
    for truth in truths:
        if not left[truth.name]:
            lack = f"{predictions.name} lacks {quote(truth.name)}"
            hint = "Documents are paired by the name after #begin document or # newdoc."
            raise InputError(
                f"no prediction for this document: {lack}.", truth.path, truth.first_line, hint
            )
        _check_words(truth, found := left[truth.name].popleft())
        yield truth.marked, found.marked
    for found in chain.from_iterable(left.values()):
        message = f"one document too many: {gold.name} lacks {quote(found.name)}."
        raise InputError(message, found.path, found.first_line)


def _check_words(truth: Document, found: Document) -> None:
    for k, (a, b) in enumerate(zip(truth.words, found.words, strict=False)):
        if a != b and unicodedata.normalize("NFC", a) != unicodedata.normalize("NFC", b):
            message = f"the word is {quote(b)}, but {truth.path}:{truth.line_of(k)} has {quote(a)}."
            raise InputError(message, found.path, found.line_of(k))
    if len(truth.words) != len(found.words):
        message = (
            f"the document has {counted(len(found.words), 'word')}, "
            f"but the one at {truth.path}:{truth.first_line} has {len(truth.words):,}."
        )
        raise InputError(message, found.path, found.first_line)


def _paired_sets(gold: Source, predictions: Source) -> Iterator[tuple[Partition, Partition]]:
    left = pairs.read_clusters(predictions, len(gold.pieces) if isinstance(gold, Joined) else 1)
    for truth in pairs.read_sets(gold, labelled=True):
        found = []
        for item, line in zip(truth.items, truth.first_lines, strict=True):
            if not left.get(key := (truth.qid, pairs.item_key(item))):
                raise gold.error(line, f"{predictions.name} has no cluster for {quote(item)}.")
            found.append(left[key].pop(0)[0])
        yield dict(enumerate(_true_clusters(gold, truth).tolist())), dict(enumerate(found))
    for (_, item), rest in left.items():
        for _, line in rest:
            raise predictions.error(line, f"{gold.name} has no item {quote(item)} in this set.")
