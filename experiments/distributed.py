"""The Dask figures of the manual, with real scheduler and worker processes on loopback."""

import gzip
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from experiments.bench_setup import SVMSTRUCT
from experiments.distributed_cluster import Loopback
from experiments.measure import Command, Run, run

OCR, CHUNKING = "ocr-letters/train_struct.txt.gz", "conll2000/train.txt.gz"
TREES = "tasks/parse-wsj.train.mrg.gz"
PLUGIN = Path(__file__).with_name("distributed_plugin.py")
KILLED_AFTER = 4
SLOW_LETTERS = 5000
# At one C, copies of the examples have one optimum.
MEMORY_FLAGS = ["-c", "1440", "--max-iterations", "2"]
COPIES = 5
SHARDS, MANY_SHARDS = (2, 4, 8, 16), 100


@dataclass(frozen=True)
class Setup:
    data: Path
    scratch: Path

    def tasks(self) -> dict[str, Command]:
        return {
            "OCR letters": ["--problem", "sequence", self.data / OCR],
            "Chunking": ["--template", self.data / "tasks/chunking.template", self.data / CHUNKING],
            "Parsing": ["--max-length", "15", self.data / TREES],
        }

    def command(self, *options: str | Path) -> Command:
        report: Command = ["--report", self.scratch / "report.json"]
        return [SVMSTRUCT, "learn", *report, *options, self.scratch / "model"]

    def report(self) -> dict[str, Any]:
        return dict(json.loads((self.scratch / "report.json").read_text()))

    def learn(self, *options: str | Path) -> tuple[dict[str, Any], Run]:
        measured = run(self.command(*options))
        return self.report(), measured

    def learn_with_a_loss(self, cluster: Loopback, task: Command) -> dict[str, Any]:
        command = self.command(*cluster.flags, *task)
        pipes: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as driver:
            told = ""
            for line in driver.stderr or ():
                told += line
                if line.startswith(f"iteration {KILLED_AFTER}:"):
                    cluster.kill_worker()
        if driver.returncode or "lost the worker" not in told:
            raise SystemExit(f"the run did not lose a worker and go on:\n{told}")
        return self.report()


def optimum(setup: Setup) -> Iterator[str]:
    yield "| Data | Run | Primal | Dual | Iterations | Rounds | Driver, MB |\n" + "|---" * 7 + "|"
    for name, task in setup.tasks().items():
        found = {"one process": setup.learn(*task)[0]}
        with Loopback(setup.scratch, 2) as cluster:
            found["two workers"] = setup.learn(*cluster.flags, *task)[0]
            found["two workers, one killed"] = setup.learn_with_a_loss(cluster, task)
        reports = found.values()
        is_one = len({each["c"] for each in reports}) == 1 and all(r["converged"] for r in reports)
        if not is_one or max(r["dual"] for r in reports) > min(r["primal"] for r in reports):
            raise SystemExit(f"the runs on {name} do not enclose one optimum: {found}")
        for how, own in found.items():
            bounds = f"{own['primal']:.6g} | {own['dual']:.6g}"
            counts = f"{own['iterations']} | {own['rounds']} | {own['bytes'] / 1e6:.3g}"
            yield f"| {name} | {how} | {bounds} | {counts} |"


def speed(setup: Setup) -> Iterator[str]:
    """The whole `learn` command is timed. This needs two idle cores."""
    yield "| Run | Iterations | Seconds | Speed-up | Busiest worker's CPU |\n|---|---|---|---|---|"
    lines = gzip.decompress((setup.data / OCR).read_bytes()).splitlines(keepends=True)
    (train := setup.scratch / "train").write_bytes(b"".join(lines[:SLOW_LETTERS]))
    one = None
    for n_workers, how in ((0, "one process"), (2, "two workers")):
        with Loopback(setup.scratch, n_workers) if n_workers else nullcontext() as cluster:
            flags = cluster.flags if cluster else []
            if cluster:  # so that its workers are up
                setup.learn(*flags, "--max-length", "3", setup.data / TREES)
                before = cluster.busiest_seconds()
            report, measured = setup.learn("--problem", PLUGIN, *flags, train)
            busy = f"{cluster.busiest_seconds() - before:.1f} s" if cluster else ""
        one, counts = one or measured.seconds, f"{report['iterations']} | {measured.seconds:.1f}"
        yield f"| {how} | {counts} | {one / measured.seconds:.2f}× | {busy} |"


