"""A problem's work on whole data sets. This is all that `learn` and the commands call.

Built-in problems do it in compiled code; `PluginAdapter` does it through a plug-in's hooks.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, NoReturn, Protocol

import numpy as np

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.hard_constraints import HardConstraints
from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.chain.oracle import Chains
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.shards import Joined, Piece, join
from svmstruct_py.data_formats.io.source import Source

Examples = Sequence[tuple[Any, Any]]


class Dataset(Sequence[tuple[Any, Any]]):
    """Examples held in arrays, which become Python objects only when asked for."""

    @abstractmethod
    def example(self, index: int) -> tuple[Any, Any]: ...

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        return self.example(chosen) if isinstance(chosen, int) else list(map(self.example, chosen))


class Handed(Dataset):
    """Examples that their owner gives up, so that their memory is free once they are prepared."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples

    def __len__(self) -> int:
        return len(self._examples)

    def example(self, index: int) -> tuple[Any, Any]:
        return self._examples[index]

    def take(self) -> Examples:
        examples, self._examples = self._examples, ()
        return examples


@dataclass(frozen=True)
class Margins:
    """A task's mean slack, where it is  Σ weight * max(0, bound - sign * score)  over the rows.

    w ends with the weight of a feature whose value is `bias`. A `free` bias is not in w.
    Under a kernel, a row is one of its points, or one less another. `start` is α to go on from.
    """

    rows: FeatureRows
    signs: Floats
    bounds: Floats
    weights: Floats
    bias: float
    free: bool
    start: Floats | None = None

    def squared_lengths(self, matrix: KernelMatrix | None) -> Floats:
        if matrix is None:
            return self.rows.squared_norms()
        offsets, points = self.rows.arrays()[0], self.rows.arrays()[1].astype(np.int64)
        first = points[offsets[:-1]]
        last = points[offsets[1:] - 1]
        diagonal = matrix.sources.diagonal()
        if len(points) == self.rows.n_rows:
            return diagonal[first]
        return np.asarray(
            diagonal[first] + diagonal[last] - 2 * matrix.sources.between(first, last)
        )


@dataclass(frozen=True)
class Fit:
    """A solution of `margins`, row by row. Only the coordinate solver gives α."""

    margins: Margins
    scores: Floats
    alphas: Floats | None
    bounded: Mask  # α is as large as it may be

    @property
    def slacks(self) -> Floats:
        return np.maximum(self.margins.bounds - self.margins.signs * self.scores, 0)


class Factors(NamedTuple):
    """A task's examples as chains, with a loss by (true label, label) that adds up along them."""

    chains: Chains
    truth: Codes
    losses: Floats


class Shrinking(Protocol):
    """A search of one large example that can be confined to the rows it is likely to get wrong.

    It is then quicker. What it finds is still a constraint, but may not be the most violated.
    """

    def rivals(self) -> Mask:
        """Return the rows that matter near the last search's w: at least enough to repeat it."""

    def restrict(self, rows: Mask | None) -> None:
        """Confine the search to some rivals. None frees it."""


@dataclass(frozen=True)
class Task:
    """A training set, ready for a learner. The oracle may have extra slacks at its end.

    With a kernel `matrix`, the oracle's w starts with the rows' scores, `width` for each.
    The model's weights have the coefficients of the rows in their place.
    """

    oracle: Oracle
    costs: Floats  # one for each training example
    scale: Scale
    exact: bool
    summary: str
    slow: bool = False  # the search costs far more than a step on the working set
    large_cuts: bool = False  # 1-slack is faster, as when one constraint involves thousands of rows
    epsilon: float | None = None  # stops a run that is given no rule, in place of the gap
    margins: Margins | None = None
    matrix: KernelMatrix | None = None
    width: int = 1
    row_starts: Indices | None = None  # each example's rows of the matrix; by default one each
    factors: Factors | None = None
    shrinking: Shrinking | None = None  # of the oracle
    # Changes the model's weights in what the objective leaves open; also gets the oracle's w.
    complete: Callable[[Floats, Floats], None] | None = None
    # Gives the task to solve next, if any, as in transduction. The result is then `local`.
    revise: Callable[[Fit], "Task | None"] | None = None
    # Gives the task with the latent outputs that a w prefers, or None if they are these already.
    impute: Callable[[Floats], "Task | None"] | None = None
    relaxed: bool = False  # the search is exact over a larger set, of fractional outputs
    # Gives the solver for a C, if the examples are on other machines.
    solver: Callable[[float], Any] | None = None
    hard: HardConstraints | None = None
    # Holds the slacks at a w against other hooks than the search, and returns them corrected.
    audit: Callable[[Floats, Floats], Floats] | None = None

    @property
    def may_miss(self) -> bool:
        """Say whether the search is approximate, or is exact only by a plug-in's word."""
        return not self.exact or self.audit is not None

    @property
    def convex(self) -> bool:
        return self.matrix is None or self.matrix.sources.definite

    @property
    def certificate_kind(self) -> str:
        if self.revise or self.impute or not self.convex:
            return "local"
        return "estimate" if not self.exact else "relaxed" if self.relaxed else "exact"

    def shares(self, n_examples: int) -> Floats:
        """Return each slack's share of C, in a training set of this size."""
        n_extra = self.oracle.n_examples - len(self.costs)
        return np.concatenate([self.costs, np.ones(n_extra)]) / n_examples

    def table_of(self, vector: Floats) -> Floats:
        """Return a view of the entries that are under the kernel."""
        assert self.matrix is not None
        return vector[: self.matrix.n_rows * self.width].reshape(-1, self.width)

    def image(self, coefficients: Floats) -> Floats:
        """Return the w that the oracle reads for these coefficients."""
        if self.matrix is None:
            return coefficients
        w = coefficients.copy()
        self.table_of(w)[:] = self.matrix.combine(self.table_of(coefficients))
        return w


@dataclass(frozen=True)
class Tasks:
    """Tasks that share their data and no weight. Each has a column of the whole w."""

    names: Sequence[str]
    make: Callable[[int], Task]
    scale: Scale
    summary: str
    threaded: bool  # each task keeps all threads busy by itself

    def join(self, weights: Sequence[Floats]) -> Floats:
        return np.column_stack(weights).ravel()

    def column(self, w: Floats, number: int) -> Floats:
        """Return one task's weights, from what `join` gave."""
        return w[number :: len(self.names)].copy()


@dataclass(frozen=True)
class LikelihoodTask:
    """A training set, ready for the CRF. `support` is as the option of that name."""

    likelihood: Likelihood
    costs: Floats
    scale: Scale
    summary: str
    support: str | None = "all"
    exact: bool = True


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


class BatchProblem(ABC):
    """A problem that lacks a method's hook refuses it, for its reason in `refusals`.

    `decodings` lists the `Decoding.extras` that it offers. It is never asked for others.
    """

    refusals: ClassVar[Mapping[str, str]] = {}
    decodings: ClassVar[Sequence[str]] = ()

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
