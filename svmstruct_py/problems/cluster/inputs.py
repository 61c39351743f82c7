"""The two kinds of input, and examples of them in memory."""

import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.dataset import Dataset, Examples, some
from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph
from svmstruct_py.data_formats.datasets.documents import Span, in_order
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.records import Vectors, offsets_of
from svmstruct_py.features.ids import vectors_in_memory
from svmstruct_py.problems.base import NO_QIDS, CutQids
from svmstruct_py.problems.cluster.graphs import complete_graph, first_items, graph_of

INPUT_FORMS = "An input is (words or sentences, mentions), or {(item, item): vector}."

Place = tuple[str, int] | tuple[None, None]


@dataclass(frozen=True)
class Text:
    """Mentions, every two of which are a pair. `sentences` has each one's first word."""

    format: ClassVar[str] = "coreference"
    noun: ClassVar[str] = "mention"

    words: Sequence[str]
    sentences: Sequence[int]
    items: Sequence[Span]
    place: Place = (None, None)

    @property
    def n_pairs(self) -> int:
        return len(self.items) * (len(self.items) - 1) // 2

    def graph(self) -> PairGraph:
        return complete_graph(len(self.items))

    def largest_group(self) -> int:
        return len(self.items)

    def plain(self) -> Any:
        ends = [*self.sentences[1:], len(self.words)]
        return [self.words[a:b] for a, b in zip(self.sentences, ends, strict=False)], self.items


@dataclass(eq=False, repr=False)
class Pairs:
    """Items, and a vector for some pairs of them. `ends` is (n_pairs, 2), in the graph's order."""

    format: ClassVar[str] = "pairs"
    noun: ClassVar[str] = "item"

    items: Sequence[Hashable]
    ends: Codes
    vectors: Vectors
    place: Place = (None, None)

    @property
    def n_pairs(self) -> int:
        return len(self.ends)

    def graph(self) -> PairGraph:
        return graph_of(len(self.items), self.ends[:, 0], self.ends[:, 1])

    def largest_group(self) -> int:
        """Return the most items that pairs connect."""
        return int(np.bincount(self.graph().closure(np.ones(self.n_pairs, bool))).max(initial=0))

    def plain(self) -> Any:
        pairs = [(self.items[a], self.items[b]) for a, b in self.ends.tolist()]
        alone: dict[Any, Any] = {(item, item): {} for item in self.items}
        return alone | dict(zip(pairs, self.vectors.tolist(), strict=True))


Input = Text | Pairs


@dataclass(eq=False, repr=False)
class Clusterings(Dataset):
    """Each truth names an item's cluster by its first item."""

    inputs: Sequence[Input]
    truths: Sequence[Codes]
    costs: Floats
    qids: CutQids = NO_QIDS

    @classmethod
    def of(cls, examples: Examples) -> "Clusterings":
        if isinstance(examples, cls):
            return examples
        inputs = [input_in_memory(x) for x, _ in examples]
        if len({x.format for x in inputs}) > 1:
            raise InputError("the inputs must be all texts, or all pair features.")
        truths = [truth_in_memory(x, y) for x, (_, y) in zip(inputs, examples, strict=True)]
        return cls(inputs, truths, np.ones(len(inputs)))

    def take(self, chosen: Indices) -> "Clusterings":
        return Clusterings(some(self.inputs, chosen), some(self.truths, chosen), self.costs[chosen])

    def __len__(self) -> int:
        return len(self.inputs)

    def example(self, index: int) -> tuple[Any, Any]:
        return self.inputs[index].plain(), as_lists(self.inputs[index], self.truths[index])


def as_lists(x: Input, clusters: Codes) -> list[list[Any]]:
    members: dict[int, list[Any]] = {}
    for item, cluster in zip(x.items, clusters.tolist(), strict=True):
        members.setdefault(cluster, []).append(item)
    return list(members.values())


def input_in_memory(x: Any) -> Input:
    try:
        return _pairs(x) if isinstance(x, Mapping) else _text(*x)
    except (TypeError, ValueError) as error:
        raise InputError(f"an input has the wrong form: {error}.", hint=INPUT_FORMS) from None


def _text(text: Iterable[Any], mentions: Iterable[Any]) -> Text:
    if isinstance(text, str):
        raise TypeError("the text is not a list of words")
    pieces = list(text)
    sentences = [pieces] if all(isinstance(piece, str) for piece in pieces) else pieces
    words = [word for sentence in sentences for word in sentence]
    if any(isinstance(s, str) for s in sentences) or not all(isinstance(w, str) for w in words):
        raise TypeError("a sentence is not a list of strings")
    spans = {(operator.index(start), operator.index(end)) for start, end in mentions}
    if bad := [(start, end) for start, end in spans if not 0 <= start < end <= len(words)]:
        raise ValueError(f"the mention {min(bad)} is not a (start, end) in {len(words)} words")
    starts = offsets_of(list(map(len, sentences)))[:-1].tolist()
    return Text(words, starts, sorted(spans, key=in_order))


def _pairs(x: Mapping[Any, Any]) -> Pairs:
    numbers: dict[Hashable, int] = {}
    vectors = {}
    for pair, vector in x.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(f"{pair!r} is not two items")
        earlier, later = sorted([numbers.setdefault(item, len(numbers)) for item in pair])
        if (later, earlier) in vectors:
            raise ValueError(f"the pair {pair!r} is given twice")
        if earlier != later:
            vectors[later, earlier] = vector
    order = sorted(vectors)
    ends = np.array(order, np.int32).reshape(-1, 2)[:, ::-1]
    return Pairs(list(numbers), ends, vectors_in_memory(vectors[pair] for pair in order))


def partitions_in_memory(gold: Any, predicted: Any) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """Return each item's cluster on both sides. An item that one side leaves out is alone there."""

    def clusters(y: Any) -> dict[Any, Any]:
        try:
            if any(isinstance(cluster, str) for cluster in y):
                raise TypeError
            members = [(item, number) for number, cluster in enumerate(y) for item in cluster]
            found = {tuple(x) if isinstance(x, list) else x: number for x, number in members}
        except TypeError:
            raise InputError("an output must be a list of clusters, each of items.") from None
        if len(found) < len(members):
            raise InputError(f"an item is in the clusters twice: {quote(repr(y))}.")
        return found

    truth, found = clusters(gold), clusters(predicted)
    alone = {item: (item,) for item in truth | found}
    return alone | truth, alone | found


def truth_in_memory(x: Input, y: Any) -> Codes:
    """An item that `y` leaves out is alone."""
    numbers = {item: number for number, item in enumerate(x.items)}
    labels = [-1 - number for number in range(len(numbers))]
    try:
        for label, cluster in enumerate(y):
            if isinstance(cluster, str):
                raise TypeError
            for member in cluster:
                item = tuple(member) if isinstance(x, Text) else member
                if item not in numbers or labels[numbers[item]] >= 0:
                    fault = "is in the clusters twice" if item in numbers else "is not in its input"
                    raise InputError(f"the {x.noun} {member!r} {fault}.")
                labels[numbers[item]] = label
    except TypeError:
        raise InputError(f"an output must be a list of clusters, each of {x.noun}s.") from None
    return first_items(labels)
