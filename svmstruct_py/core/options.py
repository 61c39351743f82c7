"""How a problem declares its options."""

import math
import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NoReturn

from svmstruct_py.core.errors import HookError, Message, UsageError, option

KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclass(frozen=True)
class Option:
    """A setting of a problem: `max_length` is `--max-length` in the shell.

    `kind` is int, float, str or bool; by default it is the type of `default`, or str.
    `path` marks the name of an input file, which no command will then overwrite.
    `commands` names the subcommands that accept it. The value given to `learn` is
    stored in the model, and stays in force unless a later command overrides it.
    Of a path the model stores only that there was one, and any command accepts it again.
    `methods` names the only methods that can use a value other than the default.
    """

    name: str
    default: Any = None
    help: str = ""
    _: KW_ONLY
    kind: type | None = None
    choices: Sequence[Any] = ()
    minimum: float | None = None
    path: bool = False
    commands: Sequence[str] = ("learn",)
    methods: Sequence[str] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def mention(self) -> Message:
        return option(self.name)

    @property
    def value_type(self) -> type:
        return self.kind or (str if self.default is None else type(self.default))

    def convert(self, value: Any) -> Any:
        """Return `value`, which may be text from the shell, as this option's kind."""
        if value is None:
            return self.default
        if isinstance(value, UnstoredPath):
            return value
        try:
            converted = _as_kind(self.value_type, value)
        except (TypeError, ValueError):
            wanted = KIND_NAMES.get(self.value_type, "an int, float, str or bool")
            raise self._refusal(wanted, repr(value)) from None
        if self.choices and converted not in self.choices:
            choices = ", ".join(map(str, self.choices))
            raise self._refusal(f"one of {choices}", repr(value))
        if self.minimum is not None and converted < self.minimum:
            raise self._refusal(f"at least {self.minimum:g}", str(value))
        return converted

    def _refusal(self, wanted: str, found: str) -> UsageError:
        return UsageError(Message("{} must be {}, not {}.", self.mention, wanted, found))


@dataclass(eq=False, repr=False)
class UnstoredPath:
    """A loaded model's value of an option that named a file. Any use as a path is an error."""

    mention: Message

    def __fspath__(self, *_: object) -> NoReturn:
        raise HookError(
            Message(
                "the plug-in needs the file of {0}, and a model holds no path. "
                "Give {0} FILE again, or keep what the file holds in get_state.",
                self.mention,
            )
        )

    __str__ = __add__ = __radd__ = __fspath__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(str, name):
            raise AttributeError(name)
        self.__fspath__()


def without_paths(options: Sequence[Option], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings as a model stores them: True for a file, unless it is the default."""
    return dict(settings) | {
        option.name: None if settings[option.name] in (option.default, None, "") else True
        for option in options
        if option.path
    }


def from_stored(options: Sequence[Option], saved: Mapping[str, Any]) -> dict[str, Any]:
    unstored = (option for option in options if option.path and saved.get(option.name) is True)
    return dict(saved) | {option.name: UnstoredPath(option.mention) for option in unstored}


def resolve(options: Sequence[Option], given: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """Return every option's value: the given one, checked, or else its default."""
    declared = {each.name: each for each in options}
    for name in given:
        if name not in declared:
            raise UsageError(Message("the problem {} has no option {}.", owner, option(name)))
    return {name: option.convert(given.get(name)) for name, option in declared.items()}


def _as_kind(kind: type, value: Any) -> Any:
    if kind is str:
        return str(value) if isinstance(value, int) else os.fspath(value)
    if kind is int:
        return int(value) if isinstance(value, str) else operator.index(value)
    if kind is float and math.isfinite(float(value)):
        return float(value)
    if kind is bool and value in (True, False):
        return bool(value)
    raise TypeError
