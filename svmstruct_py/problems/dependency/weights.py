"""A parser's weights by name. They are so a name is found by hashing it again."""

from typing import TYPE_CHECKING

import numpy as np

from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.names import Listed, Numbered
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.dependency.hashing import hashed
from svmstruct_py.problems.dependency.encoder import Encoder
from svmstruct_py.problems.dependency.templates import places_of

if TYPE_CHECKING:
    from typing_extensions import Self

# The values of `side`.
SIDES = {"before its head": 1, "after its head": 2}


class Hashed(Numbered):
    def places_in(self, other: "Self") -> Indices:
        """A place is a key's high bits, so a larger table can repeat a smaller one."""
        if len(other) > len(self):
            bits = len(other).bit_length() - 1
            raise UsageError(Message("the model has more weights; give {hash_bits:{}}.", bits))
        return self.ids // (len(self) // len(other))


def weight_blocks(size: int) -> list[WeightBlock]:
    return [WeightBlock("hashed", Hashed(np.arange(size)))]


def named_tables(encoder: Encoder, w: Floats) -> list[tuple[WeightBlock, Floats]]:
    """Return the weights of two templates: of a relation between tags, and of two siblings'."""
    tags, relations = encoder.lexicon.tags, encoder.relations.names[: encoder.relations.n_inner]
    tables = []
    rows = [(a, b, side) for a in tags for b in tags for side in SIDES]
    named = [f"{b} {side.removesuffix('its head')}{a}" for a, b, side in rows]
    values = {"h.tag": [a for a, _, _ in rows], "d.tag": [b for _, b, _ in rows]}
    tables.append(("arcs", "relation h.tag d.tag side", named, values, rows))
    if encoder.order == 2:
        pairs = [(a, a, side) for a in relations for side in SIDES]
        named = [f"beyond {a}, {side}" for a, _, side in pairs]
        values = {"other-relation": [a for a, _, _ in pairs]}
        tables.append(("siblings", "relation other-relation side", named, values, pairs))
    blocks = []
    for name, template, named, values, rows in tables:
        given = {item: hashed(strings)[:, None] for item, strings in values.items()}
        given["side"] = np.array([SIDES[side] for _, _, side in rows], np.uint32)[:, None]
        places = places_of(template, given | {"relation": hashed(relations)}, encoder.bits)
        if places.size:
            blocks.append((WeightBlock(name, Listed(named, rows), Listed(relations)), w[places]))
    return blocks
