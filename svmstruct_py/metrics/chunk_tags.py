"""Chunk tags such as B-NP: where chunks lie, and which tag sequences are well formed.

Everything is decided by pairs of neighbouring tags, so it is held in square tables
over the labels and one more index, the sentence boundary.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from svmstruct_py.core.statistics import Counts
from svmstruct_py.cython_ext.base.arrays import Codes, Indices, Mask

# A mark, such as B, comes before the kind or after it, or stands alone.
MARK_FIRST = re.compile(r"([BIESLUM])(?:[-_](.+))?", re.DOTALL | re.IGNORECASE | re.ASCII)
MARK_LAST = re.compile(r"(.+)[-_]([BIESLUM])", re.DOTALL | re.IGNORECASE | re.ASCII)
# The mark of a tag that has none, such as PER. A run of it is a chunk, whatever the scheme.
UNMARKED = "X"
# These stand for O in a tag set without it.
OTHER_OUTSIDES = ("out", "outside", "other", "none")
# Tags that break their best scheme more often than this, per chunk, follow no scheme.
MAX_FAULT_RATE = 0.2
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


def marked(name: object) -> tuple[str, str] | None:
    """Return a tag's mark and kind, if it has a mark."""
    if first := MARK_FIRST.fullmatch(str(name)):
        mark, kind = first[1], first[2] or ""
    elif last := MARK_LAST.fullmatch(str(name)):
        mark, kind = last[2], last[1]
    else:
        return None
    return SYNONYMS.get(mark.upper(), mark.upper()), kind


def outside_tags(names: Sequence[object]) -> Mask:
    """Say which tags are in no chunk: O in either case, 0, and punctuation such as _."""
    texts = [str(name).lower() for name in names]
    words = ("o", "0", *(() if "o" in texts else OTHER_OUTSIDES))
    return np.array([text in words or not any(map(str.isalnum, text)) for text in texts], bool)


def has_marked_tags(names: Sequence[object], counts: Indices) -> bool:
    """Say whether the tags are such as B-NP, but for strays. `counts` has their tokens."""
    is_outside = outside_tags(names)
    inside = np.flatnonzero((counts > 0) & ~is_outside).tolist()
    tags = [marked(names[code]) for code in inside]
    with_kind = {tag for tag in tags if tag and tag[1]}
    n_inside = counts[inside].sum()
    n_strays = sum(counts[code] for code, tag in zip(inside, tags, strict=True) if not tag)
    if not with_kind or 2 * n_strays > n_inside:
        return False
    if any(mark != "I" and ("I", kind) in with_kind for mark, kind in with_kind):
        return True
    # Classes may be named B_cell or type_b, so these need an O beside them, or to be plain.
    if not counts[is_outside].any():
        return all(
            MARK_FIRST.fullmatch(str(names[k])) and str(names[k])[0].isupper() for k in inside
        )
    opens = any(mark in "BI" for mark, _ in with_kind)
    return not n_strays or (opens and n_strays <= max(n_inside / 10, 1))


def tag_pairs(codes: Codes, starts: Indices, n_tags: int) -> Counts:
    """Count neighbours, as previous * (n_tags + 1) + next. The boundary is the tag `n_tags`.

    A token with the code -1 has no tag, and is in no pair.
    """
    before, after = _neighbours(codes, starts, n_tags)
    last = codes[(after == n_tags) & (codes >= 0)].astype(np.int64)
    inner = (before * (n_tags + 1) + codes)[np.minimum(before, codes) >= 0]
    return Counts.of(np.append(inner, last * (n_tags + 1) + n_tags))


def chunk_tags_of(names: Sequence[object], pairs: Counts) -> "ChunkTags | None":
    """Return how to read these tags as chunks, or None for others, such as parts of speech."""
    size = len(names) + 1
    counts = np.bincount(pairs.keys % size, pairs.counts, size)[:-1].astype(np.int64)
    used = {str(names[code]): int(counts[code]) for code in np.flatnonzero(counts).tolist()}
    if set(used) == {"O"} or has_marked_tags(names, counts):
        return ChunkTags(names)
    others = {name: n for name, n in used.items() if name not in ("O", "o")}
    marks = {name: n for name, n in others.items() if len(name) == 1 and marked(name)}
    if "B" in marks and marks == others and all(map(str.isupper, used)):
        return ChunkTags(names)
    n_tokens, n_strays = sum(used.values()), sum(others.values()) - sum(marks.values())
    if {"B", "b"} & set(marks) and len(marks) > 1 and n_strays <= max(n_tokens / 50, n_tokens > 9):
        # Letters of words can be the same ones, but keep to no scheme.
        tags = ChunkTags(names)
        return tags if tags.best_scheme(pairs)[1] <= MAX_FAULT_RATE else None
    return ChunkTags(names, has_marks=False) if _are_entities(used) else None


