"""Writing a model as the text of another program that can express it."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import blaming_file, quote
from svmstruct_py.data_formats.output import check_writable, write_file
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.data_formats.text_model import (
    HIGHEST_ID,
    HMM,
    LIGHT_602,
    LIGHT_620,
    MULTICLASS,
    TextModel,
    read_if_text_model,
    single_vector,
    write_text_model,
)
from svmstruct_py.errors import InputError, UsageError
from svmstruct_py.features.ids import LARGEST_VALUE
from svmstruct_py.importing import EVERY_ID, KERNEL_NAMES, HmmLayout
from svmstruct_py.kernels.spaces import KernelSpace, Space
from svmstruct_py.labels import Labels
from svmstruct_py.model import Model, from_blocks, from_text_model
from svmstruct_py.problems.align import AlignProblem
from svmstruct_py.problems.align.matrix import ncbi_text
from svmstruct_py.problems.binary import BinaryProblem
from svmstruct_py.problems.classifier import Classifier
from svmstruct_py.problems.multiclass import MulticlassProblem
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.problems.vectors import ScoringProblem, VectorProblem

log = logging.getLogger(__name__)

VERSIONS = {"V6.02": LIGHT_602, "V6.20": LIGHT_620}
LINEAR = {"kernel": 0, "d": 3, "g": 1, "s": 1, "r": 1}


def convert(path: str, output: str, to: str | None, problem: str | None) -> None:
    """`to` is svmstruct, text, V6.02, V6.20 or ncbi; by default, whichever kind the file is not."""
    check_writable(output, [path])
    text, blocks = read_if_text_model(path)
    model = from_text_model(text, path, problem) if text else from_blocks(blocks, path, problem)
    if to == "svmstruct" or (text and to is None):
        model.save(output)
        return
    if isinstance(model.problem, AlignProblem):
        if to in VERSIONS:
            raise _not_light(to)
        with blaming_file(path):
            matrix = ncbi_text(model.problem.aligner, model.w)
        write_file(output, matrix)
        return
    if to == "ncbi":
        raise UsageError(f"--to ncbi is for align, and the model is for {model.problem.name}.")
    with blaming_file(path):
        text = text or to_text_model(model)
    ignores_unseen = (
        isinstance(model.problem, VectorProblem) and model.problem.highest_counted_id < 0
    )
    if ignores_unseen and KERNEL_NAMES[int(text.header["kernel"])] == "rbf":
        log.warning(
            "as text, features unseen in training lengthen RBF's distances, and so change scores."
        )
    if to in VERSIONS:
        if text.family != "light":
            raise _not_light(to)
        text = replace(text, version=VERSIONS[to])
    classes = model.problem.classes if isinstance(model.problem, BinaryProblem) else None
    if classes and classes.positive is not None and classes.labels.key(classes.positive) != "1":
        log.warning(
            "the text keeps no labels: a score above 0 means %s.", quote(str(classes.positive))
        )
    save_text_model(output, text)


def save_text_model(path: str, text: TextModel) -> None:
    ids = text.vectors.ids
    if len(ids) and (ids.min() == 0 or ids.max() > HIGHEST_ID):
        log.warning("%s has ids outside 1 to %s, which only we can read.", path, f"{HIGHEST_ID:,}")
    if not (np.abs(text.vectors.filled_values()) <= LARGEST_VALUE).all():
        raise _inexpressible("a weight is beyond single precision")
    write_text_model(path, text)


def to_text_model(model: Model, n_features: int = 0) -> TextModel:
    """`n_features` is the highest id in training, if that is above the model's own."""
    problem, w = model.problem, model.w
    common = {"documents": model.certificate.constraints, "threshold": 0.0}
    if isinstance(problem, Classifier) and problem.attributes:
        raise _inexpressible("the originals need numbered features, and this model has categories")
    if model.training.get("method") == "generative" and not isinstance(problem, BinaryProblem):
        raise _inexpressible("the originals have no place for its prior probabilities")
    if isinstance(problem, BinaryProblem | ScoringProblem):
        ids, space = problem.features.ids, problem.space
        header = common | _kernel_fields(space) | {"threshold": -problem.intercept(w)}
        header["highest"] = max(int(ids[-1]), n_features)
        if is_rank := problem.name == "rank":  # its header also says which unseen ids count
            header["highest"] = max(header["highest"], problem.highest_counted_id)
        if isinstance(space, KernelSpace):
            lines = w[:-1], problem.features.vectors(space.support.rows)
        else:
            lines = single_vector(ids, w[:-1])
        return TextModel(LIGHT_620 if is_rank else LIGHT_602, header, *lines)
    if isinstance(problem, MulticlassProblem):
        return _multiclass(problem, w, common, n_features)
    if isinstance(problem, SequenceProblem):
        return _sequence(problem, w, common, n_features)
    raise _inexpressible(f"none of the original programs has the problem {problem.name}")


