"""Structural SVMs: learn to predict sequences, classes, and outputs of your own.

The names in `__all__` are the public API. So is `estimators`.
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
    from svmstruct_py.plugins.problem import Constraint, Problem
    from svmstruct_py.storage.loading import load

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
]

# Searched in turn on first use, so that a small program imports only what it runs.
_MODULES = (
    "core.errors",
    "data_formats.io.source",
    "core.options",
    "core.certificate",
    "core.objective",
    "plugins.problem",
    "core.model",
    "storage.loading",
    "api",
    "inspection.evaluating",
    "inspection.export",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
