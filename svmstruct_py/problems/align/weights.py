"""An aligner's weights by name."""

import numpy as np

from svmstruct_py.core.names import Listed
from svmstruct_py.core.weights import WeightBlock, placed
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.problems.align.aligner import Aligner

# As in alignments.pyx, whose features have these values.
GAP_UNITS, SHARED_UNITS = np.array([16.0, 4.0]), np.array([2.0, 2.0, 8.0])


def weight_blocks(aligner: Aligner) -> list[WeightBlock]:
    letters, context = aligner.alphabet.letters, aligner.context
    distances = Listed([f"distance {distance}" for distance in range(context + 1)])
    gaps, shared = Listed(["open", "column"]), Listed(["any", "same", "log-odds"])
    return [
        WeightBlock("gaps", Listed(["inner", "end"]), gaps, GAP_UNITS),
        WeightBlock("pairs", distances, shared, SHARED_UNITS),
        WeightBlock("letter-pairs", _letter_pairs(aligner)),
        WeightBlock("gap-flanks", Listed(list(letters) if context else [])),
    ]


def scores(aligner: Aligner, w: Floats) -> list[tuple[WeightBlock, Floats]]:
    """Return what the weights add up to for a pair of letters, and for a gap."""
    letters, (matrix, gaps) = Listed(aligner.alphabet.letters), aligner.bind([]).scores(w)
    kinds = Listed(["inner"] if aligner.local else ["inner", "end"])
    return [
        (WeightBlock("substitution-scores", letters, letters), matrix),
        (WeightBlock("gap-scores", kinds, Listed(["first", "further"])), gaps[: len(kinds)]),
    ]


def log_odds(aligner: Aligner) -> list[tuple[WeightBlock, Floats]]:
    return [(WeightBlock("log-odds", _letter_pairs(aligner)), aligner.alphabet.odds[:, None])]


def with_old_odds(old: Aligner, new: Aligner, w: Floats) -> Floats:
    """The log-odds are counted anew. A pair's own weight makes up for the change."""
    places = _letter_pairs(new).places_in(_letter_pairs(old))
    lost = np.append(old.alphabet.odds, 0.0)[places] - new.alphabet.odds
    _, shared, own, *_ = placed(weight_blocks(new), len(w))
    own.of(w)[:, 0] += shared.scores(w)[0, -1] * lost
    return w


def _letter_pairs(aligner: Aligner) -> Listed:
    letters = aligner.alphabet.letters
    pairs = [(a, b) for at, b in enumerate(letters) for a in letters[: at + 1]]
    return Listed(list(map(" ".join, pairs)), pairs)
