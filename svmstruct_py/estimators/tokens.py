"""The forms that the tagger's sequences may take."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from svmstruct_py.cython_ext.arrays import Indices
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.estimators.arrays import MATRIX
from svmstruct_py.estimators.errors import DataError
from svmstruct_py.problems.sequence.corpus import as_columns

WORDS, FEATURES, VECTORS = "words or tuples of columns", "dicts or sets of features", "vectors"


def as_sequences(X: Any, name: str) -> tuple[list[Any], Indices]:
    """Return the sequences, with arrays in place of pandas objects, and where each starts."""
    if not _is_ordered(X, Iterable) or sparse.issparse(X):
        raise DataError(f"{name} must be a list of sequences, not {type(X).__name__}.")
    sequences = [_without_pandas(sequence) for sequence in _without_pandas(X)]
    for sequence in sequences:
        if not (sparse.issparse(sequence) or _is_ordered(sequence, Collection)):
            kind = type(sequence).__name__
            raise DataError(f"{name} must be a list of sequences, but it holds a {kind}.")
    lengths = [each.shape[0] if sparse.issparse(each) else len(each) for each in sequences]
    return sequences, offsets_of(lengths)


def filled(sequences: list[Any]) -> list[Any]:
    return [each for each in sequences if sparse.issparse(each) or len(each)]


def kind_of(sequence: Any) -> str:
    """Tell from the first token."""
    if sparse.issparse(sequence):
        return VECTORS
    token = next(iter(sequence))
    if isinstance(token, Mapping | Set):
        return FEATURES
    token = token.tolist() if isinstance(token, np.ndarray) else token
    return VECTORS if as_columns(token) is None else WORDS


def as_lists(sequences: list[Any]) -> list[Any]:
    return [each.tolist() if isinstance(each, np.ndarray) else each for each in sequences]


def stack_vectors(sequences: list[Any]) -> Any:
    """Return one matrix with a row for each token."""
    if any(map(sparse.issparse, sequences)):
        return check_array(sparse.vstack(list(map(sparse.csr_array, sequences))), **MATRIX)
    matrices = list(map(np.asarray, sequences))
    if any(each.ndim != 2 or each.shape[1] != matrices[0].shape[1] for each in matrices):
        raise DataError(f"tokens must be {WORDS}, {FEATURES}, or {VECTORS} of one length.")
    return check_array(np.concatenate(matrices), **MATRIX)


def stack_features(sequences: list[Any], vocabulary: dict[str, int], grow: bool) -> Any:
    """Return one matrix with a row for each token, and a column for each known name."""
    columns: list[int] = []
    values: list[Any] = []
    ends = [0]
    for token in chain.from_iterable(sequences):
        if not isinstance(token, Mapping | Set):
            raise DataError(f"the tokens are {FEATURES}, unlike {token!r}.")
        for name, value in _features(token, ""):
            column = vocabulary.get(name)
            if column is None:
                if not grow:
                    continue
                column = vocabulary[name] = len(vocabulary)
            columns.append(column)
            values.append(value)
        ends.append(len(columns))
    arrays = np.array(values, np.float64), np.array(columns, np.int64), np.array(ends, np.int64)
    return sparse.csr_array(arrays, shape=(len(ends) - 1, len(vocabulary)))


def _features(token: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Name the features as python-crfsuite does: {"a": "b", "c": {"d": 2}} is a:b 1, and c:d 2."""
    if not isinstance(token, Mapping):
        # The order of a set differs between runs, and would change the model's last digits.
        for name in sorted(map(str, token)):
            yield prefix + name, 1
        return
    for key, value in token.items():
        if isinstance(value, str):
            yield f"{prefix}{key}:{value}", 1
        elif isinstance(value, int | float | np.integer | np.floating | np.bool_):
            yield f"{prefix}{key}", value
        elif isinstance(value, Mapping) or _are_names(value):
            yield from _features(value, f"{prefix}{key}:")
        else:
            raise DataError(
                f"the feature {key!r} has the value {value!r}.",
                hint="A value is a string, a number, a list of strings or a dict.",
            )


def _are_names(value: Any) -> bool:
    return isinstance(value, list | tuple | Set) and all(isinstance(each, str) for each in value)


def _is_ordered(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, str | bytes | Mapping | Set)


def _without_pandas(value: Any) -> Any:
    return value.to_numpy() if hasattr(value, "to_numpy") else value
