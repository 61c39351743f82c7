"""From the originals' text models to a built-in problem's settings, state and weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.models.text_model import LIGHT_TK, TextModel
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.kernel import HIGHEST_DEGREE, TREE, Kernel
from svmstruct_py.problems.text_models import linear

if TYPE_CHECKING:
    from svmstruct_py.features.kernels.trees import TreeKernel

KERNEL_NAMES = ("linear", "polynomial", "rbf", "sigmoid")

Translation = tuple[dict[str, Any], dict[str, Any], Floats]


def kernel_of(header: Mapping[str, float]) -> Kernel | None:
    """Return None for the linear kernel."""
    if header["kernel"] == len(KERNEL_NAMES):
        raise InputError(
            "kernel type 4 is code compiled into the original, which we cannot run.",
            hint="Give its matrix to `svmstruct learn --kernel precomputed`, "
            "or a Python function to svmstruct_py.learn(kernel=...).",
        )
    name, degree = KERNEL_NAMES[int(header["kernel"])], int(header["d"])
    if name == "polynomial" and not 1 <= degree <= HIGHEST_DEGREE:
        raise InputError(f"the polynomial's degree must be 1 to {HIGHEST_DEGREE}, not {degree}.")
    gamma = header["g" if name == "rbf" else "s"]
    degree = min(max(degree, 1), HIGHEST_DEGREE)  # the other kernels ignore it
    return None if name == "linear" else Kernel(name, gamma, header["r"], degree)


def tree_kernel_of(header: Mapping[str, Any]) -> "TreeKernel":
    from svmstruct_py.problems.text_models.trees import tree_kernel

    is_used = header["C"] != "T"
    return tree_kernel(header, kernel_of({**header, "kernel": header["S"]}) if is_used else None)


def translate(text: TextModel, problem: str) -> Translation:
    kernel = None if text.version == LIGHT_TK else kernel_of(text.header)
    if text.family == "hmm":
        return _sequence(text)
    if text.family == "multiclass":
        settings, state, w = _multiclass(text, kernel) if kernel else _linear(text)
        labels = list(range(1, int(text.header["classes"]) + 1))
        return settings, state | {"labels": labels, "costs": None}, w
    if text.version == LIGHT_TK:
        settings, state, table = _trees(text)
    else:
        settings, state, table = _light(text, kernel, problem) if kernel else _linear(text)
    if problem == "binary":
        settings["bias"] = "free"
        state |= {"negative": "-1", "positive": "+1"}
    return settings, state, np.append(table, 0.0 - text.header["threshold"])


def _linear(text: TextModel) -> Translation:
    (features,), w = linear.weights(text)
    return {}, {"ids": np.array(features.ids)}, np.asarray(w)


def _light(text: TextModel, kernel: Kernel, problem: str) -> Translation:
    # Of the programs that share this layout, only SVM-rank drops the ids above the header's.
    counted = int(text.header["highest"]) if problem == "rank" else linear.EVERY_ID
    columns = np.zeros(len(text.coefficients), np.int64)
    return _support(text, Vectors.of(text.vectors), columns, kernel, counted)


def _trees(text: TextModel) -> Translation:
    assert isinstance(text.vectors, Vectors)
    state: dict[str, Any] = {"kernel": tree_kernel_of(text.header).get_state(), "mixtures": None}
    state |= {"support.texts": text.vectors.tolist() or [""], "ids": np.ones(1, np.int64)}
    return {"kernel": TREE}, state, np.array(text.coefficients if len(text.vectors) else [0.0])


def _multiclass(text: TextModel, kernel: Kernel) -> Translation:
    assert text.qids is not None
    n_classes, n_features = linear.n_columns(text), max(int(text.header["features"]), 1)
    columns, vectors = np.asarray(text.qids) - 1, Vectors.of(text.vectors)
    ids = vectors.ids - np.repeat(columns, np.diff(vectors.indptr)) * n_features
    if ((columns < 0) | (columns >= n_classes)).any() or ((ids < 1) | (ids > n_features)).any():
        raise InputError("the model is damaged: a vector does not lie in its qid's class.")
    return _support(text, replace(vectors, ids=ids), columns, kernel, n_features)


def _support(
    text: TextModel, vectors: Vectors, columns: Indices, kernel: Kernel, highest_counted_id: int
) -> Translation:
    """Each vector's kernel values, times its coefficient, add to the scores of one column."""
    if not len(vectors):
        vectors = Vectors(np.zeros(2, np.int64), vectors.ids, None)
    features, width = FeatureIds(np.array(linear.ids_among(vectors.ids))), linear.n_columns(text)
    require_memory(len(vectors) * width, "the weights", linear.TOO_LARGE)
    table = np.zeros((len(vectors), width))
    table[np.arange(len(columns)), columns] = text.coefficients
    arrays = zip(("indptr", "indices", "values"), features.rows(vectors).arrays(), strict=True)
    state = {f"support.{name}": array for name, array in arrays} | features.get_state()
    state |= {
        "kernel": kernel.get_state(),
        "mixtures": None,
        "highest_counted_id": highest_counted_id,
    }
    return {"kernel": kernel.name}, state, table.ravel()


def _sequence(text: TextModel) -> Translation:
    layout, (tables, w) = linear.HmmLayout.of(text.header), linear.weights(text)
    state: dict[str, Any] = {
        "layout": {"format": "svmhmm"},
        "labels": list(range(1, layout.n_tags + 1)),
        "scheme": None,
        "labels_in_inputs": [],
        "order": layout.transitions,
        "has_edges": bool(layout.emissions),
    }
    for part, features in zip(("nodes", "edges"), tables, strict=False):
        state[f"{part}.ids"] = np.array(features.ids)
    settings = {"transition_order": layout.transitions, "emission_order": layout.emissions}
    return settings, state, np.asarray(w)
