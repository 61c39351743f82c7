"""What the problems share whose inputs are feature vectors."""

import logging
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from svmstruct_py.core.automatic import AUTO
from svmstruct_py.core.dataset import Dataset, Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.labels import labels_in_memory
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.names import Listed, Names, Numbered
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Decoding, Purpose
from svmstruct_py.core.sparse_vector import W, dense, joined, table_scores
from svmstruct_py.core.statistics import Fitting, View, whole
from svmstruct_py.core.weights import BIAS, PLAIN, WeightBlock
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.frames import has_text, is_frame, table_of_inputs
from svmstruct_py.data_formats.datasets.label_lines import DIGITS, format_scores
from svmstruct_py.data_formats.datasets.precomputed import refuse_kernel_matrix
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.errors import Message, counted, quote
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Items, Vectors
from svmstruct_py.features.columns import Columns
from svmstruct_py.features.counting import require_counts
from svmstruct_py.features.ids import FeatureIds, vectors_in_memory
from svmstruct_py.features.kernels.kernel import (
    FUNCTION,
    ITEM_KERNELS,
    PRECOMPUTED,
    TREE,
    check_kernel_options,
)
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
from svmstruct_py.problems.base import (
    CompiledProblem,
    require_format,
    require_linear,
    warn_of_shared_slacks,
)
from svmstruct_py.problems.vector.bias import choose_bias, choose_bias_value
from svmstruct_py.problems.vector.copies import refuse_copies
from svmstruct_py.problems.vector.lines import read_batches
from svmstruct_py.problems.vector.tables import files
from svmstruct_py.problems.vector.tables.recognition import holds_table
from svmstruct_py.problems.vector.tables.roles import Target
from svmstruct_py.problems.vector.tables.schema import Schema
from svmstruct_py.problems.vector.tables.scoring import Compared
from svmstruct_py.problems.vector.tables.training import schema_in_memory

log = logging.getLogger(__name__)

NUMBERS = re.compile(r"[-+.,\d\seE]*")
LEAST_VARIANCE = 10.0


@dataclass(eq=False, repr=False)
class LabelledVectors(Dataset):
    """`path` is the file that these are all of. `schema` has numbered a table's features."""

    vectors: Vectors
    labels: Coded
    costs: Floats
    lines: Indices | None = None
    path: str | None = None
    schema: Schema | None = None

    @classmethod
    def of_table(cls, table: Table, schema: Schema, labels: Coded) -> "LabelledVectors":
        costs = np.ones(len(table)) if table.costs is None else table.costs
        lines, path = (table.lines, table.source.name) if table.source else (None, None)
        return cls(schema.vectors(table), labels, costs, lines, path, schema)

    @classmethod
    def of(
        cls, examples: Examples, code: Callable[[Iterable[Any]], Coded] = labels_in_memory
    ) -> "LabelledVectors":
        if isinstance(examples, cls):
            return examples
        inputs, outputs = zip(*examples, strict=True)
        if has_text(inputs[0]) and (table := table_of_inputs(inputs)) is not None:
            refuse_copies(table, schema := schema_in_memory(table), labels := code(outputs))
            return cls.of_table(table, schema, labels)
        return cls(vectors_in_memory(inputs), code(outputs), np.ones(len(inputs)))

    def __len__(self) -> int:
        return len(self.vectors)

    def example(self, index: int) -> tuple[Any, Any]:
        x = self.vectors.slice(index, index + 1).tolist()[0]
        return x, self.labels.names[self.labels.codes[index]]

    def take(self, chosen: Indices) -> "LabelledVectors":
        labels = Coded(self.labels.codes[chosen], self.labels.names).compacted()
        lines = None if self.lines is None else self.lines[chosen]
        vectors, costs = self.vectors.take(chosen), self.costs[chosen]
        return LabelledVectors(vectors, labels, costs, lines, None, self.schema)

    def for_whole_sample(self, loss: str) -> "LabelledVectors":
        """A loss that counts rows can leave some out, but cannot weigh them."""
        if not len(kept := np.flatnonzero(self.costs)):
            raise InputError("every example has cost 0.")
        if np.ptp(self.costs[kept]):
            log.warning(
                "%s",
                Message(
                    "costs above 0 count alike, because {loss:{}} is over the whole sample.", loss
                ),
            )
        return self if len(kept) == len(self) else self.take(kept)


def sides(examples: Examples, code: Callable[[Iterable[Any]], Coded]) -> tuple[Any, Coded]:
    """Return the inputs as they are, and the outputs."""
    if isinstance(examples, LabelledVectors):
        return examples.vectors, examples.labels
    return [x for x, _ in examples], code(y for _, y in examples)


def labelled_vectors(source: Source, lines: svmlight.Lines) -> LabelledVectors:
    warn_of_shared_slacks(source, lines)
    return LabelledVectors(lines.vectors, lines.labels, lines.costs, lines.numbers, source.name)


def refuse_title(source: Source, lines: svmlight.Lines) -> None:
    """One word above lines that all have numbers would pass for a class with no features."""
    labels = lines.labels
    if len(lines) > 2 and not lines.vectors.indptr[1] and labels.codes[0] not in labels.codes[1:]:
        words = [name for name in labels.names if not NUMBERS.fullmatch(name)]
        if words == [labels.names[labels.codes[0]]]:
            message = f"{quote(words[0])} looks like a title, since all other labels are numbers."
            raise source.error(lines.numbers[0], message, "Start a comment with #.")


