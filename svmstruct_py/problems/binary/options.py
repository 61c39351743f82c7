"""The options of the binary problem."""

from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.calibration import CALIBRATION_FOLDS
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.options import Option
from svmstruct_py.cython_ext.inference.vector.table_loss import QUANTIFYING
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.features.scaling import SCALE
from svmstruct_py.problems.base import MIN_COUNT
from svmstruct_py.problems.vector.bias import BIAS_VALUE, bias_value
from svmstruct_py.problems.vector.tables.options import FORMAT, TABLE_OPTIONS

AT_K = ("precision-at-k", "recall-at-k", "lift")
BY_SORTING = ("roc-area", "average-precision")
LOSSES: tuple[str, ...] = (
    "hinge",
    "error-rate",
    "zero-one",
    "f1",
    "f-beta",
    "prbep",
    *AT_K,
    *BY_SORTING,
)
LOSSES += QUANTIFYING
WITH_BETA = ("f-beta", "q", "qacc", "qf1", "qgm")
# Stands in a model's settings for a function given from Python.
OWN_LOSS = "own"
MEASURING, SVM = ("learn", "evaluate"), ("svm",)

OPTIONS = (
    Option(
        "loss", "hinge", "All but hinge are over the whole sample.", choices=LOSSES, methods=SVM
    ),
    Option(
        "beta",
        None,
        "Of f-beta: the weight of recall. Of the q losses: that of the count.",
        kind=float,
        commands=MEASURING,
    ),
    Option(
        "k",
        None,
        "Of precision-at-k, recall-at-k and lift: how many of the best scores count.",
        kind=int,
        minimum=1,
        commands=MEASURING,
    ),
    Option("cost_factor", 1.0, "Multiplies the positives' costs under the hinge loss.", minimum=0),
    Option("bias", "regularised", "The intercept.", choices=("regularised", "free", "none")),
    BIAS_VALUE,
    Option("positive", None, "The positive class (default: the later).", commands=MEASURING),
    Option(
        "unlabelled", None, "The label of lines that have none yet, for transduction.", methods=SVM
    ),
    Option(
        "positive_share",
        None,
        "Of the unlabelled lines (default: as among the others).",
        kind=float,
        minimum=0,
    ),
    CALIBRATION_FOLDS,
    FORMAT,
    *TABLE_OPTIONS,
    SCALE,
    MIN_COUNT,
    *KERNEL_OPTIONS,
)


def check_options(settings: Mapping[str, Any]) -> None:
    """Refuse what no command can use."""
    bias_value(settings)
    if settings["beta"] is not None and not 1e-6 <= settings["beta"] <= 1e6:
        raise UsageError(Message("{beta} must be between 1e-6 and 1e6."))
    if settings["loss"] != "hinge" and settings["bias"] == "free":
        raise UsageError(Message("{bias:free} needs {loss:hinge}."))
    if settings["loss"] != "hinge" and settings["unlabelled"] is not None:
        raise UsageError(Message("{unlabelled} needs {loss:hinge}."))
    share = settings["positive_share"]
    if share is not None and (settings["unlabelled"] is None or share > 1):
        raise UsageError(Message("{positive_share} needs {unlabelled}, and must be at most 1."))
    if settings["loss"] != "hinge" and settings["cost_factor"] != 1:
        raise UsageError(Message("{cost_factor} needs {loss:hinge}."))


def check_training_options(settings: Mapping[str, Any]) -> None:
    """`evaluate` takes --beta and --k whatever the loss, but training would ignore them."""
    if settings["loss"] == "f-beta" and settings["beta"] is None:
        raise UsageError(Message("{loss:f-beta} needs {beta}."))
    if settings["beta"] is not None and settings["loss"] not in WITH_BETA:
        owners = ", ".join(WITH_BETA[:-1]), WITH_BETA[-1]
        raise UsageError(Message("{beta} needs {loss:{}} or {}.", *owners))
    if settings["k"] is not None and settings["loss"] not in AT_K:
        raise UsageError(Message("{k} needs {loss:{}} or {}.", ", ".join(AT_K[:-1]), AT_K[-1]))


def depth(settings: Mapping[str, Any], n_positives: int, n_rows: int) -> int | None:
    """Return k for a sample, if the loss or the options give one."""
    defaults = dict(zip(AT_K, (n_positives // 2, 2 * n_positives, n_rows // 10), strict=True))
    k = settings["k"] or defaults.get(settings["loss"])
    return None if k is None else min(max(int(k), 1), n_rows)
