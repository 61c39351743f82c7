"""Scoring a file for measures that need all its scores."""

from array import array

from svmstruct_py.compat import classifier
from svmstruct_py.compat.program import Call
from svmstruct_py.cython_ext.text.scan_svmlight import Scanned


def write_scores(
    call: Call, score: classifier.Scorer
) -> tuple["array[float]", "array[int]", "array[float]"]:
    """Write the predictions; return each line's label, qid and score."""
    all_labels, qids, all_scores = array("d"), array("q"), array("d")

    def predict(lines: Scanned, labels: list[float]) -> bytes:
        all_labels.fromlist(labels)
        qids.frombytes(lines.qids.tobytes())
        all_scores.fromlist(scores := score(lines))
        return b"%.8f\n" * len(scores) % tuple(scores)

    classifier.write_predictions(call, predict)
    return all_labels, qids, all_scores
