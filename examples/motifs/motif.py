"""A plug-in with a latent variable: does a DNA sequence have a motif? The data does not say where.

An input is a string, and a true output +1 or -1. A complete output is (+1, start) or (-1, None).
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct_py import Problem, Source

LETTERS, LENGTH = "ACGT", 7
ABSENT = (-1, None)


class Motif(Problem[str, Any]):
    size_psi = LENGTH * len(LETTERS) + 1  # each letter at each place of the motif, and a bias

    def read_examples(self, source: Source) -> Iterator[tuple[str, int]]:
        for number, line in source.lines():
            if line.strip():
                label, x = line.split()[0], line.split()[-1]
                if label not in ("+1", "-1") or len(x) < LENGTH or set(x) - set(LETTERS):
                    raise source.error(number, f"need +1 or -1, and {LENGTH} or more of {LETTERS}.")
                yield x, int(label)

    def init_model(self, examples: Sequence[tuple[str, int]]) -> None:
        self.excess = Counter[str]()
        for x, y in examples:
            self.excess.update(dict.fromkeys(windows(x), y))

    def init_latent_variables(self, x: str, y: int) -> Any:
        """Start from the window that the positive sequences have most often beyond the others."""
        return (y, int(np.argmax([self.excess[each] for each in windows(x)]))) if y > 0 else ABSENT

    def infer_latent_variables(self, x: str, y: int, w: Any) -> Any:
        return self.best_start(x, w)[0] if y > 0 else ABSENT

    def psi(self, x: str, y: Any) -> tuple[list[int], list[float]]:
        indices = [] if y == ABSENT else [*features(x)[y[1]], self.size_psi - 1]
        return indices, [1.0] * len(indices)

    def loss(self, y: int, candidate: Any) -> float:
        return float(y != candidate[0])

    def classify(self, x: str, w: Any) -> Any:
        present, score = self.best_start(x, w)
        return present if score > 0 else ABSENT

    def find_most_violated_constraint(self, x: str, y: int, w: Any) -> Any:
        present, score = self.best_start(x, w)
        return present if score + self.loss(y, present) > self.loss(y, ABSENT) else ABSENT

    def best_start(self, x: str, w: Any) -> tuple[tuple[int, int], float]:
        scores = w[features(x)].sum(axis=1) + w[-1]
        return (1, int(scores.argmax())), float(scores.max())

    def feature_names(self) -> list[str]:
        return [f"{letter} at {k + 1}" for k in range(LENGTH) for letter in LETTERS] + ["bias"]


def windows(x: str) -> list[str]:
    return [x[start : start + LENGTH] for start in range(len(x) - LENGTH + 1)]


def features(x: str) -> Any:
    """Return a row of indices for each start."""
    codes = np.array([LETTERS.index(letter) for letter in x])
    return np.lib.stride_tricks.sliding_window_view(codes, LENGTH) + len(LETTERS) * np.arange(
        LENGTH
    )
