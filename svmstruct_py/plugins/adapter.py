"""Training, classifying and evaluating through a plug-in's Python hooks."""

import glob
import logging
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import Error, HookError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.hard_constraints import HardConstraints
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.names import Listed
from svmstruct_py.core.objective import Scale, Violation, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import (
    MEAN_LOSS,
    OPTIONAL,
    BatchProblem,
    Capability,
    Decoding,
    ProblemBase,
    Purpose,
    require_one_each,
    whole_outputs,
)
from svmstruct_py.core.statistics import First, Fitting, Gathered
from svmstruct_py.core.task import CountTask, Hints, LikelihoodTask, Task
from svmstruct_py.core.weights import FEATURES, WeightBlock
from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.inference.plugin.callback_likelihood import CallbackLikelihood
from svmstruct_py.cython_ext.inference.plugin.hook_oracle import BATCH_SIZE
from svmstruct_py.data_formats.datasets.n_best import HEADING, Scored, has_headings
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io.paths import is_pattern
from svmstruct_py.data_formats.io.shards import Joined
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.io.streams import is_stream
from svmstruct_py.features.counting import LAPLACE, conditional
from svmstruct_py.plugins.batches import as_batch, in_batches, items_of
from svmstruct_py.plugins.constraints import UNSHARED, InitialConstraints
from svmstruct_py.plugins.hooks import Hooks, Sparse, blaming, difference
from svmstruct_py.plugins.problem import Problem
from svmstruct_py.plugins.searching import Found, Search, TrainingSet

log = logging.getLogger(__name__)

SCALE_SAMPLE = 100
STRENGTH = 4.0
# More passes over the working sets save no search on chains, and on classes about what they cost.
HINTS = Hints(slow=True, passes=12)
# The oracle's hook depends on the rescaling, so its lack shows when it is called.
HOOKS = {
    Capability.INFERENCE: "classify",
    Capability.LIKELIHOOD: "log_partition",
    Capability.COUNTS: "event_groups",
}


