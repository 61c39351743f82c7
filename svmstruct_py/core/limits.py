"""Refusing work that would not fit in memory, before it starts."""

import sys
from functools import cache

from svmstruct_py.core.errors import InputError, Message

# Python and NumPy have taken as much already, so it is not worth asking the system.
SMALL_BYTES = 32 << 20


def available_memory() -> int:
    """Return the least of physical memory, the container's limit and the process's."""
    limits = [_system_memory()]
    if sys.platform != "win32":
        import resource

        kinds = resource.RLIMIT_AS, resource.RLIMIT_DATA
        limits += [resource.getrlimit(kind)[0] for kind in kinds]
    return min(limit for limit in limits if limit > 0)


@cache
def _system_memory() -> int:
    import proclimits  # slow to import

    budget = proclimits.get_memory_budget()
    return budget.limit if budget else proclimits.get_machine_memory_bytes() or sys.maxsize


def require_memory(n_floats: int, what: str, remedy: str | Message) -> None:
    if (needed := 8 * n_floats) <= SMALL_BYTES:
        return
    if needed > (available := available_memory()):
        raise InputError(
            f"{what} would need {needed / 2**30:,.1f} GiB of memory, "
            f"and there is {available / 2**30:,.1f} GiB.",
            hint=remedy,
        )
