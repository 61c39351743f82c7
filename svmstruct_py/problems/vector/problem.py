"""What the problems share whose inputs are feature vectors."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

import numpy as np

from svmstruct_py.core.automatic import AUTO
from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.names import Listed, Names, Numbered
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.core.sparse_vector import W, dense, joined, table_scores
from svmstruct_py.core.statistics import Fitting, View, whole
from svmstruct_py.core.weights import BIAS, PLAIN, WeightBlock
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.frames import is_frame, table_of_inputs
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Items, Vectors
from svmstruct_py.features.columns import Columns
from svmstruct_py.features.counting import require_counts
from svmstruct_py.features.ids import FeatureIds, vectors_in_memory
from svmstruct_py.features.kernels.spaces import (
    Embedding,
    Space,
    embedded,
    input_block,
    learn_space,
    restore_space,
    weighty,
)
from svmstruct_py.features.misfit import Profile, Watch, check_length, check_vectors
from svmstruct_py.features.ridge import ridge_penalty
from svmstruct_py.features.scaling import Conversion, Scaling, choose_scale
from svmstruct_py.plugins.problem import X, Y
from svmstruct_py.problems.base import require_linear
from svmstruct_py.problems.vector.bias import choose_bias, choose_bias_value
from svmstruct_py.problems.vector.examples import LabelledVectors
from svmstruct_py.problems.vector.lines import read_batches
from svmstruct_py.problems.vector.reading import VectorReader
from svmstruct_py.problems.vector.tables import files
from svmstruct_py.problems.vector.tables.schema import Schema

LEAST_VARIANCE = 10.0


class VectorProblem(VectorReader[X, Y]):
    """A vector is {id: value} or dense. w is the space's table, and then a few more weights."""

    features: FeatureIds
    space: Space
    variance: float  # of the training rows in the space
    profile = Profile()
    # Ψ has features whose value is 1, beside the bias, so the rows' length matters.
    has_unit_features = False
    # Given before training: the vectors in whose span a kernel model is to lie.
    basis: Vectors | None = None
    # Unseen ids up to this one lengthen an RBF distance, as in the originals' models.
    highest_counted_id = -1

    @abstractmethod
    def layout(self) -> tuple[int, int]:
        """Return the width of the table, and how many weights follow it."""

    @property
    @abstractmethod
    def bias(self) -> float:
        """The value of the feature whose weights follow the table, or 0 if there is none."""

    def training_vectors(self, data: TrainingData) -> Vectors:
        vectors: Vectors = data.examples.vectors
        own, every = data.examples.schema, self.schema
        if own is None or every is None or own is every:
            return vectors
        return data.encoded(every, lambda: every.renumbered(vectors, own))

    def groups(self) -> Indices | None:
        """Return a number for each feature. Those of one column of categories share theirs."""
        return self.schema.groups(self.features.ids) if self.schema else None

    def row_costs(self, data: TrainingData) -> Floats:
        costs: Floats = data.examples.costs
        return costs

    def fit_space(
        self, purpose: Purpose, targets: View[Floats | Codes] | None = None
    ) -> Fitting[None]:
        """Learn the features and the space, make the open choices, and set `size_psi`."""
        require_linear(settings := self.settings, purpose)
        self.schema = (yield lambda data: data.examples.schema) or self.schema
        if not (yield lambda data: self.row_costs(data).any()):
            raise InputError("every example has cost 0.")
        if self.compares_items:
            yield from self._fit_item_space(purpose)
            return
        yield lambda data: self._refuse_trees(data.examples.vectors)
        self.features = yield from FeatureIds.learn(self.training_vectors, settings["min_count"])
        self.profile = yield from Profile.of_vectors(self.training_vectors)
        is_linear, is_scaled, columns = settings["kernel"] == "linear", choose_scale(settings), None
        if is_scaled or settings.get("bias") == AUTO:
            columns = yield lambda data: Columns.of(self._weighty(data))
            choose_bias(settings, is_linear and columns.needs_bias)
        if columns and is_scaled:
            scaling = columns.scaling(not is_linear or bool(self.bias), self.has_unit_features)
            self.features = FeatureIds(self.features.ids, scaling)
        is_plain = is_linear and not is_scaled and purpose.capability is not Capability.COUNTS
        yield from choose_bias_value(settings, self._weighty if is_plain else None)
        basis = None if self.basis is None else self.features.rows(self.basis)
        self.space, self.variance = yield from learn_space(
            self._rows, len(self.features), settings, purpose.seed, basis, self.row_costs
        )
        self._set_size(purpose)
        if columns and is_scaled and is_linear:
            bound = yield from self.informative_variance(columns, self._weighty, targets)
            self.variance = min(self.variance, bound)

    def _fit_item_space(self, purpose: Purpose) -> Fitting[None]:
        from svmstruct_py.features.kernels.items import learn_item_space

        choose_scale(self.settings, has_values=False)
        choose_bias(self.settings, False)
        yield from choose_bias_value(self.settings, None)
        self.features, own = FeatureIds(np.ones(1, np.int64)), (self.kernel_function, purpose.seed)
        self.space, self.variance = yield from whole(
            lambda data: learn_item_space(
                self.training_vectors(data), self.settings, *own, self.row_costs(data), data
            )
        )
        self._set_size(purpose)

    def _set_size(self, purpose: Purpose) -> None:
        self.size_psi = self._size()
        what = f"the weights of {counted(self.layout()[0], 'label')}"
        require_memory(self.n_held_weights(purpose), what, Message("Raise {min_count}."))

    def _refuse_trees(self, vectors: Vectors) -> None:
        if isinstance(vectors, Items):
            raise InputError(Message("the lines have trees, which need {kernel:tree}."))

    def n_held_weights(self, purpose: Purpose) -> int:
        """Return how many weights training needs room for, whether or not they are 0."""
        return self.size_psi

    def embedding(self, data: TrainingData) -> Embedding:
        rows = self.training_vectors(data) if self.compares_items else self._rows(data)
        return embedded(self.space, rows, self.settings, data, self.variance)

    def _rows(self, data: TrainingData) -> FeatureRows:
        return self.features.training_rows(data, self.training_vectors(data))

    def _weighty(self, data: TrainingData) -> FeatureRows:
        return weighty(self._rows(data), self.row_costs(data))

    def informative_variance(
        self, columns: Columns, rows: View[FeatureRows], targets: View[Floats | Codes] | None
    ) -> Fitting[float]:
        """Return a bound on the variance that the default C follows.

        Correlated columns have most of theirs in a few directions. If the others tell the
        targets apart too, C must be large enough for those.
        """
        if targets is None or not columns.is_dense or len(self.features) <= LEAST_VARIANCE:
            return np.inf
        penalty = yield from ridge_penalty(
            rows, len(self.features), lambda data: targets(data)[self.row_costs(data) > 0]
        )
        return max(penalty, LEAST_VARIANCE)

    def counted_rows(self, data: TrainingData, costs: Floats) -> FeatureRows:
        """Return the rows for naive Bayes."""
        require_counts(rows := self._rows(data), data.examples.lines, costs)
        return rows

    def summarise(self, *counts: str) -> None:
        features = [] if self.compares_items else [counted(len(self.features), "feature")]
        self.summary = ", ".join([*counts, *features])

    def in_training_units(self, w: Floats) -> Floats:
        return self._converted(w, Scaling.unfold)

    def compact(self, w: W) -> W:
        if self.settings["kernel"] == "linear":
            w, self.features = self._converted(w, Scaling.fold), self.features.folded()
        self.space, kept, w = self.space.compact(w, self.layout()[0])
        self.size_psi = len(w)
        if kept is not None:
            self.features = self.features.keeping(kept)
        return w

    def _converted(self, w: W, convert: Conversion) -> W:
        if self.features.scaling is None:
            return w
        end = len(self.features) * self.layout()[0]
        (table, change), tail = convert(self.features.scaling, w[:end]), dense(w[end:]).copy()
        if self.bias:
            tail[: len(change)] += change / self.bias
        converted: W = joined(table, [tail])
        return converted

    def linearise(self, vectors: Vectors, w: W, pool: Pool) -> tuple[FeatureRows, W]:
        hidden = self.features.unseen_squares(vectors, self.highest_counted_id)
        return self.space.linearise(self._for_space(vectors), w, self.layout()[0], pool, hidden)

    def _for_space(self, vectors: Vectors) -> Any:
        return vectors if self.compares_items else self.features.rows(vectors)

    def scores(self, vectors: Vectors, w: W, pool: Pool) -> Floats:
        """Return the vectors' products with the table."""
        return table_scores(*self.linearise(vectors, w, pool), self.layout()[0], pool)

    def vectors(self, inputs: Iterable[Any]) -> Vectors:
        if isinstance(inputs, Vectors):
            return inputs
        if self.schema:
            inputs = inputs if is_frame(inputs) else list(inputs)
            if (table := table_of_inputs(inputs)) is not None:
                return files.vectors_in_memory(table, self.schema)
        elif is_frame(inputs):
            inputs = cast(Any, inputs).to_numpy()
        if self.compares_items:
            return Items.holding(list(inputs))
        self.check(vectors := vectors_in_memory(inputs))
        return vectors

    def check(self, vectors: Vectors) -> None:
        """Refuse vectors that are plainly unlike those of training."""
        if self.compares_items:
            return
        self._refuse_trees(vectors)
        check_length(vectors, self.profile)
        check_vectors(vectors, [self.features], self.profile)

    def read_test(self, source: Source) -> Iterator[svmlight.Lines]:
        watch: Watch[Vectors] = Watch(self.check, source.name)
        for lines in read_batches(source):
            watch.see(lines.vectors, len(lines), lines.numbers[0])
            yield lines

    def plan_for(
        self, output: str, labels: list[Any], constant: float | None
    ) -> dict[str, Any] | None:
        """Return the `serving_plan` of a linear model of vectors. w may end with a `constant`'s."""
        if self.schema or self.features.scaling or self.settings["kernel"] != "linear":
            return None
        table = {"features": "", "length": self.profile.length, "constant": constant}
        return {"output": output, "labels": labels, "tables": [table]}

    def row(self, x: Any) -> FeatureRows:
        return self.space.features(self._for_space(self.vectors([x])))

    def classify(self, x: X, w: Floats) -> Y:
        output: Y = self.predict([x], w, Pool(1))[0]
        return output

    def feature_names(self) -> Names:
        if not self.schema:
            return Numbered(self.features.ids)
        every = self.schema.features
        # A damaged model may have ids that its columns lack.
        ids = self.features.ids.tolist()
        return Listed([every[id_ - 1] if 0 < id_ <= len(every) else str(id_) for id_ in ids])

    def column_names(self) -> Names:
        return PLAIN

    def weight_blocks(self) -> list[WeightBlock]:
        columns, has_tail = self.column_names(), bool(self.layout()[1])
        bias = WeightBlock("bias", BIAS, columns, self.bias)
        if self.compares_items:
            return [cast(Any, self.space).block(columns), *[bias] * has_tail]
        return [input_block(self.space, self.feature_names(), columns), *[bias] * has_tail]

    def check_examples(self, examples: Examples, w: Floats) -> None:
        if isinstance(examples, LabelledVectors) and not self.schema:
            self.check(examples.vectors)

    def get_state(self) -> dict[str, Any]:
        own = {"highest_counted_id": self.highest_counted_id} | self.profile.get_state()
        own |= self.schema.get_state() if self.schema else {}
        return own | self.features.get_state() | self.space.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.features, self.profile = FeatureIds.from_state(state), Profile.from_state(state)
        self.schema = Schema.from_state(state)
        self.highest_counted_id = stored.whole(state.get("highest_counted_id", -1), -1)
        if self.compares_items:
            from svmstruct_py.features.kernels.items import restore_item_space

            self.space = restore_item_space(self.settings["kernel"], state, self.kernel_function)
        else:
            self.space = restore_space(state, len(self.features))
        if self.size_psi != self._size():
            raise ValueError("the weights do not fit the features")

    def _size(self) -> int:
        width, n_extra = self.layout()
        return self.space.size * width + n_extra
