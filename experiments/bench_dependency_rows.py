"""The benchmark's rows for dependency parsing, on the English Web Treebank."""

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec

from experiments.bench_setup import SVMSTRUCT, Bench, Result, Side
from experiments.measure import Command, run

TRAIN, TEST = (f"ud-english-ewt/en_ewt-ud-{part}.conllu" for part in ("train", "test"))
PROBLEM = ("--problem", "dependency")
UDPIPE: Command = [sys.executable, "-m", "experiments.udpipe_peer"]
# UDPipe learns from one sentence in so many.
SAMPLE = 16
WORD = re.compile(r"(?m)^(\d+\t[^\t]*)(\t[^\t]*){6}")


def training(bench: Bench) -> Result:
    """Beside one pass of UDPipe's parser, extrapolated from a sample by the number of words."""
    train, test, model = bench.file(TRAIN), bench.file(TEST), bench.scratch / "ewt"
    ours = replace(bench, repeats=1).learn(train, *PROBLEM)
    (bench.scratch / "model").replace(model)
    words = bench.scratch / "words.conllu"
    words.write_text(WORD.sub(r"\1" + "\t_" * 6, test.read_text("utf-8")), "utf-8")
    tagged, untagged = (_parse(bench, [SVMSTRUCT, "classify", x, model]) for x in (test, words))
    ours = replace(ours, result=f"{tagged.result}; from words {untagged.result}; {ours.result}")
    return Result(ours, "UDPipe, one pass", _udpipe(bench) if find_spec("ufal") else None)


def parsing(bench: Bench) -> Result:
    """The whole processes, on the test file with its tags."""
    test, ours, theirs = bench.file(TEST), bench.scratch / "ewt", bench.scratch / "udpipe"
    if not ours.exists():
        training(bench)
    peer = _parse(bench, [*UDPIPE, "classify", test, theirs]) if theirs.exists() else None
    return Result(_parse(bench, [SVMSTRUCT, "classify", test, ours]), "UDPipe", peer)


def _parse(bench: Bench, command: Command) -> Side:
    timed = run([*command, found := bench.scratch / "parsed"], bench.repeats)
    return Side(timed, bench.score(bench.file(TEST), found, *PROBLEM, names=["uas", "las"]))


def _udpipe(bench: Bench) -> Side:
    text, sample = bench.file(TRAIN).read_text("utf-8"), bench.scratch / "sample.conllu"
    part = "".join(f"{each}\n\n" for each in text.strip().split("\n\n")[::SAMPLE])
    sample.write_text(part, "utf-8")
    timed = run([*UDPIPE, "learn", sample, bench.scratch / "udpipe"])
    seconds = float(timed.output.split()[-1])
    whole = seconds * len(WORD.findall(text)) / len(WORD.findall(part))
    return Side(replace(timed, seconds=whole), f"extrapolated from {seconds:.3g} s on 1/{SAMPLE}")


ROWS: dict[str, Callable[[Bench], Result]] = {
    "ewt-dependency": training,
    "ewt-parsing": parsing,
}
