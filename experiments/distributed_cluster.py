"""A real Dask scheduler and workers on loopback, started as a user would start them."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

DASK = [sys.executable, "-m", "dask"]
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
START_SECONDS = 120
# Many processes share the cores here, so Dask is not to watch itself.
FRUGAL = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "10s",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
}


class Loopback:
    """A context manager. `workers` are the processes themselves, with no nanny to restart them."""

    def __init__(self, folder: Path, n_workers: int) -> None:
        self.folder, self.workers = folder, list[subprocess.Popen[bytes]]()
        (contact := folder / "scheduler.json").unlink(missing_ok=True)
        self.scheduler = self._start(["scheduler", "--port", "0", "--scheduler-file", str(contact)])
        try:
            for _ in range(n_workers):
                self.add_worker()
            deadline = time.monotonic() + START_SECONDS
            while not (contact.exists() and contact.read_text().endswith("}")):
                if time.monotonic() > deadline or self.scheduler.poll() is not None:
                    raise RuntimeError(f"the scheduler did not start; see {folder / 'dask.log'}")
                time.sleep(0.05)
        except BaseException:
            self.__exit__()
            raise
        self.address: str = json.loads(contact.read_text())["address"]

    def __enter__(self) -> "Loopback":
        return self

    def __exit__(self, *_: object) -> None:
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()

    @property
    def flags(self) -> list[str]:
        return ["--scheduler", self.address, "--workers", str(len(self.workers))]

    def add_worker(self) -> None:
        own = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
        contact = ["--scheduler-file", str(self.folder / "scheduler.json")]
        self.workers.append(self._start(["worker", *contact, *own]))

    def kill_worker(self) -> None:
        (worker := self.workers.pop(0)).kill()
        worker.wait()

    def peak_megabytes(self) -> list[float]:
        """Linux only."""
        texts = [Path(f"/proc/{worker.pid}/status").read_text() for worker in self.workers]
        return [int(re.findall(r"VmHWM:\s*(\d+)", text)[0]) * 1024 / 1e6 for text in texts]

    def busiest_seconds(self) -> float:
        """Return the most processor time that a worker has used. Linux only."""
        texts = [Path(f"/proc/{worker.pid}/stat").read_text() for worker in self.workers]
        ticks = max(sum(map(int, text.rpartition(")")[2].split()[11:13])) for text in texts)
        return ticks / os.sysconf("SC_CLK_TCK")

    def _start(self, arguments: Sequence[str]) -> "subprocess.Popen[bytes]":
        environment = os.environ | FRUGAL | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        with open(self.folder / "dask.log", "ab") as log:
            command = [*DASK, *arguments, *PRIVATE]
            return subprocess.Popen(command, stderr=log, cwd=self.folder, env=environment)
