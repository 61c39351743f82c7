"""Scoring a file for measures that need all its scores."""

from collections.abc import Iterator

import numpy as np

from svmstruct_py.compat import data
from svmstruct_py.compat.program import Call
from svmstruct_py.core.model import Model
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.problems.vector.problem import ScoringProblem


def write_scores(call: Call, model: Model) -> tuple[Floats, Indices, Floats]:
    """Write the predictions; return each line's label, qid and score."""
    problem, source = model.problem, Source(call.files[0])
    assert isinstance(problem, ScoringProblem)
    batches = [(np.zeros(0), np.zeros(0, np.int64), np.zeros(0))]

    def predictions(pool: Pool) -> Iterator[bytes]:
        for lines, labels in data.read_test(source, svmlight.read_batches(source)):
            scores = problem.values(lines.vectors, model.w, pool)
            batches.append((labels, lines.qids, scores))
            yield b"%.8f\n" * len(scores) % tuple(scores.tolist())

    with Pool() as pool:
        write_file(call.files[2], predictions(pool))
    labels, qids, scores = map(np.concatenate, zip(*batches, strict=True))
    return labels, qids, scores
