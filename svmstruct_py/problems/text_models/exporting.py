"""Writing a model as the text of another program that can express it."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.model import Model
from svmstruct_py.core.sparse_vector import SparseVector, Weights, dense
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import Message, quote
from svmstruct_py.data_formats.models.text_model import (
    HIGHEST_ID,
    HMM,
    LIGHT_602,
    LIGHT_620,
    LIGHT_TK,
    MULTICLASS,
    TextModel,
    write_text_model,
)
from svmstruct_py.data_formats.records import Items, Vectors
from svmstruct_py.features.ids import LARGEST_VALUE
from svmstruct_py.features.kernels.kernel import ITEM_KERNELS, TREE, Kernel
from svmstruct_py.features.kernels.spaces import KernelSpace, Space
from svmstruct_py.problems.text_models.importing import KERNEL_NAMES
from svmstruct_py.problems.text_models.linear import EVERY_ID, HmmLayout

if TYPE_CHECKING:
    from svmstruct_py.problems.binary import BinaryProblem
    from svmstruct_py.problems.multiclass.problem import MulticlassProblem
    from svmstruct_py.problems.sequence import SequenceProblem
    from svmstruct_py.problems.vector.scoring import ScoringProblem

log = logging.getLogger(__name__)

LINEAR = {"kernel": 0, "d": 3, "g": 1, "s": 1, "r": 1}


def save_text_model(path: str, text: TextModel) -> None:
    ids = (vectors := Vectors.of(text.vectors)).ids
    if len(ids) and (ids.min() == 0 or ids.max() > HIGHEST_ID):
        log.warning("%s has ids outside 1 to %s, which only we can read.", path, f"{HIGHEST_ID:,}")
    if not (np.abs(vectors.filled_values()) <= LARGEST_VALUE).all():
        raise _inexpressible("a weight is beyond single precision")
    write_text_model(path, text)


def to_text_model(model: Model, n_features: int = 0) -> TextModel:
    """`n_features` is the highest id in training, if that is above the model's own."""
    w, kind = model.weights, model.batch.name if model.batch.is_builtin else None
    common = {"documents": model.certificate.constraints, "threshold": 0.0}
    if kind and getattr(model.problem, "schema", None):
        raise _inexpressible("the originals need numbered features, and this model is for a table")
    if model.training.get("method") == "generative" and kind != "binary":
        raise _inexpressible("the originals have no place for its prior probabilities")
    if any(key.endswith("units") for key in model.problem.get_state()):
        raise _inexpressible(
            "the originals cannot scale a kernel's inputs", Message("{scale:none}")
        )
    if kind and (name := model.problem.settings.get("kernel")) in ITEM_KERNELS:
        if name != TREE or kind not in ("binary", "rank", "regression"):
            raise _inexpressible(f"no original has a {name} kernel for the problem {kind}")
        return _trees(model.problem, dense(w), common)
    if kind in ("binary", "rank", "regression"):
        problem = cast("BinaryProblem | ScoringProblem[Any, Any]", model.problem)
        ids, space = problem.features.ids, problem.space
        header = common | _kernel_fields(space) | {"threshold": -problem.intercept(w)}
        header["highest"] = max(int(ids[-1]), n_features)
        if is_rank := problem.name == "rank":  # its header also says which unseen ids count
            header["highest"] = max(header["highest"], problem.highest_counted_id)
        if isinstance(space, KernelSpace):
            lines = w[:-1], problem.features.vectors(space.support.rows)
        else:
            lines = _single_vector(ids, w[:-1])
        return TextModel(LIGHT_620 if is_rank else LIGHT_602, header, *lines)
    if kind == "multiclass":
        return _multiclass(cast("MulticlassProblem", model.problem), w, common, n_features)
    if kind == "sequence":
        return _sequence(cast("SequenceProblem", model.problem), w, common, n_features)
    raise _inexpressible(f"none of the original programs has the problem {model.problem.name}")


def _kernel_fields(space: Space) -> dict[str, float]:
    return _fields_of(space.kernel) if isinstance(space, KernelSpace) else dict(LINEAR)


def _fields_of(kernel: Kernel) -> dict[str, float]:
    fields: dict[str, float] = {**LINEAR, "kernel": KERNEL_NAMES.index(kernel.name)}
    if kernel.name == "rbf":
        return fields | {"g": kernel.gamma}
    return fields | {"s": kernel.gamma, "r": kernel.coef0, "d": kernel.degree}


