"""Writing a file so that it is either whole or untouched."""

from __future__ import annotations

import contextlib
import errno
import glob
import io
import os
import stat
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextvars import ContextVar
from itertools import chain

from svmstruct_py.data_formats.errors import InputError
from svmstruct_py.data_formats.io.contents import Content, spare
from svmstruct_py.data_formats.io.paths import files_in, is_pattern
from svmstruct_py.data_formats.io.streams import BLOCK_BYTES, is_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO


STANDARD = ("-", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2")
HELD_BYTES = 32 << 20
# A stamp is this part of a millisecond in a file's time, in nanoseconds. Any write removes it.
STAMP, MILLISECOND = 731_900, 1_000_000

_unfinished: set[str] = set()
_in_place = ContextVar("in_place", default=False)
_filling = threading.Lock()


@contextlib.contextmanager
def in_place() -> Iterator[None]:
    """Fill the files that exist, instead of replacing them: the caller may hold them open."""
    token = _in_place.set(True)
    try:
        yield
    finally:
        _in_place.reset(token)


def check_writable(
    path: str, inputs: Iterable[str] = (), replaceable: Collection[Content] | None = None
) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written.

    `replaceable` is what a file that is there already may hold; by default, anything.
    """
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
    if replaceable is not None:
        spare(path, replaceable)
    try:
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_filled(path):
            probe = _temporary_beside(os.path.realpath(path))
            open(probe, "xb").close()
            os.unlink(probe)
    except OSError as error:
        raise _unwritable(path, error) from None


def _expanded(path: str, inputs: Iterable[str]) -> Iterator[str]:
    for other in inputs:
        if not is_pattern(other):
            yield other
            yield from files_in(other) if os.path.exists(path) else ()  # some may be links
            continue
        from pathlib import PurePath  # slow to import

        place, pattern = PurePath(os.path.abspath(path)), os.path.abspath(other)
        if place.match(pattern) and not place.name.startswith("."):
            raise InputError(f"this matches {other}, all of whose files are read as data.", path)
        yield from glob.glob(other, recursive=True)


def write_file(path: str, pieces: Iterable[bytes | memoryview]) -> None:
    """Write `pieces`. A regular file changes only at the end; a stream gets each as it comes."""
    try:
        if _is_filled(path):
            _fill(path, pieces)
        elif is_stream(path):
            _write_stream(path, pieces)
        else:
            _replace(os.path.realpath(path), pieces)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _unwritable(path, error) from None


def stamp(path: str) -> None:
    """Mark a file as written by us, and leave its content alone."""
    if not is_stream(path):
        with contextlib.suppress(OSError):
            times = os.stat(path)
            stamped = times.st_mtime_ns - (times.st_mtime_ns - STAMP) % MILLISECOND
            os.utime(path, ns=(times.st_atime_ns, stamped))


def keeps_stamps(path: str) -> bool:
    """Say whether the file's disk has times that are fine enough."""
    from tempfile import NamedTemporaryFile  # slow to import

    with NamedTemporaryFile(dir=os.path.dirname(os.path.realpath(path)), prefix=".") as probe:
        stamp(probe.name)
        return is_stamped(probe.name)


def is_stamped(path: str) -> bool:
    return os.path.isfile(path) and os.stat(path).st_mtime_ns % MILLISECOND == STAMP


def remove_unfinished() -> None:
    """Clear up for a process that is about to end without unwinding."""
    _filling.acquire()
    for temporary in list(_unfinished):
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def _is_filled(path: str) -> bool:
    return _in_place.get() and path not in STANDARD and os.path.isfile(path)


def _fill(path: str, pieces: Iterable[bytes | memoryview]) -> None:
    pieces, whole = iter(pieces), io.BytesIO()
    for piece in pieces:
        whole.write(piece)
        if whole.tell() > HELD_BYTES:
            from tempfile import TemporaryFile  # slow to import

            with TemporaryFile() as spilled:
                spilled.writelines(chain([whole.getbuffer()], pieces))
                return _uninterrupted(lambda: _copy_into(path, spilled))
    return _uninterrupted(lambda: _copy_into(path, whole))


def _uninterrupted(work: Callable[[], None]) -> None:
    """A signal interrupts only the main thread, which then waits for the work."""
    faults: list[Exception] = []
    finished = threading.Event()

    def run() -> None:
        try:
            work()
        except Exception as error:
            faults.append(error)
        finished.set()

    threading.Thread(target=run).start()
    try:
        finished.wait()
    finally:
        finished.wait()
    if faults:
        raise faults[0]


def _copy_into(path: str, whole: IO[bytes]) -> None:
    """What makes the file longer goes first, so that a full disk leaves the old content."""

    def copy(start: int, end: int) -> None:
        while start < end:
            whole.seek(start)
            file.seek(start)
            start += file.write(whole.read(min(BLOCK_BYTES, end - start)))

    with _filling, open(path, "wb", 0, opener=_without_truncating) as file:
        size, old_size = whole.tell(), file.seek(0, os.SEEK_END)
        try:
            copy(old_size, size)
        except OSError:
            file.truncate(old_size)
            raise
        copy(0, min(old_size, size))
        file.truncate(size)


def _without_truncating(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_TRUNC, 0o666)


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
