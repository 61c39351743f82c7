"""From tokens to the feature rows that pair with a label (nodes) and with two (edges)."""

import logging
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import W, dense, joined
from svmstruct_py.core.statistics import Fitting, Same
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Indices, Mask
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import Message, option
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.data_formats.resources.template import parse_templates
from svmstruct_py.features.builtin import builtin_templates
from svmstruct_py.features.columns import Columns
from svmstruct_py.features.few import FEW_ROWS
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.spaces import weighty
from svmstruct_py.features.misfit import (
    Profile,
    check_columns,
    check_vectors,
    no_known_feature,
)
from svmstruct_py.features.named import FeatureNames
from svmstruct_py.features.scaling import Conversion, choose_scale
from svmstruct_py.features.templates import TemplateFeatures
from svmstruct_py.problems.sequence.corpus import Tokens
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.options import VECTOR_LENGTH, VECTOR_WINDOW
from svmstruct_py.problems.sequence.word_vectors import (
    DenseFeatures,
    WordsWithVectors,
    require_given,
)

log = logging.getLogger(__name__)

Features = FeatureIds | TemplateFeatures
# Gives the default templates for a number of input columns.
Builtin = Callable[[int], list[str]]
NO_PROFILE = Profile()
# The words that are looked up first, to see if the model knows anything of a batch.
SAMPLE = 50


class Rows(NamedTuple):
    nodes: FeatureRows
    edges: FeatureRows | None


