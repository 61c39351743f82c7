"""From graphs to the rows that w multiplies, and the layout of w."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.box import Box
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.names import Listed, Names, Numbered
from svmstruct_py.core.weights import BIAS, FEATURES, WeightBlock, label_names
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.graph import graphs as compiled
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.misfit import AS_IN_TRAINING, Profile, check_length, check_vectors
from svmstruct_py.features.scaling import Conversion
from svmstruct_py.problems.graph.bases import Basis, basis_for
from svmstruct_py.problems.graph.graphs import Edges, Graphs
from svmstruct_py.problems.vector.bias import with_constant

WAYS = Listed(["across", "down"])


@dataclass(eq=False, repr=False)
class Table:
    """The features of nodes or of edges, if there are any, and then a constant, unless it is 0."""

    features: FeatureIds | None
    constant: float
    profile: Profile

    @classmethod
    def from_state(cls, state: Mapping[str, Any], prefix: str) -> "Table":
        own = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
        features = FeatureIds.from_state(own) if "ids" in own else None
        return cls(features, stored.real(own["constant"]), Profile.from_state(own))

    def get_state(self, prefix: str) -> dict[str, Any]:
        own = {"constant": self.constant} | self.profile.get_state()
        own |= self.features.get_state() if self.features else {}
        return {prefix + key: value for key, value in own.items()}

    @property
    def height(self) -> int:
        return len(self.features or ()) + bool(self.constant)

    def check(self, vectors: Vectors, kind: str) -> None:
        try:
            if self.features:
                check_length(vectors, self.profile)
                check_vectors(vectors, [self.features], self.profile)
            elif len(vectors.ids):
                raise InputError(
                    "these have features, but had none in training.", hint=AS_IN_TRAINING
                )
        except InputError as error:
            raise InputError(f"for the {kind}, {error.message}", hint=error.hint) from None

    def converted(self, w: Floats, convert: Conversion) -> Floats:
        if not (self.features and self.features.scaling):
            return w
        end = len(w) // self.height * len(self.features)
        table, change = convert(self.features.scaling, w[:end])
        return np.append(table, w[end:] + change / self.constant) if self.constant else table

    def blocks(self, name: str, bias: str, columns: Names, units: Any) -> list[WeightBlock]:
        own = (
            [WeightBlock(name, Numbered(self.features.ids), columns, units)]
            if self.features
            else []
        )
        return own + [WeightBlock(bias, BIAS, columns, units * self.constant)] * bool(self.constant)


@dataclass(eq=False, repr=False)
class Encoder:
    """w is the table of the nodes, by label, and then that of the edges, by column of the basis.

    Grids may be `by_way`: their edges then have one constant across, and another down.
    """

    labels: Labels
    nodes: Table
    edges: Table
    is_directed: bool
    by_way: bool

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Encoder":
        nodes, edges = (Table.from_state(state, prefix) for prefix in ("node_", "edge_"))
        flags = (stored.of_type(state[name], bool) for name in ("is_directed", "by_way"))
        found = cls(Labels.from_state(state["labels"], numeric=True), nodes, edges, *flags)
        if (
            not found.nodes.features
            or not found.edges.height
            or (found.by_way and found.edges.features)
        ):
            raise ValueError("its features are missing")
        return found

    def get_state(self) -> dict[str, Any]:
        own = {"labels": self.labels.names, "is_directed": self.is_directed, "by_way": self.by_way}
        return own | self.nodes.get_state("node_") | self.edges.get_state("edge_")

    @cached_property
    def basis(self) -> Basis:
        return basis_for(label_names(self.labels), self.is_directed)

    @property
    def n_node_weights(self) -> int:
        return self.nodes.height * len(self.labels)

    def __len__(self) -> int:
        n = len(self.labels)
        width = 2 + self.is_directed if n == 2 else n * n if self.is_directed else n * (n + 1) // 2
        return self.n_node_weights + (self.edges.height + self.by_way) * width

    def attractive(self) -> Box:
        """Return the bounds that keep edges between two labels attractive."""
        places = np.arange(self.n_node_weights, len(self), len(self.basis.names))
        return Box(places, np.zeros(len(places)), np.full(len(places), np.inf))

    def edge_tables(self, w: Floats) -> Floats:
        """Return the edges' weights by (row, label of the first node, label of the second)."""
        by_column = w[self.n_node_weights :].reshape(-1, len(self.basis.names))
        return np.asarray((by_column[:, self.basis.columns] * self.basis.factors).sum(axis=-1))

    def check(self, graphs: Graphs) -> None:
        """Refuse graphs that are plainly unlike those of training."""
        self.nodes.check(graphs.nodes, "nodes")
        self.edges.check(graphs.edges.vectors, "edges")
        if self.edges.features and len(graphs.edges) and not len(graphs.edges.vectors.ids):
            raise InputError("no edge has a feature, unlike in training.", hint=AS_IN_TRAINING)
        if self.by_way and graphs.edges.is_down is None:
            raise InputError("the model tells across from down, so it is only for grids.")

    def bind(self, graphs: Graphs, nodes: FeatureRows | None = None) -> compiled.Graphs:
        """`nodes` are their rows without the constant, if those are at hand."""
        assert self.nodes.features is not None
        graphs = graphs.taken_as(self.is_directed)
        nodes = with_constant(nodes or self.nodes.features.rows(graphs.nodes), self.nodes.constant)
        edges, kinds = edge_rows(graphs.edges, self.edges, self.by_way)
        return compiled.Graphs(graphs.topology, nodes, edges, kinds, *self.basis[:2])

    def converted(self, w: Floats, convert: Conversion) -> Floats:
        nodes, edges = np.split(w, [self.n_node_weights])
        return np.append(self.nodes.converted(nodes, convert), self.edges.converted(edges, convert))

    def folded(self) -> "Encoder":
        """Return the encoder for weights into which the scaling is folded."""
        nodes, edges = (
            replace(each, features=each.features and each.features.folded())
            for each in (self.nodes, self.edges)
        )
        return replace(self, nodes=nodes, edges=edges)

    def weight_blocks(self) -> list[WeightBlock]:
        nodes = self.nodes.blocks(FEATURES, "bias", label_names(self.labels), 1.0)
        edges = self.edges.blocks("edge-features", "edges", self.basis.names, self.basis.units)
        return nodes + ([replace(edges[0], rows=WAYS)] if self.by_way else edges)


def edge_rows(edges: Edges, table: Table, by_way: bool) -> tuple[FeatureRows, Codes]:
    """Return rows, and each edge's. Edges without features share theirs."""
    if table.features:
        rows = with_constant(table.features.rows(edges.vectors), table.constant)
        return rows, np.arange(len(edges), dtype=np.int32)
    n = 1 + by_way
    rows = FeatureRows(
        np.arange(n + 1), np.arange(n, dtype=np.int32), np.full(n, table.constant), n
    )
    return rows, np.asarray(edges.is_down if by_way else np.zeros(len(edges)), np.int32)
