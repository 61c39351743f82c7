"""From inputs to a row of features for each pair."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.names import Numbered
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import Fitting, Mean
from svmstruct_py.core.weights import BIAS, FEATURES, PLAIN, WeightBlock
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.data_formats.resources.template import Template
from svmstruct_py.features.columns import Columns
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.misfit import Profile, check_vectors
from svmstruct_py.features.scaling import Conversion, Scaling, choose_scale
from svmstruct_py.features.template_names import Templated
from svmstruct_py.features.templates import TemplateFeatures
from svmstruct_py.problems.cluster.graphs import together
from svmstruct_py.problems.cluster.inputs import Pairs, Text
from svmstruct_py.problems.cluster.mention_pairs import COLUMNS, PairTable, builtin_templates
from svmstruct_py.problems.cluster.mentions import describe

PAIRS_A_BATCH = 1 << 17
# Features are those of true pairs, and of the pairs at most this many mentions apart.
NEAR = 10
LONGEST_VECTOR = 1e50

Kind = TypeVar("Kind", Text, Pairs)


class Encoder(ABC, Generic[Kind]):
    format: str

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def rows(self, inputs: Sequence[Kind], pool: Pool) -> FeatureRows:
        """Return the rows of all the inputs' pairs, in their graphs' order."""

    @abstractmethod
    def scores(self, x: Kind, graph: PairGraph, w: Floats) -> Floats: ...

    @abstractmethod
    def weight_blocks(self) -> list[WeightBlock]: ...

    @abstractmethod
    def get_state(self) -> dict[str, Any]: ...

    @abstractmethod
    def compact(self, w: Floats) -> Floats:
        """Return the model's w."""

    def converted(self, w: Floats, convert: Conversion) -> Floats:
        return w

    def training_rows(self, data: TrainingData) -> FeatureRows:
        inputs = data.examples.inputs
        return data.encoded(self, lambda: self.rows(inputs, data.pool), instead_of="vectors")