def memory(setup: Setup) -> Iterator[str]:
    yield "| Copies | Shards | Driver | Median worker | Largest worker |\n|---|---|---|---|---|"
    text, train = gzip.decompress((setup.data / CHUNKING).read_bytes()), setup.scratch / "train"
    task = [*setup.tasks()["Chunking"][:-1], *MEMORY_FLAGS, train]
    for copies, n_shards in ((1, 2), (COPIES, 0), (COPIES, 2), (COPIES, 4), (COPIES, 8)):
        train.write_bytes(copies * (text.rstrip() + b"\n\n"))
        if not n_shards:
            yield f"| {copies} | one process | {setup.learn(*task)[1].megabytes:,.0f} MB | | |"
            continue
        with Loopback(setup.scratch, n_shards) as cluster:
            driver = setup.learn(*cluster.flags, *task)[1].megabytes
            workers = cluster.peak_megabytes()
        sizes = " | ".join(f"{size:,.0f} MB" for size in (driver, np.median(workers), max(workers)))
        yield f"| {copies} | {n_shards} | {sizes} |"


def parsing(setup: Setup) -> Iterator[str]:
    """The whole `learn` command is timed, on workers that are up. This needs two idle cores."""
    yield "| Run | Iterations | Seconds | Speed-up | Busiest worker's CPU |\n|---|---|---|---|---|"
    task: Command = ["--threads", "1", "--max-length", "40", setup.data / TREES]
    report, alone = setup.learn(*task)
    yield f"| one process | {report['iterations']} | {alone.seconds:.1f} | | |"
    with Loopback(setup.scratch, 2) as cluster:
        setup.learn(*cluster.flags, "--max-length", "3", setup.data / TREES)
        before, (report, shared) = cluster.busiest_seconds(), setup.learn(*cluster.flags, *task)
        busy, ratio = cluster.busiest_seconds() - before, alone.seconds / shared.seconds
    counts = f"{report['iterations']} | {shared.seconds:.1f}"
    yield f"| two workers | {counts} | {ratio:.2f}× | {busy:.1f} s |"


def rounds(setup: Setup) -> Iterator[str]:
    """The estimates are lines: in the shards for fitting, and in their logarithm otherwise."""
    row = "| {} | {:.0f} | {:.0f} | {:.3g} |"
    yield "| Shards | Driver, in all | Leader, in fitting | Busiest worker, in a round |"
    yield "|---" * 4 + "|"
    found, task = [], ["--max-iterations", "2", *setup.tasks()["Chunking"]]
    with Loopback(setup.scratch, 0) as cluster:
        for n_shards in SHARDS:
            while len(cluster.workers) < n_shards:
                cluster.add_worker()
            own = setup.learn(*cluster.flags, *task)[0]
            sizes = own["bytes"], own["fitting_bytes"], own["worker_bytes"] / own["rounds"]
            found.append(np.divide(sizes, 1e6))
            yield row.format(own["workers"], *found[-1])
    estimates = (
        np.polyval(np.polyfit(scale(SHARDS), column, 1), scale(MANY_SHARDS))
        for scale, column in zip((np.log, np.positive, np.log), np.transpose(found), strict=True)
    )
    yield row.format(f"{MANY_SHARDS}, estimated", *estimates)


TABLES: dict[str, Callable[[Setup], Iterator[str]]] = {
    table.__name__: table for table in (optimum, speed, parsing, memory, rounds)
}


@click.command()
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
def main(shared: Path, tables: tuple[str, ...]) -> None:
    if not (path := shared / "data" / OCR).is_file():
        raise click.ClickException(f"{path} is missing; set SHARED. See docs/reference/results.md.")
    with tempfile.TemporaryDirectory() as scratch:
        for name in tables or TABLES:
            for line in TABLES[name](Setup(shared.resolve() / "data", Path(scratch))):
                click.echo(line)
            click.echo()


if __name__ == "__main__":
    main()
