"""The forms that the tagger's sequences may take."""

from collections.abc import Collection, Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.estimators.arrays import MATRIX
from svmstruct_py.estimators.errors import DataError
from svmstruct_py.features.named import FORMS
from svmstruct_py.problems.sequence.corpus import as_columns

WORDS, FEATURES, VECTORS = "words or tuples of columns", FORMS, "vectors"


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


def flat_labels(y: Any, starts: Indices) -> list[Any]:
    """Return the labels of all the tokens. `starts` is where the sequences of X start."""
    outputs, own = as_sequences(y, "y")
    if len(own) != len(starts):
        raise DataError(f"X has {counted(len(starts) - 1, 'sequence')}, but y has {len(outputs)}.")
    if len(wrong := np.flatnonzero(np.diff(own) != np.diff(starts))):
        at = wrong[0]
        found = counted(np.diff(starts)[at], "token")
        raise DataError(f"X[{at}] has {found}, but y[{at}] has {len(outputs[at])}.")
    if not starts[-1]:
        raise DataError("there are no tokens.")
    return list(chain.from_iterable(as_lists(outputs)))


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


def columns_like_labels(sequences: list[Any], first_label: Any) -> tuple[Coded, list[str]]:
    """Return the dicts' values under the keys that may hold the label, and a title for each."""
    first = next(iter(sequences[0]))
    entries = first.items() if isinstance(first, Mapping) else ()
    keys = [key for key, value in entries if isinstance(value, str) and value == first_label]
    rows = [each for sequence in sequences for each in sequence] if keys else []
    table = Coded.of(
        str(row.get(key)) if isinstance(row, Mapping) else "" for row in rows for key in keys
    )
    titles = [f"the feature {key!r}" for key in keys]
    return Coded(table.codes.reshape(len(rows), len(keys)), table.names), titles


def _is_ordered(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, str | bytes | Mapping | Set)


def _without_pandas(value: Any) -> Any:
    return value.to_numpy() if hasattr(value, "to_numpy") else value
