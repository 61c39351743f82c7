"""svm_multiclass_classify"""

import math

from svmstruct_py.compat import classifier
from svmstruct_py.compat.program import Call, Program
from svmstruct_py.cython_ext.text.scan_svmlight import Scanned

# A label's class is its whole part, once this is added.
CLASS_MARGIN = 0.1


def classify(call: Call) -> None:
    text, score = classifier.open_model(call, "multiclass")
    width = int(text.header["classes"])
    form = b"%d" + b" %f" * width + b"\n"
    n, n_wrong, squared_errors, has_labels = 0, 0, 0.0, False

    def predict(lines: Scanned, labels: list[float]) -> bytes:
        nonlocal n, n_wrong, squared_errors, has_labels
        n, has_labels, predictions = n + len(labels), has_labels or any(labels), []
        all_scores = score(lines)
        for row, label in enumerate(labels):
            scores = all_scores[row * width : (row + 1) * width]
            found = scores.index(max(scores)) + 1
            if error := found - math.floor(label + CLASS_MARGIN):
                n_wrong, squared_errors = n_wrong + 1, squared_errors + error**2
            predictions.append(form % (found, *scores))
        return b"".join(predictions)

    classifier.write_predictions(call, predict)
    classifier.say_opening(call, f" ({n} examples) ")
    if has_labels:
        loss = squared_errors if text.header["loss"] == 1 else 100 * n_wrong
        classifier.say_losses(call, loss, n_wrong, n)


svm_multiclass_classify = Program(
    classify,
    "Writes each line's class, and then all the classes' scores.",
    classifier.FILES,
    classifier.STRUCT_FLAGS,
)
