"""Choosing an RBF kernel's γ along with C, by climbing from its default."""

from collections.abc import Callable
from typing import Any

from svmstruct_py.core.automatic import rounded
from svmstruct_py.core.problem import BatchProblem

FACTOR, FARTHEST = 3, 6


def open_gamma(problem: BatchProblem) -> dict[str, Any] | None:
    """Return the settings that repeat a fitted problem's default γ, if that is to be chosen."""
    settings = problem.settings
    if not problem.is_builtin or settings.get("kernel") != "rbf" or settings["gamma"] is not None:
        return None
    space = next(block.space for block in problem.weight_blocks() if block.space)
    # A γ that is given would otherwise turn the scaling off.
    return {key: settings[key] for key in settings.keys() & {"scale"}} | {
        "gamma": space.kernel.gamma
    }


def climb(default: float, merit: Callable[[float], float], is_late: Callable[[], bool]) -> float:
    """Step up while the merit rises, and if the first step fails, down. A tie stops there."""
    best, highest = default, merit(default)
    for direction in (1, -1):
        for step in range(1, FARTHEST + 1):
            gamma = rounded(default * FACTOR ** (direction * step))
            if is_late() or (own := merit(gamma)) <= highest:
                break
            best, highest = gamma, own
        if best != default:
            break
    return best
