"""Errors as Click's messages and exit statuses."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from svmstruct_py.core.errors import Error, UsageError
from svmstruct_py.data_formats.errors import as_flag, spelling
from svmstruct_py.process import signal_statuses


@contextmanager
def exit_statuses(context: click.Context) -> Iterator[None]:
    """Exit with 1 for bad input, 2 for bad usage, and 128 plus the number of a signal."""
    with spelling(as_flag):
        try:
            with signal_statuses():
                yield
        except UsageError as error:
            raise click.UsageError(str(error), context) from None
        except Error as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("out of memory.") from None
