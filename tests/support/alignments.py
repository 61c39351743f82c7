"""Alignments from their definition: all of them listed, with their features and their loss."""

import itertools
import re

import numpy as np


def all_alignments(a, b):
    if not a and not b:
        yield "", ""
    for i, j in ((1, 1), (1, 0), (0, 1)):
        if i <= len(a) and j <= len(b):
            for top, bottom in all_alignments(a[i:], b[j:]):
                yield (a[:i] or "-") + top, (b[:j] or "-") + bottom


def plain(rows):
    return tuple(row.replace("-", "").upper() for row in rows)


def pairs_of(rows, counts=lambda column: True):
    """Return the places of the letters that share a column."""
    return {
        tuple(len(row[:k].replace("-", "")) for row in rows)
        for k, column in enumerate(zip(*rows, strict=True))
        if "-" not in column and counts("".join(column))
    }


def random_alignment(rng, lengths, letters="ABC"):
    """Some columns are in lower case."""
    x = tuple("".join(rng.choice(list(letters), n)) for n in lengths)
    choices = list(all_alignments(*x))
    weights = np.array([4.0 ** len(pairs_of(rows)) for rows in choices])
    rows = choices[rng.choice(len(choices), p=weights / weights.sum())]
    lower = rng.random(len(rows[0])) < 0.25
    return x, tuple(
        "".join(c.lower() if low else c for c, low in zip(row, lower, strict=True)) for row in rows
    )


class Pairwise:
    """Takes the alphabet and its log-odds as given."""

    def __init__(self, letters, odds, context, local):
        self.context, self.local, self.letters = context, local, letters
        entries = [b + a for k, a in enumerate(letters) for b in letters[: k + 1]]
        self.odds = dict(zip(entries, odds, strict=True))
        self.names = list(itertools.product(("inner", "end"), ("gap", "length")))
        self.names += itertools.product(range(context + 1), ("any", "same", "odds"))
        self.names += entries + list(letters) * (context > 0)

    def outputs(self, x):
        return all_alignments(*x)

    def loss(self, y, other):
        return float(len(pairs_of(y, str.isupper) - pairs_of(other)))

    def psi(self, x, y):
        psi = dict.fromkeys(self.names, 0.0)
        for name, value in itertools.chain(self._pairs(x, y), self._gaps(x, y)):
            if name in psi:
                psi[name] += value
        return np.array(list(psi.values()))

    def _pairs(self, x, y):
        for (i, j), shift in itertools.product(pairs_of(y), range(-self.context, self.context + 1)):
            if 0 <= i + shift < len(x[0]) and 0 <= j + shift < len(x[1]):
                entry = "".join(sorted(x[0][i + shift] + x[1][j + shift]))
                yield (abs(shift), "any"), 2
                yield (abs(shift), "same"), 2 * (entry[0] == entry[1])
                yield (abs(shift), "odds"), 8 * self.odds.get(entry, 0)
                yield entry, shift == 0

    def _gaps(self, x, y):
        paired = [k for k, column in enumerate(zip(*y, strict=True)) if "-" not in column]
        for sequence, row in zip(x, y, strict=True):
            for gap in re.finditer("-+", row):
                if self.local and not (paired and paired[0] < gap.start() < paired[-1]):
                    continue
                place = len(row[: gap.start()].replace("-", ""))
                kind = "inner" if 0 < place < len(sequence) else "end"
                yield (kind, "gap"), 16
                yield (kind, "length"), 4 * len(gap[0])
                if kind == "inner":
                    flank = sequence[max(place - self.context, 0) : place + self.context]
                    yield from ((letter, 1) for letter in flank)
