"""Substitution and gap scores from example alignments, as a structural SVM."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Decoding, Purpose
from svmstruct_py.core.statistics import Distinct, Fitting, Mean
from svmstruct_py.core.task import Hints, Task
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.alignment.oracle import AlignOracle
from svmstruct_py.data_formats.datasets.fasta import format_pair
from svmstruct_py.data_formats.errors import Message, blaming_file, counted
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.metrics.alignments import score_alignments
from svmstruct_py.problems.align import files, weights
from svmstruct_py.problems.align.aligner import SHORTER, Aligner, require_room
from svmstruct_py.problems.align.alphabet import Alphabet, Encoded
from svmstruct_py.problems.align.files import Aligned
from svmstruct_py.problems.align.rows import Path, Rows, count_found, rows_of
from svmstruct_py.problems.base import CompiledProblem, as_mapping

log = logging.getLogger(__name__)

STRENGTH = 2.0
# A typical mistake shifts this much of a sequence.
SHIFTED_SHARE = 0.1
SHORT = 100
WIDEST_CONTEXT = 20
NO_PAIRS = "no column pairs two letters that count."
NO_PAIRS_HINT = Message("Lower case marks a column as unreliable, unless {all_columns} is given.")


class AlignProblem(CompiledProblem[Rows, Rows]):
    """An input is two strings, and an output is the two with their gaps."""

    name = "align"
    measure = "q"
    refusals: ClassVar[Mapping[Capability, str]] = {
        Capability.LIKELIHOOD: "it has a search for the best alignment, "
        "but no sum over all of them",
        Capability.COUNTS: "its features are not counts of events",
    }
    options = (
        Option(
            "mode",
            "global",
            "Align the sequences whole, or only their best parts.",
            choices=("global", "local"),
        ),
        Option(
            "context", 0, "Also score this many letters on each side of a pair or a gap.", minimum=0
        ),
        Option(
            "all_columns",
            False,
            "Count the reference's lower-case columns too.",
            commands=("learn", "evaluate"),
        ),
    )

    aligner: Aligner
    marked: bool  # lower case meant unreliable in the training examples

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.settings["context"] > WIDEST_CONTEXT:
            raise UsageError(Message("{context} must be at most {}.", WIDEST_CONTEXT))

    def read(self, source: Source, pool: Pool) -> Aligned:
        return files.read_aligned(source)

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        finder: boundaries.Finder = files.reader_of(source).example_starts()
        return finder

    def dataset(self, examples: Examples) -> Aligned:
        return Aligned.of(examples)

    def statistics(self, data: TrainingData) -> tuple[Any, ...]:
        texts = [text for pair in self._sequences(data) for text in pair]
        letters, length = Distinct(set("".join(texts))), Mean.of(list(map(len, texts)))
        return len(data.examples), data.examples.cases(), letters, length

    def fit(self, statistics: tuple[Any, ...], purpose: Purpose) -> Fitting[None]:
        n, cases, letters, mean_length = statistics
        self.marked, length = self._is_marked(cases), mean_length.value
        if not (n_pairs := (yield lambda data: int(self._n_counted(data).sum()))):
            raise InputError(NO_PAIRS, hint=NO_PAIRS_HINT if self.marked else "")
        self._use((yield from Alphabet.learn(letters, self._encoded)))
        self.size_psi = self.aligner.bind([]).size_psi
        counts = [
            counted(n, "alignment"),
            counted(n_pairs, "upper-case pair" if self.marked else "pair"),
            counted(len(letters), "distinct letter"),
        ]
        if purpose.rule != Violation() and length > SHORT:
            log.warning(
                "this rescaling is slow beyond %d letters, and the mean length is %d.",
                SHORT,
                length,
            )
        missed = max(SHIFTED_SHARE * length, 1)
        self.summary, self.scale = ", ".join(counts), Scale(missed, missed * length, STRENGTH)

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        oracle, plain = self._oracle(*self._encoded(data), rule), rule == Violation()
        remedy = SHORTER if plain else Message("Use {rescaling:margin}, without {squared_slacks}.")
        needs = oracle.bytes_needed(1 if plain else self._n_counted(data) + 1)
        require_room(data.examples.pairs, needs, remedy, data.pool.threads)
        costs = np.ones(len(data.examples))
        return Task(oracle, costs, self.scale, hints=Hints(slow=not plain, large_cuts=True))

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.aligner.align(list(map(files.pair_in_memory, inputs)), w, pool)

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        letters: set[str] = set()
        for pairs in files.read_pairs(source, eager=True):
            with blaming_file(source.name):
                found = self.aligner.align(pairs, w, pool)
            letters.update(*(row for rows in found for row in rows))
            yield "".join(
                format_pair((first._replace(row=rows[0]), second._replace(row=rows[1])))
                for (first, second), rows in zip(pairs, found, strict=True)
            ).encode()
        self.aligner.warn_of_unseen(letters - {"-"}, source.name)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        truths = files.read_aligned(gold)
        found = files.read_predictions(predictions, truths, gold.name)
        with blaming_file(gold.name):
            return self._compare(truths, found).at([first.line or 0 for first, _ in truths.pairs])

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        truths, found = (Aligned.of(list(zip(gold, x, strict=True))) for x in (gold, predicted))
        return self._compare(truths, found)

    def _compare(self, gold: Aligned, found: Aligned) -> Evaluation:
        """The two must have the same sequences."""
        truths = gold.paths(marked := self._is_marked(gold.cases()))
        n_true = np.array([mask.sum() for _, mask in truths])
        if not n_true.any():
            raise InputError(NO_PAIRS, hint=NO_PAIRS_HINT if marked else "")
        both = zip(truths, found.paths(False), strict=True)
        return score_alignments(np.array([count_found(*a, b[0]) for a, b in both]), n_true)

    def psi(self, x: Rows, y: Rows) -> dict[int, float]:
        sequences, paths = self._example(x, y)
        return as_mapping(*self.aligner.bind(sequences).psi(0, paths[0][0]))

    def loss(self, y: Rows, candidate: Rows) -> float:
        (truth, mask), (found, _) = Aligned.of([(y, y), (y, candidate)]).paths(self.marked)
        return float(mask.sum() - count_found(truth, mask, found))

    def classify(self, x: Rows, w: Floats) -> Rows:
        return self.aligner.align([files.pair_in_memory(x)], w, Pool(1))[0]

    def find_most_violated_constraint_general(
        self, x: Rows, y: Rows, w: Floats, violation: Violation
    ) -> Rows:
        sequences, paths = self._example(x, y)
        return rows_of(sequences[0], self._oracle(sequences, paths, violation).find(0, w))

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        inputs = [x for x, _ in examples]
        found = list(zip(inputs, self.predict(inputs, w, pool), strict=True))
        return self._compare(Aligned.of(examples), Aligned.of(found))

    def weight_blocks(self) -> list[WeightBlock]:
        return weights.weight_blocks(self.aligner)

    def derived_blocks(self, w: Floats, exported: bool) -> list[tuple[WeightBlock, Floats]]:
        return weights.log_odds(self.aligner) if exported else weights.scores(self.aligner, w)

    def adopt(self, old: "AlignProblem", w: Floats) -> Floats:
        return weights.with_old_odds(old.aligner, self.aligner, w)

    def get_state(self) -> dict[str, Any]:
        return {**self.aligner.alphabet.get_state(), "marked": self.marked}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._use(Alphabet.from_state(state))
        self.marked = bool(state["marked"])
        if self.size_psi != self.aligner.bind([]).size_psi:
            raise ValueError("the weights do not fit the alphabet")

    def _use(self, alphabet: Alphabet) -> None:
        self.aligner = Aligner(alphabet, self.settings["context"], self.settings["mode"] == "local")

    def _is_marked(self, cases: Iterable[int]) -> bool:
        return not self.settings["all_columns"] and all(cases)

    def _sequences(self, data: TrainingData) -> list[Rows]:
        return data.encoded("sequences", lambda: list(map(files.sequences_of, data.examples.pairs)))

    def _encoded(self, data: TrainingData) -> Encoded:
        return self._sequences(data), data.encoded(
            "paths", lambda: data.examples.paths(self.marked)
        )

    def _n_counted(self, data: TrainingData) -> Indices:
        return np.array([mask.sum() for _, mask in self._encoded(data)[1]])

    def _example(self, x: Rows, y: Rows) -> tuple[list[Rows], list[tuple[Path, Mask]]]:
        aligned = Aligned.of([(x, y)])
        return [files.sequences_of(aligned.pairs[0])], aligned.paths(self.marked)

    def _oracle(
        self, sequences: Sequence[Rows], paths: Sequence[tuple[Path, Mask]], rule: Violation
    ) -> AlignOracle:
        truth, is_counted = map(np.concatenate, zip(*paths, strict=True))
        columns = offsets_of([len(path) for path, _ in paths])
        return AlignOracle(self.aligner.bind(sequences), truth, is_counted, columns, rule)
