"""What the benchmark's rows share: the files, the programs, and a run of ours."""

import gzip
import json
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from experiments.measure import Command, Run, run

OURS = Path(sys.executable).parent
SVMSTRUCT = OURS / "svmstruct"
CHUNK_FEATURES = "tasks/chunk-features.train.dat"


@dataclass(frozen=True)
class Side:
    run: Run
    result: str


@dataclass(frozen=True)
class Result:
    ours: Side
    peer_name: str
    peer: Side | None
    ratio: float | None = None  # unless it is that of the times


@dataclass(frozen=True)
class Bench:
    data: Path
    peers: Path | None
    scratch: Path
    repeats: int
    released: Path | None = None
    share: float = 1

    def file(self, name: str) -> Path:
        """Return a data file, or its first `share`, unpacked so that neither side pays for that."""
        if (self.data / name).is_file():
            return self.data / name
        path = self.scratch / f"{self.share}-{name.replace('/', '-')}"
        if not path.exists():
            text = gzip.decompress((self.data / f"{name}.gz").read_bytes())
            # An indented line goes on with a tree.
            end = re.compile(rb"\n(?=\S)").search(text, int(self.share * len(text)))
            path.write_bytes(text[: end.end()] if end else text)
        return path

    def original(self, name: str) -> str | None:
        """PATH is not searched, since a program of this name there may well be ours."""
        return shutil.which(name, path=self.peers) if self.peers else None

    def release(self, name: str) -> str | None:
        """Return a program of the last release, if that is installed."""
        return shutil.which(name, path=self.released) if self.released else None

    def learn(self, train: Path, *options: str | Path, program: str | Path = SVMSTRUCT) -> Side:
        report = self.scratch / "report.json"
        command: Command = [program, "learn", *options, "--report", report, train]
        ours = run([*command, self.scratch / "model"], self.repeats)
        found = json.loads(report.read_text())
        if found["primal"] is None:
            return Side(ours, "counted")
        return Side(ours, f"primal {found['primal']:.7g}, dual {found['dual']:.7g}")

    def score(
        self, test: Path, predictions: Path, *options: str | Path, names: Sequence[str] = ()
    ) -> str:
        found = json.loads(
            run([SVMSTRUCT, "evaluate", "--json", *options, test, predictions]).output
        )
        names = names or ["f1" if "f1" in found else "accuracy"]
        return ", ".join(f"{name} {100 * found[name]:.2f}" for name in names)

    def learn_and_score(
        self, train: str, test: str, flags: str, *names: str, program: str | Path = SVMSTRUCT
    ) -> Side:
        ours = self.learn(self.file(train), *flags.split(), program=program)
        found = self.scratch / "predictions"
        run([program, "classify", self.file(test), model := self.scratch / "model", found])
        score = self.score(self.file(test), found, "--model", model, names=names)
        return replace(ours, result=f"{score}; {ours.result}")


def number(pattern: str, found: Run) -> float:
    return float(re.findall(pattern, found.output)[-1])
