"""A tagger's weights by name."""

import numpy as np

from svmstruct_py.core.names import Joined, Listed, Names, Numbered, Runs
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.spaces import Space, input_block
from svmstruct_py.features.template_names import Templated
from svmstruct_py.problems.sequence.encoders import Encoder, Features

VECTORS = "word-vectors"
MARKERS = Listed(["every token", "first token", "last token"])


def weight_blocks(encoder: Encoder, space: Space, labels: Listed) -> list[WeightBlock]:
    blocks = [input_block(space, nodes := feature_names(encoder, encoder.nodes), labels)]
    if dense := encoder.dense:
        entries, factors = Listed(dense.names()), np.resize(dense.factors, len(dense.kept))
        if blocks[0].space:
            blocks = [input_block(space, Joined([nodes, entries]), labels)]
        else:
            blocks.append(WeightBlock(VECTORS, entries, labels, factors[dense.kept, None]))
    if encoder.marked:
        blocks.append(WeightBlock("positions", MARKERS, labels))
    if encoder.edges is not None:
        edges = feature_names(encoder, encoder.edges)
        blocks.append(WeightBlock("edge-features", edges, Runs(labels, 2)))
    for order in range(1, encoder.order + 1):
        name = "transitions" if order == 1 else f"transitions-{order}"
        blocks.append(WeightBlock(name, Runs(labels, order), labels))
    return blocks


def feature_names(encoder: Encoder, features: Features) -> Names:
    if not isinstance(features, FeatureIds):
        return Templated(features)
    if encoder.names is None:
        return Numbered(features.ids)
    return Listed(encoder.names.of(features.ids.tolist()))


def share_vectors(old: Encoder, new: Encoder) -> bool:
    """Say whether the words that both tables have mean the same in them."""
    assert old.dense is not None
    assert new.dense is not None
    places = Listed(new.dense.words).places_in(Listed(old.dense.words))
    return np.array_equal(old.dense.table[places[places >= 0]], new.dense.table[places >= 0])
