"""The options of the problem graph, and what their texts mean."""

import re
from dataclasses import replace

import numpy as np

from svmstruct_py.core.automatic import Automatic
from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.options import Option
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.resources.cost_matrix import LARGEST_COST
from svmstruct_py.features.scaling import SCALE
from svmstruct_py.problems.base import COST_MATRIX, MIN_COUNT, WITH_LOSS
from svmstruct_py.problems.vector.bias import BIAS_VALUE

READERS = ("learn", "classify")
OPTIONS = (
    Option(
        "edges", None, "The edges. Default: X.edges beside X.nodes.", path=True, commands=READERS
    ),
    Option("grid", None, "HxW: each graph is such a grid, row by row.", commands=READERS),
    Option(
        "direction",
        None,
        "Whether the order of an edge's nodes matters (default: as the labels show).",
        choices=("directed", "symmetric"),
    ),
    Option(
        "inference",
        None,
        "With cycles: a minimum cut, for two labels whose edges are kept attractive, or the LP "
        "relaxation (default: the cut where the data suits it).",
        choices=("cut", "lp"),
        methods=("svm",),
    ),
    Option(
        "class_weights",
        None,
        "The loss of a wrong node by its true label: balanced, or a list such as sky:1,car:5.",
        methods=WITH_LOSS,
    ),
    COST_MATRIX,
    Automatic(
        "bias", "none", "A constant feature on nodes and edges.", choices=("regularised", "none")
    ),
    replace(BIAS_VALUE, help="The value of that feature."),
    SCALE,
    MIN_COUNT,
)


def grid_shape(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*([1-9][0-9]{0,8})\s*[xX×,]\s*([1-9][0-9]{0,8})\s*", text)):
        raise UsageError(Message("{grid} must be rows x columns, such as 48x64, not {!r}.", text))
    return int(match[1]), int(match[2])


def class_weights(text: str, labels: Labels, counts: Indices) -> Floats:
    """Weights without names are in the order of the labels. A label that is not named has 1."""
    if text == "balanced":
        return np.asarray(counts.sum() / (len(labels) * counts))
    items = [item.rpartition(":") for item in text.split(",")]
    names, numbers = [name.strip() for name, *_ in items], [each.strip() for *_, each in items]
    if not all(NUMBER.fullmatch(each) and 0 <= float(each) <= LARGEST_COST for each in numbers):
        raise _refusal(f"must be balanced, or weights from 0 as in sky:1,car:5, not {text!r}")
    if not any(names):
        if len(numbers) != len(labels):
            raise _refusal(f"has {counted(len(numbers), 'weight')} for {len(labels)} labels")
        return np.array(numbers, float)
    if unseen := labels.unseen(names):
        raise _refusal(f"names {quote(unseen[0])}, which no node has")
    if len(set(codes := labels.encode(Coded.of(names)))) < len(names):
        raise _refusal("names a label twice")
    weights = np.ones(len(labels))
    weights[codes] = np.array(numbers, float)
    return weights


def _refusal(fault: str) -> UsageError:
    return UsageError(Message("{class_weights} {}.", fault))
