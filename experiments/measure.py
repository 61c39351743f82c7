"""Wall time and peak memory."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]

# A child's peak memory starts at its parent's, so a small process in between starts it.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - started, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


def run(command: Command, repeats: int = 1) -> Run:
    """Return the run with the median time."""
    runs = sorted((_run_once(command) for _ in range(repeats)), key=lambda each: each.seconds)
    return runs[len(runs) // 2]


def time_call(call: Callable[[], object], repeats: int) -> float:
    """Return the median time, in this process."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return sorted(times)[repeats // 2]


def _run_once(command: Command) -> Run:
    with tempfile.NamedTemporaryFile("r") as usage:
        launch: Command = [sys.executable, "-S", "-c", LAUNCHER, usage.name, *command]
        done = subprocess.run(launch, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
        seconds, peak = map(float, usage.read().split())
    return Run(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, done.stdout)