class TextEncoder(Encoder[Text]):
    format = Text.format

    def __init__(self, features: TemplateFeatures) -> None:
        self.features = features

    @classmethod
    def learn(cls, min_count: int) -> Fitting["TextEncoder"]:
        features = TemplateFeatures(builtin_templates())

        def chosen_pairs(data: TrainingData) -> tuple[Coded, Indices]:
            n_pairs, pieces = sum(x.n_pairs for x in data.examples.inputs), []
            what = counted(n_pairs, "pair of mentions", "pairs of mentions")
            require_memory(n_pairs * (len(features.templates) // 2 + 8), what, "Split documents.")
            for x, truth in zip(data.examples.inputs, data.examples.truths, strict=True):
                earlier, later = (graph := x.graph()).ends()
                chosen = together(graph, truth) | (later - earlier <= NEAR)
                pieces.append(_table(x).columns(earlier[chosen], later[chosen]))
            columns = Coded.join(pieces)
            return Coded(np.asfortranarray(columns.codes), columns.names), offsets_of(
                [len(columns)]
            )

        yield from features.learn(chosen_pairs, min_count)
        if not len(features):
            raise InputError(
                f"no feature occurs {min_count} times.", hint=Message("Lower {min_count}.")
            )
        return cls(features)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "TextEncoder":
        return cls(TemplateFeatures.from_state(state, len(COLUMNS)))

    def __len__(self) -> int:
        return len(self.features)

    def rows(self, inputs: Sequence[Text], pool: Pool) -> FeatureRows:
        # Filled in place, since the rows are most of a run's memory.
        n_pairs = sum(x.n_pairs for x in inputs)
        indptr = np.zeros(n_pairs + 1, np.int64)
        indices = np.empty(n_pairs * len(self.features.templates), np.int32)
        done = 0
        for batches in pool.map(lambda x: list(self._batches(x, x.graph())), inputs):
            for rows in batches:
                offsets, numbers, _ = rows.arrays()
                indices[indptr[done] : indptr[done] + len(numbers)] = numbers
                indptr[done : done + len(offsets)] = indptr[done] + offsets
                done += rows.n_rows
        return FeatureRows(indptr, indices[: indptr[-1]], None, len(self))

    def scores(self, x: Text, graph: PairGraph, w: Floats) -> Floats:
        return np.concatenate(
            [w[:0], *(rows.scores(w, 1)[:, 0] for rows in self._batches(x, graph))]
        )

    def compact(self, w: Floats) -> Floats:
        kept: Mask = w != 0
        kept[0] = True
        self.features = self.features.keeping(kept)
        return w[kept]

    def get_state(self) -> dict[str, Any]:
        return self.features.get_state()

    def weight_blocks(self) -> list[WeightBlock]:
        def wording(template: Template) -> list[str]:
            first, *others = (f"{COLUMNS[macro.column]}=" for macro in template.macros)
            return [first, *(f" {other}" for other in others), ""]

        return [WeightBlock(FEATURES, Templated(self.features, wording))]

    def _batches(self, x: Text, graph: PairGraph) -> Iterator[FeatureRows]:
        table, (earlier, later) = _table(x), graph.ends()
        for at in range(0, graph.n_pairs, PAIRS_A_BATCH):
            columns = table.columns(
                earlier[at : at + PAIRS_A_BATCH], later[at : at + PAIRS_A_BATCH]
            )
            yield self.features.rows(columns, offsets_of([len(columns)]), Pool(1))


class PairEncoder(Encoder[Pairs]):
    """The last feature is the same for every pair, so that its weight sets the threshold.

    Its value is a typical vector's length, so that the features' units do not matter.
    """

    format = Pairs.format

    def __init__(self, features: FeatureIds, constant: float, profile: Profile) -> None:
        self.features, self.constant, self.profile = features, constant, profile

    @classmethod
    def learn(cls, min_count: int, is_scaled: bool) -> Fitting["PairEncoder"]:
        def vectors(data: TrainingData) -> Vectors:
            inputs = data.examples.inputs
            return data.encoded("vectors", lambda: Vectors.join([x.vectors for x in inputs]))

        features = yield from FeatureIds.learn(vectors, min_count)
        if is_scaled:
            columns = yield lambda data: Columns.of(features.rows(vectors(data)))
            features = FeatureIds(features.ids, columns.scaling(True))
        squares = yield lambda data: Mean.of(features.rows(vectors(data)).squared_norms())
        return cls(
            features, math.sqrt(squares.value) or 1.0, (yield from Profile.of_vectors(vectors))
        )

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "PairEncoder":
        if not 0 < (constant := stored.real(state["constant"])) <= LONGEST_VECTOR:
            raise ValueError("the constant feature is no vector's length")
        return cls(FeatureIds.from_state(state), constant, Profile.from_state(state))

    def check(self, vectors: Vectors) -> None:
        """Refuse vectors that are plainly unlike those of training."""
        check_vectors(vectors, [self.features], self.profile)

    def __len__(self) -> int:
        return len(self.features) + 1

    def rows(self, inputs: Sequence[Pairs], pool: Pool) -> FeatureRows:
        vectors = Vectors.join([x.vectors for x in inputs])
        rows = self.features.rows(vectors)
        indptr, (numbers, values) = rows.arrays()[0], rows.entries()
        return FeatureRows(
            indptr + np.arange(len(indptr)),
            np.insert(numbers, indptr[1:], len(self.features)),
            np.insert(values, indptr[1:], self.constant),
            len(self),
        )

    def converted(self, w: Floats, convert: Conversion) -> Floats:
        if self.features.scaling is None:
            return w
        table, change = convert(self.features.scaling, w[:-1])
        return np.append(table, w[-1:] + change / self.constant)

    def compact(self, w: Floats) -> Floats:
        w, self.features = self.converted(w, Scaling.fold), self.features.folded()
        return w

    def weight_blocks(self) -> list[WeightBlock]:
        bias = WeightBlock("bias", BIAS, PLAIN, self.constant)
        return [WeightBlock(FEATURES, Numbered(self.features.ids)), bias]

    def scores(self, x: Pairs, graph: PairGraph, w: Floats) -> Floats:
        return self.rows([x], Pool(1)).scores(w, 1)[:, 0]

    def get_state(self) -> dict[str, Any]:
        return {"constant": self.constant, **self.features.get_state(), **self.profile.get_state()}


ENCODERS: dict[str, type[TextEncoder | PairEncoder]] = {
    Text.format: TextEncoder,
    Pairs.format: PairEncoder,
}


def learn_encoder(has_texts: bool, settings: dict[str, Any]) -> Fitting[Encoder[Any]]:
    min_count, is_scaled = settings["min_count"], choose_scale(settings, not has_texts)
    return TextEncoder.learn(min_count) if has_texts else PairEncoder.learn(min_count, is_scaled)


def _table(x: Text) -> PairTable:
    return PairTable(describe(x.words, x.sentences, x.items), x.items)
