"""The library's errors, in the form that scikit-learn's users expect."""

from collections.abc import Iterator
from contextlib import contextmanager

from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.data_formats.errors import Message, as_keyword, option, spelling

RENAMED = {"c": "C", "max_iterations": "max_iter", "seed": "random_state"}


class DataError(InputError, ValueError):
    """scikit-learn takes bad data to be a ValueError."""


def as_parameter(name: str, value: str) -> str:
    return as_keyword(RENAMED.get(name, name), value)


@contextmanager
def naming_parameters() -> Iterator[None]:
    """Errors are shown after this has ended, so their words are settled here."""
    with spelling(as_parameter):
        try:
            yield
        except UsageError as error:
            raise UsageError(*map(_settled, error.args)) from None
        except InputError as error:
            message, hint = _settled(error.message), _settled(error.hint)
            raise DataError(message, error.path, error.line, hint) from None


def _settled(text: str | Message) -> str | Message:
    """Return the same words as a message whose `options` are the estimator's parameters."""
    if not isinstance(text, Message):
        return text
    return Message("{}", str(text), *(option(RENAMED.get(name, name)) for name in text.options))
