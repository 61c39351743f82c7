"""Features given by name: each input is a dict, or a set of strings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.features.ids import LARGEST_VALUE

FORMS = "dicts or sets of features"


@dataclass(eq=False, repr=False)
class FeatureNames:
    """Each name's feature id, from 1."""

    ids: dict[str, int]

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "FeatureNames":
        names = stored.strings(state["names"])
        ids = stored.array(state["ids"], np.int64, len(names))
        if (ids < 1).any():
            raise ValueError("a named feature has no id")
        return cls(dict(zip(names, ids.tolist(), strict=True)))

    @classmethod
    def hashed(cls, names: Iterable[str]) -> "FeatureNames":
        """Give ids that are the same in every file and shard. They have 62 bits."""
        from hashlib import blake2b

        digests = {name: blake2b(name.encode(), digest_size=8).digest() for name in names}
        return cls({name: (int.from_bytes(x, "big") >> 2) + 1 for name, x in digests.items()})

    @classmethod
    def merge(cls, parts: Sequence["FeatureNames"]) -> "FeatureNames":
        return cls({name: id_ for part in parts for name, id_ in part.ids.items()})

    def get_state(self) -> dict[str, Any]:
        return {"names": list(self.ids), "ids": np.array(list(self.ids.values()), np.int64)}

    def keeping(self, ids: Set[int]) -> "FeatureNames":
        return FeatureNames({name: id_ for name, id_ in self.ids.items() if id_ in ids})

    def of(self, ids: Iterable[int]) -> list[str]:
        names = {id_: name for name, id_ in self.ids.items()}
        return [names.get(id_, str(id_)) for id_ in ids]

    def vectors(self, inputs: Iterable[Any], grow: bool = False) -> Vectors:
        """A new name gets the next id if `grow`, and is otherwise left out."""
        known, ids, values, lengths = self.ids, list[int](), list[Any](), list[int]()
        for each in inputs:
            if not isinstance(each, Mapping | Set):
                raise InputError(f"the tokens are {FORMS}, unlike {each!r}.")
            first = len(ids)
            for name, value in _features(each, ""):
                if (id_ := known.get(name)) is None:
                    if not grow:
                        continue
                    id_ = known[name] = len(known) + 1
                ids.append(id_)
                values.append(value)
            lengths.append(len(ids) - first)
        return _summed(offsets_of(lengths), np.array(ids, np.int64), np.array(values, np.float64))

    def rows(self, names: Coded, values: Floats, indptr: Indices) -> Vectors:
        """As `vectors`, for the entries of sparse rows."""
        ids = np.array([self.ids.get(name, 0) for name in names.names], np.int64)[names.codes]
        return _summed(indptr, ids, np.where(ids > 0, values, 0))


def _summed(indptr: Indices, ids: Indices, values: Floats) -> Vectors:
    """Return rows whose ids ascend, without repeats or zeros."""
    from scipy.sparse import csr_array

    rows = csr_array((values, ids, indptr), shape=(len(indptr) - 1, int(ids.max(initial=0)) + 1))
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if not (np.abs(rows.data) <= LARGEST_VALUE).all():
        raise InputError("feature values must be finite and at most 3.4e38.")
    data = None if (rows.data == 1).all() else rows.data
    return Vectors(rows.indptr.astype(np.int64), rows.indices.astype(np.int64), data)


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
            raise InputError(
                f"the feature {key!r} has the value {value!r}.",
                hint="A value is a string, a number, a list of strings or a dict.",
            )


def _are_names(value: Any) -> bool:
    return isinstance(value, list | tuple | Set) and all(isinstance(each, str) for each in value)
