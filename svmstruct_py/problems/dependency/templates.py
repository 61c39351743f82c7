"""Feature templates, and the arrays in which the compiled code takes them.

A template lists what one feature joins. `h.word` is an attribute of the head, `d-1.tag` one of
the word before the dependent, and `o.tag` one of the sibling or the grandparent. A plain name is
a value of the whole part. `between`, `d.feature` and `h.feature` give a feature for each tag
between the two words, and for each of a word's FEATS.
"""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import product
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.inference.dependency.hashing import REACH, VALUES, hashed
from svmstruct_py.data_formats.models import stored
from svmstruct_py.problems.dependency.attributes import Hashes, place_of

ROLES = "hdo"
GROUPS = ("between", "d.feature", "h.feature")
ATTRIBUTE = re.compile(rf"([{ROLES}])([-+][1-{REACH}])?\.(\w+)")
MOST_TEMPLATES = 1000


class Templates:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = sorted(lines, key=_group_of)
        groups = np.array(list(map(_group_of, self.lines)), np.int64)
        self.ends = np.cumsum(np.bincount(groups, minlength=len(GROUPS) + 1)).tolist()
        items = [(t, item) for t, line in enumerate(self.lines) for item in ["", *line.split()]]
        factors = _factors((item, self.lines[t]) for t, item in items).tolist()
        values = [name for name in VALUES if any(item == name for _, item in items)]
        width, terms = len(lines) + -len(lines) % 8, []
        self.used = np.array(list(map(VALUES.index, values)), np.int32)
        self.factors = np.zeros((2 + len(values), width), np.uint32)
        rows = {"": 0} | dict.fromkeys(GROUPS, 1) | {name: k for k, name in enumerate(values, 2)}
        for (t, item), factor in zip(items, factors, strict=True):
            if item in rows:
                self.factors[rows[item], t] = factor
            elif match := ATTRIBUTE.fullmatch(item):
                slot, shift = ROLES.index(match[1]) * width + t, int(match[2] or 0)
                terms.append((slot, shift + REACH, place_of(match[3]), factor))
            else:
                raise ValueError("a template is unknown")
        self.terms = np.array(terms, np.uint32).reshape(-1, 4)

    @classmethod
    def from_state(cls, lines: Any) -> "Templates":
        stored.whole(len(lines), 0, MOST_TEMPLATES)
        return cls(stored.strings(lines))


def expanded(text: str, lacking: Set[str]) -> list[str]:
    """Return a template for each choice among `a|b`, but none with an attribute that is lacking."""
    lines = ([item.split("|") for item in line.split()] for line in text.splitlines() if line)
    return [
        " ".join(items)
        for choices in lines
        for items in product(*choices)
        if lacking.isdisjoint(item.rpartition(".")[2] for item in items)
    ]


def places_of(line: str, values: Mapping[str, Hashes], bits: int) -> Hashes:
    """Return where a template's features are in w, for arrays of its items' values."""
    seed, *factors = _factors((item, line) for item in ["", *line.split()])
    pairs = zip(factors, line.split(), strict=True)
    keys = sum((factor * values[item] for factor, item in pairs), seed)
    return np.asarray(keys >> (32 - bits))


def _factors(items: Iterable[tuple[str, str]]) -> Hashes:
    """An item's factor depends only on its template, so two models' weights mean the same."""
    return hashed(f"{item} in {line}" for item, line in items) | np.uint32(1)


def _group_of(line: str) -> int:
    return max((GROUPS.index(item) + 1 for item in line.split() if item in GROUPS), default=0)
