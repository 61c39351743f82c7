"""svm_classify"""

from collections.abc import Iterator

import numpy as np

from svmstruct_py.compat import classifier, data
from svmstruct_py.compat.program import Call, Flag, Program, whole
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import format_scores
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.metrics.classes import count_labels
from svmstruct_py.problems.vector.problem import ScoringProblem


def format_both_classes(scores: Floats) -> bytes:
    """The layout of -f 0: the likelier class first, each after its score."""
    forms = ("%.8g:-1 %.8g:+1\n", "%.8g:+1 %.8g:-1\n")
    return "".join(
        [forms[s > 0] % ((s, -s) if s > 0 else (-s, s)) for s in scores.tolist()]
    ).encode()


def classify(call: Call) -> None:
    text, model = classifier.open_model(call, "regression")
    problem, source = model.problem, Source(call.files[0])
    assert isinstance(problem, ScoringProblem)
    call.say(f"Reading model...OK. ({len(text.coefficients)} support vectors read)")
    table = np.zeros((3, 2), np.int64)  # (true, predicted, both) by (negative, positive)
    all_signs = True

    def predictions(pool: Pool) -> Iterator[bytes]:
        nonlocal table, all_signs
        for lines, labels in data.read_test(source, svmlight.read_batches(source)):
            scores = problem.values(lines.vectors, model.w, pool)
            counts = count_labels(
                "-+", (labels > 0).astype(np.int32), (scores > 0).astype(np.int32)
            )
            table += counts.gold, counts.predicted, counts.correct
            all_signs &= bool(((labels**2 >= 0.99) & (labels**2 < 1.99)).all())
            yield format_scores(scores) if call["-f"] else format_both_classes(scores)

    with Pool() as pool:
        write_file(call.files[2], predictions(pool))
    (n, _, correct), (n_positives, n_predicted, hits) = table.sum(1).tolist(), table[:, 1].tolist()
    counters = "".join(f"{count}.." for count in range(100, n + 1, 100))
    call.say(f"Classifying test examples..{counters}done", classifier.runtime_line(call), level=2)
    if all_signs and n:
        precision, recall = percent(hits, n_predicted), percent(hits, n_positives)
        call.say(
            f"Accuracy on test set: {percent(correct, n)} "
            f"({correct} correct, {n - correct} incorrect, {n} total)",
            f"Precision/recall on test set: {precision}/{recall}",
        )


def percent(part: float, total: float) -> str:
    return f"{100 * part / total:.2f}%" if total else "-nan%"


svm_classify = Program(
    classify,
    "Scores each line of TEST with a model from svm_learn.",
    classifier.FILES,
    {
        "-v": Flag(whole, 2, "1 prints less, and 0 nothing"),
        "-f": Flag(whole, 1, "1 writes the score, and 0 both classes with theirs", (0, 1)),
    },
)
