"""The library's errors and notices, in the form that scikit-learn's users expect."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.options import flag_of

RENAMED = {"-c": "C", "-e": "epsilon", "--max-iterations": "max_iter", "--seed": "random_state"}


class DataError(InputError, ValueError):
    """scikit-learn takes bad data to be a ValueError."""


@contextmanager
def naming_parameters(parameters: Iterable[str]) -> Iterator[None]:
    """Reword errors that name the command's flags."""
    names = {flag_of(name): name for name in parameters} | RENAMED

    def reword(text: str) -> str:
        return re.sub(r"(?<!\S)--?[a-z][-a-z0-9]*", lambda flag: names.get(flag[0], flag[0]), text)

    try:
        yield
    except UsageError as error:
        raise UsageError(reword(str(error))) from None
    except InputError as error:
        raise DataError(
            reword(str(error.message)), error.path, error.line, reword(str(error.hint))
        ) from None