def _are_entities(counts: Mapping[str, int]) -> bool:
    """Names among many O. As a letter or a part of speech, O is rare or is among letters."""
    n_tokens, n_outside = sum(counts.values()), counts.get("O", 0) + counts.get("o", 0)
    kinds = [name for name in counts if name not in ("O", "o") and any(map(str.isalpha, name))]
    if any(len(kind) > 1 for kind in kinds):
        return 4 * n_outside >= n_tokens
    return set(counts) == {"I", "O"} or bool(kinds and 2 * counts.get("O", 0) > n_tokens >= 50)


class ChunkTags:
    """Unless `has_marks`, each tag is a kind. A tag without a mark always is a kind of its own."""

    def __init__(self, names: Sequence[object], has_marks: bool = True) -> None:
        tags = [
            None if is_outside else (has_marks and marked(name)) or (UNMARKED, str(name))
            for name, is_outside in zip(names, outside_tags(names), strict=True)
        ]
        tags.append(None)
        self.has_marks, self.boundary = has_marks, len(names)
        taken = {tag[1] for tag in tags if tag and tag[0] != UNMARKED}
        kinds = [
            tag and tag[1] + " (no prefix)" * (tag[0] == UNMARKED and tag[1] in taken)
            for tag in tags
        ]
        self.kind_names = sorted({kind for kind in kinds if kind is not None})
        numbers = {kind: number for number, kind in enumerate(self.kind_names)}
        self.kinds = np.array([-1 if kind is None else numbers[kind] for kind in kinds])
        self._prefixes = np.array([tag[0] if tag else "O" for tag in tags])
        self._inside = self.kinds >= 0
        self._touching = (self.kinds[:, None] == self.kinds) & self._inside
        self._continues = self._touching & self._has("BI")[:, None] & self._has("IE")

    def allowed(self, scheme: str) -> Mask:
        """Return which (previous, next) tags may follow each other."""
        may_open, may_close = self._rules(scheme)
        allowed: Mask = self._continues | (may_open & may_close)
        return allowed

    def best_scheme(self, pairs: Counts) -> tuple[str, float]:
        """Return the scheme that the tags break least often, and its faults per chunk."""
        counts = np.zeros(self._continues.shape, np.int64)
        counts.flat[pairs.keys] = pairs.counts
        faults = {scheme: int(counts[~self.allowed(scheme)].sum()) for scheme in SCHEMES}
        scheme = min(faults, key=faults.__getitem__)
        return scheme, faults[scheme] / max(int(counts[~self._continues & self._inside].sum()), 1)

    def chunks(self, codes: Codes, starts: Indices, scheme: str | None) -> Indices:
        """Return rows of (first token, last token, kind).

        Without `scheme` the tags are read as conlleval reads them: any tag that does not
        continue a chunk opens one. With it, ill-formed chunks are left out.
        """
        before, after = _neighbours(codes, starts, self.boundary)
        first = np.flatnonzero(self._inside[codes] & ~self._continues[before, codes])
        last = np.flatnonzero(self._inside[codes] & ~self._continues[codes, after])
        found = np.column_stack([first, last, self.kinds[codes[first]]])
        if scheme is None:
            return found
        may_open, may_close = self._rules(scheme)
        well_formed: Mask = may_open[before, codes][first] & may_close[codes, after][last]
        return found[well_formed]

    def _has(self, prefixes: str) -> Mask:
        return np.isin(self._prefixes, [*prefixes, UNMARKED])

    def _rules(self, scheme: str) -> tuple[Mask, Mask]:
        opens, opens_touching, closes, closes_touching = (
            self._has(prefixes + "O") for prefixes in SCHEMES[scheme]
        )
        return (
            np.where(self._touching, opens_touching, opens),
            np.where(self._touching, closes_touching[:, None], closes[:, None]),
        )


def _neighbours(codes: Codes, starts: Indices, boundary: int) -> tuple[Indices, Indices]:
    before, after = (np.roll(codes, shift).astype(np.int64) for shift in (1, -1))
    filled = np.diff(starts) > 0
    before[starts[:-1][filled]] = after[starts[1:][filled] - 1] = boundary
    return before, after
