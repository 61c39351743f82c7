"""The errors that this package raises on purpose."""

from svmstruct_py.data_formats.errors import Error, InputError, Message, option

__all__ = [
    "ClusterError",
    "Error",
    "HookError",
    "InputError",
    "Message",
    "NotSeparableError",
    "UsageError",
    "option",
]


class UsageError(Error, ValueError):
    """An option is wrong, or does not go with another."""


class ClusterError(Error):
    """A Dask cluster cannot be reached, or cannot do the work."""


class HookError(Error):
    """A plug-in lacks a hook, or a hook broke its contract. The text names the hook."""


class NotSeparableError(Error):
    """The hard margin was asked for, and no weights were found that meet it."""
