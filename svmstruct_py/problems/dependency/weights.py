"""A parser's weights by name. They are so a name is found by hashing it again."""

from typing import TYPE_CHECKING, Any

import numpy as np

from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.names import Listed, Numbered
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.dependency.hashing import hashed
from svmstruct_py.data_formats.models import stored
from svmstruct_py.problems.dependency.templates import places_of
from svmstruct_py.problems.dependency.treebank import Treebank

if TYPE_CHECKING:
    from typing_extensions import Self

# Of the dependent. The value `side` counts them from 1.
SIDES = ("before", "after")


class Hashed(Numbered):
    def places_in(self, other: "Self") -> Indices:
        """A place is a key's high bits, so a larger table can repeat a smaller one."""
        if len(other) > len(self):
            bits = len(other).bit_length() - 1
            raise UsageError(Message("the model has more weights; give {hash_bits:{}}.", bits))
        return self.ids // (len(self) // len(other))


def weight_blocks(size: int) -> list[WeightBlock]:
    return [WeightBlock("hashed", Hashed(np.arange(size)))]


def seen_arcs(treebank: Treebank) -> list[list[str]]:
    """Return each kind of arc between words: the head's UPOS, the dependent's, side, relation."""
    words, tags = np.flatnonzero(treebank.heads), treebank.words.columns["upos"]
    heads = treebank.parents[words]
    columns = tags.codes[heads], tags.codes[words], heads < words, treebank.relations.codes[words]
    names = tags.names, tags.names, SIDES, treebank.relations.names
    kinds = {*zip(*(column.tolist() for column in columns), strict=True)}
    return sorted([own[code] for own, code in zip(names, kind, strict=True)] for kind in kinds)


def named_arcs(arcs: list[list[str]], bits: int, w: Floats) -> tuple[WeightBlock, Floats]:
    """Any other name would show only the weight of some feature that shares its place."""
    values = {"side": np.array([1 + SIDES.index(arc[2]) for arc in arcs], np.uint32)}
    for at, item in ((0, "h.tag"), (1, "d.tag"), (3, "relation")):
        values[item] = hashed(arc[at] for arc in arcs)
    names = [f"{relation}: {tag} {side} {head}" for head, tag, side, relation in arcs]
    places = places_of("relation h.tag d.tag side", values, bits)
    return WeightBlock("arcs", Listed(names)), w[places, None]


def arcs_from_state(value: Any) -> list[list[str]]:
    arcs = list(map(stored.writable, stored.of_type(value, list)))
    if not all(len(arc) == 4 and arc[2] in SIDES for arc in arcs):
        raise ValueError("its kinds of arcs are incomplete")
    return arcs
