"""Fuzz each target in turn, and print a table of the runs. `make fuzz` adds the sanitizers."""

import argparse
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

from fuzz.targets import TARGETS

WORK = Path("build", "fuzz")
LIMITS = ["-timeout=30", "-malloc_limit_mb=256", "-rss_limit_mb=2048"]


def fuzz(name: str, seconds: int) -> bool:
    """Return whether nothing was found. The corpus is kept, so a later run goes on from it."""
    folder = WORK / name
    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds()):
        (corpus / f"seed-{number}").write_bytes(bytes(seed))
    command = [sys.executable, "-m", "fuzz.worker", name, str(corpus), *LIMITS]
    command += [f"-max_total_time={seconds}", f"-artifact_prefix={folder}/"]
    # Python's own allocator is far quicker, but would hide a read past the end of a short text.
    environment = os.environ | {"PYTHONMALLOC": "malloc"}
    with (folder / "log").open("wb") as file:
        status = subprocess.run(command, stdout=file, stderr=file, env=environment).returncode
    log = (folder / "log").read_text(errors="replace")
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log)
    if status or not done:
        print(re.split(r"\n#\d+\s+\w+\s+cov: .*", log)[-1][-8000:])
        print(f"{name} failed. Its log, and the input at fault, are in {folder}.", flush=True)
        return False
    print(f"| {name} | {seconds} | {int(done[1]):,} | {int(done[2]):,} |", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"default: {' '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    given = parser.parse_args()
    if unknown := sorted(set(given.targets) - set(TARGETS)):
        parser.error(f"there is no target {unknown[0]}; there are {', '.join(TARGETS)}")
    logging.disable()
    print("| Target | Seconds | Executions | Edges covered |\n|---|--:|--:|--:|", flush=True)
    clean = [fuzz(name, given.seconds) for name in given.targets or TARGETS]
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
