"""What the problems share whose inputs are feature vectors."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from svmstruct_py.counting import require_counts
from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.cython_ext.rows import FeatureRows
from svmstruct_py.data_formats import stored, svmlight
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.frozen import frozen
from svmstruct_py.data_formats.label_lines import format_scores
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.data_formats.source import Source
from svmstruct_py.engine import Decoding, Examples, ExampleView
from svmstruct_py.features.ids import FeatureIds, vectors_in_memory
from svmstruct_py.kernels.kernel import check_kernel_options
from svmstruct_py.kernels.spaces import Embedding, Space, learn_space, restore_space
from svmstruct_py.labels import labels_in_memory
from svmstruct_py.limits import require_memory
from svmstruct_py.pool import Pool
from svmstruct_py.problem import X, Y
from svmstruct_py.problems.base import (
    CompiledProblem,
    require_format,
    require_linear,
    warn_of_shared_slacks,
)

NUMBERS = re.compile(r"[-+.,\d\seE]*")


@frozen
class LabelledVectors(ExampleView):
    vectors: Vectors
    labels: Coded
    costs: Floats
    lines: Indices | None = None

    @classmethod
    def of(
        cls, examples: Examples, code: Callable[[Iterable[Any]], Coded] = labels_in_memory
    ) -> "LabelledVectors":
        if isinstance(examples, cls):
            return examples
        inputs, outputs = zip(*examples, strict=True)
        return cls(vectors_in_memory(inputs), code(outputs), np.ones(len(inputs)))

    def __len__(self) -> int:
        return len(self.vectors)

    def example(self, index: int) -> tuple[Any, Any]:
        x = self.vectors.slice(index, index + 1).tolist()[0]
        return x, self.labels.names[self.labels.codes[index]]


def labelled_vectors(source: Source, lines: svmlight.Lines) -> LabelledVectors:
    warn_of_shared_slacks(source, lines)
    return LabelledVectors(lines.vectors, lines.labels, lines.costs, lines.numbers)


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

    features: FeatureIds
    space: Space
    # Given before training: the vectors in whose span a kernel model is to lie.
    basis: Vectors | None = None
    # Unseen ids up to this one lengthen an RBF distance, as in the originals' models.
    highest_counted_id = -1

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        check_kernel_options(self.settings)

    @abstractmethod
    def layout(self) -> tuple[int, int]:
        """Return the width of the table, and how many weights follow it."""

    def embed(self, vectors: Vectors, pool: Pool, seed: int) -> Embedding:
        """Learn the features and the space, and set `size_psi`."""
        self.features = FeatureIds.learn(vectors, self.settings["min_count"])
        rows = self.features.rows(vectors)
        basis = None if self.basis is None else self.features.rows(self.basis)
        self.space, embedding = learn_space(rows, self.settings, pool, seed, basis)
        self.size_psi = self._size()
        what = f"the weights of {counted(self.layout()[0], 'label')}"
        require_memory(self.size_psi, what, "Raise --min-count.")
        return embedding

    def embed_counts(self, examples: LabelledVectors, pool: Pool) -> FeatureRows:
        """As `embed`, for naive Bayes."""
        require_linear(self.settings, "generative")
        rows = self.embed(examples.vectors, pool, 0).rows
        require_counts(rows, examples.lines, examples.costs)
        return rows

    def summary(self, *counts: str) -> str:
        return ", ".join([*counts, counted(len(self.features), "feature")])

    def compact(self, w: Floats) -> Floats:
        self.space, kept, w = self.space.compact(w, self.layout()[0])
        self.size_psi = len(w)
        if kept is not None:
            self.features = self.features.keeping(kept)
        return w

    def linearise(self, vectors: Vectors, w: Floats, pool: Pool) -> tuple[FeatureRows, Floats]:
        hidden = self.features.unseen_squares(vectors, self.highest_counted_id)
        return self.space.linearise(self.features.rows(vectors), w, self.layout()[0], pool, hidden)

    def scores(self, vectors: Vectors, w: Floats, pool: Pool) -> Floats:
        """Return the vectors' products with the table."""
        (rows, w), width = self.linearise(vectors, w, pool), self.layout()[0]
        return rows.scores(w[: rows.n_features * width], width)

    def vectors(self, inputs: Iterable[Any]) -> Vectors:
        return vectors_in_memory(inputs)

    def row(self, x: Any) -> FeatureRows:
        return self.space.features(self.features.rows(self.vectors([x])))

    def classify(self, x: X, w: Floats) -> Y:
        output: Y = self.predict([x], w, Pool(1))[0]
        return output

    def get_state(self) -> dict[str, Any]:
        own = {"highest_counted_id": self.highest_counted_id}
        return own | self.features.get_state() | self.space.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.features = FeatureIds(state["ids"])
        self.highest_counted_id = stored.whole(state.get("highest_counted_id", -1), -1)
        self.space = restore_space(state, len(self.features))
        if self.size_psi != self._size():
            raise ValueError("the weights do not fit the features")

    def _size(self) -> int:
        width, n_extra = self.layout()
        return self.space.size * width + n_extra


class ScoringProblem(VectorProblem[X, Y]):
    """A line's label is a number, and its prediction a score. w ends with the intercept."""

    def layout(self) -> tuple[int, int]:
        return 1, 1

    def intercept(self, w: Floats) -> float:
        return float(w[-1])

    def values(self, vectors: Vectors, w: Floats, pool: Pool) -> Floats:
        return self.scores(vectors, w, pool)[:, 0] + self.intercept(w)

    def classify_source(
        self, source: Source, w: Floats, pool: Pool, decoding: Decoding
    ) -> Iterator[bytes]:
        require_format(source, ("svmlight", "svmhmm"))
        for lines in svmlight.read_batches(source):
            svmlight.read_grades(source, lines, required=False)
            yield format_scores(self.values(lines.vectors, w, pool))
