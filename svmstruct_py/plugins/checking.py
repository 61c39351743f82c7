"""Testing a problem's hooks against each other, on its own data."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from svmstruct_py.core.errors import Error, HookError, UsageError
from svmstruct_py.core.model import STATE
from svmstruct_py.core.objective import Violation, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Purpose
from svmstruct_py.core.saving import split_state
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.errors import Message, counted, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.plugins.adapter import PluginAdapter
from svmstruct_py.plugins.hooks import Hooks, Sparse, blaming, search_hook
from svmstruct_py.plugins.problem import Problem

# Small weights let the loss decide a search, and large ones the score.
WEIGHT_SCALES = (0.0, 0.01, 0.1, 0.3, 1.0, 10.0)
RULES = (Violation(), Violation(rescale_slack=True), Violation(squared=True))


@dataclass(frozen=True)
class Finding:
    """`status` is "ok", "wrong", "absent" (an optional hook), or "inexact" (as declared)."""

    hook: str
    status: str
    detail: str


class Beaten(HookError):
    """A search returned less than the best."""


def check(problem: BatchProblem, source: Source, max_examples: int, seed: int) -> Iterator[Finding]:
    """Yield a finding for each hook. A fault that later checks stand on is the last."""
    if not problem.has_hooks:
        raise UsageError(f"with these options, the problem {problem.name} has no hooks to check.")
    checker = Checker(problem, source, max_examples, seed)
    for hook, test in (
        ("read_examples", checker.read_examples),
        ("init_model", checker.init_model),
        ("psi", checker.psi),
        ("loss", checker.loss),
    ):
        yield (finding := checker.attempt(hook, test))
        if finding.status == "wrong":
            return
    yield (finding := checker.attempt("classify", checker.classify))
    if not checker.trials:
        return
    for rule in RULES:
        hook = search_hook(rule)
        if checker.offers(hook) or checker.offers(search_hook(RULES[-1])):
            yield checker.attempt(hook, lambda rule=rule: checker.search(rule))  # type: ignore[misc]
        else:
            needs = Message("{rescaling:slack}") if rule.rescale_slack else Message("{method:svm}")
            needs = Message("{squared_slacks}") if rule.squared else needs
            yield Finding(hook, "absent", str(Message("only {} needs it", needs)))
    if checker.offers("initial_constraints"):
        yield checker.attempt("initial_constraints", checker.initial_constraints)
    for hook, test in (
        ("log_partition", checker.log_partition),
        ("event_groups", checker.event_groups),
    ):
        if checker.offers(hook):
            yield checker.attempt(hook, test)
    yield checker.attempt("get_state, set_state", checker.state)
    if isinstance(problem, PluginAdapter):
        yield checker.attempt("format_prediction, read_predictions", checker.predictions)


@dataclass(eq=False, repr=False)
class Trial:
    """One example under one set of random weights, and the outputs found for it."""

    number: int
    x: Any
    y: Any
    w: Floats
    predicted: Any
    alternatives: dict[str, Any]


class Checker:
    def __init__(self, batch: BatchProblem, source: Source, max_examples: int, seed: int) -> None:
        problem = cast("Problem[Any, Any]", batch.origin)
        self.batch, self.problem, self.source, self.max_examples = (
            batch,
            problem,
            source,
            max_examples,
        )
        self.hooks, self.rng = Hooks(problem), np.random.default_rng(seed)
        self.sample: list[tuple[int, Any, Any]] = []
        self.trials: list[Trial] = []
        self.facts: dict[tuple[int, int], tuple[float, Sparse, Any]] = {}

    def offers(self, hook: str) -> bool:
        return getattr(type(self.problem), hook) is not getattr(Problem, hook)

    def attempt(self, hook: str, test: Callable[[], str]) -> Finding:
        try:
            return Finding(hook, "ok", test())
        except HookError as error:
            excused = isinstance(error, Beaten) and not self.problem.exact
            return Finding(hook, "inexact" if excused else "wrong", str(error))

    def read_examples(self) -> str:
        self.examples = self.batch.read(self.batch.joined(self.source), Pool(1))
        chosen = np.sort(self.rng.permutation(len(self.examples))[: self.max_examples])
        self.sample = [(k + 1, *self.examples[k]) for k in chosen.tolist()]
        return f"{len(self.sample):,} of {counted(len(self.examples), 'example')} checked"

    def init_model(self) -> str:
        self.hooks.init_model(self.examples)
        self.hooks.box()
        return f"size_psi is {self.problem.size_psi:,}"

    def psi(self) -> str:
        for number, x, y in self.sample:
            if not all(map(np.array_equal, self.hooks.psi(x, y), self.hooks.psi(x, y))):
                raise HookError(f"example {number}: two calls give different vectors.")
        return "finite, in range and repeatable"

    def loss(self) -> str:
        for number, _, y in self.sample:
            if loss := self.hooks.loss(y, y):
                raise HookError(f"example {number}: the true output has loss {loss:g}, not 0.")
        return "0 on the true outputs"

    def classify(self) -> str:
        self.trials = list(self._run_searches())
        for trial in self.trials:
            self._compare(trial, trial.predicted, "scores", lambda _, gain: gain)
        return "scores no lower than the truth or any other output seen"

    def search(self, rule: Violation) -> str:
        for trial in self.trials:
            found = self.hooks.search(trial.x, trial.y, trial.w, rule)
            self._compare(trial, found, "has violation", rule)
        return "at least as violated as the truth, the prediction or any other output seen"

    def initial_constraints(self) -> str:
        adapter = PluginAdapter(self.problem)
        adapter.bind(adapter.fit_alone(self.examples, Purpose(), Pool(1)), Purpose())
        return "finite and in range"

    def log_partition(self) -> str:
        for trial in self.trials:
            value, indices, expected = self.hooks.log_partition(trial.x, trial.w)
            psi = self._facts(trial, trial.predicted)[1]
            if (best := dot(trial.w[psi[0]], psi[1])) > value + 1e-6 * (1 + abs(value)):
                raise HookError(
                    f"example {trial.number}: log Z is {value:.6g}, "
                    f"below the score {best:.6g} of one output."
                )
            step = self.rng.normal(0, 1e-5 / (1 + np.abs(expected).max(initial=0)), len(trial.w))
            above, below = (
                self.hooks.log_partition(trial.x, trial.w + s)[0] for s in (step, -step)
            )
            if abs((above - below) / 2 - dot(step[indices], expected)) > 1e-8 + 1e-12 * abs(value):
                raise Beaten(f"example {trial.number}: the expected Ψ is not the slope of log Z.")
        return "no lower than the best score, and its slope is the expected Ψ"

    def event_groups(self) -> str:
        return counted(int(self.hooks.event_groups().max()) + 1, "group")

    def state(self) -> str:
        w = self.trials[-1].w
        plain, arrays = split_state(self.batch.get_state())
        with blaming(f"creating the problem {self.problem.name}"):
            restored = Hooks(type(self.problem)(**self.problem.settings))
        restored.problem.size_psi = len(w)
        arrays = {name.removeprefix(STATE): array.copy() for name, array in arrays.items()}
        restored.call("set_state", json.loads(json.dumps(plain)) | arrays)
        for trial in self.trials[-len(self.sample) :]:
            try:
                own, other = (hooks.psi(trial.x, trial.y) for hooks in (self.hooks, restored))
                again = restored.output("classify", trial.x, w)
            except HookError as error:
                raise HookError(f"after saving and loading, {error}") from None
            if not all(map(np.array_equal, own, other)) or self.hooks.loss(trial.predicted, again):
                raise HookError(f"example {trial.number}: a saved and loaded model differs.")
        return "a saved and loaded model predicts the same"

    def predictions(self) -> str:
        trials = self.trials[-len(self.sample) :]
        texts = [self.hooks.call("format_prediction", each.x, each.predicted) for each in trials]
        with tempfile.TemporaryDirectory() as folder:
            with open(path := os.path.join(folder, "predictions"), "w", encoding="utf-8") as file:
                file.writelines(f"{text}\n" for text in texts)
            try:
                found = list(self.hooks.each("read_predictions", Source(path)))
            except Error as error:
                raise HookError(str(error)) from None
        if len(found) != len(trials):
            raise HookError(f"{len(trials)} predictions were written, and {len(found)} read back.")
        for trial, again in zip(trials, found, strict=True):
            if self.hooks.loss(trial.predicted, again):
                raise HookError(
                    f"example {trial.number}: {_show(trial.predicted)} reads back changed, "
                    f"as {_show(again)}."
                )
        return "predictions read back as written"

    def _run_searches(self) -> Iterator[Trial]:
        """Under other weights the searches give other valid outputs, to compare with."""
        seen: dict[int, dict[str, Any]] = {}
        lengths = [np.abs(self.hooks.psi(x, y)[1]).max(initial=0) for _, x, y in self.sample]
        unit = 1 / (float(np.mean(lengths)) or 1.0)
        for scale in WEIGHT_SCALES:
            w = self.rng.normal(0, scale * unit, int(self.problem.size_psi))
            self.hooks.box().clip(w)
            w.flags.writeable = False
            for number, x, y in self.sample:
                predicted = self.hooks.output("classify", x, w)
                alternatives = seen.setdefault(number, {})
                alternatives[f"an output predicted at weight scale {scale:g}"] = predicted
                try:
                    found = self.hooks.search(x, y, w, Violation())
                    self.hooks.psi(x, found)
                except HookError:
                    pass  # reported under the search's own name
                else:
                    alternatives[f"an output searched out at weight scale {scale:g}"] = found
                yield Trial(number, x, y, w, predicted, alternatives)

    def _facts(self, trial: Trial, output: Any) -> tuple[float, Sparse, Any]:
        """Return an output's loss and Ψ. The cache holds the output too, to keep its id taken."""
        key = trial.number, id(output)
        if key not in self.facts:
            loss, psi = self.hooks.loss(trial.y, output), self.hooks.psi(trial.x, output)
            self.facts[key] = loss, psi, output
        return self.facts[key]

    def _compare(
        self, trial: Trial, found: Any, verb: str, measure: Callable[[float, float], float]
    ) -> None:
        def score(output: Any) -> float:
            indices, values = self._facts(trial, output)[1]
            return dot(trial.w[indices], values)

        true_score = score(trial.y)

        def value(output: Any) -> float:
            return measure(self._facts(trial, output)[0], score(output) - true_score)

        own = value(found)
        alternatives = {
            "the truth": trial.y,
            "the prediction": trial.predicted,
            **trial.alternatives,
        }
        for name, alternative in alternatives.items():
            if (other := value(alternative)) > own + 1e-6 * (1 + abs(own) + abs(true_score)):
                raise Beaten(
                    f"example {trial.number}: its answer {_show(found)} {verb} {own:.6g}, "
                    f"less than the {other:.6g} of {name}, {_show(alternative)}."
                )


def _show(output: Any) -> str:
    return quote(repr(output))
