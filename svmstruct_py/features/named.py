"""Features given by name: each input is a dict, or a set of strings."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.text.vector_rows import Entries, NameIndex, Unfit
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.features.ids import LARGEST_VALUE

FORMS = "dicts or sets of features"
TOO_LARGE = "feature values must be finite and at most 3.4e38."


@dataclass(eq=False, repr=False)
class FeatureNames:
    """Each name's feature id, from 1."""

    ids: dict[str, int]

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "FeatureNames":
        names = stored.strings(state["names"])
        ids = stored.array(state["ids"], np.int64, len(names))
        if ((ids < 1) | (ids > 2**62)).any():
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

    def __getstate__(self) -> dict[str, Any]:
        return {"ids": self.ids}

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.ids)

    def keeping(self, ids: Set[int]) -> "FeatureNames":
        return FeatureNames({name: id_ for name, id_ in self.ids.items() if id_ in ids})

    def of(self, ids: Iterable[int]) -> list[str]:
        names = {id_: name for name, id_ in self.ids.items()}
        return [names.get(id_, str(id_)) for id_ in ids]

    def vectors(self, inputs: Iterable[Any], grow: bool = False) -> Vectors:
        """A new name gets the next id if `grow`, and is otherwise left out."""
        return summed(self.entries(inputs, grow))

    def entries(self, inputs: Iterable[Any], grow: bool) -> Vectors:
        """As `vectors`, but in their own order, and with any repeats and zeros."""
        try:
            indptr, ids, values = map(np.asarray, Entries(self._index, grow).of_named(inputs))
        except Unfit as error:
            if len(error.args) == 1:
                raise InputError(f"the tokens are {FORMS}, unlike {error.args[0]!r}.") from None
            raise InputError(
                "the feature {!r} has the value {!r}.".format(*error.args),
                hint="A value is a string, a number, a list of strings or a dict.",
            ) from None
        except OverflowError:
            raise InputError(TOO_LARGE) from None
        return Vectors(indptr, ids, values)

    def rows(self, names: Coded, values: Floats, indptr: Indices) -> Vectors:
        """As `vectors`, for the entries of sparse rows."""
        ids = np.array([self.ids.get(name, 0) for name in names.names], np.int64)[names.codes]
        return summed(Vectors(indptr, ids, np.where(ids > 0, values, 0)))


def summed(entries: Vectors) -> Vectors:
    """Return rows whose ids ascend, without repeats or zeros. That spoils the entries."""
    from scipy.sparse import csr_array

    indptr, ids, values = entries.indptr, entries.ids, entries.values
    rows = csr_array((values, ids, indptr), shape=(len(indptr) - 1, int(ids.max(initial=0)) + 1))
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if not (np.abs(rows.data) <= LARGEST_VALUE).all():
        raise InputError(TOO_LARGE)
    data = None if (rows.data == 1).all() else rows.data
    return Vectors(rows.indptr.astype(np.int64), rows.indices.astype(np.int64), data)
