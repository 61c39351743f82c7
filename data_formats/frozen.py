"""Frozen dataclasses that cost little to define.

`dataclass(frozen=True)` compiles six methods for each class, which would be the largest part of
a program's imports. These classes share their methods instead.
"""

from dataclasses import MISSING, FrozenInstanceError, dataclass, fields
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:  # typing has it from Python 3.11

    def dataclass_transform(**_):
        return lambda decorator: decorator


Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True)
def frozen(cls: Class) -> Class:
    """As `dataclass(frozen=True)`, for a class with no `field(...)` and no `__post_init__`."""
    own = fields(dataclass(init=False, repr=False, eq=False)(cls))
    names = dict.fromkeys(each.name for each in own).keys()
    defaults = {each.name: each.default for each in own if each.default is not MISSING}

    def initialise(self: Any, /, *arguments: Any, **keywords: Any) -> None:
        given = dict(zip(names, arguments, strict=False), **keywords)
        values = defaults | given
        if len(given) != len(arguments) + len(keywords) or values.keys() != names:
            raise TypeError(f"{cls.__name__} takes each of these once: {', '.join(names)}")
        vars(self).update(values)

    def contents(self: Any) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in names)

    def equals(self: Any, other: Any) -> Any:
        return contents(self) == contents(other) if type(other) is type(self) else NotImplemented

    def show(self: Any) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__qualname__}({shown})"

    methods = {
        "__init__": initialise,
        "__eq__": equals,
        "__hash__": lambda self: hash(contents(self)),
        "__repr__": show,
        "__setattr__": _refuse,
        "__delattr__": _refuse,
    }
    for name, method in methods.items():
        setattr(cls, name, method)
    return cls


def _refuse(self: object, name: str, *_: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change field {name!r}")
