"""Training on four far workers, while links are cut and workers die. Each case has a time limit."""

import gzip
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click

from experiments.distributed import OCR, Setup
from experiments.distributed_cluster import DASK
from experiments.distributed_hosts import TOOLS, Hosts
from experiments.measure import Command

WORKERS = [f"worker{number}" for number in range(1, 5)]
N_LETTERS, FAULT_AFTER = 2000, 3
PARTITION_SECONDS, CASE_SECONDS = 8, 420
QUIET = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Network:
    """The driver, the scheduler and each worker have a host. The first worker leads."""

    def __init__(self, hosts: Hosts, setup: Setup) -> None:
        self.hosts, self.setup = hosts, setup
        for host in ("driver", "scheduler", *WORKERS):
            hosts.add(host, is_far=host in WORKERS)
        self.address = f"tcp://{hosts.addresses['scheduler']}:8786"
        hosts.start("scheduler", [*DASK, "scheduler", *self._options("scheduler")])
        self.workers = {host: self._start_worker(host) for host in WORKERS}

    def learn(self, task: Command, fault: Callable[[], None] | None) -> tuple[int, str, str]:
        """Return the driver's status, its messages, and the time and traffic as cells."""
        started, before = time.perf_counter(), self.hosts.n_bytes("driver")
        command = self.setup.command("--scheduler", self.address, "--workers", "4", *task)
        driver, told = self.hosts.start("driver", command, stderr=subprocess.PIPE), ""
        (limit := threading.Timer(CASE_SECONDS, driver.kill)).start()
        try:
            for line in driver.stderr or ():
                told += line
                step = re.match(r"iteration (\d+):", line)
                if fault and step and int(step[1]) >= FAULT_AFTER:
                    fault()
                    fault = None
            status = driver.wait()
        finally:
            limit.cancel()
        if status < 0 or fault:
            raise SystemExit(f"the run hung, or ended before its fault:\n{told}")
        megabytes = (self.hosts.n_bytes("driver") - before) / 1e6
        return status, told, f"{time.perf_counter() - started:.0f} | {megabytes:.2f}"

    def partition(self, host: str) -> None:
        self.hosts.cut(host)
        time.sleep(PARTITION_SECONDS)
        self.hosts.heal(host)

    def kill(self, host: str) -> None:
        self.workers[host].kill()

    def replace(self, host: str) -> None:
        self.kill(host)
        self.hosts.heal(host)
        self.workers[host] = self._start_worker(host)

    def wait_for_workers(self) -> None:
        script = "import sys, distributed; distributed.Client(sys.argv[1]).wait_for_workers(4)"
        self.hosts.start("driver", [DASK[0], "-c", script, self.address]).wait(CASE_SECONDS)

    def _start_worker(self, host: str) -> "subprocess.Popen[str]":
        own = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", *self._options(host)]
        return self.hosts.start(host, [*DASK, "worker", self.address, *own])

    def _options(self, host: str) -> list[str]:
        return ["--host", self.hosts.addresses[host], *QUIET]


def cases(network: Network, train: Path) -> Iterator[str]:
    yield "| Method | Run | Primal | Dual | Iterations | Seconds | Driver's link, MB |"
    yield "|---" * 7 + "|"
    setup, (leader, other, *_) = network.setup, WORKERS
    # The fault, and the worker that it costs.
    faults: dict[str, tuple[Callable[[], None] | None, str | None]] = {
        "four hosts": (None, None),
        f"a link is cut for {PARTITION_SECONDS} s": (partial(network.partition, other), None),
        "the leader dies": (partial(network.kill, leader), leader),
        "a link is cut for good": (partial(network.hosts.cut, other), other),
    }
    row = "| {0} | {1} | {primal:.6g} | {dual:.6g} | {iterations} | {2} |"
    network.wait_for_workers()
    for method in ("svm", "crf"):
        task: Command = ["--problem", "sequence", "--method", method, train]
        alone = setup.learn(*task)[0]
        yield row.format(method.upper(), "one process", " | ", **alone)
        for name, (fault, lost) in faults.items():
            status, told, cost = network.learn(task, fault)
            if status or ("lost the worker" in told) != bool(lost):
                raise SystemExit(f"{method}, {name}:\n{told}")
            own = setup.report()
            is_enclosed = max(own["dual"], alone["dual"]) <= min(own["primal"], alone["primal"])
            if not (own["converged"] and own["c"] == alone["c"] and is_enclosed):
                raise SystemExit(f"{method}, {name}: that is not one machine's optimum:\n{told}")
            yield row.format(method.upper(), name, cost, **own)
            if lost:
                network.replace(lost)
    status, told, cost = network.learn(task, partial(network.hosts.cut, "scheduler"))
    if status != 1 or "is gone" not in told:
        raise SystemExit(f"the loss of the scheduler was not reported:\n{told}")
    yield f"| CRF | the scheduler is cut off: an error | | | | {cost} |"


@click.command()
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
def main(shared: Path) -> None:
    if not (path := shared / "data" / OCR).is_file():
        raise click.ClickException(f"{path} is missing; set SHARED. See docs/reference/results.md.")
    if os.geteuid() or not all(map(shutil.which, TOOLS)):
        raise click.ClickException(f"this needs root, and the programs {', '.join(TOOLS)}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as scratch, Hosts(folder := Path(scratch)) as hosts:
        (train := folder / "train").write_bytes(b"".join(lines[:N_LETTERS]))
        for line in cases(Network(hosts, Setup(shared / "data", folder)), train):
            click.echo(line)


if __name__ == "__main__":
    main()
