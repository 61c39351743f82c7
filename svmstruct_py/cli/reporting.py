"""Messages on standard error, and exit statuses."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from svmstruct_py.errors import Error, UsageError


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
        click.echo(clear_line + prefix + record.getMessage(), err=True)


@contextmanager
def messages(quiet: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("svmstruct_py"), Messages()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def exit_statuses(context: click.Context) -> Iterator[None]:
    """Exit with 1 for bad input, 2 for bad usage, and 128 plus the number of a signal."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread:
        # As an exception, so that a half-written file is removed on the way out.
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except UsageError as error:
        raise click.UsageError(str(error), context) from None
    except Error as error:
        raise click.ClickException(str(error)) from None
    except MemoryError:
        raise click.ClickException("out of memory.") from None
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # Python would complain again when it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    finally:
        if in_main_thread:
            signal.signal(signal.SIGTERM, previous)