def _trees(problem: Any, w: Floats, common: Mapping[str, Any]) -> TextModel:
    from svmstruct_py.problems.text_models.trees import tree_fields

    kernel, support = problem.space.kernel, problem.space.support
    if kernel.fragments == "subtrees":
        raise _inexpressible("SVM-light-TK has no exact subtree kernel")
    header = {**common, **tree_fields(kernel, _fields_of(kernel.on_vectors))}
    header |= {"highest": support.highest_id, "threshold": -problem.intercept(w)}
    return TextModel(LIGHT_TK, header, w[:-1], Items.holding(support.texts))


def _multiclass(
    problem: "MulticlassProblem", w: Weights, common: Mapping[str, Any], n_features: int
) -> TextModel:
    if problem.bias:
        raise _inexpressible("SVM-multiclass has no bias", Message("{bias:none}"))
    n_classes, ids, space = _count(problem.labels), problem.features.ids, problem.space
    n_features = max(int(ids[-1]), n_features, problem.highest_counted_id)
    _check_ids(ids, n_classes * n_features)
    header = {**common, **_kernel_fields(space), "classes": n_classes, "features": n_features}
    header |= {"loss": problem.settings["loss"] == "squared", "highest": n_classes * n_features + 1}
    if not isinstance(space, KernelSpace):
        line = _single_vector(*_by_column(w, ids, n_features, 0))
        return TextModel(MULTICLASS, header, *line, np.zeros(1, np.int64))
    rows, columns = np.nonzero((w := dense(w)).reshape(-1, n_classes))
    vectors = problem.features.vectors(space.support.rows).take(rows)
    shifted = vectors.ids + np.repeat(columns, np.diff(vectors.indptr)) * n_features
    vectors = Vectors(vectors.indptr, shifted, vectors.values)
    return TextModel(MULTICLASS, header, w[w != 0], vectors, columns + 1)


def _sequence(
    problem: "SequenceProblem", w: Weights, common: Mapping[str, Any], n_features: int
) -> TextModel:
    if problem.layout.format != "svmhmm":
        raise _inexpressible("SVM-hmm needs numbered features, and this model makes its own")
    if isinstance(problem.space, KernelSpace):
        raise _inexpressible("SVM-hmm has no working kernels")
    if problem.encoder.marked:
        raise _inexpressible(
            "SVM-hmm has no bias, which centred features need", Message("{scale:none}")
        )
    encoder, n = problem.encoder, _count(problem.labels)
    tables = [
        part.get_state()["ids"] for part in (encoder.nodes, encoder.edges) if part is not None
    ]
    n_features = max(n_features, *(int(ids[-1]) for ids in tables))
    layout = HmmLayout(n, n_features, encoder.order, len(tables) - 1)
    parts, start = [], layout.base + n_features
    for ids, width in zip(tables, (n, n * n), strict=False):
        _check_ids(ids, layout.size)
        parts.append(_by_column(w[: len(ids) * width], ids, n_features, start))
        w, start = w[len(ids) * width :], start + width * n_features
    transitions = np.arange(len(w)) + n + 1, dense(w)
    indices, values = map(np.concatenate, zip(transitions, *parts, strict=True))
    header = {**common, **LINEAR, "highest": layout.size + 1, "features": n_features, "classes": n}
    header |= {"transitions": layout.transitions, "emissions": layout.emissions, "loss": 1}
    return TextModel(HMM, header, *_single_vector(indices, values))


def _single_vector(indices: Indices, values: Floats) -> tuple[Floats, Vectors]:
    """Return the coefficients and the vectors of a linear model's one line, less its zeros."""
    kept = values != 0
    return np.ones(1), Vectors(np.array([0, np.sum(kept)]), indices[kept], values[kept])


def _by_column(w: Weights, ids: Indices, n_features: int, start: int) -> tuple[Indices, Floats]:
    """Lay a table out with the features of each column together."""
    table, width = SparseVector.of(w), len(w) // len(ids)
    rows = table.places // width
    columns = table.places - rows * width
    # NumPy sorts small integers by radix.
    order = np.argsort(columns.astype(np.min_scalar_type(width)), kind="stable")
    return (ids.take(rows) + columns * n_features + start).take(order), table.values.take(order)


def _count(labels: Labels) -> int:
    for number, name in enumerate(labels.names, 1):
        if labels.key(name) != str(number):
            found = f"this model has {quote(str(name))} where they have {number}"
            raise _inexpressible(f"the originals' classes are 1, 2, 3 and so on, and {found}")
    return len(labels)


def _check_ids(ids: Indices, size: int) -> None:
    if ids[0] == 0 or size >= EVERY_ID:
        raise _inexpressible(
            "its weights are numbered from feature ids, which must be small and above 0"
        )


def _inexpressible(reason: str, remedy: Message | None = None) -> InputError:
    hint = Message("Learn with {}, or with a numeric {c}.", remedy) if remedy else ""
    return InputError(f"the model has no text form: {reason}.", hint=hint)
