"""Training, classifying and evaluating through a plug-in's Python hooks."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.cython_ext.callback_oracle import CallbackOracle
from svmstruct_py.cython_ext.constrained_oracle import ConstrainedOracle
from svmstruct_py.cython_ext.oracle import Oracle
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.data_formats.source import Source
from svmstruct_py.engine import Engine, Examples, Task
from svmstruct_py.errors import HookError
from svmstruct_py.hooks import Hooks, blaming, difference
from svmstruct_py.limits import require_memory
from svmstruct_py.metrics.evaluation import Evaluation
from svmstruct_py.objective import Scale, Violation, dot
from svmstruct_py.pool import Pool
from svmstruct_py.problem import Constraint, Problem

SCALE_SAMPLE = 100
STRENGTH = 4.0


def engine_for(problem: Problem[Any, Any]) -> Engine:
    return problem if isinstance(problem, Engine) else HookEngine(problem)


class HookEngine(Engine):
    def __init__(self, problem: Problem[Any, Any]) -> None:
        self.problem = problem
        self.hooks = Hooks(problem)

    def read_training(self, source: Source, pool: Pool | None = None) -> Examples:
        examples = list(self.hooks.examples(source))
        if not examples:
            raise source.error(None, "the file has no examples.")
        for number, (_, y) in enumerate(examples, 1):
            if y is None:
                raise source.error(None, f"example {number} has no output.")
        return examples

    def prepare(self, examples: Examples, rule: Violation, pool: Pool, seed: int) -> Task:
        hooks = self.hooks
        hooks.init_model(examples)
        size_psi = int(self.problem.size_psi)
        require_memory(size_psi, "the weights", "Make size_psi smaller.")
        truths = [hooks.psi(x, y) for x, y in examples]
        for number, (_, y) in enumerate(examples, 1):
            if loss := hooks.loss(y, y):
                raise HookError(f"the hook loss gives {loss:g}, not 0, for true output {number}.")

        def find(example: int, w: Floats) -> tuple[float, Indices, Floats]:
            x, y = examples[example]
            found = hooks.search(x, y, w, rule)
            return hooks.loss(y, found), *difference(truths[example], hooks.psi(x, found))

        sample = np.unique(np.linspace(0, len(examples) - 1, SCALE_SAMPLE).astype(int))
        zero = np.zeros(size_psi)
        zero.flags.writeable = False
        scale = _scale_of([find(example, zero) for example in sample.tolist()])
        oracle = self._constrain(CallbackOracle(find, len(examples), size_psi, rule), examples)
        summary = f"{counted(len(examples), 'example')}, {counted(size_psi, 'weight')}"
        return Task(oracle, np.ones(len(examples)), scale, self.problem.exact, summary, slow=True)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return [self.hooks.output("classify", x, w) for x in inputs]

    def classify_source(self, source: Source, w: Floats, pool: Pool) -> Iterator[bytes]:
        for x, _ in self.hooks.examples(source):
            text = self.hooks.call("format_prediction", x, self.hooks.output("classify", x, w))
            if not isinstance(text, str):
                raise HookError("the hook format_prediction must return a string.")
            yield (text + "\n").encode()

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        truths = [y for _, y in self.read_training(gold)]
        found = list(self.hooks.each("read_predictions", predictions))
        if len(found) != len(truths):
            raise predictions.error(
                None,
                f"there are {counted(len(found), 'prediction')} "
                f"for the {counted(len(truths), 'example')} of {gold.name}.",
            )
        measures: Mapping[str, float] = self.hooks.call("evaluate", truths, found)
        with blaming("the result of the hook evaluate"):
            return Evaluation({str(name): float(value) for name, value in measures.items()})

    def _constrain(self, oracle: Oracle, examples: Examples) -> Oracle:
        constraints: list[Constraint] = list(self.hooks.each("initial_constraints", examples))
        if not constraints:
            return oracle
        if not all(map(_is_valid, constraints)):
            raise HookError(
                "the hook initial_constraints must give Constraint objects, each with a finite "
                "bound and a slack that is None or a whole number from 0."
            )
        n = len(examples)
        extra: dict[object, int] = {}
        owners = np.array(
            [
                slack
                if (slack := constraint.slack) is not None and slack < n
                else n + extra.setdefault(object() if slack is None else slack, len(extra))
                for constraint in constraints
            ]
        )
        ordered = [constraints[k] for k in np.argsort(owners, kind="stable")]
        vectors = [self.hooks.vector("initial_constraints", each.vector) for each in ordered]
        return ConstrainedOracle(
            oracle,
            offsets_of(np.bincount(owners, minlength=n)),
            offsets_of([len(indices) for indices, _ in vectors]),
            np.concatenate([indices for indices, _ in vectors]),
            np.concatenate([values for _, values in vectors]),
            np.array([each.bound for each in ordered], np.float64),
        )


def _is_valid(constraint: object) -> bool:
    if not isinstance(constraint, Constraint):
        return False
    slack, bound = constraint.slack, constraint.bound
    if slack is not None and not (isinstance(slack, int | np.integer) and slack >= 0):
        return False
    return isinstance(bound, int | float | np.number) and math.isfinite(bound)


def _scale_of(mistakes: list[tuple[float, Indices, Floats]]) -> Scale:
    """Measure the worst outputs at w = 0. Loss and ‖ΔΨ‖² both grow with their wrong parts."""
    real = [(loss, dot(values, values)) for loss, _, values in mistakes if loss]
    loss, squared_norm = np.mean(real, axis=0) if real else (1.0, 1.0)
    return Scale(float(loss), float(squared_norm), STRENGTH)
