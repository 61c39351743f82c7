"""svm_perf_classify"""

from bisect import bisect_left, bisect_right
from itertools import compress

from svmstruct_py.compat import classifier
from svmstruct_py.compat.program import Call, Program, tuning
from svmstruct_py.compat.struct.scoring import write_scores

# The comment on the vectors of a model for a quantification loss. Only those get the further lines
# of QuaPy's classifier, since other clients expect F1 in one line alone.
QUANTIFIER = b" quantifier"
FURTHER_LINES = {
    "Qb       ": "q",
    "Qb (Acc) ": "qacc",
    "Qb (F1)  ": "qf1",
    "Qb (GM)  ": "qgm",
    "NAE      ": "nae",
    "AE       ": "mae",
    "RAE      ": "mrae",
    "GM       ": "gm",
    "KLD       ": "kld",
    "NKLD       ": "nkld",
}


def classify(call: Call) -> None:
    text, score = classifier.open_model(call, "regression")
    labels, _, scores = write_scores(call, score)
    classifier.say_opening(call)
    if not any(labels):  # unlabelled
        return
    positives = sorted(compress(scores, [label > 0 for label in labels]))
    negatives = sorted(compress(scores, [label <= 0 for label in labels]))
    measures = _measures(positives, negatives)
    accuracy = measures["Accuracy"]
    classifier.say_losses(call, 100 - 100 * accuracy, int(accuracy < 1), 1)
    call.say(
        "NOTE: The average loss is the percentage of lines that are wrong. The zero/one",
        "      figure takes the whole file as one example.",
    )
    call.say(*(f"{name:9}: {100 * value:5.2f}" for name, value in measures.items()), level=0)
    if QUANTIFIER in text.comments:
        call.say(*_further_lines(positives, negatives), level=0)


def _further_lines(positives: list[float], negatives: list[float]) -> list[str]:
    from svmstruct_py.cython_ext.inference.vector.table_loss import Quantification

    counts = len(positives), len(negatives)
    errors = bisect_right(positives, 0), len(negatives) - bisect_right(negatives, 0)
    return [
        f"{title}: {100 - Quantification(*counts, name, 1).value(*errors):5.2f}"
        for title, name in FURTHER_LINES.items()
    ]


def _measures(positives: list[float], negatives: list[float]) -> dict[str, float]:
    """Each class's scores ascend. Ties put negatives first, and a share of nothing is 0."""
    n_positives, n_negatives = len(positives), len(negatives)
    hits, rejections = n_positives - bisect_right(positives, 0), bisect_right(negatives, 0)
    n_predicted = hits + n_negatives - rejections
    below = [bisect_left(negatives, score) for score in reversed(positives)]
    ranks = [k + n_negatives - count for k, count in enumerate(below, 1)]
    return {
        "Accuracy": (hits + rejections) / (n_positives + n_negatives),
        "Precision": hits / (n_predicted or 1),
        "Recall": hits / (n_positives or 1),
        "F1": 2 * hits / (n_predicted + n_positives or 1),
        "PRBEP": bisect_right(ranks, n_positives) / (n_positives or 1),
        "ROCArea": sum(below) / (n_positives * n_negatives or 1),
        "AvgPrec": sum(k / rank for k, rank in enumerate(ranks, 1)) / (n_positives or 1),
    }


svm_perf_classify = Program(
    classify,
    "Scores each line of TEST with a model from svm_perf_learn.",
    classifier.FILES,
    classifier.STRUCT_FLAGS | tuning("--d"),
)
