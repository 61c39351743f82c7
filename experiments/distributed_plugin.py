"""A plug-in whose search is slow Python: Viterbi over the OCR letters, in plain loops."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from svmstruct_py import Problem, Source

N_LABELS, N_PIXELS = 26, 129
TRANSITIONS = N_LABELS * N_PIXELS
Word = Sequence[Sequence[int]]
Letters = Sequence[int]


class Handwriting(Problem[Word, Letters]):
    size_psi = TRANSITIONS + N_LABELS**2

    def read_examples(self, source: Source) -> Iterator[tuple[Word, Letters]]:
        rows = (line.split() for _, line in source.lines() if line.strip())
        for _, group in groupby(rows, key=lambda row: row[1]):
            word = list(group)
            pixels = [[int(field.partition(":")[0]) for field in row[2:]] for row in word]
            yield pixels, [int(row[0]) - 1 for row in word]

    def psi(self, x: Word, y: Letters) -> dict[int, float]:
        counts = defaultdict[int, float](float)
        for pixels, label in zip(x, y, strict=True):
            for pixel in pixels:
                counts[label * N_PIXELS + pixel] += 1
        for before, label in pairwise(y):
            counts[TRANSITIONS + before * N_LABELS + label] += 1
        return counts

    def loss(self, y: Letters, candidate: Letters) -> float:
        return float(sum(a != b for a, b in zip(y, candidate, strict=True)))

    def classify(self, x: Word, w: Any) -> Letters:
        return self.find_most_violated_constraint(x, [-1] * len(x), w)

    def find_most_violated_constraint(self, x: Word, y: Letters, w: Any) -> Letters:
        labels = range(N_LABELS)
        paths: list[tuple[float, list[int]]] = [(0.0, [])]
        for pixels, truth in zip(x, y, strict=True):
            following = []
            for label in labels:
                own = (label != truth) + sum(w[label * N_PIXELS + pixel] for pixel in pixels)
                score, path = max(
                    (score + (w[TRANSITIONS + path[-1] * N_LABELS + label] if path else 0), path)
                    for score, path in paths
                )
                following.append((score + own, [*path, label]))
            paths = following
        return max(paths)[1]
