"""Sequences in arrays, and the same sequences as Python objects."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Dataset, Examples, rows_of
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Label
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.spans import Texts, texts_in_memory
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.features.ids import LARGEST_VALUE, vectors_in_memory
from svmstruct_py.features.named import FeatureNames
from svmstruct_py.problems.sequence.annotation import Marks, annotation_in_memory
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.word_vectors import WordsWithVectors

# One row a token: words in columns, or feature vectors.
Tokens = Coded | Vectors


@dataclass(eq=False, repr=False)
class Corpus(Dataset):
    """Some `labels` may be open, as `annotation` describes."""

    layout: Layout
    tokens: Tokens
    starts: Indices
    labels: Coded
    costs: Floats
    lines: Indices | None = None
    names: FeatureNames | None = None
    texts: Texts | None = None  # that the tokens were cut from

    @property
    def token_costs(self) -> Floats | None:
        return None if self.costs.all() else np.repeat(self.costs, np.diff(self.starts))

    def take(self, chosen: Indices) -> "Corpus":
        (rows, starts), tokens = rows_of(self.starts, chosen), self.tokens
        if isinstance(tokens, WordsWithVectors):
            tokens = WordsWithVectors(tokens.codes[rows], tokens.names, tokens.vectors[rows])
        elif isinstance(tokens, Coded):
            tokens = Coded(tokens.codes[rows], tokens.names)
        else:
            tokens = tokens.take(rows)
        labels = Coded(self.labels.codes[rows], self.labels.names).compacted()
        lines = None if self.lines is None else self.lines[rows]
        return Corpus(self.layout, tokens, starts, labels, self.costs[chosen], lines, self.names)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def example(self, index: int) -> tuple[Any, Any]:
        first, end = self.starts[index : index + 2]
        tokens: list[Any] = self.tokens.slice(first, end).tolist()
        if self.layout.format == "crfsuite":
            tokens = [{self._attributes[id_]: x for id_, x in row.items()} for row in tokens]
        labels = self.labels.slice(first, end).tolist()
        return tokens, [set(label) if isinstance(label, tuple) else label for label in labels]

    def annotated(
        self,
        annotation: str | None,
        tags: Collection[Label] = (),
        source: Source | None = None,
        lines: Sequence[int] | Indices = (),
    ) -> "Corpus":
        """Read the marks of partial annotation among the labels. The arguments are for `Marks`."""
        layout, tokens = self.layout, self.tokens
        words = tokens.codes[:, 0] if isinstance(tokens, Coded) else None
        column = layout.titles([layout.label])[0].upper() if layout.format == "conllu" else ""
        marks = Marks(self.labels, self.starts, words, column, tags, source, lines)
        return replace(self, labels=marks.read(annotation))

    def quote(self, first: int, end: int) -> str | None:
        """Return the words from one token up to another, if the tokens are words."""
        if self.texts:
            return self.texts.quote(first, end)
        if not isinstance(tokens := self.tokens, Coded):
            return None
        return " ".join(tokens.names[code] for code in tokens.codes[first:end, 0])

    @cached_property
    def _attributes(self) -> dict[int, str]:
        return {id_: name for name, id_ in self.names.ids.items()} if self.names else {}


def corpus_in_memory(examples: Examples) -> Corpus:
    if examples and all(isinstance(x, str) and are_spans(y) for x, y in examples):
        return _corpus_of_texts(texts_in_memory(*zip(*examples, strict=True)))
    for number, (x, y) in enumerate(examples, 1):
        require_list(x, "tokens")
        if not isinstance(y, str):
            require_list(y, "labels")
        if len(x) != len(y):
            tokens, labels = counted(len(x), "token"), counted(len(y), "label")
            raise InputError(f"example {number} has {tokens} but {labels}.")
    first = next((x for x, _ in examples if len(x)), None)
    if first is None:
        raise InputError("every sequence is empty.")
    if (columns := as_columns(_without_vector(next(iter(first))))) is None:
        layout = Layout("svmhmm")
    else:
        layout = Layout.with_label_last(len(columns))
    return Corpus(
        layout,
        *tokens_in_memory([x for x, _ in examples], layout, with_vectors=True),
        annotation_in_memory(label for _, y in examples for label in y),
        np.ones(len(examples)),
    )


def are_spans(y: Any) -> bool:
    """Say whether an output is no list of labels. An empty one may be either."""
    if isinstance(y, Mapping):
        return True
    return isinstance(y, list | tuple) and not any(isinstance(each, str | Real) for each in y)


def _corpus_of_texts(texts: Texts) -> Corpus:
    fields, starts = texts.fields, np.unique(texts.starts)
    if not len(fields):
        raise InputError("every text is empty.")
    words, costs = Coded(fields.codes[:, :1], fields.names), np.ones(len(starts) - 1)
    return Corpus(Layout.of_texts(), words, starts, fields.column(1), costs)


def tokens_in_memory(
    inputs: Iterable[Sequence[Any]],
    layout: Layout,
    with_vectors: bool = False,
    names: FeatureNames | None = None,
) -> tuple[Tokens, Indices]:
    """A token is a word, a tuple of columns, {id: value}, or a dense vector.

    `with_vectors` lets a tuple of columns end with a dense vector. With `names`, a token is a
    dict or a set of named features.
    """
    sequences = list(inputs)
    for sequence in sequences:
        require_list(sequence, "tokens")
    starts = offsets_of([len(sequence) for sequence in sequences])
    tokens = [token for sequence in sequences for token in sequence]
    if layout.has_features:
        return vectors_in_memory(tokens) if names is None else names.vectors(tokens), starts
    width = len(layout.inputs)
    fields: list[str] = []
    vectors = None
    if with_vectors and any(map(_has_vector, tokens)):
        vectors, tokens = _last_entries(tokens), list(map(_without_vector, tokens))
    for token in tokens:
        if (columns := as_columns(token)) is None or len(columns) != width:
            raise InputError(f"each token needs {counted(width, 'string')}, unlike {token!r}.")
        fields += map(str, columns)
    words = Coded.of(fields)
    codes = words.codes.reshape(-1, width)
    if vectors is None:
        return Coded(codes, words.names), starts
    return WordsWithVectors(codes, words.names, vectors), starts


def _has_vector(token: Any) -> bool:
    if not isinstance(token, tuple | list) or len(token) < 2 or not isinstance(token[0], str):
        return False
    return not isinstance(token[-1], str | bytes) and hasattr(token[-1], "__len__")


def _without_vector(token: Any) -> Any:
    return token[:-1] if _has_vector(token) else token


def _last_entries(tokens: Sequence[Any]) -> Floats:
    try:
        vectors = np.array([token[-1] if _has_vector(token) else () for token in tokens])
    except (TypeError, ValueError):
        vectors = np.zeros(0)
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf" or not vectors.size:
        raise InputError("if one token ends with a vector, each needs as many real numbers there.")
    if not np.abs(vectors := vectors.astype(np.float64)).max() <= LARGEST_VALUE:
        raise InputError("the numbers of a token's vector must be finite and at most 3.4e38.")
    return vectors


def require_list(sequence: object, what: str) -> None:
    if isinstance(sequence, str | bytes | Mapping | Set) or not isinstance(sequence, Collection):
        kind = "one string" if isinstance(sequence, str) else type(sequence).__name__
        raise InputError(f"a sequence must be a list of {what}, not {kind}.")


def as_columns(token: Any) -> Sequence[str] | None:
    if isinstance(token, str):
        return [token]
    if isinstance(token, tuple | list) and token and all(isinstance(each, str) for each in token):
        return token
    return None
