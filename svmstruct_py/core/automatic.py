"""Options that the data decides, unless they are given or C is a number."""

from collections.abc import Mapping, Sequence
from typing import Any

from svmstruct_py.core.options import Option

# Stands in a problem's settings until it has seen the data.
AUTO = "auto"


class Automatic(Option):
    """`default` holds under a numeric C, which means the objective on the numbers as given."""

    def convert(self, value: Any) -> Any:
        return AUTO if isinstance(value, str) and value == AUTO else super().convert(value)


def left_open(options: Sequence[Option], given: Mapping[str, Any], method: str) -> list[Option]:
    """Return the options that a run with no numeric C chooses."""
    return [
        option
        for option in options
        if isinstance(option, Automatic)
        and given.get(option.name) is None
        and method in (option.methods or [method])
    ]


def rounded(number: float) -> float:
    """A chosen number has three digits, so that its flag repeats it exactly."""
    return float(f"{number:.3g}")