@dataclass(eq=False, repr=False)
class Encoder:
    """`order` is the order of the transitions.

    With `marked`, three features follow the nodes' own: every token, the first, and the last.
    Otherwise the `dense` features may follow them. Feature ids may have `names`.
    """

    nodes: Features
    edges: Features | None
    order: int
    marked: bool = False
    dense: DenseFeatures | None = None
    names: FeatureNames | None = None
    profile: Profile = NO_PROFILE

    @property
    def n_nodes(self) -> int:
        return len(self.nodes) + 3 * self.marked + len(self.dense or ())

    def rows(self, tokens: Tokens, starts: Indices, pool: Pool) -> Rows:
        nodes = _rows(self.nodes, tokens, starts, pool)
        nodes = with_markers(nodes, starts) if self.marked else nodes
        if isinstance(tokens, Coded):
            require_given(tokens, 0 if self.dense is None else self.dense.n_given)
            nodes = nodes if self.dense is None else self.dense.after(nodes, tokens, starts)
        return Rows(nodes, None if self.edges is None else _rows(self.edges, tokens, starts, pool))

    def training_rows(self, data: TrainingData) -> Rows:
        """As `rows`, from those that learning has made."""
        tokens, starts = data.examples.tokens, data.examples.starts

        def own(features: Features) -> FeatureRows:
            if isinstance(features, FeatureIds):
                return features.training_rows(data, tokens)
            return features.training_rows(data, tokens, starts)

        def make() -> Rows:
            nodes = with_markers(own(self.nodes), starts) if self.marked else own(self.nodes)
            nodes = nodes if self.dense is None else self.dense.after(nodes, tokens, starts)
            return Rows(nodes, None if self.edges is None else own(self.edges))

        return data.encoded(self, make, instead_of=self.nodes)

    def check(self, tokens: Tokens, titles: Sequence[str]) -> None:
        """Refuse tokens that are plainly unlike those of training. `titles` name the columns."""
        parts = [part for part in (self.nodes, self.edges) if part is not None]
        if isinstance(tokens, Vectors):
            ids = [part for part in parts if isinstance(part, FeatureIds)]
            check_vectors(tokens, ids, self.profile)
            return
        check_columns(tokens, self._known_values, titles, self.profile)
        templates = [part for part in parts if isinstance(part, TemplateFeatures)]
        if len(tokens) >= FEW_ROWS and self.dense is None:
            samples = tokens.slice(0, SAMPLE), tokens
            if not any(part.knows_any(words) for words in samples for part in templates):
                raise no_known_feature(len(tokens))

    @cached_property
    def _known_values(self) -> list[Container[str] | None]:
        assert isinstance(self.nodes, TemplateFeatures)
        used = [macro.column for each in self.nodes.templates for macro in each.macros]
        return list(map(self.nodes.known_values, range(max(used, default=-1) + 1)))

    def converted(self, w: W, n_labels: int, convert: Conversion) -> W:
        """Fold or unfold a linear model's scaling. Centring changes the constant terms."""
        if not isinstance(self.nodes, FeatureIds) or (scaling := self.nodes.scaling) is None:
            return w
        own, nodes_end = len(self.nodes) * n_labels, self.n_nodes * n_labels
        edges_end = nodes_end + len(self.edges or ()) * n_labels**2
        on_edges, transitions = w[nodes_end:edges_end], dense(w[edges_end:]).copy()
        (on_nodes, change), markers = convert(scaling, w[:own]), dense(w[own:nodes_end]).copy()
        if self.marked:
            markers[:n_labels] += change
        if self.edges is not None:
            on_edges, change = convert(scaling, on_edges)
            transitions[: n_labels**2] += change
        converted: W = joined(on_nodes, [markers, on_edges, transitions])
        return converted

    def unscaled(self) -> "Encoder":
        """While there is a scaling, the edges have the nodes' features."""
        if not isinstance(self.nodes, FeatureIds) or self.nodes.scaling is None:
            return self
        plain = self.nodes.folded()
        return replace(self, nodes=plain, edges=self.edges and plain)

    def n_linear_weights(self, n_labels: int) -> int:
        """Count the weights after the nodes' table, which no kernel touches."""
        transitions: int = sum(n_labels ** (m + 1) for m in range(1, self.order + 1))
        return len(self.edges or ()) * n_labels**2 + transitions

    def keeping(self, nodes: Mask | None, edges: Mask) -> "Encoder":
        kept_edges = None if self.edges is None else self.edges.keeping(edges)
        if nodes is None:
            return replace(self, edges=kept_edges)
        own, others = np.split(nodes, [len(self.nodes)])
        dense = None if self.dense is None else self.dense.keeping(others)
        kept = self.nodes.keeping(own), kept_edges
        names = self.names and self.names.keeping(
            {id_ for part in kept if isinstance(part, FeatureIds) for id_ in part.ids.tolist()}
        )
        return Encoder(*kept, self.order, False, dense, names, self.profile)

    def serving_tables(self, n_columns: int) -> list[dict[str, Any]] | None:
        """Return them for a serving plan, unless tokens need scaling or bring their own vectors."""
        is_given = self.dense is not None and self.dense.n_given
        if is_given or getattr(self.nodes, "scaling", None):
            return None
        shared = {"n_columns": n_columns, "names": "named.", "length": self.profile.length}
        nodes = shared | {"features": "nodes.", "vectors": "dense.", "marked": self.marked}
        return [nodes] if self.edges is None else [nodes, shared | {"features": "edges."}]

    def get_state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"order": self.order, "has_edges": self.edges is not None}
        state["marked"] = self.marked
        parts = {"nodes": self.nodes, "edges": self.edges, "dense": self.dense, "named": self.names}
        for part, features in parts.items():
            if features is not None:
                state |= {f"{part}.{key}": value for key, value in features.get_state().items()}
        return state | self.profile.get_state()

    @classmethod
    def from_state(cls, state: Mapping[str, Any], layout: Layout) -> "Encoder":
        def state_of(part: str) -> dict[str, Any]:
            return {key.removeprefix(part): state[key] for key in state if key.startswith(part)}

        def restore(part: str) -> Features:
            own = state_of(part)
            if layout.has_features:
                return FeatureIds.from_state(own)
            return TemplateFeatures.from_state(own, len(layout.inputs))

        edges = restore("edges.") if state["has_edges"] else None
        order = stored.whole(state["order"], int(edges is not None), 3)
        marked, dense = bool(state.get("marked")), state_of("dense.")
        if dense and (marked or layout.has_features):
            raise ValueError("it cannot have word vectors")
        vectors = DenseFeatures.from_state(dense) if dense else None
        names = FeatureNames.from_state(named) if (named := state_of("named.")) else None
        if names and not layout.has_features:
            raise ValueError("it cannot have named features")
        profile = Profile.from_state(state)
        return cls(restore("nodes."), edges, order, marked, vectors, names, profile)


def with_markers(rows: FeatureRows, starts: Indices) -> FeatureRows:
    (indptr, features, values), filled = rows.arrays(), np.diff(starts) > 0
    marked = [np.arange(rows.n_rows), starts[:-1][filled], starts[1:][filled] - 1]
    owners, lengths = np.concatenate(marked), list(map(len, marked))
    order = np.argsort(owners, kind="stable")
    places, markers = indptr[owners[order] + 1], np.repeat(np.arange(3), lengths)[order]
    return FeatureRows(
        indptr + offsets_of(np.bincount(owners, minlength=rows.n_rows)),
        np.insert(features, places, rows.n_features + markers),
        None if values is None else np.insert(values, places, 1),
        rows.n_features + 3,
    )


