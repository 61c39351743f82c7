"""svm_classify"""

from svmstruct_py.compat import classifier
from svmstruct_py.compat.program import Call, Flag, Program, whole
from svmstruct_py.cython_ext.text.format_numbers import format_reals
from svmstruct_py.cython_ext.text.scan_svmlight import Scanned


def format_both_classes(scores: list[float]) -> bytes:
    """The layout of -f 0: the likelier class first, each after its score."""
    forms = (b"%.8g:-1 %.8g:+1\n", b"%.8g:+1 %.8g:-1\n")
    return b"".join([forms[s > 0] % ((s, -s) if s > 0 else (-s, s)) for s in scores])


def classify(call: Call) -> None:
    text, score = classifier.open_model(call, "regression")
    call.say(f"Reading model...OK. ({len(text.coefficients)} support vectors read)")
    n = n_positives = n_predicted = hits = 0
    all_signs = True

    def predict(lines: Scanned, labels: list[float]) -> bytes:
        nonlocal n, n_positives, n_predicted, hits, all_signs
        scores = score(lines)
        of_positives = [s for y, s in zip(labels, scores, strict=True) if y > 0]
        n, n_positives = n + len(labels), n_positives + len(of_positives)
        n_predicted += len([s for s in scores if s > 0])
        hits += len([s for s in of_positives if s > 0])
        all_signs &= all(0.99 <= y * y < 1.99 for y in set(labels))
        return format_reals(scores) if call["-f"] else format_both_classes(scores)

    classifier.write_predictions(call, predict, text.version)
    correct = n - n_positives - n_predicted + 2 * hits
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
