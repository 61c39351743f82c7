"""The same problem as a plug-in, of which only the oracle is compiled."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from interval_oracle import IntervalOracle
from intervals import as_rows, best_interval, oracle_for

from svmstruct_py import Problem, Source, Violation

Interval = tuple[int, int]


class IntervalsPlugin(Problem[Any, Interval]):
    def read_examples(self, source: Source) -> Iterator[tuple[Any, Interval]]:
        for _, line in source.lines():
            if line.strip():
                x, (first, end) = json.loads(line)
                yield np.array(x, np.float64), (first, end)

    def init_model(self, examples: Sequence[tuple[Any, Interval]]) -> None:
        self.size_psi = examples[0][0].shape[1]

    def psi(self, x: Any, y: Interval) -> Any:
        return x[y[0] : y[1]].sum(axis=0)

    def loss(self, y: Interval, candidate: Interval) -> float:
        return len(set(range(*y)) ^ set(range(*candidate)))

    def classify(self, x: Any, w: Any) -> Interval:
        return best_interval(x @ w)

    def compiled_oracle(
        self, examples: Sequence[tuple[Any, Interval]], violation: Violation
    ) -> IntervalOracle | None:
        return oracle_for(examples, as_rows(examples)) if violation == Violation() else None
