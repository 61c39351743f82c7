"""The relations of a treebank. Those of roots are apart, so that no other word gets one."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Codes
from svmstruct_py.data_formats.models import stored
from svmstruct_py.problems.dependency.treebank import Treebank

# For a treebank whose sentences all have one word.
UNSPECIFIED = "dep"


@dataclass(eq=False, repr=False)
class Relations:
    """The first `n_inner` are those between words."""

    names: list[str]
    n_inner: int

    @classmethod
    def of(cls, treebank: Treebank) -> "Relations":
        names, codes = _names(treebank), treebank.relations.codes
        inner, roots = (
            sorted({names[code] for code in np.unique(codes[wanted]).tolist()})
            for wanted in (treebank.heads != 0, treebank.heads == 0)
        )
        return cls([*(inner or [UNSPECIFIED]), *roots], max(len(inner), 1))

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, treebank: Treebank) -> Codes:
        """Return each word's number, or -1."""
        numbers = {(name, k < self.n_inner): k for k, name in enumerate(self.names)}
        table = [[numbers.get((x, inner), -1) for inner in (False, True)] for x in _names(treebank)]
        return np.array(table, np.int32)[treebank.relations.codes, np.sign(treebank.heads)]

    def ranges(self, heads: Any) -> Codes:
        """Return for each head the first relation that it allows, and the one after the last."""
        return np.where(heads[:, None], [0, self.n_inner], [self.n_inner, len(self)]).astype(
            np.int32
        )

    def get_state(self) -> dict[str, Any]:
        return {"relations": self.names, "n_inner": self.n_inner}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Relations":
        names = stored.writable(state["relations"])
        return cls(names, stored.whole(state["n_inner"], 1, len(names) - 1))


def _names(treebank: Treebank) -> list[str]:
    return [unicodedata.normalize("NFC", name) for name in treebank.relations.names]
