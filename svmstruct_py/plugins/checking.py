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
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.plugin.hook_oracle import unpacked
from svmstruct_py.data_formats.errors import Message, counted, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.plugins.adapter import PluginAdapter
from svmstruct_py.plugins.batches import as_batch, in_batches, items_of
from svmstruct_py.plugins.hooks import INFER, Hooks, Sparse, blaming, difference, search_hook
from svmstruct_py.plugins.problem import Problem

# Small weights let the loss decide a search, and large ones the score.
WEIGHT_SCALES = (0.0, 0.01, 0.1, 0.3, 1.0, 10.0)
RULES = (Violation(), Violation(rescale_slack=True), Violation(squared=True))

# Of an output's loss and gain.
Measure = Callable[[float, float], float]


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
        *[("init_latent_variables", checker.init_latent_variables)] * checker.hooks.is_latent,
        ("psi", checker.psi),
        ("loss", checker.loss),
    ):
        yield (finding := checker.attempt(hook, test))
        if finding.status == "wrong":
            return
    yield (finding := checker.attempt("classify", checker.classify))
    if not checker.trials:
        return
    if checker.hooks.is_latent:
        yield checker.attempt(INFER, checker.infer_latent_variables)
    for rule in RULES[:1] if checker.hooks.is_latent else RULES:
        hook = search_hook(rule)
        if checker.offers(hook) or checker.offers(search_hook(RULES[-1])):
            yield checker.attempt(hook, lambda rule=rule: checker.search(rule))  # type: ignore[misc]
        else:
            needs = Message("{rescaling:slack}") if rule.rescale_slack else Message("{method:svm}")
            needs = Message("{squared_slacks}") if rule.squared else needs
            yield Finding(hook, "absent", str(Message("only {} needs it", needs)))
    for hook, test in (
        ("psi_batch", checker.psi_batch),
        ("loss_batch", checker.loss_batch),
        ("classify_batch", checker.classify_batch),
        (f"{search_hook(RULES[0])}_batch", checker.search_batch),
        ("compiled_oracle", checker.compiled_oracle),
        ("initial_constraints", checker.initial_constraints),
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
    """One example under one set of random weights, and the outputs found for it.

    `y` is as it was read, and `truth` has any latent variables too.
    """

    number: int
    x: Any
    y: Any
    truth: Any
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
        self.completed: dict[int, Any] = {}  # by example, with the first latent variables
        self.facts: dict[tuple[int, int], tuple[float, Sparse, Any]] = {}

    def offers(self, hook: str) -> bool:
        return not self.hooks.lacks(hook)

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
        self.completed = {number: y for number, _, y in self.sample}
        return f"{len(self.sample):,} of {counted(len(self.examples), 'example')} checked"

    def init_model(self) -> str:
        self.hooks.init_model(self.examples)
        self.hooks.box()
        return f"size_psi is {self.problem.size_psi:,}"

    def init_latent_variables(self) -> str:
        numbers, xs, ys = map(list, zip(*self.sample, strict=True))
        self.completed = dict(zip(numbers, self.hooks.first_completions(xs, ys), strict=True))
        return "gives outputs" if self.offers("init_latent_variables") else "inferred at w = 0"

    def psi(self) -> str:
        for number, x, _ in self.sample:
            y = self.completed[number]
            if not all(map(np.array_equal, self.hooks.psi(x, y), self.hooks.psi(x, y))):
                raise HookError(f"example {number}: two calls give different vectors.")
        return "finite, in range and repeatable"

    def loss(self) -> str:
        for number, _, y in self.sample:
            if loss := self.hooks.loss(y, self.completed[number]):
                raise HookError(f"example {number}: the true output has loss {loss:g}, not 0.")
        return "0 on the true outputs"

    def classify(self) -> str:
        self.trials = list(self._run_searches())
        for trial in self.trials:
            self._compare(trial, trial.predicted, "scores", _gain)
        return "scores no lower than the truth or any other output seen"

    def search(self, rule: Violation) -> str:
        for trial in self.trials:
            found = self.hooks.search(trial.x, trial.y, trial.w, rule)
            self._compare(trial, found, "has violation", rule)
        return "at least as violated as the truth, the prediction or any other output seen"

    def infer_latent_variables(self) -> str:
        seen = {number: {"the first ones": y} for number, y in self.completed.items()}
        found = [self.hooks.output(INFER, each.x, each.y, each.w) for each in self.trials]
        for k, (trial, own) in enumerate(zip(self.trials, found, strict=True)):
            if loss := self._facts(trial, own)[0]:
                raise HookError(
                    f"example {trial.number}: its answer {_show(own)} has loss {loss:g}, not 0."
                )
            scale = WEIGHT_SCALES[k // len(self.sample)]
            seen[trial.number][f"those inferred at weight scale {scale:g}"] = own
        for trial, own in zip(self.trials, found, strict=True):
            self._compare(trial, own, "scores", _gain, seen[trial.number])
        return "has no loss, and scores no lower than any other completion seen"

    def psi_batch(self) -> str:
        for trials in self._by_weights():
            xs, outputs = [each.x for each in trials], [each.predicted for each in trials]
            for trial, vector in zip(trials, self.hooks.packed_psis(xs, outputs), strict=True):
                own, single = unpacked(vector), self._facts(trial, trial.predicted)[1]
                rest = np.abs(difference(own, single)[1]).max(initial=0)
                if rest > 1e-6 * np.abs(own[1]).max(initial=0):
                    raise HookError(f"example {trial.number}: alone it has another vector.")
        return "as for one example at a time"

    def loss_batch(self) -> str:
        for trials in self._by_weights():
            ys, outputs = [each.y for each in trials], [each.predicted for each in trials]
            for trial, loss in zip(trials, self.hooks.losses(ys, outputs), strict=True):
                if not np.isclose(loss, single := self._facts(trial, trial.predicted)[0]):
                    raise HookError(
                        f"example {trial.number}: it has loss {loss:g}, but {single:g} alone."
                    )
        return "as for one example at a time"

    def classify_batch(self) -> str:
        return self._search_batches("classify", ["x"], "scores", _gain)

    def search_batch(self) -> str:
        return self._search_batches(search_hook(RULES[0]), ["x", "y"], "has violation", RULES[0])

    def _search_batches(self, hook: str, fields: list[str], verb: str, measure: Measure) -> str:
        for trials in self._by_weights():
            batches = (as_batch([getattr(each, name) for each in trials]) for name in fields)
            found = items_of(self.hooks.outputs(hook, *batches, trials[0].w))
            for trial, own in zip(trials, found, strict=True):
                self._compare(trial, own, verb, measure)
        return "as good as any other output seen"

    def compiled_oracle(self) -> str:
        examples, n_rules = [(x, y) for _, x, y in self.sample], 0
        for rule in RULES:
            if (oracle := self.hooks.oracle(examples, rule)) is None:
                continue
            n_rules += 1
            for k, trial in enumerate(self.trials):
                with blaming("the compiled oracle"):
                    cut = oracle.most_violated(k % len(examples), trial.w)
                self._check_cut(trial, rule, *cut)
        return f"as violated as any other output seen, under {counted(n_rules, 'rule')}"

    def _check_cut(
        self, trial: Trial, rule: Violation, indices: Indices, values: Floats, *rest: float
    ) -> None:
        (bound, violation), terms = rest, values * trial.w[indices]
        tolerance = 1e-6 * (1 + abs(bound) + np.abs(terms).sum())
        if abs(bound - terms.sum() - violation) > tolerance:
            raise HookError(
                f"example {trial.number}: its parts and loss give the violation "
                f"{bound - terms.sum():.6g}, but it says {violation:.6g}."
            )
        others = self._others(trial)
        if has_hook := self.offers(search_hook(rule)) or self.offers(search_hook(RULES[-1])):
            others["the Python search's"] = self.hooks.search(trial.x, trial.y, trial.w, rule)
        best = max(self._value(trial, other, rule) for other in others.values())
        if max(violation, 0) < best - tolerance or (has_hook and violation > best + tolerance):
            raise Beaten(
                f"example {trial.number}: it finds the violation {violation:.6g}, "
                f"and the other hooks {best:.6g}."
            )

    def _by_weights(self) -> Iterator[list[Trial]]:
        return in_batches(self.trials, len(self.sample))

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
                own, other = (hooks.psi(trial.x, trial.truth) for hooks in (self.hooks, restored))
                again = restored.output("classify", trial.x, w)
            except HookError as error:
                raise HookError(f"after saving and loading, {error}") from None
            if not all(map(np.array_equal, own, other)) or self._has_changed(trial, again):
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
            if self._has_changed(trial, again):
                raise HookError(
                    f"example {trial.number}: {_show(trial.predicted)} reads back changed, "
                    f"as {_show(again)}."
                )
        return "predictions read back as written"

    def _has_changed(self, trial: Trial, again: Any) -> bool:
        """With latent variables, a prediction is no `y` for `loss`, and its file may lack them."""
        if self.hooks.is_latent:
            return self.hooks.loss(trial.y, again) != self._facts(trial, trial.predicted)[0]
        return bool(self.hooks.loss(trial.predicted, again))

    def _run_searches(self) -> Iterator[Trial]:
        """Under other weights the searches give other valid outputs, to compare with."""
        seen: dict[int, dict[str, Any]] = {}
        vectors = (self.hooks.psi(x, self.completed[number]) for number, x, _ in self.sample)
        lengths = [np.abs(values).max(initial=0) for _, values in vectors]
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
                yield Trial(number, x, y, self.completed[number], w, predicted, alternatives)

    def _facts(self, trial: Trial, output: Any) -> tuple[float, Sparse, Any]:
        """Return an output's loss and Ψ. The cache holds the output too, to keep its id taken."""
        key = trial.number, id(output)
        if key not in self.facts:
            loss, psi = self.hooks.loss(trial.y, output), self.hooks.psi(trial.x, output)
            self.facts[key] = loss, psi, output
        return self.facts[key]

    def _score(self, trial: Trial, output: Any) -> float:
        indices, values = self._facts(trial, output)[1]
        return dot(trial.w[indices], values)

    def _value(self, trial: Trial, output: Any, measure: Measure) -> float:
        gain = self._score(trial, output) - self._score(trial, trial.truth)
        return measure(self._facts(trial, output)[0], gain)

    def _others(self, trial: Trial) -> dict[str, Any]:
        return {"the truth": trial.truth, "the prediction": trial.predicted, **trial.alternatives}

    def _compare(
        self,
        trial: Trial,
        found: Any,
        verb: str,
        measure: Measure,
        others: dict[str, Any] | None = None,
    ) -> None:
        own, true_score = self._value(trial, found, measure), self._score(trial, trial.truth)
        for name, alternative in (others or self._others(trial)).items():
            other = self._value(trial, alternative, measure)
            if other > own + 1e-6 * (1 + abs(own) + abs(true_score)):
                raise Beaten(
                    f"example {trial.number}: its answer {_show(found)} {verb} {own:.6g}, "
                    f"less than the {other:.6g} of {name}, {_show(alternative)}."
                )


def _gain(loss: float, gain: float) -> float:
    return gain


def _show(output: Any) -> str:
    return quote(repr(output))
