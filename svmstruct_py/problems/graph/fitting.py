"""What training learns of the graphs before it starts: features, direction, inference and scale."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from svmstruct_py.core.automatic import AUTO
from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.core.statistics import Distinct, Fitting, View
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.columns import Columns
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.misfit import Profile
from svmstruct_py.features.scaling import choose_scale
from svmstruct_py.problems.graph.encoder import Encoder, Table, edge_rows
from svmstruct_py.problems.graph.evidence import Tally
from svmstruct_py.problems.graph.files import Strays
from svmstruct_py.problems.graph.graphs import LabelledGraphs
from svmstruct_py.problems.vector.bias import bias_value, choose_bias, choose_bias_value

INFERENCES = {
    "forest": "exact, on forests",
    "cut": "exact, by minimum cut, with the edges kept attractive",
    "lp": "the LP relaxation",
    "branching": "branch and bound",
}


class Sizes(NamedTuple):
    """The first statistics of a training set. `n_listed` counts the edges that no grid implies."""

    n_graphs: int
    n_nodes: int
    n_edges: int
    n_mirrors: int
    n_listed: int
    n_edge_values: int
    n_cyclic: int
    labels: Distinct
    strays: dict[str, Strays]

    @classmethod
    def of(cls, examples: LabelledGraphs) -> "Sizes":
        graphs, edges = examples.graphs, examples.graphs.edges
        return cls(
            len(graphs),
            len(graphs.nodes),
            len(edges),
            int(edges.is_mirror.sum()),
            len(edges) if edges.is_down is None else 0,
            len(edges.vectors.ids),
            int(graphs.topology.cyclic.sum()),
            Distinct(examples.labels.names),
            examples.strays,
        )


def truth_of(data: TrainingData, labels: Labels) -> Codes:
    return data.encoded(labels, lambda: labels.encode(data.examples.labels))


def node_rows(data: TrainingData, table: Table) -> FeatureRows:
    assert table.features is not None
    return table.features.training_rows(data, data.examples.graphs.nodes)


def learn_encoder(
    sizes: Sizes, settings: dict[str, Any], purpose: Purpose
) -> Fitting[tuple[Encoder, str]]:
    """Also return a key of INFERENCES."""
    (labels := Labels(sizes.labels, numeric=True)).warn_if_alone()
    nodes = yield from _learn_table(lambda data: data.examples.graphs.nodes, settings)
    edges = Table(None, 1.0, Profile())
    if sizes.n_edge_values:
        edges = yield from _learn_table(lambda data: data.examples.graphs.edges.vectors, settings)
    what = f"the edges between {counted(len(labels), 'label')}"
    require_memory(
        8 * (edges.height + 2) * len(labels) ** 2, what, "Check that the labels are classes."
    )
    is_grid = bool(sizes.n_edges and not sizes.n_listed)

    def tally(data: TrainingData) -> Tally:
        own = data.examples.graphs.edges
        rows, kinds = edge_rows(own, edges, is_grid)
        ends = truth_of(data, labels)[own.ends]
        return Tally.of(rows, None if edges.features else kinds, ends, len(labels))

    found: Tally = yield tally
    by_way = is_grid and found.has_ways
    found = found if by_way or edges.features else found.of_constant()
    is_directed = (
        settings["direction"] == "directed" if settings["direction"] else found.is_directed
    )
    inference = _choose_inference(sizes, found, settings["inference"], purpose)

    if (is_scaled := choose_scale(settings)) or settings["bias"] == AUTO:
        columns = yield lambda data: Columns.of(node_rows(data, nodes))
        choose_bias(settings, columns.needs_bias or bool(edges.features))
    has_bias = settings["bias"] != "none"
    if is_scaled:
        _scale(nodes, columns, has_bias)
    if is_scaled and edges.features:
        columns = yield lambda data: Columns.of(
            edge_rows(data.examples.graphs.taken_as(is_directed).edges, edges, False)[0]
        )
        _scale(edges, columns, has_bias and inference != "cut")
    yield from choose_bias_value(
        settings, None if is_scaled else lambda data: node_rows(data, nodes)
    )
    nodes.constant = bias_value(settings)
    edges.constant = nodes.constant or float(not edges.features)
    return Encoder(labels, nodes, edges, is_directed, by_way), inference


def _learn_table(vectors: View[Vectors], settings: Mapping[str, Any]) -> Fitting[Table]:
    features = yield from FeatureIds.learn(vectors, settings["min_count"])
    return Table(features, 0.0, (yield from Profile.of_vectors(vectors)))


def _scale(table: Table, columns: Columns, centred: bool) -> None:
    assert table.features is not None
    table.features = FeatureIds(table.features.ids, columns.scaling(centred))


def _choose_inference(sizes: Sizes, tally: Tally, given: str | None, purpose: Purpose) -> str:
    if given == "cut" and len(sizes.labels) > 1 and (tally.sums.shape[1] != 2 or tally.n_negative):
        text = "{inference:cut} needs two labels, and no edge feature below 0."
        raise UsageError(Message(text))
    if given == "cut" and tally.sums.shape[1] == 2:
        return given
    if not sizes.n_cyclic:
        return "forest"
    if purpose.capability is Capability.LIKELIHOOD:
        text = "{method:{}} sums over all labellings, which needs forests, but {} of {} a cycle."
        some = f"{counted(sizes.n_graphs, 'graph')} {'has' if sizes.n_cyclic == 1 else 'have'}"
        raise UsageError(Message(text, purpose.method, f"{sizes.n_cyclic:,}", some))
    if purpose.capability is Capability.INFERENCE:
        return "branching"
    return "cut" if given is None and tally.is_attractive else "lp"