class VectorProblem(CompiledProblem[X, Y]):
    """A vector is {id: value} or dense. w is the space's table, and then a few more weights."""

    target: ClassVar[Target]  # a problem without one reads no tables
    schema: Schema | None = None  # if the inputs are the rows of a table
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

    def __init__(self, **settings: Any) -> None:
        kernel = settings.get("kernel")
        is_own = callable(kernel) or (isinstance(kernel, str) and kernel == FUNCTION)
        super().__init__(**settings | ({"kernel": None} if is_own else {}))
        self.kernel_function = kernel if callable(kernel) else None
        if is_own:
            self.settings["kernel"] = self._given["kernel"] = FUNCTION
        check_kernel_options(self.settings, takes_items=hasattr(self, "target"))

    @property
    def compares_items(self) -> bool:
        """Say whether the kernel takes the inputs whole, so that there are no features."""
        return self.settings["kernel"] in ITEM_KERNELS

    def formats(self, *of_vectors: str) -> tuple[str, ...]:
        """Return the formats of the files to classify, the usual one first."""
        own = of_vectors or ("svmlight", "svmhmm")
        return {TREE: ("forests",), FUNCTION: (*own, "forests")}.get(self.settings["kernel"], own)

    @abstractmethod
    def layout(self) -> tuple[int, int]:
        """Return the width of the table, and how many weights follow it."""

    @property
    @abstractmethod
    def bias(self) -> float:
        """The value of the feature whose weights follow the table, or 0 if there is none."""

    @abstractmethod
    def read_vectors(self, source: Source, pool: Pool) -> Examples:
        """Read SVM-light lines."""

    def of_table(self, table: Table, schema: Schema) -> Examples:
        """Return the examples in rows that have their labels, if the problem has a `target`."""
        raise NotImplementedError

    def read(self, source: Source, pool: Pool) -> Examples:
        if hasattr(self, "features"):
            return self.read_validation(source, pool)
        examples: Any = self.read_shard(source, source, pool)
        if isinstance(examples.vectors, Items) and self._given.get("kernel") is None:
            type(self)(**self._given | {"kernel": TREE})  # which refuses what goes with no kernel
            self.settings["kernel"] = TREE
        return cast(Examples, examples)

    def adapted(self, examples: Examples, training: bool) -> Examples:
        if not self.compares_items:
            return examples
        from svmstruct_py.problems.vector.items import with_items, with_serials

        if getattr(examples, "schema", None) and self.settings["kernel"] != FUNCTION:
            text = "{kernel:{}} takes SVM-light lines, or inputs in memory, and this is a table."
            raise UsageError(Message(text, self.settings["kernel"]))
        examples = with_items(examples, self.dataset, self.target is Target.GRADE)
        is_matrix = training and self.settings["kernel"] == PRECOMPUTED
        return with_serials(examples) if is_matrix else examples

    def read_shard(self, source: Source, start: Source, pool: Pool) -> Examples:
        if not hasattr(self, "target"):
            require_format(start, ("svmlight", "svmhmm"), f"{self.name} reads")
            return self.read_vectors(source, pool)
        if not holds_table(start, self.settings):
            examples: Any = self.read_vectors(source, pool)
            if self.settings["kernel"] != PRECOMPUTED:
                line = examples.lines[0] if hasattr(examples, "lines") else None
                refuse_kernel_matrix(source, examples.vectors, line)
            return cast(Examples, examples)
        table, self.schema = files.read_training(source, start, self.settings, self.target)
        return self.of_table(table, self.schema)

    def read_validation(self, source: Source, pool: Pool) -> Examples:
        """The training table's columns and categories stay in force."""
        if self.schema is None:
            return self.read_vectors(source, pool)
        table = files.read_labelled(source, self.schema, self.settings, self.target)
        return self.of_table(table, self.schema)

    def compared(self, gold: Source, predictions: Source) -> Compared | None:
        """Read both files, if `gold` is a table. A model knows that, and else the file tells."""
        if self.schema if hasattr(self, "features") else holds_table(gold, self.settings):
            return Compared.read(gold, predictions, self.schema, self.settings, self.target)
        return None

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        if training and holds_table(source, self.settings):
            return files.row_starts(source, self.settings, self.target is not Target.GRADE)
        if not training and self.schema and not self.repeats_lines(source):
            text = "a table's predictions number its rows, so it is classified without {workers}."
            raise UsageError(Message(text))
        is_grouped = training and self.target is Target.GRADE
        return boundaries.qid_runs() if is_grouped else boundaries.lines()

    def repeats_lines(self, source: Source) -> bool:
        """Say whether the predictions for a table are its own lines, with one more column."""
        return False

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


class ScoringProblem(VectorProblem[X, Y]):
    """A line's label is a number, and its prediction a score. w ends with the intercept."""

    # How many significant digits a prediction needs.
    digits = DIGITS

    @property
    def bias(self) -> float:
        return float(self.settings.get("bias") != "none")

    def layout(self) -> tuple[int, int]:
        return 1, 1

    def intercept(self, w: Floats) -> float:
        return float(w[-1])

    def values(self, vectors: Vectors, w: Floats, pool: Pool) -> Floats:
        return self.scores(vectors, w, pool)[:, 0] + self.intercept(w)

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        if self.schema:
            for batch in files.read_test(source, self.schema):
                yield batch.format_numbers(self.values(batch.vectors, w, pool), self.digits)
            return
        require_format(source, self.formats())
        for lines in self.read_test(source):
            svmlight.read_grades(source, svmlight.without_placeholders(lines), required=False)
            yield format_scores(self.values(lines.vectors, w, pool), self.digits)