def learn_encoder(
    settings: dict[str, Any], builtin: Builtin = builtin_templates
) -> Fitting[Encoder]:
    """The data's examples are a `Corpus`."""
    (kind,), names = yield lambda data: (Same(type(_tokens(data))), data.examples.names)
    is_scaled = choose_scale(settings, issubclass(kind, Vectors))
    has_vectors = settings["vectors"] or issubclass(kind, WordsWithVectors)
    for name in ("vector_window", "vector_length"):
        if settings[name] is not None and not has_vectors:
            raise UsageError(Message("{} needs {vectors}.", option(name)))
    if issubclass(kind, Coded):
        encoder = yield from _learn_templates(settings, builtin)
        encoder = replace(encoder, profile=(yield from Profile.of_columns(_tokens)))
        if not has_vectors:
            return encoder
        window = VECTOR_WINDOW if settings["vector_window"] is None else settings["vector_window"]
        length = settings["vector_length"] or VECTOR_LENGTH
        dense = yield from DenseFeatures.learn(_tokens, settings["vectors"], window, length)
        return replace(encoder, dense=dense)
    for name in ("template", "vectors"):
        if settings[name]:
            raise UsageError(
                Message("{} applies to words in columns; this data has its features.", option(name))
            )
    features, marked = (yield from FeatureIds.learn(_tokens, settings["min_count"])), False
    if is_scaled:
        is_linear = settings["kernel"] == "linear"
        columns = yield lambda data: Columns.of(
            weighty(features.training_rows(data, _tokens(data)), data.examples.token_costs)
        )
        features = FeatureIds(features.ids, scaling := columns.scaling(True, is_linear))
        marked = bool(is_linear and scaling and scaling.centres.any())
    order = 1 if settings["transition_order"] is None else settings["transition_order"]
    # Named features come and go, so they have no length to keep to.
    profile = NO_PROFILE if names else (yield from Profile.of_vectors(_tokens))
    edges = features if settings["emission_order"] else None
    return Encoder(features, edges, order, marked, names=names, profile=profile)


def _tokens(data: TrainingData) -> Any:
    return data.examples.tokens


def _columns(data: TrainingData) -> tuple[Same, bool]:
    """Return the number of input columns, and whether the first has more than numbers."""
    words = _tokens(data)
    return Same(words.codes.shape[1]), not all(map(NUMBER.fullmatch, words.column(0).names))


def _learn_templates(settings: Mapping[str, Any], builtin: Builtin) -> Fitting[Encoder]:
    (n_columns,), has_words = yield _columns
    if settings["template"]:
        source = Source(settings["template"])
        templates = parse_templates(source.lines(), source.name, n_columns)
    else:
        if not has_words:
            log.warning(
                "%s",
                Message(
                    "the first input column is taken as the word, but it holds only "
                    "numbers. If it numbers the words, leave it out with "
                    "{input_columns}. If the lines are meant as SVM-light, each feature "
                    "must be id:value, with a whole number as its id."
                ),
            )
        templates = parse_templates(enumerate(builtin(n_columns)), "", n_columns)
    on_nodes = [each for each in templates if not each.on_edges]
    on_edges = [each for each in templates if each.on_edges and each.macros]
    if settings["emission_order"]:
        on_edges += on_nodes

    order = settings["transition_order"]
    if order is None:
        order = int(bool(on_edges) or len(on_nodes) < len(templates))
        if not order:
            log.warning("%s has no B line, so labels are predicted apart.", settings["template"])
    if on_edges and not order:
        raise UsageError(Message("B templates with macros need {transition_order:1} or more."))

    nodes, edges = TemplateFeatures(on_nodes), TemplateFeatures(on_edges) if on_edges else None
    min_count = settings["min_count"]
    for part in [nodes] if edges is None else [nodes, edges]:
        yield from part.learn(lambda data: (_tokens(data), data.examples.starts), min_count, True)
    if not len(nodes) and not len(edges or ()):
        raise InputError(
            f"no feature occurs {min_count} times.", hint=Message("Lower {min_count}.")
        )
    return Encoder(nodes, edges, order)


def _rows(features: Features, tokens: Tokens, starts: Indices, pool: Pool) -> FeatureRows:
    if isinstance(features, FeatureIds):
        assert isinstance(tokens, Vectors)
        return features.rows(tokens)
    assert isinstance(tokens, Coded)
    return features.rows(tokens, starts, pool)
