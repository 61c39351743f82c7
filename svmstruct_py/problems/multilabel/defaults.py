"""What the data decides: the loss, the rows' length and the strength of the default C."""

from typing import Any

import numpy as np

from svmstruct_py.core.automatic import AUTO
from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.statistics import Fitting, Mean, View
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.columns import Columns
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.spaces import weighty
from svmstruct_py.problems.base import require_plain_rule
from svmstruct_py.problems.multilabel.pairs import MANY_LABELS

STRENGTH = 3.0
# That of the squared hinge is the root of features over examples, within these limits.
SQUARED_STRENGTHS = 0.25, 1.0
UNEVEN = 0.2


def choose_loss(settings: dict[str, Any], n_labels: int, rule: Violation) -> None:
    """Most of many labels are rare, and the hinge ranks those badly."""
    if settings["loss"] == AUTO:
        is_plain = rule == Violation() and settings["pairs"] in (None, "none")
        has_rows = settings["kernel"] == "linear" or settings["low_rank"]
        is_squared = n_labels > MANY_LABELS and is_plain and has_rows
        settings["loss"] = "squared-hinge" if is_squared else "hamming"
    if settings["loss"] == "squared-hinge":
        require_plain_rule(rule, Message("{loss:squared-hinge}"))


def choose_unit_length(settings: dict[str, Any], vectors: View[Vectors]) -> Fitting[None]:
    """Long texts would outweigh the rest. A length needs columns that have one unit."""
    is_open = settings["scale"] == AUTO and settings["kernel"] == "linear"
    if not is_open or settings["loss"] != "squared-hinge":
        return
    ids = yield from FeatureIds.learn(vectors)

    def rows(data: TrainingData) -> FeatureRows:
        return weighty(ids.rows(vectors(data)), data.examples.costs)

    columns: Columns = yield lambda data: Columns.of(rows(data))
    scaling = columns.scaling(centred=True)
    is_mixed = scaling is not None and (scaling.centres.any() or np.ptp(scaling.units))
    if not (columns.is_dense or is_mixed) and (yield from are_uneven(rows)):
        settings["scale"] = "unit"


def strength(loss: str, n_features: int, n_examples: int) -> float:
    if loss != "squared-hinge":
        return STRENGTH
    return float(np.clip(np.sqrt(n_features / n_examples), *SQUARED_STRENGTHS))


def are_uneven(rows: View[FeatureRows]) -> Fitting[bool]:
    mean = (yield lambda data: Mean.of(rows(data).squared_norms())).value
    deviation = yield lambda data: Mean.of(np.abs(rows(data).squared_norms() - mean))
    return bool(deviation.value > UNEVEN * mean)
