"""The options of the cluster problem."""

from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.options import Option
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.features.scaling import SCALE
from svmstruct_py.problems.base import MIN_COUNT

# Each search's losses, the default first.
LOSSES = {"lp": ("pairwise",), "greedy": ("pairwise", "muc"), "tree": ("links",)}

OPTIONS = (
    Option(
        "search",
        None,
        "Default: tree for mentions; for pair features, lp if they are few and else greedy.",
        choices=tuple(LOSSES),
        commands=("learn", "classify"),
    ),
    Option(
        "loss",
        None,
        "Wrong pairs, 1 - F1 of MUC (greedy), or wrong links (tree). Default: the search's own.",
        choices=("pairwise", "muc", "links"),
        methods=("svm",),
    ),
    SCALE,
    MIN_COUNT,
)


def check_options(settings: Mapping[str, Any]) -> None:
    search, loss = settings["search"], settings["loss"]
    if search and loss and loss not in LOSSES[search]:
        fitting = " or ".join(name for name in LOSSES if loss in LOSSES[name])
        raise UsageError(Message("{loss:{}} needs {search:{}}.", loss, fitting))
