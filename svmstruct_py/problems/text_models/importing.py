"""From the originals' text models to a built-in problem's settings, state and weights."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.statistics import Counts
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.models.text_model import TextModel
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.kernel import HIGHEST_DEGREE, Kernel

PROBLEMS = {
    "light": ("binary", "rank", "regression"),
    "multiclass": ("multiclass",),
    "hmm": ("sequence",),
}
KERNEL_NAMES = ("linear", "polynomial", "rbf", "sigmoid")
EVERY_ID = 2**63 - 1
TOO_LARGE = "The model may be damaged."

Translation = tuple[dict[str, Any], dict[str, Any], Floats]


@dataclass(eq=False, repr=False)
class HmmLayout:
    """SVM-hmm's indices: K unused, the transitions by order, and then F features for each code.

    Code 0 is unused, 1 to K are the tags, and the next K² are pairs of tags.
    """

    n_tags: int
    n_features: int
    transitions: int
    emissions: int

    @classmethod
    def of(cls, header: Mapping[str, float]) -> "HmmLayout":
        return cls(
            *(int(header[key]) for key in ("classes", "features", "transitions", "emissions"))
        )

    def n_codes(self, order: int) -> int:
        return sum(int(self.n_tags ** (m + 1)) for m in range(order + 1))

    @property
    def base(self) -> int:
        return self.n_codes(self.transitions) + 1

    @property
    def size(self) -> int:
        return self.base + self.n_features * (self.n_codes(self.emissions) + 1)


def kernel_of(header: Mapping[str, float]) -> Kernel | None:
    """Return None for the linear kernel."""
    if header["kernel"] == len(KERNEL_NAMES):
        raise InputError("kernel type 4 is code compiled into the original, which we cannot run.")
    name, degree = KERNEL_NAMES[int(header["kernel"])], int(header["d"])
    if name == "polynomial" and not 1 <= degree <= HIGHEST_DEGREE:
        raise InputError(f"the polynomial's degree must be 1 to {HIGHEST_DEGREE}, not {degree}.")
    gamma = header["g" if name == "rbf" else "s"]
    degree = min(max(degree, 1), HIGHEST_DEGREE)  # the other kernels ignore it
    return None if name == "linear" else Kernel(name, gamma, header["r"], degree)


def translate(text: TextModel, problem: str) -> Translation:
    kernel = kernel_of(text.header)
    if text.family == "hmm":
        if kernel:
            raise InputError("SVM-hmm decodes without its kernel, so this model has no meaning.")
        return _sequence(text)
    if text.family == "multiclass":
        return _multiclass(text, kernel)
    columns = np.zeros(len(text.coefficients), np.int64)
    # Of the programs that share this layout, only SVM-rank drops the ids above the header's.
    counted = int(text.header["highest"]) if problem == "rank" else EVERY_ID
    settings, state, table = _table(text.vectors, text.coefficients, columns, 1, kernel, counted)
    if problem == "binary":
        settings["bias"] = "free"
        state |= {"negative": "-1", "positive": "+1"}
    return settings, state, np.append(table, 0.0 - text.header["threshold"])


def _table(
    vectors: Vectors,
    coefficients: Floats,
    columns: Indices,
    width: int,
    kernel: Kernel | None,
    highest_counted_id: int,
) -> Translation:
    """Each vector, times its coefficient, adds to the scores of one column."""
    if kernel is None:
        lengths = np.diff(vectors.indptr)
        values = vectors.filled_values() * np.repeat(coefficients, lengths)
        features, table = _by_feature(vectors.ids, np.repeat(columns, lengths), values, width)
        return {}, features.get_state(), table
    if not len(vectors):
        vectors = Vectors(np.zeros(2, np.int64), vectors.ids, None)
    features = _features(vectors.ids)
    require_memory(len(vectors) * width, "the weights", TOO_LARGE)
    table = np.zeros((len(vectors), width))
    table[np.arange(len(columns)), columns] = coefficients
    arrays = zip(("indptr", "indices", "values"), features.rows(vectors).arrays(), strict=True)
    state = {f"support.{name}": array for name, array in arrays} | features.get_state()
    state |= {"kernel": asdict(kernel), "mixtures": None, "highest_counted_id": highest_counted_id}
    return {"kernel": kernel.name}, state, table.ravel()


def _features(ids: Indices) -> FeatureIds:
    ids = ids if len(ids) else np.ones(1, np.int64)
    return FeatureIds(Counts.of(ids).keys)


def _by_feature(
    ids: Indices, columns: Indices, values: Floats, width: int, spare: int = 0
) -> tuple[FeatureIds, Floats]:
    """The table is followed by `spare` zeros."""
    features = _features(ids)
    require_memory(len(features) * width, "the weights", TOO_LARGE)
    places = np.multiply(features.numbers(ids), width, dtype=np.int64)
    places += columns
    return features, np.asarray(np.bincount(places, values, len(features) * width + spare), float)


def _by_place(
    places: Indices, values: Floats, n_features: int, width: int, spare: int = 0
) -> tuple[FeatureIds, Floats]:
    """Undo a layout that has the features of each column together."""
    columns = places // n_features
    return _by_feature(places - columns * n_features + 1, columns, values, width, spare)


def _weights(text: TextModel, first: int, last: int) -> tuple[Indices, Floats]:
    """Return a linear model's entries from `first` to `last`, counted from `first`.

    Beyond Ψ there may be slack values.
    """
    ids, values = text.vectors.ids, text.vectors.filled_values()
    first, last = min(first, EVERY_ID), min(last, EVERY_ID)
    if len(text.coefficients) == 1:  # as the originals write it; a line's ids ascend
        span = slice(np.searchsorted(ids, first), np.searchsorted(ids, last, "right"))
        return ids[span] - first, values[span] * text.coefficients
    factors = np.repeat(text.coefficients, np.diff(text.vectors.indptr))
    kept = (ids >= first) & (ids <= last)
    return ids[kept] - first, values[kept] * factors[kept]


def _multiclass(text: TextModel, kernel: Kernel | None) -> Translation:
    n_classes, n_features = int(text.header["classes"]), max(int(text.header["features"]), 1)
    require_memory(n_classes**2, f"{n_classes:,} classes", TOO_LARGE)
    settings: dict[str, Any] = {}
    if kernel is None:
        places, values = _weights(text, 1, n_classes * n_features)
        features, w = _by_place(places, values, n_features, n_classes)
        state = features.get_state()
    else:
        assert text.qids is not None
        columns, vectors = text.qids - 1, text.vectors
        ids = vectors.ids - np.repeat(columns, np.diff(vectors.indptr)) * n_features
        if ((columns < 0) | (columns >= n_classes)).any() or ((ids < 1) | (ids > n_features)).any():
            raise InputError("the model is damaged: a vector does not lie in its qid's class.")
        shifted = Vectors(vectors.indptr, ids, vectors.values)
        settings, state, w = _table(
            shifted, text.coefficients, columns, n_classes, kernel, n_features
        )
    return settings, state | {"labels": list(range(1, n_classes + 1)), "costs": None}, w


def _sequence(text: TextModel) -> Translation:
    layout = HmmLayout.of(text.header)
    n, n_features = layout.n_tags, max(layout.n_features, 1)
    if layout.emissions > layout.transitions:
        raise InputError("the model is damaged: its emissions' order is above its transitions'.")
    require_memory(layout.base + n * n, "the transitions", TOO_LARGE)
    state: dict[str, Any] = {
        "layout": {"format": "svmhmm"},
        "labels": list(range(1, n + 1)),
        "scheme": None,
        "labels_in_inputs": [],
        "order": layout.transitions,
        "has_edges": bool(layout.emissions),
    }
    transitions = np.bincount(*_weights(text, n + 1, layout.base - 1), layout.base - 1 - n)
    tables, start = [], layout.base + layout.n_features + 1
    for order, part in enumerate(["nodes", "edges"][: layout.emissions + 1]):
        width, spare = n ** (order + 1), len(transitions) * (order == layout.emissions)
        places, values = _weights(text, start, start + width * layout.n_features - 1)
        features, table = _by_place(places, values, n_features, width, spare)
        state[f"{part}.ids"], start = features.ids, start + width * layout.n_features
        tables.append(table)
    w = np.concatenate(tables) if layout.emissions else tables[0]
    w[len(w) - len(transitions) :] = transitions
    return {"transition_order": layout.transitions, "emission_order": layout.emissions}, state, w
