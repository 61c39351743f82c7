"""Chunk tags such as B-NP: where chunks lie, and which tag sequences are well formed.

Everything is decided by pairs of neighbouring tags, so it is held in square tables
over the labels and one more index, the sentence boundary.
"""

import re
from collections.abc import Sequence

import numpy as np

from svmstruct_py import sharing
from svmstruct_py.cython_ext.arrays import Codes, Indices, Mask

TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?", re.DOTALL)
SYNONYMS = {"L": "E", "U": "S", "M": "I"}
# For each scheme, the prefixes that may open a chunk, open one that touches a chunk of its
# own kind, close a chunk, and close one that touches a chunk of its own kind.
SCHEMES = {
    "IOB2": ("B", "B", "BI", "BI"),
    "IOB1": ("I", "B", "BI", "BI"),
    "BIOES": ("BS", "BS", "ES", "ES"),
    "IOE2": ("IE", "IE", "E", "E"),
    "IOE1": ("IE", "IE", "I", "E"),
}


def are_chunk_tags(names: Sequence[object]) -> bool:
    tags = [TAG.fullmatch(str(name)) for name in names if name != "O"]
    return all(tags) and any(tag and (tag[2] or tag[1] == "B") for tag in tags)


class ChunkTags:
    """A label that is not a chunk tag is taken as O."""

    def __init__(self, names: Sequence[object]) -> None:
        tags = [TAG.fullmatch(str(name)) for name in [*names, "O"]]
        self.boundary = len(names)
        self.kind_names = sorted({tag[2] or "" for tag in tags if tag})
        self.kinds = np.array([self.kind_names.index(tag[2] or "") if tag else -1 for tag in tags])
        self._prefixes = np.array([SYNONYMS.get(tag[1], tag[1]) if tag else "O" for tag in tags])
        self._inside = self.kinds >= 0
        self._touching = (self.kinds[:, None] == self.kinds) & self._inside
        self._continues = self._touching & self._has("BI")[:, None] & self._has("IE")

    def allowed(self, scheme: str) -> Mask:
        """Return which (previous, next) tags may follow each other."""
        may_open, may_close = self._rules(scheme)
        allowed: Mask = self._continues | (may_open & may_close)
        return allowed

    def best_scheme(self, codes: Codes, starts: Indices) -> tuple[str, float]:
        """Return the scheme that the tags break least often, and its faults per chunk."""
        before, after = self._neighbours(codes, starts)
        size = self.boundary + 1
        counts = np.bincount(before * size + codes, minlength=size * size).reshape(size, size)
        counts[:, -1] += np.bincount(codes[after == self.boundary], minlength=size)
        counts = sharing.total(counts)
        faults = {scheme: int(counts[~self.allowed(scheme)].sum()) for scheme in SCHEMES}
        scheme = min(faults, key=faults.__getitem__)
        return scheme, faults[scheme] / max(int(counts[~self._continues & self._inside].sum()), 1)

    def chunks(self, codes: Codes, starts: Indices, scheme: str | None) -> Indices:
        """Return rows of (first token, last token, kind).

        Without `scheme` the tags are read as conlleval reads them: any tag that does not
        continue a chunk opens one. With it, ill-formed chunks are left out.
        """
        before, after = self._neighbours(codes, starts)
        first = np.flatnonzero(self._inside[codes] & ~self._continues[before, codes])
        last = np.flatnonzero(self._inside[codes] & ~self._continues[codes, after])
        found = np.column_stack([first, last, self.kinds[codes[first]]])
        if scheme is None:
            return found
        may_open, may_close = self._rules(scheme)
        well_formed: Mask = may_open[before, codes][first] & may_close[codes, after][last]
        return found[well_formed]

    def _has(self, prefixes: str) -> Mask:
        return np.isin(self._prefixes, list(prefixes))

    def _rules(self, scheme: str) -> tuple[Mask, Mask]:
        opens, opens_touching, closes, closes_touching = (
            self._has(prefixes + "O") for prefixes in SCHEMES[scheme]
        )
        return (
            np.where(self._touching, opens_touching, opens),
            np.where(self._touching, closes_touching[:, None], closes[:, None]),
        )

    def _neighbours(self, codes: Codes, starts: Indices) -> tuple[Indices, Indices]:
        before, after = (np.roll(codes, shift).astype(np.int64) for shift in (1, -1))
        filled = np.diff(starts) > 0
        before[starts[:-1][filled]] = after[starts[1:][filled] - 1] = self.boundary
        return before, after
