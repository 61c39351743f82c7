"""The options of the dependency problem."""

from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.options import Option

FEWEST_BITS, MOST_BITS = 6, 26

OPTIONS = (
    Option(
        "order",
        None,
        "1 scores arcs alone; 2 adds siblings and grandparents (the default, but for the CRF).",
        kind=int,
        choices=(1, 2),
    ),
    Option(
        "trees",
        None,
        "Whether arcs may cross (default: from the treebank).",
        choices=("projective", "crossing"),
    ),
    Option(
        "candidates",
        None,
        "The labelled arcs a word that pruning leaves, on average; 0 is all (default 4 or 5).",
        kind=float,
        minimum=0,
    ),
    Option(
        "tags",
        "both",
        "The parser learns from the file's tags, the tagger's, or both.",
        choices=("given", "predicted", "both"),
    ),
    Option(
        "vectors",
        None,
        "Word vectors as word2vec or GloVe text, to use beside the other features.",
        path=True,
    ),
    Option(
        "hash_bits",
        None,
        "The parser has 2 to this power of weights (default: from the treebank's size).",
        kind=int,
        minimum=FEWEST_BITS,
    ),
)


def check_options(settings: Mapping[str, Any]) -> None:
    if (settings["hash_bits"] or 0) > MOST_BITS:
        raise UsageError(Message("{hash_bits} must be at most {}.", MOST_BITS))
