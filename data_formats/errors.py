"""The errors that a user can cause and put right."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class Error(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(Error):
    """A file or an example is wrong. The text says where, what was found, and what to do."""

    def __init__(
        self, message: str, path: str | None = None, line: int | None = None, hint: str = ""
    ) -> None:
        super().__init__(message, path, line, hint)
        self.message = message
        self.path = path
        self.line = line
        self.hint = hint

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        text = f"{place}: {self.message}" if place else self.message
        return f"{text}\n{self.hint}" if self.hint else text


@contextmanager
def blaming_file(path: str | None) -> Iterator[None]:
    """Name this file in an input error that names none."""
    try:
        yield
    except InputError as error:
        error.path = error.path or path
        raise


def quote(text: str) -> str:
    """Show a piece of a user's file: short, and with control characters spelled out."""
    short = text if len(text) <= 40 else text[:37] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in short) + '"'


def quote_some(texts: Sequence[str]) -> str:
    """Show the first few of a list."""
    return ", ".join(map(quote, texts[:5])) + ", ..." * (len(texts) > 5)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
