"""The options of the parse problem."""

from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.options import Option
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS, check_kernel_options
from svmstruct_py.problems.base import MIN_COUNT, SUPPORT

OPTIONS = (
    Option(
        "loss",
        "brackets",
        "Wrong plus missed brackets, 1 - F1, or 1 for any.",
        choices=("brackets", "f1", "zero-one"),
        methods=("svm",),
    ),
    Option(
        "features", None, "Rules alone, or spans too (the default).", choices=("rules", "spans")
    ),
    Option("template", None, "Span templates, in place of the built-in ones.", path=True),
    MIN_COUNT,
    SUPPORT,
    Option("horizontal", 1, "How many children a binarised rule remembers.", minimum=0),
    Option("parent_annotation", False, "Tell phrases apart by their parents."),
    Option("retag", False, "Let a word take any tag that it had in training."),
    Option(
        "max_length",
        100,
        "Longer sentences are not learned from, and get the fallback tree.",
        minimum=1,
        commands=("learn", "classify"),
    ),
    Option(
        "tag_column",
        None,
        "Of a CoNLL file, from 0 (default: the last with the model's tags).",
        kind=int,
        minimum=1,
        commands=("classify",),
    ),
    Option(
        "up_to",
        None,
        "Score only sentences this short.",
        kind=int,
        minimum=1,
        commands=("evaluate",),
    ),
    *KERNEL_OPTIONS,
)


def check_options(settings: Mapping[str, Any]) -> None:
    check_kernel_options(settings)
    has_kernel = settings["kernel"] != "linear"
    if has_kernel and not settings["low_rank"]:
        raise UsageError(Message("a kernel on spans needs {low_rank}."))
    if settings["features"] == "rules" and (has_kernel or settings["template"]):
        raise UsageError(Message("{features:rules} has no spans for {template} or {kernel}."))
