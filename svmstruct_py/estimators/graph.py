"""The estimator that labels each node of a graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.estimators.arrays import as_weights, by_column, names_for, places_among
from svmstruct_py.estimators.base import Estimator
from svmstruct_py.estimators.errors import DataError, naming_parameters
from svmstruct_py.problems.graph.graphs import Graphs, LabelledGraphs
from svmstruct_py.problems.graph.memory import graphs_in_memory, require_a_label_each


@dataclass(repr=False, eq=False, kw_only=True)
class GraphTagger(Estimator):
    """A label for each node. X is a list of graphs, and y a list of arrays of labels.

    As in pystruct, a graph is (node features, edges), (node features, edges, edge features), or
    a grid (rows, columns, features). The parameters are the options of `svmstruct learn --problem
    graph`. C multiplies the mean loss of a graph, so it is pystruct's C times their number.
    """

    _problem_name = "graph"

    direction: str | None = None
    inference: str | None = None
    class_weight: Any = None
    cost_matrix: Any = None
    bias: str | None = None
    bias_value: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "GraphTagger":
        """Train. `sample_weight` has a weight for each graph."""
        self._forget()
        if self.kernel != "linear":
            raise UsageError("a GraphTagger takes no kernel.")
        graphs = _graphs(list(X))
        check_classification_targets(flat := _flat_labels(y, graphs.starts))
        self.classes_, codes = np.unique(flat, return_inverse=True)
        labels = Coded(codes.astype(np.int32), names_for(self.classes_))
        self._widths_ = [
            each.width or int(each.ids.max(initial=0))
            for each in (graphs.nodes, graphs.edges.vectors)
        ]
        self.n_features_in_, weights = self._widths_[0], as_weights(sample_weight, len(graphs))
        examples = LabelledGraphs(graphs, labels, weights)
        self._train(examples, weights, class_weights=self._class_weights(labels))
        return self

    def predict(self, X: Any) -> list[Any]:
        """Return each graph's best labels. A grid's are (rows, columns)."""
        problem, graphs = self._problem, _graphs(inputs := list(X))
        with self._pool() as pool, naming_parameters():
            codes = problem.best(graphs, self.model_.w, pool)
        return _split(self.classes_[np.argsort(self._places)][codes], inputs, graphs.starts)

    @available_if(Estimator._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> list[Floats]:
        """Return each forest's (nodes, classes) marginal probabilities."""
        problem, graphs = self._problem, _graphs(inputs := list(X))
        with naming_parameters():
            shares = problem.shares(graphs, self.model_.w)
        return _split(shares[:, self._places], inputs, graphs.starts)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of nodes that are right. Each has its graph's weight."""
        found = [each.ravel() for each in self.predict(X)]
        starts = offsets_of(list(map(len, found)))
        weights = np.repeat(as_weights(sample_weight, len(found)), np.diff(starts))
        return float(np.average(np.concatenate(found) == _flat_labels(y, starts), weights=weights))

    @property
    def coef_(self) -> Floats:
        """(classes, node features)"""
        features, n = self._problem.encoder.nodes.features, len(self.classes_)
        return np.asarray(by_column(features, self.model_.w, n, self.n_features_in_)[self._places])

    @property
    def intercept_(self) -> Floats:
        """(classes,): what every node adds to its scores."""
        encoder = self._problem.encoder
        last = self.model_.w[: encoder.n_node_weights][-len(self.classes_) :]
        return np.asarray(encoder.nodes.constant * last[self._places])

    @property
    def edge_coef_(self) -> Floats:
        """(edge features, class of the edge's first node, class of its second)"""
        features, tables = self._problem.encoder.edges.features, self._edge_tables()
        found = np.zeros((self._widths_[1], *tables.shape[1:]))
        if features:
            found[features.ids - 1] = tables[: len(features)]
        return found

    @property
    def edge_intercept_(self) -> Floats:
        """(class, class): what every edge adds. Grids may have two: across, and down."""
        encoder, tables = self._problem.encoder, self._edge_tables()
        return np.asarray(encoder.edges.constant * (tables if encoder.by_way else tables[-1]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.target_tags.required = False, True
        return tags

    @property
    def _places(self) -> Any:
        return places_among(self._problem.encoder.labels, self.classes_)

    def _edge_tables(self) -> Floats:
        tables: Floats = self._problem.encoder.edge_tables(self.model_.w)
        return tables[:, self._places][:, :, self._places]

    def _class_weights(self, labels: Coded) -> str | None:
        """A dict becomes a list in the order of the model's labels."""
        if not isinstance(given := self.class_weight, Mapping):
            return None if given is None else str(given)
        if unknown := set(given) - set(classes := self.classes_.tolist()):
            raise DataError(f"class_weight has {unknown.pop()!r}, which is no class in y.")
        order = np.argsort(places_among(Labels(labels.names, numeric=True), self.classes_))
        return ",".join(repr(float(given.get(classes[k], 1))) for k in order)


def _graphs(inputs: list[Any]) -> Graphs:
    if not inputs:
        raise DataError("X has no graphs.")
    with naming_parameters():
        return graphs_in_memory(inputs)


def _flat_labels(y: Any, starts: Indices) -> Any:
    outputs = [np.ravel(each) for each in y]
    with naming_parameters():
        require_a_label_each(starts, offsets_of(list(map(len, outputs))))
    return np.concatenate(outputs)


def _split(by_node: Any, inputs: list[Any], starts: Indices) -> list[Any]:
    parts = (by_node[first:end] for first, end in pairwise(starts.tolist()))
    return [
        part.reshape(*x.shape[:2], *part.shape[1:]) if isinstance(x, np.ndarray) else part
        for x, part in zip(inputs, parts, strict=True)
    ]
