"""Writing a file so that it is either whole or untouched."""

import contextlib
import errno
import glob
import os
import stat
import sys
from collections.abc import Iterable, Iterator

from svmstruct_py.data_formats.errors import InputError
from svmstruct_py.data_formats.paths import is_pattern

_unfinished: set[str] = set()


def check_writable(path: str, inputs: Iterable[str] = ()) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if os.path.isdir(path):
        raise InputError("this is a folder; name a file to write.", path)
    if is_stream(path):
        return
    for other in _expanded(path, inputs):
        folder = os.path.join(os.path.realpath(other), "")
        if os.path.isdir(other) and os.path.realpath(path).startswith(folder):
            raise InputError(f"this lies in {other}, all of whose files are read as data.", path)
        both_exist = os.path.exists(path) and os.path.exists(other)
        if os.path.realpath(path) == os.path.realpath(other) or (
            both_exist and os.path.samefile(path, other)
        ):
            raise InputError(f"this is the same file as {other}, which would be lost.", path)
    try:
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        probe = _temporary_beside(os.path.realpath(path))
        open(probe, "xb").close()
        os.unlink(probe)
    except OSError as error:
        raise _unwritable(path, error) from None


def _expanded(path: str, inputs: Iterable[str]) -> Iterator[str]:
    for other in inputs:
        if not is_pattern(other):
            yield other
            continue
        from pathlib import PurePath  # slow to import

        place, pattern = PurePath(os.path.abspath(path)), os.path.abspath(other)
        if place.match(pattern) and not place.name.startswith("."):
            raise InputError(f"this matches {other}, all of whose files are read as data.", path)
        yield from glob.glob(other, recursive=True)


def write_file(path: str, pieces: Iterable[bytes | memoryview]) -> None:
    """Write `pieces`. A regular file is replaced at the end; a stream gets each as it comes."""
    try:
        if is_stream(path):
            _write_stream(path, pieces)
        else:
            _replace(os.path.realpath(path), pieces)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _unwritable(path, error) from None


def remove_unfinished() -> None:
    """Clear up for a process that is about to end without unwinding."""
    for temporary in list(_unfinished):
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def is_stream(path: str) -> bool:
    if path in ("-", "/dev/stdout", "/dev/stderr") or path.startswith("/dev/fd/"):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _write_stream(path: str, pieces: Iterable[bytes | memoryview]) -> None:
    with contextlib.ExitStack() as stack:
        is_stdout = path in ("-", "/dev/stdout")
        file = sys.stdout.buffer if is_stdout else stack.enter_context(open(path, "ab"))
        for piece in pieces:
            file.write(piece)
            file.flush()


def _replace(path: str, pieces: Iterable[bytes | memoryview]) -> None:
    _unfinished.add(temporary := _temporary_beside(path))
    try:
        with open(temporary, "xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(path):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    finally:
        _unfinished.discard(temporary)


def _temporary_beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".svmstruct-{os.urandom(6).hex()}.tmp")


def _unwritable(path: str, error: OSError) -> InputError:
    cause = "its folder does not exist" if error.errno == errno.ENOENT else error.strerror
    return InputError(f"cannot be written: {cause}.", "standard output" if path == "-" else path)
