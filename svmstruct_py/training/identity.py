"""What a checkpoint must share with the run that resumes it.

Checkpoints store these keys and digests, so a change here needs a migration.
"""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from svmstruct_py.core.objective import Scale
from svmstruct_py.core.options import Option
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.data_formats.io.paths import is_pattern, list_files
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.io.streams import read_blocks

SCALE, STATE = "another loss or Ψ", "other features or labels"
DEEPEST = 50


def digest_of_data(data: Any) -> str:
    """A file's digest is that of its content, however it is named or compressed.

    Call it before a `Source` is read, since a pipe can be read only once.
    """
    if not isinstance(data, Source):
        return _digest(_spelled(data))
    if is_pattern(data.path):
        return _digest(_digest(_content(path)).encode() for path in list_files(data.path))
    if _is_lasting(data.path):
        return _digest(_content(data.path))
    return _digest(chunk.text for chunk in data.preview())


def of_options(options: Iterable[Option], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Defaults are left out, so a new option changes nothing."""
    identity = {}
    for option in options:
        if (value := settings[option.name]) == option.default:
            continue
        if not option.path:
            identity[option.flag] = value
        elif _is_lasting(value):
            identity[f"another {option.flag} file"] = _digest(_content(value))
    return identity


def of_problem(problem: BatchProblem, scale: Scale) -> dict[str, Any]:
    """For a problem that is set up."""
    options = (o for o in problem.options if o.name not in problem.outside_objective)
    identity = {"--problem": problem.name} | of_options(options, problem.settings)
    state = {k: v for k, v in problem.get_state().items() if k not in problem.outside_objective}
    if problem.is_builtin:
        state = {k: v for k, v in state.items() if v is not None}
    identity[STATE] = _digest(_spelled([int(problem.size_psi), state]))
    # A plug-in's code may be mended between two runs, but must still measure as it did.
    identity[SCALE] = [f"{scale.loss:.5g}", f"{scale.squared_norm:.5g}"]
    return identity


def _is_lasting(path: str) -> bool:
    is_there = path != "-" and not path.startswith("/dev/") and os.path.exists(path)
    return is_there and (os.path.isdir(path) or stat.S_ISREG(os.stat(path).st_mode))


def _content(path: str) -> Iterator[bytes]:
    if not os.path.isdir(path):
        yield from read_blocks(path)
        return
    for name in sorted(os.listdir(path)):
        if not name.startswith(".") and _is_lasting(inner := os.path.join(path, name)):
            yield _digest(_content(inner)).encode()


def _spelled(value: Any, depth: int = 0) -> Iterator[bytes]:
    """Yield bytes that are the same for equal values, in any process."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype.kind}{value.shape}".encode()
        yield value.astype(value.dtype.newbyteorder("<"), copy=False).tobytes()
    elif isinstance(value, str | bytes | int | float | np.generic | None):
        yield f"{value.item() if isinstance(value, np.generic) else value!a},".encode()
    elif depth > DEEPEST:
        yield b"?"
    elif isinstance(value, list | tuple) and set(map(type, value)) <= {str, int, float}:
        yield ascii(list(value)).encode()
    elif isinstance(value, Set):
        yield "".join(sorted(_digest(_spelled(each, depth + 1)) for each in value)).encode()
    elif hasattr(value, "tocsr"):
        rows = value.tocsr()
        yield from _spelled([rows.shape, rows.indptr, rows.indices, rows.data], depth + 1)
    else:
        yield b"["
        for each in _members(value):
            yield from _spelled(each, depth + 1)
        yield b"]"


def _members(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, Iterable) and not isinstance(value, Iterator):
        return value
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    if not names and " at 0x" not in repr(value):
        return [repr(value)]
    return [getattr(value, name, None) for name in names]


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
