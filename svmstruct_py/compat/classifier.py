"""What the five classifiers share."""

from typing import Any

from svmstruct_py.compat.program import VERBOSITY, Call, tuning
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.model import Model
from svmstruct_py.data_formats.io.output import check_writable
from svmstruct_py.data_formats.io.streams import display_name
from svmstruct_py.data_formats.models.text_model import TextModel, read_if_text_model
from svmstruct_py.storage.loading import from_text_model

FILES = {"TEST": None, "MODEL": None, "PREDICTIONS": "svm_predictions"}
STRUCT_FLAGS = {"-v": VERBOSITY, **tuning("-y")}


def open_model(call: Call, problem: str, **settings: Any) -> tuple[TextModel, Model]:
    test, path, predictions = call.files
    check_writable(predictions, [test, path])
    if (text := read_if_text_model(path)[0]) is None:
        hint = "Check the order of the arguments. `svmstruct convert` rewrites a model of its own."
        raise InputError("this is not a text model.", display_name(path), hint=hint)
    return text, from_text_model(text, path, problem, **settings)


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
