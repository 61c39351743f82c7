"""All that training, tuning, inspection and the commands know of a problem."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, Protocol, final

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData, some
from svmstruct_py.core.errors import HookError, UsageError
from svmstruct_py.core.evaluation import ByExample, Evaluation, Mistake
from svmstruct_py.core.names import Numbered
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.options import Option, resolve
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import Weights, dense
from svmstruct_py.core.statistics import Fitting, fit_on
from svmstruct_py.core.task import CountTask, LikelihoodTask, Task, Tasks, Work
from svmstruct_py.core.weights import FEATURES, WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.shards import Joined, Piece, join
from svmstruct_py.data_formats.io.source import Source

MEAN_LOSS = "mean_loss"
MARGIN = Violation()


@dataclass(eq=False, repr=False)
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
        """Return the options that ask for what only some problems offer."""
        asked = {
            "n_best": self.n_best is not None,
            "allowed_tags": self.allowed is not None,
            "confidence": self.confidence,
        }
        return [name for name, is_asked in asked.items() if is_asked]


class QuickAnswers(Protocol):
    """Answers a few inputs with little overhead, or returns None to leave them to the problem."""

    def predict(self, inputs: Any) -> list[Any] | None: ...

    def marginals(self, inputs: Any) -> list[Any] | None: ...


class Capability(Enum):
    """What a learner may require of a problem."""

    ORACLE = "loss-augmented inference"
    INFERENCE = "inference with no loss"
    LIKELIHOOD = "a sum over all outputs"
    COUNTS = "events to count"


@dataclass(eq=False, repr=False)
class Purpose:
    """What a problem is fitted and bound for.

    `fit` may train models of its own first: `train_stage(task, method, iterations, pool, seed)`
    returns their weights.
    """

    capability: Capability = Capability.ORACLE
    rule: Violation = MARGIN
    seed: int = 0
    method: str = "svm"  # the learner's name, for a refusal
    train_stage: Callable[[Task, str, int, Pool, int], Floats] | None = None
    sparse: bool = False  # the learner needs no room for weights that stay 0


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
    """A problem that works on many examples a call.

    A small one needs `read`, `statistics`, `fit`, `bind_oracle` and `predict`, and `get_state`
    and `set_state` if it fits more than `size_psi`. The rest has defaults.
    """

    #: Why it lacks a capability, where there is more to say than that it has no method for it.
    refusals: ClassVar[Mapping[Capability, str]] = {}
    #: The `Decoding.extras` that it offers. It is never asked for others.
    decodings: ClassVar[Sequence[str]] = ()
    #: The options, and keys of its state, that a checkpoint need not share with its next run.
    outside_objective: ClassVar[frozenset[str]] = frozenset()
    #: Describes the training set in a line. `fit` may set it.
    summary: str | Message = ""

    # Files.

    @abstractmethod
    def read(self, source: Source, pool: Pool) -> Examples:
        """Read a file's (input, output) pairs."""

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        """Yield the predictions file, a batch at a time. The default is a line of JSON each."""
        found = self.decode([x for x, _ in self.read(source, pool)], w, pool, decoding)
        yield "".join(_json(y) + "\n" for y in found).encode()

    def read_validation(self, source: Source, pool: Pool) -> Examples:
        """Read held-out examples, after the training file."""
        return self.read(source, pool)

    def joined(self, source: Source) -> Source:
        """Return the files of a folder or a pattern as one text, and any other source as it is."""
        is_own = os.path.isdir(source.path) and self.reads_folder(source)
        return source if is_own else join(source)

    def companions(self, source: Source) -> list[str]:
        """Return the files that are read beside this one, and that no option names."""
        return []

    def reads_folder(self, folder: Source) -> bool:
        """Say whether the problem's readers take this folder as it is."""
        return False

    # Fitting. One machine and each shard of a cluster make the same calls.

    def dataset(self, examples: Examples) -> Examples:
        """Return examples in memory in the form that `read` gives, and those as they are."""
        return examples

    def statistics(self, data: TrainingData) -> Any:
        """Return what `fit` needs to know of these examples, for `statistics.merge` to merge."""
        return None

    @abstractmethod
    def fit(self, statistics: Any, purpose: Purpose) -> Fitting[None] | None:
        """Set the model up, `size_psi` included, from the statistics of the whole training set.

        To learn more, yield a further function of the data, and be sent its merged value.
        """

    @final
    def fitting(self, purpose: Purpose) -> Fitting[None]:
        yield from self.fit((yield self.statistics), purpose) or ()

    def adapted(self, examples: Examples, training: bool) -> Examples:
        """Return the examples of a run, or its validation data, in a form that folds can part."""
        return examples

    @final
    def fit_alone(self, examples: Examples, purpose: Purpose, pool: Pool) -> TrainingData:
        """Fit to a whole training set, and return it for `bind`."""
        fit_on(self.fitting(purpose), data := TrainingData(self.dataset(examples), pool))
        return data

    def allow_automatic(self, method: str) -> list[Option]:
        """Let `fit` choose the options that follow the data. Return them."""
        return []

    def number_as_released(self) -> None:
        """Have `fit` order the weights as release 0.1 did, whose checkpoint is to be resumed."""

    # Binding, which changes nothing in the problem. There is a method for each capability.

    @final
    def bind(self, data: TrainingData, purpose: Purpose) -> Work:
        if purpose.capability is Capability.ORACLE:
            return self.bind_oracle(data, purpose.rule)
        work: Work = getattr(self, BINDERS[purpose.capability])(data)
        return work

    @abstractmethod
    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task | Tasks:
        """Return loss-augmented inference for these examples, with the scale that `fit` found."""

    def bind_inference(self, data: TrainingData) -> Task | Tasks:
        return self.bind_oracle(data, MARGIN)

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        raise NotImplementedError

    def bind_counts(self, data: TrainingData) -> CountTask:
        raise NotImplementedError

    def lacks(self, capability: Capability) -> str | None:
        """Say why the problem cannot offer this, if it cannot."""
        name, is_optional = BINDERS[capability], capability in OPTIONAL
        is_missing = is_optional and getattr(type(self), name) is getattr(BatchProblem, name)
        return self.refusals.get(capability, "it has no such model" if is_missing else None)

    @property
    def has_independent_tasks(self) -> bool:
        """Say whether `bind_oracle` gives `Tasks`."""
        return False

    # Decoding.

    @abstractmethod
    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        """Return an output for each input in memory."""

    def marginals(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        """Return the probabilities of each input's parts."""
        raise UsageError(f"the problem {self.name} gives no probabilities.")

    def predict_least_loss(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        """Return the outputs with the least expected loss."""
        raise UsageError(f"the problem {self.name} gives no expected losses.")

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

    def serving_plan(self) -> dict[str, Any] | None:
        """Describe the fitted model to `serving.predictor`, if that can predict with it."""
        return None

    def predictor(self, w: Weights) -> QuickAnswers | None:
        return None

    # Scoring and folds.

    #: Every fold needs each of the `strata`, or its measures mean nothing.
    needs_every_stratum: ClassVar[bool] = False

    def evaluate(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Mapping[str, float]:
        """Return the measures for the methods below. By default a wrong output costs 1."""
        return {MEAN_LOSS: float(np.mean(_differ(gold, predicted)))}

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        """Score outputs in memory, one for each of `gold`. The problem may not have been fitted."""
        return whole_outputs(gold, predicted, self.evaluate, _differ)

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        """Score the predictions for examples in memory."""
        inputs, gold = zip(*examples, strict=True)
        return self.evaluate_outputs(gold, self.predict(inputs, w, pool))

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        """Score a file that `write` wrote. The problem may not have been fitted."""
        truths, found = [y for _, y in self.read(gold, Pool(1))], []
        for number, line in predictions.lines():
            try:
                found += [json.loads(line)] if line.strip() else []
            except (ValueError, RecursionError):
                raise predictions.error(number, "the prediction is not JSON.") from None
        require_one_each(found, predictions, truths, gold)
        return self.evaluate_outputs(truths, found)

    @property
    def measure(self) -> str:
        """The key of `score` that the loss stands for."""
        return MEAN_LOSS

    def is_greater_better(self, measure: str) -> bool:
        declared = self.origin.greater_is_better
        if not isinstance(declared, Mapping) or not all(type(v) is bool for v in declared.values()):
            raise HookError("greater_is_better must map the names of measures to True or False.")
        if measure not in (known := {"accuracy": True, MEAN_LOSS: False, **declared}):
            raise UsageError(
                Message(
                    "{measure:{}}: the problem {} does not say which way that is better.\n"
                    'Give its class greater_is_better = {{"{}": True}}, or False, or '
                    "choose one of {}.",
                    measure,
                    self.name,
                    measure,
                    ", ".join(known),
                )
            )
        return known[measure]

    def check_examples(self, examples: Examples, w: Floats) -> None:
        """Refuse the held-out inputs that `classify` would, unless `score` does."""

    def strata(self, examples: Examples) -> Indices:
        """Return a group for each example, to spread evenly over folds; -1 is never held out."""
        return np.zeros(len(examples), np.int64)

    # The model and its weights.

    @property
    def takes_sparse_weights(self) -> bool:
        """Say whether `compact`, decoding and scoring may be given a `SparseVector` as w."""
        return False

    @final
    def accepted(self, w: Weights) -> Any:
        """Return w in a form that the problem takes."""
        return w if self.takes_sparse_weights else dense(w)

    def get_state(self) -> Mapping[str, Any]:
        """Return what `fit` learned. Each value is a numeric array, or fit for JSON."""
        return {}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Take back what `get_state` returned, in a process that has not seen the data."""

    def weight_blocks(self) -> list[WeightBlock]:
        """Return the named tables that w consists of, in order."""
        return [WeightBlock(FEATURES, Numbered(np.arange(self.size_psi)))]

    def derived_blocks(self, w: Floats, exported: bool) -> list[tuple[WeightBlock, Floats]]:
        """Return further tables that `inspect` shows or exports, with their values."""
        return []

    def compact(self, w: Floats) -> Floats:
        """Return the model's w: for the features as given, less those left without weight."""
        return w

    def in_training_units(self, w: Floats) -> Floats:
        """From weights for the features as given to those for the oracle's rows."""
        return w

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

    # Shards. By default an example is a line.

    def coupling(self) -> str | Message | None:
        """Say why the examples cannot be trained in shards, if that is so."""
        return None

    def select_files(self, folder: Joined) -> Sequence[Piece]:
        """Return the files that it would read in a folder, for a cluster to share out."""
        return folder.pieces

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        """Return what finds the places where a file may be cut into shards or batches."""
        return boundaries.lines()

    def read_shard(self, source: Source, start: Source, pool: Pool) -> Examples:
        """Read one of several shards. Judge the layout by `start`, the start of all the data."""
        return self.read(source, pool)

    # What kind of problem this is.

    #: The data's format chose this problem, and the user did not.
    is_inferred = False
    #: It works without the GIL, so that folds gain by threads.
    is_compiled: ClassVar[bool] = True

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


BINDERS = {
    Capability.ORACLE: "bind_oracle",
    Capability.INFERENCE: "bind_inference",
    Capability.LIKELIHOOD: "bind_likelihood",
    Capability.COUNTS: "bind_counts",
}
OPTIONAL = Capability.LIKELIHOOD, Capability.COUNTS


def _json(output: Any) -> str:
    return json.dumps(output, default=lambda array: array.tolist())


def _differ(gold: Sequence[Any], predicted: Sequence[Any]) -> list[bool]:
    pairs = zip(json.loads(_json(gold)), json.loads(_json(predicted)), strict=True)
    return [y != other for y, other in pairs]


def whole_outputs(
    gold: Sequence[Any],
    predicted: Sequence[Any],
    measures: Callable[[list[Any], list[Any]], Mapping[str, float]],
    losses: Callable[[Sequence[Any], Sequence[Any]], Iterable[float]],
) -> Evaluation:
    """Score outputs whose parts are unknown. A mistake is an output with a loss."""

    def resampled(times: Indices) -> Mapping[str, float]:
        chosen = np.repeat(np.arange(len(gold)), times)
        return measures(some(gold, chosen), some(predicted, chosen))

    def mistakes() -> Iterator[Mistake]:
        wrong = np.flatnonzero(list(losses(gold, predicted))).tolist()
        return (Mistake(row, gold[row], predicted[row]) for row in wrong)

    return Evaluation.of(ByExample(np.arange(len(gold) + 1), resampled, mistakes))


def require_one_each(found: Sized, predictions: Source, truths: Sized, gold: Source) -> None:
    if len(found) != len(truths):
        raise predictions.error(
            None,
            f"there are {counted(len(found), 'prediction')} "
            f"for the {counted(len(truths), 'example')} of {gold.name}.",
        )


def is_builtin(problem: type[ProblemBase]) -> bool:
    """A model names any other problem as a plug-in, which must be given again to load it."""
    return problem.__module__.startswith("svmstruct_py.problems.")
