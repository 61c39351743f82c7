"""All that training, tuning, inspection and the commands know of a problem."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, NoReturn

import numpy as np

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.names import Numbered
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.options import Option, resolve
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import LikelihoodTask, Task, Tasks
from svmstruct_py.core.weights import FEATURES, WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.shards import Joined, Piece, join
from svmstruct_py.data_formats.io.source import Source

MEAN_LOSS = "mean_loss"
MARGIN = Violation()


@dataclass(frozen=True)
class Decoding:
    """What `classify` is to make of the scores.

    `allowed` restricts the outputs: a `Source` for a file, and lists for inputs in memory.
    """

    least_loss: bool = False
    marginals: bool = False
    n_best: int | None = None
    confidence: bool = False
    allowed: Any = None

    @property
    def needs_probabilities(self) -> bool:
        return self.least_loss or self.marginals

    @property
    def extras(self) -> list[str]:
        """Return the flags that ask for what only some problems offer."""
        asked = {
            "--n-best": self.n_best is not None,
            "--allowed-tags": self.allowed is not None,
            "--confidence": self.confidence,
        }
        return [flag for flag, is_asked in asked.items() if is_asked]


class Capability(Enum):
    """What a learner may require of a problem."""

    ORACLE = "loss-augmented inference"
    MISTAKES = "inference with no loss"
    LIKELIHOOD = "a sum over all outputs"
    COUNTS = "events to count"


@dataclass(frozen=True)
class Purpose:
    """What a problem is fitted and bound for."""

    capability: Capability = Capability.ORACLE
    rule: Violation = MARGIN
    seed: int = 0


class ProblemBase:
    """What a `BatchProblem` and a plug-in's `Problem` both have: a name, options and a state."""

    #: Identifies the problem in its models; by default, the class's name.
    name: ClassVar[str] = ""
    #: Each becomes a flag of the commands and an entry of `settings`.
    options: ClassVar[Sequence[Option]] = ()
    #: For the measures of `evaluate`, as in {"wer": False}. Choosing C by one needs its entry.
    greater_is_better: ClassVar[Mapping[str, bool]] = {}
    #: The length of Ψ and of w. `init_model` sets it, and loading a model restores it.
    size_psi: int = 0

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.name = cls.__dict__.get("name") or cls.__name__

    def __init__(self, **settings: Any) -> None:
        self.settings = resolve(self.options, settings, self.name)