class PluginAdapter(BatchProblem):
    decodings = ("n_best",)

    is_compiled, has_hooks = False, True

    scale: Scale
    sizes: Sequence[int]  # of the shards

    def __init__(self, problem: Any) -> None:
        self.problem: Problem[Any, Any] = problem
        self.hooks, self.settings = Hooks(problem), problem.settings
        vars(self).update(name=problem.name, options=problem.options)

    @property
    def origin(self) -> ProblemBase:
        return self.problem

    @property
    def size_psi(self) -> int:
        return int(self.problem.size_psi)

    @size_psi.setter
    def size_psi(self, size: int) -> None:
        self.problem.size_psi = size

    def get_state(self) -> Any:
        return self.hooks.call("get_state")

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.hooks.call("set_state", state)

    def weight_blocks(self) -> list[WeightBlock]:
        """A plug-in may have had something else by the hook's name, so a misfit is no error."""
        if callable(hook := getattr(self.problem, "feature_names", None)):
            try:
                with blaming("the hook feature_names"):
                    names = list(hook())
                if len(names) == self.size_psi and all(isinstance(name, str) for name in names):
                    return [WeightBlock(FEATURES, Listed(names))]
                fault = f"the hook feature_names must return {self.size_psi:,} strings."
            except HookError as error:
                fault = str(error)
            log.warning("the weights go by their indices: %s", fault)
        return super().weight_blocks()

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        inputs, gold = map(list, zip(*examples, strict=True))
        (read_only := w.view()).flags.writeable = False
        found = self.predict(inputs, read_only, pool)
        mean_loss = float(np.mean(list(map(self.hooks.loss, gold, found))))
        return Evaluation({MEAN_LOSS: mean_loss} | self._measures(gold, found))

    def _measures(self, gold: list[Any], found: list[Any]) -> dict[str, float]:
        measures = self.hooks.call("evaluate", gold, found)
        with blaming("the result of the hook evaluate"):
            return {str(name): float(value) for name, value in measures.items()}

    def read(self, source: Source, pool: Pool | None = None) -> Examples:
        examples = list(self.each_example(source, labelled=True))
        if not examples:
            raise source.error(None, "the file has no examples.")
        return examples

    def each_example(self, source: Source, labelled: bool = False) -> Iterator[tuple[Any, Any]]:
        """The format is the plug-in's own, so it gets several files one by one."""
        files: Iterable[tuple[Source, int, int | None]] = [(source, 0, None)]
        if isinstance(source, Joined):
            files = ((own.source(source._encoding), own.skipped, own.end) for own in source.pieces)
        for file, first, end in files:
            for number, (x, y) in enumerate(
                islice(self.hooks.examples(file), first, end), first + 1
            ):
                if labelled and y is None:
                    raise file.error(None, f"example {number} has no output.")
                yield x, y

    def joined(self, source: Source) -> Source:
        """A pattern that matches nothing may mean something else to the plug-in."""
        is_own = is_pattern(source.path) and not glob.glob(source.path, recursive=True)
        return source if is_own else super().joined(source)

    def reads_folder(self, folder: Source) -> bool:
        """Try it: a plug-in for images may well take a folder."""
        try:
            next(self.hooks.examples(Source(folder.path, folder._encoding)), None)
        except Error as error:
            return not isinstance(error.__context__, IsADirectoryError)
        return True

    def lacks(self, capability: Capability) -> str | None:
        if self.hooks.is_latent and capability in OPTIONAL:
            return "its outputs are latent in part"
        hook = HOOKS.get(capability)
        return f"it lacks the hook {hook}" if hook and self.hooks.lacks(hook) else None

    def statistics(self, data: TrainingData) -> tuple[Gathered, Gathered]:
        """Return the number of examples and, of a shard, what `init_model` learns from them."""
        self.hooks.init_model(data.examples)
        return Gathered([len(data.examples)]), Gathered(
            [] if data.is_whole else [self.hooks.state()]
        )

    def fit(self, statistics: tuple[Gathered, Gathered], purpose: Purpose) -> Fitting[None]:
        self.sizes, states = statistics
        if states:
            merged = yield lambda data: First(
                None if data.shard else self.hooks.merge_states(states)
            )
            self.size_psi, state = merged.value
            self.set_state(state)
        require_memory(self.size_psi, "the weights", "Make size_psi smaller.")
        self.summary = f"{counted(sum(self.sizes), 'example')}, {counted(self.size_psi, 'weight')}"
        is_oracle = purpose.capability is Capability.ORACLE
        if not is_oracle and (yield lambda data: len(self._constraints(data).given)):
            raise UsageError(
                Message(
                    "{method:{}} cannot keep to the problem's initial constraints.", purpose.method
                )
            )
        if self.hooks.is_latent and purpose.rule != Violation():
            text = "latent variables need {rescaling:margin}, without {squared_slacks}."
            raise UsageError(Message(text))
        if not is_oracle and self.hooks.box():
            text = "{method:{}} cannot keep to the problem's bounds on weights."
            raise UsageError(Message(text, purpose.method))
        if purpose.capability is not Capability.COUNTS:
            mistakes = yield lambda data: self._worst_mistakes(data, purpose)
            loss, squared_norm = np.mean(mistakes, axis=0) if mistakes else (1.0, 1.0)
            self.scale = Scale(float(loss), float(squared_norm), STRENGTH)
        if states and len((yield lambda data: self._constraints(data).shared())) > 1:
            raise UsageError(UNSHARED)

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        if oracle := self._compiled(data, rule):
            return self._task(oracle)
        return self._searched(self._search(data, rule), data)

    def bind_inference(self, data: TrainingData) -> Task:
        return self._searched(self._search(data, None), data)

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        examples = data.examples

        def find(example: int, w: Floats) -> Found:
            return self.hooks.log_partition(examples[example][0], w)

        likelihood = CallbackLikelihood(find, self._truths(data), self.size_psi)
        costs = np.ones(len(examples))
        return LikelihoodTask(likelihood, costs, self.scale, exact=self.problem.exact)

    def bind_counts(self, data: TrainingData) -> CountTask:
        indices, values = map(np.concatenate, zip(*self._truths(data), strict=True))
        groups = self.hooks.event_groups()
        if (values < 0).any():
            raise HookError(
                Message("{method:generative} takes Ψ as counts, and the hook psi gave one below 0.")
            )
        counts = np.bincount(indices, values, len(groups))
        return CountTask(lambda smoothing: conditional(counts + (smoothing or LAPLACE), groups))

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return [y for xs in in_batches(inputs) for y in self._classified(xs, w)]

    def _classified(self, xs: list[Any], w: Floats) -> list[Any]:
        if self.hooks.has_batch("classify"):
            return items_of(self.hooks.outputs("classify", as_batch(xs), w))
        return [self.hooks.output("classify", x, w) for x in xs]

    def predict_least_loss(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return [self.hooks.output("classify_least_loss", x, w) for x in inputs]

    def marginals(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return [self._probability(x, self.hooks.output("classify", x, w), w) for x in inputs]

    def n_best(self, inputs: Iterable[Any], w: Floats, pool: Pool, k: int) -> list[Any]:
        return [self._n_best(x, w, k) for x in inputs]

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        # A pipe gets each answer as its example arrives.
        size = BATCH_SIZE if self.hooks.has_batch("classify") and not is_stream(source.path) else 1
        for xs in in_batches((x for x, _ in self.each_example(source)), size):
            if decoding.n_best:
                for x in xs:
                    for rank, (y, score) in enumerate(self._n_best(x, w, decoding.n_best), 1):
                        yield (HEADING % (rank, score) + self._format(x, y) + "\n").encode()
                continue
            decode = self.predict_least_loss if decoding.least_loss else self.predict
            for x, y in zip(xs, decode(xs, w, pool), strict=True):
                text = self._format(x, y)
                if decoding.marginals:
                    text += f"\t{self._probability(x, y, w):.8g}"
                yield (text + "\n").encode()

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        can_list = type(self.problem).classify_n_best is not Problem.classify_n_best
        if can_list and os.path.isfile(predictions.path) and has_headings(predictions):
            hint = Message("Classify without {n_best}.")
            raise predictions.error(1, "a plug-in's n-best lists cannot be scored.", hint)
        truths = [y for _, y in self.read(gold)]
        found = list(self.hooks.each("read_predictions", predictions))
        require_one_each(found, predictions, truths, gold)
        return self.evaluate_outputs(truths, found)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        return whole_outputs(gold, predicted, self._measures, partial(map, self.hooks.loss))

    def _training_set(self, data: TrainingData) -> TrainingSet:
        first = data.first(self.sizes) + 1
        return data.encoded("examples", lambda: TrainingSet(self.hooks, data.examples, first))

    def _truths(self, data: TrainingData) -> list[Sparse]:
        return data.encoded("truths", lambda: [self.hooks.psi(x, y) for x, y in data.examples])

    def _search(self, data: TrainingData, rule: Violation | None) -> Search:
        return data.encoded(repr(rule), lambda: Search(self._training_set(data), rule))

    def _compiled(self, data: TrainingData, rule: Violation) -> Oracle | None:
        return data.encoded(f"compiled {rule}", lambda: self.hooks.oracle(data.examples, rule))

    def _task(self, oracle: Oracle) -> Task:
        hard = HardConstraints.of_box(self.hooks.box(), self.size_psi)
        costs, is_exact = np.ones(oracle.n_examples), self.problem.exact
        return Task(oracle, costs, self.scale, "exact" if is_exact else "estimate", hard=hard)

    def _searched(self, search: Search, data: TrainingData) -> Task:
        def impute(w: Floats) -> Task | None:
            following = search.imputed(w)
            return self._searched(following, data) if following else None

        changed = search.changed
        task = replace(
            self._task(search.oracle),
            hints=HINTS,
            audit=search.audit if search.rule else None,
            impute=impute if self.hooks.is_latent else None,
            changed=None if changed is None else np.column_stack([changed, 0 * changed]),
        )
        # On a cluster they do not depend on the examples, and count once.
        return task if data.shard else self._constraints(data).added_to(task)

    def _worst_mistakes(self, data: TrainingData, purpose: Purpose) -> Gathered:
        """Measure some outputs at w = 0. Loss and ‖ΔΨ‖² both grow with their wrong parts."""

        def surprise(example: int, w: Floats) -> Found:
            truth = self._truths(data)[example]
            log_partition, indices, values = self.hooks.log_partition(data.examples[example][0], w)
            return abs(log_partition), *difference(truth, (indices, values))

        def compiled(oracle: Oracle, example: int, w: Floats) -> Found:
            indices, values, bound, _ = oracle.most_violated(example, w)
            factor = bound if rule.rescale_slack and bound else 1
            return bound**2 if rule.squared else bound, indices, values / factor

        find: Callable[[int, Floats], Found] = surprise
        if purpose.capability is Capability.INFERENCE:
            find = self._search(data, None).find
        elif purpose.capability is Capability.ORACLE:
            oracle = self._compiled(data, rule := purpose.rule)
            find = partial(compiled, oracle) if oracle else self._search(data, rule).find
        (zero := self.hooks.box().nearest(np.zeros(self.size_psi))).flags.writeable = False
        sample = np.unique(np.linspace(0, sum(self.sizes) - 1, SCALE_SAMPLE).astype(int))
        own = (sample - data.first(self.sizes)).tolist()
        found = (find(example, zero) for example in own if 0 <= example < len(data.examples))
        return Gathered((loss, dot(values, values)) for loss, _, values in found if loss)

    def _format(self, x: Any, y: Any) -> str:
        text = self.hooks.call("format_prediction", x, y)
        if not isinstance(text, str):
            raise HookError("the hook format_prediction must return a string.")
        return text

    def _n_best(self, x: Any, w: Floats, k: int) -> Scored:
        outputs = list(islice(self.hooks.each("classify_n_best", x, w, k), min(k, sys.maxsize)))
        if not outputs or any(y is None for y in outputs):
            raise HookError("the hook classify_n_best must give one output or more, and no None.")
        return [(y, self._score(x, y, w)) for y in outputs]

    def _score(self, x: Any, y: Any, w: Floats) -> float:
        indices, values = self.hooks.psi(x, y)
        return dot(values, w[indices])

    def _probability(self, x: Any, y: Any, w: Floats) -> float:
        return math.exp(min(self._score(x, y, w) - self.hooks.log_partition(x, w)[0], 0))

    def _constraints(self, data: TrainingData) -> InitialConstraints:
        return data.encoded("constraints", lambda: InitialConstraints(self.hooks, data.examples))
