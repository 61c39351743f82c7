"""Opening a model to look at it, even without the plug-in that it was learned with."""

import logging
from collections.abc import Mapping
from itertools import chain, tee
from typing import Any

from svmstruct_py import registry
from svmstruct_py.core.model import Model
from svmstruct_py.core.options import Option
from svmstruct_py.data_formats.errors import option
from svmstruct_py.data_formats.io.tsv import printable
from svmstruct_py.data_formats.models import crfsuite_model
from svmstruct_py.data_formats.models.model_file import read_contents
from svmstruct_py.data_formats.models.text_model import read_if_text_model
from svmstruct_py.plugins.problem import Problem
from svmstruct_py.storage.loading import from_blocks, from_text_model

log = logging.getLogger(__name__)


def open_model(path: str, problem: registry.ProblemSpec | None, /, **given: Any) -> Model:
    text, rest = read_if_text_model(path)
    if text:
        return from_text_model(text, path, problem, **given)
    first, second = tee(rest)  # The file may be a pipe.
    start = next(first, b"")
    is_ours = not start.startswith(crfsuite_model.MAGIC)
    document = read_contents(path, chain([start], first)).document if is_ours else {}
    name, settings = document.get("problem"), document.get("settings")
    is_plugin = document.get("builtin") is False
    if problem is None and is_plugin and isinstance(name, str) and isinstance(settings, dict):
        problem = _stand_in(name, settings)
        log.info(
            "The weights go by their indices. If the plug-in %s names them, give it as %s.",
            printable(name),
            option("problem"),
        )
    return from_blocks(second, path, problem, **given)


def _stand_in(title: str, saved: Mapping[str, Any]) -> registry.ProblemClass:
    class StandIn(Problem[Any, Any]):
        name = title
        options = tuple(map(Option, saved))

        def __init__(self, **settings: Any) -> None:
            self.settings = settings

        def set_state(self, state: Mapping[str, Any]) -> None:
            pass

    return StandIn
