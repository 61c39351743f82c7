"""The originals' rules for a command line, which no parsing library follows.

Options come first, and each takes one separate value. Only an option's first letter
counts, the last occurrence wins, and numbers are read as C's atof and atol read them.
"""

from __future__ import annotations

import math
import re
import sys
import time
from collections import namedtuple
from collections.abc import Callable, Collection, Mapping, Sequence

from svmstruct_py.core.errors import Error, UsageError
from svmstruct_py.core.pool import sized_for
from svmstruct_py.core.version import __version__
from svmstruct_py.data_formats.errors import as_flag, spelling
from svmstruct_py.data_formats.io.contents import Content, spare
from svmstruct_py.data_formats.io.output import in_place, is_stamped
from svmstruct_py.data_formats.io.source import any_bytes
from svmstruct_py.process import signal_statuses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


REAL = r"\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|nan)"
# The originals write over anything, and scripts use their scratch files again. These are no loss.
SCRATCH = (Content.PREDICTIONS, Content.TEXT)


def real(text: str) -> float:
    match = re.match(REAL, text, re.IGNORECASE | re.ASCII)
    return float(match[0]) if match else 0.0


def whole(text: str) -> int:
    match = re.match(r"\s*[-+]?\d{1,30}", text, re.ASCII)
    return int(match[0]) if match else 0


class Flag:
    """A flag with no help only tunes the original's solver: any value is accepted, and unused."""

    def __init__(
        self,
        read: Callable[[str], Any] = str,
        default: Any = None,
        help: str = "",
        choices: Collection[Any] = (),
        low: float = -math.inf,
        high: float = sys.float_info.max,
    ) -> None:
        self.read, self.default, self.help = read, default, help
        self.choices, self.low, self.high = choices, low, high


def tuning(*flags: str) -> dict[str, Flag]:
    return dict.fromkeys(flags, Flag())


class Call(dict[str, "Any"]):
    """The flags' values, the flags that were `given`, and the files, with their defaults."""

    given: set[str]
    files: list[str]
    started: float

    def seconds(self) -> float:
        """Return the processor time so far, on all threads."""
        return time.process_time() - self.started

    def say(self, *lines: str, level: int = 1) -> None:
        if self["-v"] >= level:
            print(*lines, sep="\n", flush=True)


class Program(namedtuple("Program", "run purpose files flags")):
    """`files` maps each positional argument to its default. The flag "--" takes any long one."""

    run: Callable[[Call], None]
    purpose: str
    files: Mapping[str, str | None]
    flags: Mapping[str, Flag]

    def main(self, name: str, arguments: Sequence[str] | None) -> int:
        with spelling(as_flag):
            return self._main(name, arguments)

    def _main(self, name: str, arguments: Sequence[str] | None) -> int:
        try:
            with signal_statuses():
                call = self._parse(list(sys.argv[1:] if arguments is None else arguments))
                if call is None:
                    print(self._help(name), flush=True)
                else:
                    self._spare_files(call)
                    with in_place(), any_bytes(), sized_for(call.files[0]):
                        self.run(call)
        except UsageError as error:
            print(f"{self._usage(name)}\nTry '{name} -?'.\n\nError: {error}", file=sys.stderr)
            return 2
        except (Error, MemoryError) as error:
            print(
                f"Error: {error if isinstance(error, Error) else 'out of memory.'}", file=sys.stderr
            )
            return 1
        return 0

    def _spare_files(self, call: Call) -> None:
        """The last file is the output. Where -a and -l take text, they name files of numbers."""
        *inputs, output = call.files
        # An output that is also an input has a message of its own.
        if output not in inputs and not is_stamped(output):
            spare(output, (*SCRATCH, Content.MODEL) if len(inputs) == 1 else SCRATCH)
        for key in sorted(call.given & {"-a", "-l"}):
            if isinstance(call[key], str) and call[key] not in call.files:
                spare(call[key], SCRATCH)

    def _parse(self, arguments: list[str]) -> Call | None:
        """Return None if help is asked for."""
        call = Call({key: flag.default for key, flag in self.flags.items()})
        call.given, call.started = set(), time.process_time()
        while arguments and arguments[0].startswith("-") and arguments[0] != "-":
            option = arguments.pop(0)
            key = option[: 3 if option.startswith("--") else 2]
            if key == "-?" or option == "--help" or (key == "-h" and key not in self.flags):
                return None
            if key not in self.flags and not (key.startswith("--") and "--" in self.flags):
                raise UsageError(f"there is no option {option}.")
            if not arguments:
                raise UsageError(f"{option} needs a value.")
            call[key] = self.flags.get(key, Flag()).read(arguments.pop(0))
            call.given.add(key)
        for key in sorted(call.given & set(self.flags)):
            _check(key, self.flags[key], call[key])
        defaults = list(self.files.items())[len(arguments) :]
        if missing := [file for file, default in defaults if default is None]:
            raise UsageError(f"the argument {missing[0]} is missing.")
        call.files = arguments[: len(self.files)] + [str(default) for _, default in defaults]
        return call

    def _usage(self, name: str) -> str:
        files = (f"[{file}]" if default else file for file, default in self.files.items())
        return f"Usage: {name} [options] {' '.join(files)}"

    def _help(self, name: str) -> str:
        lines = [self._usage(name), "", f"{self.purpose} Part of svmstruct-py {__version__}."]
        lines += [
            f"{file} is {default} by default." for file, default in self.files.items() if default
        ]
        lines.append("")
        for key, flag in self.flags.items():
            if flag.help:
                default = "" if flag.default is None else f" (default {flag.default})"
                lines.append(f"  {key:<4} {flag.help}{default}")
        if unused := [key for key, flag in self.flags.items() if not flag.help and key != "--"]:
            lines += ["", f"Accepted, and not needed by this solver: {' '.join(unused)}"]
        return "\n".join(lines)


def _check(key: str, flag: Flag, value: Any) -> None:
    if flag.choices and value not in flag.choices:
        raise UsageError(f"{key} must be one of {', '.join(map(str, flag.choices))}, not {value}.")
    if (not isinstance(value, str) and not flag.low <= value <= flag.high) or value == -math.inf:
        low = [f"at least {flag.low:g}"] * (flag.low > -math.inf)
        high = [f"at most {flag.high:g}"] * (flag.high < sys.float_info.max)
        raise UsageError(f"{key} must be {' and '.join(low + high) or 'finite'}, not {value:g}.")


VERBOSITY = Flag(whole, 1, "0 prints no summary")
