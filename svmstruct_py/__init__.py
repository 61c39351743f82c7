"""Structural SVMs: learn to predict sequences, classes, and outputs of your own.

The names in `__all__` are the public API. Every submodule but `estimators` is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from svmstruct_py.version import __version__

if TYPE_CHECKING:
    from svmstruct_py.certificate import Certificate, Iteration
    from svmstruct_py.data_formats.source import Source
    from svmstruct_py.errors import (
        ClusterError,
        Error,
        HookError,
        InputError,
        NotSeparableError,
        UsageError,
    )
    from svmstruct_py.inspection.export import named_weights
    from svmstruct_py.model import Model, load
    from svmstruct_py.objective import Violation
    from svmstruct_py.options import Option
    from svmstruct_py.problem import Constraint, Problem
    from svmstruct_py.training import learn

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
    "learn",
    "load",
    "named_weights",
]

# Searched in turn on first use, so that a small program imports only what it runs.
_MODULES = (
    "errors",
    "data_formats.source",
    "options",
    "certificate",
    "objective",
    "problem",
    "model",
    "training",
    "inspection.export",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