def _kernel_fields(space: Space) -> dict[str, float]:
    if not isinstance(space, KernelSpace):
        return dict(LINEAR)
    kernel = space.kernel
    fields: dict[str, float] = {**LINEAR, "kernel": KERNEL_NAMES.index(kernel.name)}
    if kernel.name == "rbf":
        return fields | {"g": kernel.gamma}
    return fields | {"s": kernel.gamma, "r": kernel.coef0, "d": kernel.degree}


def _multiclass(
    problem: MulticlassProblem, w: Floats, common: Mapping[str, Any], n_features: int
) -> TextModel:
    n_classes, ids, space = _count(problem.labels), problem.features.ids, problem.space
    n_features = max(int(ids[-1]), n_features, problem.highest_counted_id)
    _check_ids(ids, n_classes * n_features)
    header = {**common, **_kernel_fields(space), "classes": n_classes, "features": n_features}
    header |= {"loss": problem.settings["loss"] == "squared", "highest": n_classes * n_features + 1}
    if not isinstance(space, KernelSpace):
        line = single_vector(*_by_column(w, ids, n_features, 0))
        return TextModel(MULTICLASS, header, *line, np.zeros(1, np.int64))
    rows, columns = np.nonzero(w.reshape(-1, n_classes))
    vectors = problem.features.vectors(space.support.rows).take(rows)
    shifted = vectors.ids + np.repeat(columns, np.diff(vectors.indptr)) * n_features
    vectors = Vectors(vectors.indptr, shifted, vectors.values)
    return TextModel(MULTICLASS, header, w[w != 0], vectors, columns + 1)


def _sequence(
    problem: SequenceProblem, w: Floats, common: Mapping[str, Any], n_features: int
) -> TextModel:
    if problem.layout.format != "svmhmm":
        raise _inexpressible("SVM-hmm needs numbered features, and this model makes its own")
    if isinstance(problem.space, KernelSpace):
        raise _inexpressible("SVM-hmm has no working kernels")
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
    indices, values = map(np.concatenate, zip((np.arange(len(w)) + n + 1, w), *parts, strict=True))
    header = {**common, **LINEAR, "highest": layout.size + 1, "features": n_features, "classes": n}
    header |= {"transitions": layout.transitions, "emissions": layout.emissions, "loss": 1}
    return TextModel(HMM, header, *single_vector(indices, values))


def _by_column(w: Floats, ids: Indices, n_features: int, start: int) -> tuple[Indices, Floats]:
    """Lay a table out with the features of each column together."""
    table = w.reshape(len(ids), -1)
    rows, columns = np.nonzero(table)
    order = np.argsort(columns.astype(np.min_scalar_type(table.shape[1])), kind="stable")
    rows, columns = rows[order], columns[order]
    return start + columns * n_features + ids[rows], table[rows, columns]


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


def _not_light(version: str) -> UsageError:
    return UsageError(
        f"{version} is a version of SVM-light, and this is not its model. Use --to text."
    )


def _inexpressible(reason: str) -> InputError:
    return InputError(f"the model has no text form: {reason}.")
