"""Structural SVMs: learn to predict sequences, classes, and outputs of your own.

The names in `__all__` are the public API. So are `estimators` and `crfsuite`.
The interfaces in `core` and `cython_ext.api` may change between releases. The rest is private.
"""

from __future__ import annotations

from importlib import import_module

from svmstruct_py.core.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from svmstruct_py.api import learn
    from svmstruct_py.core.certificate import Certificate, Iteration
    from svmstruct_py.core.errors import (
        ClusterError,
        Error,
        HookError,
        InputError,
        NotSeparableError,
        UsageError,
    )
    from svmstruct_py.core.model import Model
    from svmstruct_py.core.objective import Violation
    from svmstruct_py.core.options import Option
    from svmstruct_py.data_formats.io.source import Source
    from svmstruct_py.inspection.evaluating import evaluate
    from svmstruct_py.inspection.export import named_weights
    from svmstruct_py.inspection.shrinking import shrink
    from svmstruct_py.plugins.problem import Constraint, Problem
    from svmstruct_py.storage.deferring import load

__all__ = [
    "Certificate",
    "ClusterError",
    "Constraint",
    "Error",
    "HookError",
    "InputError",
    "Iteration",
    "Model",
    "NotSeparableError",
    "Option",
    "Problem",
    "Source",
    "UsageError",
    "Violation",
    "__version__",
    "evaluate",
    "learn",
    "load",
    "named_weights",
    "shrink",
]

# Each is imported on first use, so that a small program imports only what it runs.
_MODULES = {
    "Certificate": "core.certificate",
    "Constraint": "plugins.problem",
    "Iteration": "core.certificate",
    "Model": "core.model",
    "Option": "core.options",
    "Problem": "plugins.problem",
    "Source": "data_formats.io.source",
    "Violation": "core.objective",
    "evaluate": "inspection.evaluating",
    "learn": "api",
    "load": "storage.deferring",
    "named_weights": "inspection.export",
    "shrink": "inspection.shrinking",
}


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'core.errors')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
