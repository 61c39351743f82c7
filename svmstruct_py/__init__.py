"""Structural SVMs: learn to predict sequences, classes, and outputs of your own.

The names in `__all__` are the public API. Every submodule is private.
"""

from svmstruct_py.certificate import Certificate, Iteration
from svmstruct_py.data_formats.source import Source
from svmstruct_py.errors import Error, HookError, InputError, NotSeparableError, UsageError
from svmstruct_py.model import Model, load
from svmstruct_py.objective import Violation
from svmstruct_py.options import Option
from svmstruct_py.problem import Constraint, Problem
from svmstruct_py.training import learn
from svmstruct_py.version import __version__

__all__ = [
    "Certificate",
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
]
