"""Loading just enough of a model to predict with, and the rest when it is first needed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import chain

from svmstruct_py.core.certificate import Certificate
from svmstruct_py.core.errors import Error
from svmstruct_py.core.model import STATE, Model, is_sparse
from svmstruct_py.cython_ext.base.packing import scattered
from svmstruct_py.data_formats.io.streams import read_blocks
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.models.model_file import MAGIC, Contents, read_contents, seal_of
from svmstruct_py.serving.predictor import Predictor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from svmstruct_py.registry import ProblemSpec


def load(
    path: str | os.PathLike[str], problem: ProblemSpec | None = None, **settings: Any
) -> Model:
    """Read a model. Nothing in the file is run or imported, so a plug-in must be given again.

    `settings` override the options that the problem accepts after training, such as `beam`,
    and give a plug-in the files that it reads when it predicts.
    The text models of SVM-light and its relatives are read too, and CRFsuite's models.
    """
    path = os.fspath(path)
    start = next(rest := read_blocks(path), b"")
    if problem is None and not settings and start.startswith(MAGIC):
        return from_blocks(chain([start], rest), path)
    from svmstruct_py.storage import loading

    return loading.from_any_blocks(chain([start], rest), path, problem, **settings)


def from_blocks(blocks: Iterator[bytes], path: str) -> Model:
    """Read a model of a built-in problem, in our own format."""
    contents = read_contents(path, blocks)

    def whole() -> Model:
        from svmstruct_py.storage import loading

        return loading.from_contents(contents, path, None)

    try:
        document = contents.document
        training = stored.of_type(document["training"], dict)
        certificate = Certificate.from_json(document["certificate"])
        predictor = _predictor(contents)
    except (Error, MemoryError, *stored.FAULTS):  # it has no plan, or a fault that `whole` names
        return whole()
    return Model.deferred(predictor, certificate, training, whole)


def _predictor(contents: Contents) -> Predictor:
    document, size = contents.document, stored.whole(contents.document["size_psi"])
    if document["seal"] != seal_of(document, contents.arrays):
        raise ValueError("the model was edited, so its plan may no longer describe it")
    arrays = {name: array.flat() for name, array in contents.arrays.items()}
    state = document["state"] | {name.removeprefix(STATE): arrays[name] for name in arrays}
    w = places, _ = stored.weights(arrays, size)
    is_whole = not is_sparse(len(places), size)
    return Predictor(document["serving"], state, size, scattered(size, *w) if is_whole else w)
