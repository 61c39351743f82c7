"""Clear evidence that inputs are not those that a model was trained on.

A new domain has new words and a small file may have anything, so neither is evidence.
"""

import unicodedata
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.statistics import Fitting, Greatest, View
from svmstruct_py.cython_ext.base.arrays import Indices, Mask
from svmstruct_py.data_formats.errors import InputError, counted, quote
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.features.few import FEW_EXAMPLES, FEW_ROWS, MANY_ROWS
from svmstruct_py.features.ids import FeatureIds

Rows = TypeVar("Rows", Coded, Vectors)

PLACEHOLDERS = frozenset("_-?*")
# Vectors are dense if they give more than this share of their entries.
DENSE = 0.4
AS_IN_TRAINING = "Give the inputs as they were in training."


@dataclass(eq=False, repr=False)
class Profile:
    """What the training inputs were like, beyond what their features show.

    `blanks` has each column's share of placeholders. Dense vectors have a `length`, and the ids
    that were `never_zero`.
    """

    blanks: Sequence[float] = ()
    length: int = 0
    never_zero: Sequence[int] = ()

    @classmethod
    def of_columns(cls, columns: View[Coded]) -> Fitting["Profile"]:
        def blanks(data: TrainingData) -> tuple[Indices, int]:
            is_blank = np.array([name in PLACEHOLDERS for name in columns(data).names], bool)
            counts = [np.count_nonzero(is_blank.take(codes)) for codes in columns(data).codes.T]
            return np.array(counts, np.int64), len(columns(data))

        counts, n = yield blanks
        return cls((counts / max(n, 1)).tolist())

    @classmethod
    def of_vectors(cls, vectors: View[Vectors]) -> Fitting["Profile"]:
        def sizes(data: TrainingData) -> tuple[int, int, Greatest, Greatest]:
            own = vectors(data)
            return (
                len(own),
                len(own.ids),
                Greatest(own.width),
                Greatest(int(own.ids.max(initial=0))),
            )

        n, n_entries, (width,), (highest,) = yield sizes
        length = width or highest
        if n_entries <= DENSE * max(n, 1) * length:
            return cls((), width)
        counts = yield lambda data: np.bincount(_nonzero_ids(vectors(data)), minlength=length + 1)
        return cls((), length, np.flatnonzero(counts == n).tolist() if n >= FEW_ROWS else ())

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Profile":
        if (own := state.get("profile")) is None:
            return cls()
        blanks, ids = map(stored.real, own["blanks"]), map(stored.whole, own["never_zero"])
        return cls(list(blanks), stored.whole(own["length"]), list(ids))

    def get_state(self) -> dict[str, Any]:
        lists = {"blanks": list(self.blanks), "never_zero": list(self.never_zero)}
        return {"profile": lists | {"length": self.length}}


class Watch(Generic[Rows]):
    """Judges the start of a file or a stream, once several examples have come."""

    def __init__(self, judge: Callable[[Rows], None], path: str | None = None) -> None:
        self._judge: Callable[[Rows], None] = judge
        self._pieces: list[Rows] = []
        self._path, self._line = path, 0
        self._n_examples, self._n_rows, self._is_done = 0, 0, False

    def see(self, rows: Rows, n_examples: int, line: int = 0) -> None:
        if self._is_done or not len(rows):
            return
        self._pieces.append(rows)
        self._line = self._line or int(line)
        self._n_examples += n_examples
        self._n_rows += len(rows)
        if self._n_examples >= FEW_EXAMPLES:
            self._give_verdict()

    def finish(self) -> None:
        if not self._is_done and self._n_rows >= MANY_ROWS:
            self._give_verdict()

    def _give_verdict(self) -> None:
        first, *others = self._pieces
        try:
            self._judge(first.join(self._pieces) if others else first)
        except InputError as error:
            error.path, error.line = self._path, self._line or None
            raise
        if self._n_rows >= FEW_ROWS:
            self._is_done, self._pieces = True, []


def check_columns(
    table: Coded, known: Sequence[Container[str] | None], titles: Sequence[str], profile: Profile
) -> None:
    """`known` has the values that the model has for each column, or None if it uses none."""
    used = {at: values for at, values in enumerate(known) if values is not None}
    if 2 * len(table) < FEW_ROWS:
        return
    columns = {at: table.column(at) for at in used}

    def share(at: int, values: Container[str]) -> float:
        names = (unicodedata.normalize("NFC", name) for name in columns[at].names)
        return float(np.array([name in values for name in names])[columns[at].codes].mean())

    strange = [at for at in used if share(at, used[at]) < 0.5]
    for at in strange:
        for other in strange:
            if len(columns[at].names) > 1 and share(at, used[other]) >= 0.8:
                raise InputError(
                    f"the columns are in another order: {titles[at]} holds what "
                    f"{titles[other]} held in training.",
                    hint=AS_IN_TRAINING,
                )
    for at, column in columns.items():
        if len(column.names) == 1 and (blank := column.names[0]) in PLACEHOLDERS:
            usual = profile.blanks[at] if at < len(profile.blanks) else float(blank in used[at])
            # The values of a column that is mostly blank come in bursts.
            if (1 - usual) * len(table) >= (FEW_ROWS if usual < 0.5 else 10 * FEW_ROWS):
                raise InputError(
                    f"{titles[at]} is empty (all {quote(blank)}), but the model needs it.",
                    hint="Fill it in, or train without it.",
                )


def check_vectors(vectors: Vectors, features: Sequence[FeatureIds], profile: Profile) -> None:
    n = len(vectors)
    if n < FEW_ROWS:
        return
    if not any((each.numbers(vectors.ids) >= 0).any() for each in features):
        raise no_known_feature(n)
    if not profile.length:
        return
    given = _nonzero_ids(vectors)
    ids, counts = np.unique(vectors.ids[vectors.ids > profile.length], return_counts=True)
    if np.isin(ids[counts >= 0.9 * n], given).any():
        raise _too_long(int(ids[-1]), profile)
    if len(empty := np.setdiff1d(profile.never_zero, vectors.ids)):
        message = f"feature {empty[0]} is always missing, which it never was in training."
        raise InputError(message, hint=AS_IN_TRAINING)


def check_length(vectors: Vectors, profile: Profile) -> None:
    """Vectors that were given as dense ones show their length, however few they are."""
    if 0 < profile.length < vectors.width and (_nonzero_ids(vectors) > profile.length).any():
        raise _too_long(vectors.width, profile)


def no_known_feature(n_rows: int) -> InputError:
    message = f"the model knows no feature of these {counted(n_rows, 'input')}."
    return InputError(message, hint=f"{AS_IN_TRAINING} Check too that this is the right model.")


def _too_long(length: int, profile: Profile) -> InputError:
    message = f"the vectors have length {length:,}, but had {profile.length:,} in training."
    return InputError(message, hint=AS_IN_TRAINING)


def _nonzero_ids(vectors: Vectors) -> Indices:
    if vectors.values is None:
        return vectors.ids
    is_nonzero: Mask = vectors.values != 0
    return vectors.ids[is_nonzero]
