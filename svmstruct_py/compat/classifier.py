"""What the five classifiers share. With a linear model, none of them imports NumPy."""

from collections.abc import Callable

from svmstruct_py.compat.program import VERBOSITY, Call, tuning
from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.numbering import Numbering
from svmstruct_py.cython_ext.text.scan_svmlight import Scanned, round_to_single
from svmstruct_py.data_formats.datasets.svmlight_scan import read_labels, scan
from svmstruct_py.data_formats.errors import blaming_file
from svmstruct_py.data_formats.io.output import check_writable, write_file
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.io.streams import display_name
from svmstruct_py.data_formats.models.text_model import LIGHT_TK, TextModel, read_if_text_model
from svmstruct_py.problems.text_models import linear

FILES = {"TEST": None, "MODEL": None, "PREDICTIONS": "svm_predictions"}
STRUCT_FLAGS = {"-v": VERBOSITY, **tuning("-y")}

# From lines to their scores, line after line.
Scorer = Callable[[Scanned], list[float]]


def read_model(call: Call, problem: str) -> TextModel:
    test, path, predictions = call.files
    check_writable(predictions, [test, path])
    if (text := read_if_text_model(path)[0]) is None:
        hint = "Check the order of the arguments. `svmstruct convert` rewrites a model of its own."
        raise InputError("this is not a text model.", display_name(path), hint=hint)
    with blaming_file(path):
        linear.check_problem(text, problem)
    return text


def linear_weights(call: Call, text: TextModel) -> tuple[list[Numbering], "memoryview[float]"]:
    with blaming_file(call.files[1]):
        return linear.weights(text)


def rows_of(lines: Scanned, features: Numbering) -> FeatureRows:
    return FeatureRows(*features.rows(lines.indptr, lines.ids, lines.values), len(features))


def open_model(call: Call, problem: str) -> tuple[TextModel, Scorer]:
    """The scores of SVM-light's layout are less its threshold."""
    text = read_model(call, problem)
    products = _with_kernel(call, text, problem) if text.header["kernel"] else _linear(call, text)
    if text.family != "light":
        return text, products
    intercept = 0.0 - text.header["threshold"]
    return text, lambda lines: [product + intercept for product in products(lines)]


def _linear(call: Call, text: TextModel) -> Scorer:
    (features,), w = linear_weights(call, text)
    width = linear.n_columns(text)
    return lambda lines: list(rows_of(lines, features).flat_scores(w, width))


def _with_kernel(call: Call, text: TextModel, problem: str) -> Scorer:
    from svmstruct_py.core.pool import Pool
    from svmstruct_py.data_formats.records import Vectors
    from svmstruct_py.problems.vector.problem import VectorProblem
    from svmstruct_py.storage.loading import from_text_model

    model = from_text_model(text, call.files[1], problem)

    def products(lines: Scanned) -> list[float]:
        assert isinstance(model.problem, VectorProblem)
        vectors = getattr(lines, "vectors", None) or Vectors.of(lines)
        with Pool() as pool, blaming_file(call.files[0]):
            return model.problem.scores(vectors, model.w, pool).ravel().tolist()

    return products


def read_test(source: Source, chunk: Chunk) -> tuple[Scanned, list[float]]:
    """Return the lines in single precision, and their labels. A missing one is 0."""
    lines = scan(source, chunk)
    round_to_single(lines.values)
    return lines, read_labels(source, lines, required=False)


def _read_trees(source: Source, chunk: Chunk) -> tuple[Scanned, list[float]]:
    from svmstruct_py.data_formats.datasets import forests, svmlight

    lines = forests.read_chunk(source, chunk)
    return lines, svmlight.read_grades(source, lines, required=False).tolist()  # type: ignore[return-value]


def write_predictions(
    call: Call, predict: Callable[[Scanned, list[float]], bytes], version: str = ""
) -> None:
    """`predict` is given each batch of lines, and their labels. `version` is the model's."""
    source, read = Source(call.files[0]), _read_trees if version == LIGHT_TK else read_test
    batches = (read(source, chunk) for chunk in source.chunks())
    write_file(call.files[2], (predict(lines, labels) for lines, labels in batches if labels))


def runtime_line(call: Call) -> str:
    return f"Runtime (without IO) in cpu-seconds: {call.seconds():.2f}"


def say_opening(call: Call, counts: str = "") -> None:
    reading = f"Reading test examples...{counts}done."
    call.say(
        "Reading model...done.", reading, "Classifying test examples...done", runtime_line(call)
    )


def say_losses(call: Call, total_loss: float, n_wrong: int, n_examples: int) -> None:
    n = max(n_examples, 1)
    call.say(
        f"Average loss on test set: {total_loss / n:.4f}",
        f"Zero/one-error on test set: {100 * n_wrong / n:.2f}% "
        f"({n_examples - n_wrong} correct, {n_wrong} incorrect, {n_examples} total)",
    )