class BatchProblem(ProblemBase, ABC):
    """A problem that lacks a method's hook refuses it, for its reason in `refusals`.

    `decodings` lists the `Decoding.extras` that it offers. It is never asked for others.
    """

    refusals: ClassVar[Mapping[str, str]] = {}
    decodings: ClassVar[Sequence[str]] = ()
    # Every fold needs each of the `strata`, or its measures mean nothing.
    needs_every_stratum: ClassVar[bool] = False

    @property
    def origin(self) -> ProblemBase:
        """The object whose class the user named: this one, or the plug-in that it adapts."""
        return self

    @property
    def is_builtin(self) -> bool:
        return is_builtin(type(self.origin))

    @property
    def has_hooks(self) -> bool:
        """Say whether `origin` has the hooks for one example, which `check` tests."""
        return False

    @property
    def is_compiled(self) -> bool:
        """Say whether it works without the GIL, so that folds gain by threads."""
        return True

    @abstractmethod
    def get_state(self) -> Mapping[str, Any]:
        """Return what fitting learned. Each value is a numeric array, or fit for JSON."""

    @abstractmethod
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Take back what `get_state` returned, in a process that has not seen the data."""

    def weight_blocks(self) -> list[WeightBlock]:
        """Return the named tables that w consists of, in order."""
        return [WeightBlock(FEATURES, Numbered(np.arange(self.size_psi)))]

    def derived_blocks(self, w: Floats, exported: bool) -> list[tuple[WeightBlock, Floats]]:
        """Return further tables that `inspect` shows or exports, with their values."""
        return []

    def transferable(self, old: Any, block: str) -> bool:
        """Say whether a block of an earlier model's problem means the same here."""
        return True

    def adopt(self, old: Any, w: Floats) -> Floats:
        """Adjust weights that were matched by name with those of an earlier model's problem."""
        return w

    @property
    def label_column(self) -> tuple[int, int] | None:
        """Where the data is in columns: the label's place, and the number of columns."""
        return None

    def read_validation(self, source: Source, pool: Pool) -> Examples:
        """Read held-out examples, after the training file."""
        return self.read_training(source, pool)

    def check_examples(self, examples: Examples, w: Floats) -> None:
        """Refuse the held-out inputs that `classify` would, unless `score` does."""

    def strata(self, examples: Examples) -> Indices:
        """Return a group for each example, to spread evenly over folds; -1 is never held out."""
        return np.zeros(len(examples), np.int64)

    @property
    def measure(self) -> str:
        """The key of `score` that the loss stands for."""
        return MEAN_LOSS

    def is_greater_better(self, measure: str) -> bool:
        return self.greater_is_better.get(measure, measure != MEAN_LOSS)

    @abstractmethod
    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        """Return what `evaluate` would say of the predictions for examples in memory."""

    @abstractmethod
    def read_training(self, source: Source, pool: Pool) -> Examples:
        """Read a file in which every example has its output."""

    @abstractmethod
    def prepare(self, examples: Examples, rule: Violation, pool: Pool, seed: int) -> Task | Tasks:
        """Set the model up for these examples, and bind an oracle to them."""

    def joined(self, source: Source) -> Source:
        """Return the files of a folder or a pattern as one text, and any other source as it is."""
        is_own = os.path.isdir(source.path) and self.reads_folder(source)
        return source if is_own else join(source)

    def reads_folder(self, folder: Source) -> bool:
        """Say whether the problem's readers take this folder as it is."""
        return False

    def select_files(self, folder: Joined) -> Sequence[Piece]:
        """Return the files that it would read in a folder, for a cluster to share out."""
        return folder.pieces

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        """Return what finds the places where a file may be cut into shards or batches."""
        return boundaries.lines()

    @property
    def trains_apart(self) -> bool:
        """Say whether `prepare` gives `Tasks`."""
        return False

    def coupling(self) -> str | None:
        """Say why the examples cannot be trained in shards, if that is so."""
        return None

    def prepare_mistakes(self, examples: Examples, pool: Pool, seed: int) -> Task:
        """As `prepare`, for the perceptron: the search need not know of the loss."""
        if "perceptron" in self.refusals:
            self.refuse("perceptron")
        task = self.prepare(examples, Violation(), pool, seed)
        assert isinstance(task, Task)
        return task

    def prepare_likelihood(self, examples: Examples, pool: Pool, seed: int) -> LikelihoodTask:
        """As `prepare`, for the CRF."""
        self.refuse("crf")

    def count(self, examples: Examples, smoothing: float | None, pool: Pool) -> tuple[Floats, str]:
        """Set the model up as a generative one. Return its log-probabilities, and a summary."""
        self.refuse("generative")

    def lacks(self, capability: Capability) -> str | None:
        """Say why the problem cannot offer this, if it cannot."""
        return self.refusals.get(METHOD_OF.get(capability, ""))

    def refuse(self, method: str) -> NoReturn:
        reason = self.refusals.get(method, "it has no such model")
        raise UsageError(f"--method {method} cannot train this problem: {reason}.")

    def leave_open(self, method: str) -> list[Option]:
        """Let `prepare` choose the options that follow the data. Return them."""
        return []

    def in_training_units(self, w: Floats) -> Floats:
        """From weights for the features as given to those for the oracle's rows."""
        return w

    def compact(self, w: Floats) -> Floats:
        """Return the model's w: for the features as given, less those left without weight."""
        return w

    @abstractmethod
    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        """Return an output for each input in memory."""

    @abstractmethod
    def classify_source(
        self, source: Source, w: Floats, pool: Pool, decoding: Decoding
    ) -> Iterator[bytes]:
        """Yield the predictions file, a batch at a time."""

    def marginals(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        """Return the probabilities of each input's parts."""
        self.refuse("crf")

    def predict_least_loss(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        """Return the outputs with the least expected loss."""
        self.refuse("crf")

    def n_best(self, inputs: Iterable[Any], w: Floats, pool: Pool, k: int) -> list[Any]:
        """Return each input's best distinct outputs, as a list of (output, score)."""
        raise NotImplementedError

    def decode(self, inputs: Iterable[Any], w: Floats, pool: Pool, decoding: Decoding) -> list[Any]:
        """Return lists, marginals or confidences if `decoding` asks for them, and else outputs."""
        if decoding.n_best:
            return self.n_best(inputs, w, pool, decoding.n_best)
        if decoding.marginals:
            return self.marginals(inputs, w, pool)
        return (self.predict_least_loss if decoding.least_loss else self.predict)(inputs, w, pool)

    @abstractmethod
    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        """Score a predictions file. The model may not have been set up."""


METHOD_OF = {
    Capability.MISTAKES: "perceptron",
    Capability.LIKELIHOOD: "crf",
    Capability.COUNTS: "generative",
}


def is_builtin(problem: type[ProblemBase]) -> bool:
    """A model names any other problem as a plug-in, which must be given again to load it."""
    return problem.__module__.startswith("svmstruct_py.problems.")
