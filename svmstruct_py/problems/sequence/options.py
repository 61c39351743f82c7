"""The options of the sequence problem."""

from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.options import Option
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS, check_kernel_options
from svmstruct_py.features.scaling import SCALE
from svmstruct_py.problems.base import COST_MATRIX, MIN_COUNT, SUPPORT
from svmstruct_py.problems.sequence.layout import READABLE
from svmstruct_py.problems.sequence.word_vectors import MAX_WINDOW

READING = ("learn", "evaluate")
VECTOR_WINDOW, VECTOR_LENGTH = 1, 2.0

OPTIONS = (
    Option(
        "loss",
        "hamming",
        "Wrong tokens, or 1 for any.",
        choices=("hamming", "zero-one"),
        methods=("svm",),
    ),
    COST_MATRIX,
    Option("template", None, "CRF++ templates, in place of the built-in features.", path=True),
    Option(
        "vectors",
        None,
        "Word vectors as word2vec or GloVe text, to use beside the other features.",
        path=True,
        methods=("svm", "crf", "perceptron"),
    ),
    Option(
        "vector_window",
        None,
        f"Also use the vectors of this many tokens on each side (default {VECTOR_WINDOW}).",
        kind=int,
        minimum=0,
    ),
    Option(
        "vector_length",
        None,
        f"Scale the vectors to this typical length (default {VECTOR_LENGTH:g}).",
        kind=float,
    ),
    SCALE,
    MIN_COUNT,
    SUPPORT,
    Option(
        "transition_order",
        None,
        "How many earlier labels a label depends on (default 1).",
        kind=int,
        choices=(0, 1, 2, 3),
    ),
    Option("emission_order", 0, "1 also pairs each feature with two labels.", choices=(0, 1)),
    Option(
        "beam",
        0,
        "Keep this many states a token; 0 is exact.",
        minimum=0,
        commands=("learn", "classify"),
    ),
    Option(
        "ill_formed",
        False,
        "Let predicted chunk tags break their scheme.",
        commands=("learn", "classify"),
    ),
    Option(
        "text",
        False,
        "Take each line of TEST as raw text, and write its spans as JSON.",
        commands=("classify",),
    ),
    Option("format", None, "The file's format, if misjudged.", choices=READABLE, commands=READING),
    Option(
        "label_column",
        None,
        "The label's column or field, by name or from 0 (default: from the content).",
        commands=READING,
    ),
    Option(
        "input_columns",
        None,
        "The input columns or fields, with commas, the word first (default: from the content).",
        commands=READING,
    ),
    Option(
        "annotation",
        None,
        "partial: _ is an unknown tag, and A|B one of two. full: both are tags "
        "(default: from the content).",
        choices=("partial", "full"),
        commands=READING,
    ),
    Option("strict", False, "Count only well-formed chunks.", commands=("evaluate",)),
    *KERNEL_OPTIONS,
)


def check_options(settings: Mapping[str, Any]) -> None:
    check_kernel_options(settings)
    if settings["emission_order"] and settings["transition_order"] == 0:
        raise UsageError(Message("{emission_order:1} needs {transition_order:1} or more."))
    if settings["cost_matrix"] and settings["loss"] != "hamming":
        raise UsageError(
            Message("{cost_matrix} adds up over the tokens, so it needs {loss:hamming}.")
        )
    if (settings["vector_window"] or 0) > MAX_WINDOW:
        raise UsageError(Message("{vector_window} must be at most {}.", MAX_WINDOW))
    if (length := settings["vector_length"]) is not None and not 0 < length <= 1e6:
        raise UsageError(Message("{vector_length} must be above 0, and at most 1e6."))
