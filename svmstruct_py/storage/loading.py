"""From a model file, ours or an original's, to a model."""

import os
from collections.abc import Container, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core.certificate import Certificate
from svmstruct_py.core.errors import Error, InputError, Message, UsageError, option
from svmstruct_py.core.model import STATE, Model
from svmstruct_py.core.options import from_stored
from svmstruct_py.core.problem import BatchProblem, is_builtin
from svmstruct_py.core.sparse_vector import SparseVector
from svmstruct_py.data_formats.errors import blaming_file
from svmstruct_py.data_formats.io.streams import read_blocks
from svmstruct_py.data_formats.models import crfsuite_model, stored
from svmstruct_py.data_formats.models.model_file import Contents, read_contents
from svmstruct_py.data_formats.models.text_model import TextModel, read_if_text_model
from svmstruct_py.features.kernels.kernel import FUNCTION
from svmstruct_py.problems.text_models import importing, linear


def load(
    path: str | os.PathLike[str], problem: registry.ProblemSpec | None = None, **settings: Any
) -> Model:
    """As the public `load`, for a caller that needs the whole model at once."""
    return from_any_blocks(read_blocks(path := os.fspath(path)), path, problem, **settings)


def from_any_blocks(
    blocks: Iterator[bytes], path: str, problem: registry.ProblemSpec | None, /, **settings: Any
) -> Model:
    text, blocks = read_if_text_model(path, blocks)
    if text:
        return from_text_model(text, path, problem, **settings)
    return from_blocks(blocks, path, problem, **settings)


def from_blocks(
    blocks: Iterator[bytes], path: str, problem: registry.ProblemSpec | None, /, **settings: Any
) -> Model:
    """Read a model that is not text from a file that is already open."""
    blocks = chain([start := next(blocks, b"")], blocks)
    if start.startswith(crfsuite_model.MAGIC):
        return _from_crfsuite(b"".join(blocks), path, problem, settings)
    return from_contents(read_contents(path, blocks), path, problem, **settings)


def _from_crfsuite(
    data: bytes, path: str, problem: registry.ProblemSpec | None, settings: dict[str, Any]
) -> Model:
    from svmstruct_py.problems.text_models.crfsuite import PROBLEM, as_model

    _check_overrides(_problem_of(path, PROBLEM, True, problem), settings)
    with blaming_file(path):
        return as_model(crfsuite_model.read_crfsuite_model(data, path), settings)


def from_contents(
    contents: Contents, path: str, problem: registry.ProblemSpec | None, /, **settings: Any
) -> Model:
    document = contents.document
    try:
        problem_class = _problem_of(path, document["problem"], document["builtin"], problem)
        saved = from_stored(problem_class.options, stored.of_type(document["settings"], dict))
        # A kernel that is a function is not stored, and so is given again.
        is_again = callable(settings.get("kernel")) and saved.get("kernel") == FUNCTION
        _check_overrides(problem_class, settings.keys() - ({"kernel"} if is_again else set()))
        if gone := sorted(set(saved) - {option.name for option in problem_class.options}):
            raise InputError(
                Message("the model has {}, which its problem lacks.", option(gone[0])), path
            )
        if document["builtin"]:
            _check_settings(problem_class, saved)
        instance = registry.create(problem_class, saved | settings)
        with blaming_file(path):
            return _restore(instance, document, contents.numpy_arrays())
    except Error:
        raise
    except stored.FAULTS as error:
        raise InputError(f"the model is damaged: {error}.", path) from None


def from_text_model(
    text: TextModel, path: str, problem: registry.ProblemSpec | None, /, **settings: Any
) -> Model:
    """SVM-light's layout does not name its problem, which is binary unless another is given."""
    problem_class = registry.find_problem(problem or linear.PROBLEMS[text.family][0])
    with blaming_file(path):
        linear.check_problem(text, problem_class.name, is_builtin(problem_class))
        _check_overrides(problem_class, settings)
        saved, state, w = importing.translate(text, problem_class.name)
    instance = registry.create(problem_class, saved | settings)
    instance.size_psi = len(w)
    instance.set_state(state)
    return Model(instance, w, Certificate.absent(), {"converted_from": text.version})


def _check_overrides(problem: registry.ProblemClass, settings: Container[str]) -> None:
    for each in problem.options:
        if each.path and not is_builtin(problem):
            continue
        if each.name in settings and list(each.commands) == ["learn"]:
            raise UsageError(Message("{} is fixed when the model is learned.", each.mention))


def _check_settings(problem: registry.ProblemClass, saved: dict[str, Any]) -> None:
    """A fault in these is the file's, and no misuse of an option."""
    try:
        problem(**saved)
    except UsageError as error:
        raise ValueError(str(error).removesuffix(".")) from None


def _restore(problem: BatchProblem, document: dict[str, Any], arrays: Mapping[str, Any]) -> Model:
    size = stored.whole(document["size_psi"])
    w = SparseVector(size, *map(np.asarray, stored.weights(arrays, size)))
    problem.size_psi = size
    state = document["state"] | {
        name.removeprefix(STATE): arrays[name] for name in arrays if name.startswith(STATE)
    }
    problem.set_state(state)
    certificate = Certificate.from_json(document["certificate"])
    parts = {k: Certificate.from_json(part) for k, part in document["certificates"].items()}
    training = stored.of_type(document["training"], dict)
    return Model(problem, w, certificate, training, certificates=parts)


def _problem_of(
    path: str, name: str, builtin: bool, given: registry.ProblemSpec | None
) -> registry.ProblemClass:
    if given is None:
        if not builtin:
            raise UsageError(
                Message(
                    "{} was learned with the plug-in {}. A model never loads code, "
                    "so give the plug-in again with {problem}.",
                    path,
                    name,
                )
            )
        if name not in registry.PROBLEMS:
            hint = "Upgrade svmstruct-py."
            raise InputError(f"this release has no problem named {name!r}.", path, hint=hint)
        given = name
    found = registry.find_problem(given)
    if (found.name, is_builtin(found)) != (name, builtin):
        kind = "built-in problem" if builtin else "plug-in"
        raise InputError(f"the model is for the {kind} {name}, not for {found.name}.", path)
    return found
