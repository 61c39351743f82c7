"""What every command does with the library's messages."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from svmstruct_py.data_formats.errors import as_flag, spelling


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
        with spelling(as_flag):
            print(clear_line + prefix + record.getMessage(), file=sys.stderr, flush=True)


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
