"""Refusing work that would not fit in memory, before it starts."""

import os
import sys
from functools import cache
from pathlib import Path

from svmstruct_py.errors import InputError

CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    """Return the least of physical memory, the container's limit and the process's."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits + _container_limits() if limit > 0)


@cache
def _container_limits() -> list[int]:
    """Reading them takes longer than parsing a sentence."""
    texts = [Path(path).read_text().strip() for path in CGROUP_LIMITS if os.access(path, os.R_OK)]
    return [int(text) for text in texts if text.isdigit()]


def require_memory(n_floats: int, what: str, remedy: str) -> None:
    needed, available = 8 * n_floats, available_memory()
    if needed > available:
        raise InputError(
            f"{what} would need {needed / 2**30:,.1f} GiB of memory, "
            f"and there is {available / 2**30:,.1f} GiB.",
            hint=remedy,
        )
