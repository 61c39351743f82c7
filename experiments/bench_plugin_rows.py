"""The benchmark's rows for plug-ins: multiclass in NumPy, on pendigits."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from experiments.bench_setup import Bench, Result, Side
from experiments.measure import Run
from svmstruct_py import learn, registry

PLUGIN = Path(__file__).parents[1] / "examples" / "glyphs" / "classifier.py"
PENDIGITS, C = "pendigits/pendigits", 1000
HOOKS = ("read_examples", "psi", "loss", "classify", "find_most_violated_constraint")


def plain(bench: Bench) -> Result:
    """The time is that of the call of `learn`. Timing the hooks adds to the part outside them."""
    base, inside = registry.find_problem(f"{PLUGIN}:Plain"), 0.0

    def timed(name: str) -> Callable[..., Any]:
        hook, clock = getattr(base, name), time.perf_counter
        if name == "read_examples":
            hook = lambda *arguments: list(getattr(base, name)(*arguments))  # noqa: E731

        def call(*arguments: Any) -> Any:
            nonlocal inside
            started = clock()
            found = hook(*arguments)
            inside += clock() - started
            return found

        return call

    problem, runs = type("Timed", (base,), {name: timed(name) for name in HOOKS}), []
    for _ in range(bench.repeats):
        inside, started = 0.0, time.perf_counter()
        found = learn(bench.file(PENDIGITS), problem, c=C).certificate
        runs.append((seconds := time.perf_counter() - started, 1 - inside / seconds))
    seconds, share = sorted(runs)[len(runs) // 2]
    result = f"{share:.0%} outside the hooks; primal {found.primal:.7g}, dual {found.dual:.7g}"
    return Result(Side(Run(seconds, 0, ""), result), "", None)


def batched(bench: Bench) -> Result:
    ours, peer = (
        bench.learn(bench.file(PENDIGITS), "--problem", problem, "-c", str(C))
        for problem in (f"{PLUGIN}:Batched", "multiclass")
    )
    return Result(ours, "the built-in problem", peer)


ROWS: dict[str, Callable[[Bench], Result]] = {"plug-in": plain, "plug-in-batches": batched}
