"""The errors that a user can cause and put right."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from svmstruct_py.data_formats.io.tsv import printable

# From an option's name, and a value or "", to the way that a front's users write them.
Spelling = Callable[[str, str], str]


def as_keyword(name: str, value: str) -> str:
    if name == "encoding" and value:
        return f"Source(path, encoding={value!r})"
    is_plain = value.lstrip("-").replace(".", "", 1).isdigit()
    return f"{name}={value if is_plain else repr(value)}" if value else name


def as_flag(name: str, value: str = "") -> str:
    flag = {"c": "-c", "epsilon": "-e"}.get(name) or "--" + name.replace("_", "-")
    return f"{flag} {value}" if value else flag


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_keyword)


@contextmanager
def spelling(style: Spelling) -> Iterator[None]:
    """Choose how the messages that are shown meanwhile write their options."""
    token = _spelling.set(style)
    try:
        yield
    finally:
        _spelling.reset(token)


class Message:
    """A sentence about options, for an error, a hint or the log.

    In the template, a named field is an option, with any value after the colon. The other fields
    take `values`: Message("{kernel:{}} needs {low_rank}.", "rbf") is "--kernel rbf needs
    --low-rank." in the shell, and "kernel='rbf' needs low_rank." in Python.
    """

    def __init__(self, template: str, *values: object) -> None:
        self.template, self.values = template, values

    @property
    def options(self) -> list[str]:
        from string import Formatter  # slow to import

        fields = (field for _, field, _, _ in Formatter().parse(self.template))
        own = [field for field in fields if field and field.isidentifier()]
        return own + [name for each in self.values for name in _options_of(each)]

    def __str__(self) -> str:
        return self.template.format(*self.values, **{name: _Named(name) for name in self.options})


class _Named:
    def __init__(self, name: str) -> None:
        self.name = name

    def __format__(self, value: str) -> str:
        return _spelling.get()(self.name, value)


def option(name: str, value: object = "") -> Message:
    """Return the mention of an option whose name is not known until the program runs."""
    return Message(f"{{{name}:{{}}}}", value) if name.isidentifier() else Message("{}", name)


def _options_of(part: object) -> list[str]:
    return part.options if isinstance(part, Message) else []


class Error(Exception):
    """The base of every error that this package raises on purpose."""

    @property
    def options(self) -> list[str]:
        """The names of the options that it mentions. The first is the one that it is about."""
        return list(dict.fromkeys(name for part in self.args for name in _options_of(part)))


class InputError(Error):
    """A file or an example is wrong. The text says where, what was found, and what to do."""

    def __init__(
        self,
        message: str | Message,
        path: str | None = None,
        line: int | None = None,
        hint: str | Message = "",
    ) -> None:
        super().__init__(message, path, line, hint)
        self.message = message
        self.path = path
        self.line = line
        self.hint = hint

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        text = f"{place}: {self.message}" if place else str(self.message)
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
    return f'"{printable(short)}"'


def quote_some(texts: Sequence[str]) -> str:
    """Show the first few of a list."""
    return ", ".join(map(quote, texts[:5])) + ", ..." * (len(texts) > 5)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
