"""Predictions that list several outputs for each input, best first."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.io.source import Source

# Outputs and their scores.
Scored = list[tuple[Any, float]]

# Above an output of several lines, or of any form. Both are comments in CoNLL-U.
HEADING = "# rank = %d\n# score = %.8g\n"

SCORE = rb"-?(?:inf|[0-9][-+.0-9e]*)"
RANK_LINE = re.compile(rb"# rank = ([0-9]+)")
SCORE_LINE = re.compile(rb"# score = " + SCORE)
FIRST_HEADING = re.compile(rb"^# rank = 1\n# score = ", re.MULTILINE)
PREFIXED = re.compile(rb"([0-9]+)\t" + SCORE + rb"\t(?=\()")


def best_columns(scores: Floats, k: int) -> Indices:
    """Return each row's k highest columns, best first. Ties keep their order."""
    if (n_columns := scores.shape[1]) <= k:
        return np.argsort(-scores, axis=1, kind="stable")
    least = np.partition(scores, n_columns - k, axis=1)[:, n_columns - k, None]
    rows, columns = np.nonzero(scores >= least)
    ordered = columns[np.lexsort((-scores[rows, columns], rows))]
    return ordered.take(np.searchsorted(rows, np.arange(len(scores)))[:, None] + np.arange(k))


def ranked(names: Sequence[Any], scores: Floats, k: int) -> list[Scored]:
    """Return each row's k best labels, given the scores of all."""
    order = best_columns(scores, k)
    rows = zip(order.tolist(), np.take_along_axis(scores, order, axis=1).tolist(), strict=True)
    return [[(names[code], score) for code, score in zip(*row, strict=True)] for row in rows]


def format_prefixed(trees: Scored) -> bytes:
    lines = (f"{rank}\t{score:.8g}\t{tree}\n" for rank, (tree, score) in enumerate(trees, 1))
    return "".join(lines).encode()


def format_pairs(labels: Scored) -> str:
    return " ".join(f"{label} {score:.8g}" for label, score in labels)


def format_columns(labels: Scored) -> str:
    """The best label, and then label/score, as probabilities are written."""
    return f"{labels[0][0]} {format_slashed(labels)}"


def format_slashed(labels: Scored) -> str:
    return " ".join(f"{label}/{score:.6f}" for label, score in labels)


def has_headings(source: Source) -> bool:
    return bool(FIRST_HEADING.search(_start(source)))


def best_under_headings(source: Source) -> Source:
    """Return the file with all but the outputs of rank 1 blanked, so line numbers still hold."""

    def blocks() -> Iterator[bytes]:
        is_best = True
        for chunk in source.chunks():
            lines = chunk.text.split(b"\n")
            for at, line in enumerate(lines):
                if rank := RANK_LINE.fullmatch(line):
                    is_best = rank[1] == b"1"
                if rank or not is_best or SCORE_LINE.fullmatch(line):
                    lines[at] = b""
            yield b"\n".join(lines)

    return Source._of_blocks(source.path, blocks()) if has_headings(source) else source


def best_of_prefixed(source: Source) -> Source:
    """As `best_under_headings`, for trees."""

    def kept(line: bytes) -> bytes:
        if not (prefix := PREFIXED.match(line)):
            return line
        return line[prefix.end() :] if prefix[1] == b"1" else b""

    if not PREFIXED.match(_start(source)):
        return source
    blocks = (b"\n".join(map(kept, chunk.text.split(b"\n"))) for chunk in source.chunks())
    return Source._of_blocks(source.path, blocks)


def _start(source: Source) -> bytes:
    text = b""
    for chunk in source.preview():
        if len(text := text + chunk.text) > 4096:
            break
    return text
