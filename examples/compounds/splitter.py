"""A plug-in that splits a compound word in two: "sunflower" becomes "sun+flower".

An input is a word. An output is the position of the split, or 0 for none.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct_py import Option, Problem, Source, Violation


class Splitter(Problem[str, int]):
    options = (Option("context", 4, "Letters seen on each side of a split.", minimum=1),)

    def read_examples(self, source: Source) -> Iterator[tuple[str, int]]:
        for number, line in source.lines():
            if line.count("+") > 1:
                raise source.error(number, "a word has at most one +.")
            if word := line.strip():
                yield word.replace("+", ""), max(word.find("+"), 0)

    def init_model(self, examples: Sequence[tuple[str, int]]) -> None:
        names = {name for x, _ in examples for y in range(len(x)) for name in self.features(x, y)}
        self.merge_states([{"vocabulary": names}])

    def merge_states(self, states: Sequence[Mapping[str, Any]]) -> None:
        """A cluster calls this with the state of each shard."""
        names = {name for state in states for name in state["vocabulary"]}
        self.set_state({"vocabulary": sorted(names)})
        self.size_psi = len(names)

    def features(self, x: str, y: int) -> list[str]:
        if y == 0:
            return ["whole"]
        sizes = range(1, self.settings["context"] + 1)
        before, after = [x[:y][-n:] + "+" for n in sizes], ["+" + x[y:][:n] for n in sizes]
        return [*before, *after, f"part {x[:y]}", f"part {x[y:]}"]

    def psi(self, x: str, y: int) -> Counter[int]:
        return Counter(self.vocabulary[f] for f in self.features(x, y) if f in self.vocabulary)

    def loss(self, y: int, candidate: int) -> float:
        return float(y != candidate)

    def score(self, x: str, y: int, w: Any) -> float:
        return float(sum(w[index] * value for index, value in self.psi(x, y).items()))

    def classify(self, x: str, w: Any) -> int:
        return max(range(len(x)), key=lambda y: self.score(x, y, w))

    def find_most_violated_constraint_general(
        self, x: str, y: int, w: Any, violation: Violation
    ) -> int:
        truth = self.score(x, y, w)
        return max(
            range(len(x)), key=lambda z: violation(self.loss(y, z), self.score(x, z, w) - truth)
        )

    def log_partition(self, x: str, w: Any) -> tuple[float, dict[int, float]]:
        """Only --method crf needs this."""
        scores = [self.score(x, y, w) for y in range(len(x))]
        log_z, expected = float(np.logaddexp.reduce(scores)), defaultdict[int, float](float)
        for y, score in enumerate(scores):
            for index, value in self.psi(x, y).items():
                expected[index] += value * np.exp(score - log_z)
        return log_z, expected

    def format_prediction(self, x: str, y: int) -> str:
        return f"{x[:y]}+{x[y:]}" if y else x

    def read_predictions(self, source: Source) -> Iterator[int]:
        return (y for _, y in self.read_examples(source))

    def get_state(self) -> dict[str, Any]:
        return {"vocabulary": list(self.vocabulary)}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.vocabulary = {name: index for index, name in enumerate(state["vocabulary"])}
