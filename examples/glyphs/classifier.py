"""Multiclass as a plug-in in plain NumPy: with hooks for one example, and with batch hooks.

It reads SVM-light lines. A wrong class has the loss 100, as in the built-in problem.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct_py import Option, Problem, Source

WRONG = 100.0


class Plain(Problem[Any, int]):
    """An input is a dense vector, and an output a whole number from 0. w has a row a class."""

    options = (Option("features", 16, "The highest feature id.", minimum=1),)

    def read_examples(self, source: Source) -> Iterator[tuple[Any, int]]:
        for _, line in source.lines():
            if fields := line.partition("#")[0].replace(":", " ").split():
                x = np.zeros(self.settings["features"])
                x[[int(id_) - 1 for id_ in fields[1::2]]] = list(map(float, fields[2::2]))
                yield x, int(fields[0])

    def init_model(self, examples: Sequence[tuple[Any, int]]) -> None:
        self.set_state({"classes": max(y for _, y in examples) + 1})
        self.size_psi = self.shape[0] * self.shape[1]

    def psi(self, x: Any, y: int) -> Any:
        table = np.zeros(self.shape)
        table[y] = x
        return table.ravel()

    def loss(self, y: int, candidate: int) -> float:
        return WRONG * (y != candidate)

    def classify(self, x: Any, w: Any) -> int:
        return int(np.argmax(w.reshape(self.shape) @ x))

    def find_most_violated_constraint(self, x: Any, y: int, w: Any) -> int:
        scores = w.reshape(self.shape) @ x + WRONG
        scores[y] -= WRONG
        return int(np.argmax(scores))

    def get_state(self) -> dict[str, int]:
        return {"classes": self.shape[0]}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.shape = state["classes"], self.settings["features"]


class Batched(Plain):
    """The inputs have one shape, so a batch of them is a matrix."""

    def psi_batch(self, xs: Any, ys: Any) -> Any:
        return ys[:, None] * self.shape[1] + np.arange(self.shape[1]), xs

    def loss_batch(self, ys: Any, candidates: Any) -> Any:
        return WRONG * (ys != candidates)

    def classify_batch(self, xs: Any, w: Any) -> Any:
        return np.argmax(xs @ w.reshape(self.shape).T, axis=1)

    def find_most_violated_constraint_batch(self, xs: Any, ys: Any, w: Any) -> Any:
        scores = xs @ w.reshape(self.shape).T + WRONG
        scores[np.arange(len(ys)), ys] -= WRONG
        return np.argmax(scores, axis=1)
