"""Rewriting a model file in another format."""

import logging

from svmstruct_py.core.errors import UsageError
from svmstruct_py.data_formats.errors import blaming_file, quote
from svmstruct_py.data_formats.io.contents import Content
from svmstruct_py.data_formats.io.output import check_writable, write_file
from svmstruct_py.data_formats.models.text_model import (
    LIGHT_602,
    LIGHT_620,
    LIGHT_TK,
    read_if_text_model,
)
from svmstruct_py.problems.align import AlignProblem
from svmstruct_py.problems.align.matrix import ncbi_text
from svmstruct_py.problems.binary import BinaryProblem
from svmstruct_py.problems.text_models.exporting import save_text_model, to_text_model
from svmstruct_py.problems.text_models.importing import KERNEL_NAMES
from svmstruct_py.problems.vector.problem import VectorProblem
from svmstruct_py.storage.loading import from_blocks, from_text_model

log = logging.getLogger(__name__)

VERSIONS = {"V6.02": LIGHT_602, "V6.20": LIGHT_620}


def convert(path: str, output: str, to: str | None, problem: str | None) -> None:
    """`to` is svmstruct, text, V6.02, V6.20 or ncbi; by default, whichever kind the file is not."""
    check_writable(output, [path], [Content.MODEL, Content.MATRIX])
    text, blocks = read_if_text_model(path)
    model = from_text_model(text, path, problem) if text else from_blocks(blocks, path, problem)
    is_crfsuite = model.training.get("converted_from") == "CRFsuite"
    if to == "svmstruct" or ((text or is_crfsuite) and to is None):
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
    if ignores_unseen and text.header["kernel"] == KERNEL_NAMES.index("rbf"):
        log.warning(
            "as text, features unseen in training lengthen RBF's distances, and so change scores."
        )
    if to in VERSIONS:
        if text.family != "light" or text.version == LIGHT_TK:
            raise _not_light(to)
        text = text._replace(version=VERSIONS[to])
    classes = model.problem.classes if isinstance(model.problem, BinaryProblem) else None
    if classes and classes.positive is not None and classes.labels.key(classes.positive) != "1":
        log.warning(
            "the text keeps no labels: a score above 0 means %s.", quote(str(classes.positive))
        )
    save_text_model(output, text)


def _not_light(version: str) -> UsageError:
    return UsageError(
        f"{version} is a version of SVM-light, and this is not its model. Use --to text."
    )
