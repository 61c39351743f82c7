"""Scoring predictions in files or in memory: the measures, the errors, and a comparison."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core.errors import InputError, UsageError, option
from svmstruct_py.core.evaluation import ByExample, Evaluation
from svmstruct_py.core.model import Model
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io import tsv
from svmstruct_py.data_formats.io.shards import locating
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.io.streams import is_stream
from svmstruct_py.metrics.bootstrap import compare

Outputs = str | os.PathLike[str] | Source | Iterable[Any]
COLUMNS = ("example", "position", "line", "text", "gold", "predicted")


def evaluate(
    gold: Outputs,
    predicted: Outputs,
    problem: registry.ProblemSpec | Model | None = None,
    *,
    errors: bool = False,
    baseline: Outputs | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Return what `svmstruct evaluate --json` prints, for files or for outputs in memory.

    `problem` may be a model, which brings its options. `settings` are the problem's own.
    `errors` adds a list of the mistakes, and `baseline` a comparison with other predictions.
    """
    return Scoring.of(gold, predicted, problem, baseline, settings).data(errors)


@dataclass(eq=False, repr=False)
class Scoring:
    problem: BatchProblem
    evaluation: Evaluation
    baseline: Evaluation | None

    @classmethod
    def of(
        cls,
        gold: Outputs,
        predicted: Outputs,
        problem: registry.ProblemSpec | Model | None,
        baseline: Outputs | None,
        settings: dict[str, Any],
    ) -> "Scoring":
        truth, found = _opened(gold), _opened(predicted)
        again = truth
        if isinstance(truth, Source) and baseline is not None:
            if is_stream(truth.path) and not os.path.isdir(truth.path):
                raise UsageError(Message("{baseline} reads the gold file twice, so takes no pipe."))
            again = Source(truth.path, truth._encoding)
        if isinstance(problem, Model):
            if settings:
                text = "a model has its own options. Give {} to `load`, or name the problem."
                raise UsageError(Message(text, option(next(iter(settings)))))
            batch = problem.batch
        elif isinstance(truth, Source) and isinstance(found, Source):
            batch = registry.choose_for_scoring(truth, found, problem, settings)
        else:
            batch = registry.choose_problem(truth, problem, settings)
        own = _scored(batch, truth, found)
        return cls(
            batch, own, None if baseline is None else _scored(batch, again, _opened(baseline))
        )

    def data(self, errors: bool) -> dict[str, Any]:
        data = self.evaluation.data()
        if self.baseline:
            data["comparison"] = self.comparison()
        if errors:
            data["errors"] = list(self.errors())
        return data

    def comparison(self) -> dict[str, dict[str, Any]]:
        assert self.baseline is not None
        ours, other = self.evaluation, self.baseline
        n, n_other = (len(self._examples(each, "baseline")) for each in (ours, other))
        if n != n_other:
            raise InputError(f"the baseline has {counted(n_other, 'example')}, and not {n:,}.")
        shared = [name for name in ours.measures if name in other.measures]
        return compare(ours, other, {name: self._is_greater_better(name) for name in shared})

    def errors(self) -> Iterator[dict[str, Any]]:
        """Examples count from 1, and so do the positions of their rows, if they have several."""
        examples, lines = self._examples(self.evaluation, "errors"), self.evaluation.lines
        starts = examples.starts
        for row, gold, predicted, text in examples.mistakes():
            example = int(np.searchsorted(starts, row, "right"))
            position = row - int(starts[example - 1]) + 1 if starts[-1] != len(examples) else None
            line = int(lines[row]) if len(lines) else None
            fields = example, position, line, text, _plain(gold), _plain(predicted)
            yield dict(zip(COLUMNS, fields, strict=True))

    def error_lines(self) -> str:
        rows = (map(_field, error.values()) for error in self.errors())
        return "".join("\t".join(row) + "\n" for row in (COLUMNS, *rows))

    def _examples(self, evaluation: Evaluation, asked: str) -> ByExample:
        if evaluation.examples is None:
            text = "the problem {} scores only all examples together, so it takes no {}."
            raise UsageError(Message(text, self.problem.origin.name, option(asked)))
        return evaluation.examples

    def _is_greater_better(self, measure: str) -> bool | None:
        try:
            return self.problem.is_greater_better(measure)
        except UsageError:
            return None


def _opened(outputs: Outputs) -> Source | list[Any]:
    if isinstance(outputs, str | os.PathLike):
        return outputs if isinstance(outputs, Source) else Source(outputs)
    # A data frame would give the names of its columns.
    is_unordered = isinstance(outputs, Mapping | Set) or hasattr(outputs, "columns")
    if is_unordered or not isinstance(outputs, Iterable):
        raise UsageError(f"give a path or a list of outputs, not {type(outputs).__name__}.")
    return list(outputs)


def _scored(
    problem: BatchProblem, gold: Source | list[Any], found: Source | list[Any]
) -> Evaluation:
    if isinstance(gold, Source):
        with locating(gold := problem.joined(gold)):
            if isinstance(found, Source):
                return problem.evaluate_sources(gold, found)
            read = problem.read_validation if problem.size_psi else problem.read
            gold = [y for _, y in read(gold, Pool(1))]
    if isinstance(found, Source):
        raise UsageError("predictions in a file need the true outputs in a file too.")
    if len(gold) != len(found) or not gold:
        sizes = counted(len(found), "prediction"), counted(len(gold), "true output")
        raise InputError("there are {} for {}.".format(*sizes))
    return problem.evaluate_outputs(gold, found)


def _plain(output: Any) -> Any:
    """Return an output as JSON would hold it. A plug-in's may be any object."""
    if isinstance(output, np.ndarray | np.generic):
        return _plain(output.tolist())
    if isinstance(output, list | tuple):
        return list(map(_plain, output))
    return output if isinstance(output, str | int | float | None) else repr(output)


def _field(value: Any) -> str:
    if isinstance(value, str):
        return tsv.field(value)
    return "" if value is None else tsv.printable(json.dumps(value, ensure_ascii=False))
