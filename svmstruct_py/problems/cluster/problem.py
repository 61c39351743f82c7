"""Supervised clustering: pair scores under which the best partition is the true one.

Every command imports this module for its options, so the rest is imported where it is used.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Decoding, Purpose
from svmstruct_py.core.statistics import Fitting
from svmstruct_py.core.task import Task
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.shards import Joined, Piece, join
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.features.scaling import Scaling
from svmstruct_py.problems.base import CompiledProblem, require_plain_rule
from svmstruct_py.problems.cluster.options import OPTIONS, check_options

if TYPE_CHECKING:
    from svmstruct_py.problems.cluster.clusterer import Clusterer
    from svmstruct_py.problems.cluster.tasks import Sizes


class ClusterProblem(CompiledProblem[Any, list[list[Any]]]):
    """An output is a list of clusters. Ψ sums pairs: those within clusters, or a tree's links."""

    name = "cluster"
    refusals: ClassVar[Mapping[Capability, str]] = {
        Capability.LIKELIHOOD: "the sum over all partitions has no quick form",
        Capability.COUNTS: "a partition has no events to count",
    }
    options = OPTIONS

    clusterer: "Clusterer"

    def read(self, source: Source, pool: Pool) -> Examples:
        from svmstruct_py.problems.cluster.files import read_training

        return read_training(source)

    def reads_folder(self, folder: Source) -> bool:
        return not _has_pairs(folder)

    def select_files(self, folder: Joined) -> Sequence[Piece]:
        from svmstruct_py.problems.cluster.texts import has_documents

        return folder.pieces if _has_pairs(folder) else folder.keeping(has_documents)

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        from svmstruct_py.problems.cluster.texts import READERS

        reader = READERS.get(sniff(source) or "")
        return reader.example_starts() if reader else boundaries.qid_runs()

    def dataset(self, examples: Examples) -> Examples:
        from svmstruct_py.problems.cluster.inputs import Clusterings

        return Clusterings.of(examples)

    def statistics(self, data: TrainingData) -> "Sizes":
        from svmstruct_py.problems.cluster.tasks import Sizes

        return Sizes.of(data.examples)

    def fit(self, statistics: "Sizes", purpose: Purpose) -> Fitting[None]:
        from svmstruct_py.problems.cluster.clusterer import Clusterer

        check_options(self.settings)
        require_plain_rule(purpose.rule, "the problem cluster")
        self.clusterer, self.scale, self.summary = yield from Clusterer.learn(
            statistics, self.settings
        )
        self.size_psi = len(self.clusterer.encoder)

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        return self.clusterer.task(data, self.settings["loss"], self.scale)

    def in_training_units(self, w: Floats) -> Floats:
        return self.clusterer.encoder.converted(w, Scaling.unfold)

    def compact(self, w: Floats) -> Floats:
        self.size_psi = len(w := self.clusterer.encoder.compact(w))
        return w

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.clusterer.predict(inputs, w, pool)

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        return self.clusterer.write(source, w, pool)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        from svmstruct_py.metrics.partitions import score_partitions
        from svmstruct_py.problems.cluster.files import read_for_scoring

        return score_partitions(read_for_scoring(gold, predictions))

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        from svmstruct_py.metrics.partitions import score_partitions
        from svmstruct_py.problems.cluster.inputs import partitions_in_memory

        return score_partitions(map(partitions_in_memory, gold, predicted))

    @property
    def measure(self) -> str:
        return "pairwise_f1" if self.clusterer.encoder.format == "pairs" else "conll_f1"

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        return self.clusterer.score(examples, w, pool)

    def weight_blocks(self) -> list[WeightBlock]:
        return self.clusterer.encoder.weight_blocks()

    def get_state(self) -> dict[str, Any]:
        return self.clusterer.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        from svmstruct_py.problems.cluster.clusterer import Clusterer

        self.clusterer = Clusterer.from_state(state, self.settings["search"])
        if self.size_psi != len(self.clusterer.encoder):
            raise ValueError("the weights do not fit the features")


def _has_pairs(folder: Source) -> bool:
    try:
        return sniff(join(folder)) == "pairs"
    except InputError:
        return False  # the reader will say what is wrong
