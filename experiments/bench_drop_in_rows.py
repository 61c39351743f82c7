"""The benchmark's rows in which our program and the original of its name get the same flags."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from experiments.bench_setup import CHUNK_FEATURES, OURS, Bench, Result, Side, number
from experiments.bench_vector_rows import A9A, MQ2008, OCR, REUTERS, write_category
from experiments.measure import Run, run

EXAMPLE1 = "joachims-examples/example1/train.dat"
EXAMPLE4 = "joachims-examples/example4/train.dat"
TREC, TREE_FLAGS = "trec-qc/NUM_train.dat", "-t 5 -c 10"
# Longer runs of a peer are not repeated.
SHORT_SECONDS = 5


def learner(bench: Bench, name: str, train: str | Path, flags: str, peer: str = "") -> Result:
    """The two models stay in the scratch folder, named for the program and the side."""
    path = bench.file(train) if isinstance(train, str) else train

    def side(program: str | Path, model: str) -> Side:
        command = [program, *flags.split(), path, bench.scratch / model]
        timed = run(command)
        timed = run(command, bench.repeats) if timed.seconds < SHORT_SECONDS else timed
        return Side(timed, _objective(timed, flags))

    ours, original = side(OURS / name, f"ours-{path.name}-{name}"), bench.original(peer or name)
    theirs = side(original, f"peer-{path.name}-{name}") if original else None
    return Result(ours, peer or name, theirs)


def tree_classifier(bench: Bench) -> Result:
    """Both sides read our model."""
    test, model = bench.file("trec-qc/NUM_test.dat"), bench.scratch / "trees"
    run([OURS / "svm_learn", *TREE_FLAGS.split(), bench.file(TREC), model])

    def side(program: str | Path) -> Side:
        timed = run([program, test, model, bench.scratch / "predictions"], bench.repeats)
        return Side(timed, f"accuracy {number(r'Accuracy on test set: (.+?)%', timed)}")

    original = bench.original(name := "svm_tk_classify")
    return Result(side(OURS / "svm_classify"), name, side(original) if original else None)


def tagger(bench: Bench) -> Result:
    """Each side tags with the model that it learned."""
    test, found = bench.file("tasks/chunk-features.test.dat"), bench.scratch / "predictions"
    suffix = f"{bench.file(CHUNK_FEATURES).name}-svm_hmm_learn"
    if not (bench.scratch / f"ours-{suffix}").exists():
        ROWS["chunk-features"](bench)

    def side(program: str | Path, owner: str) -> Side:
        timed = run([program, test, bench.scratch / f"{owner}-{suffix}", found], bench.repeats)
        return Side(timed, bench.score(test, found, "--problem", "sequence"))

    name = "svm_hmm_classify"
    ours, original = side(OURS / name, "ours"), bench.original(name)
    return Result(ours, name, side(original, "peer") if original else None)


def acquisitions(bench: Bench) -> Result:
    train = write_category(bench, REUTERS[0], 1)
    return learner(bench, "svm_perf_learn", train, "-l 1 -w 3 -c 1e4 -e 0.1")


def leave_one_out(bench: Bench) -> Result:
    """The original would take hours on all of a9a."""
    lines, train = bench.file(A9A[0]).read_bytes().splitlines(True), bench.scratch / "a9a-start"
    train.write_bytes(b"".join(lines[:4000]))
    return learner(bench, "svm_learn", train, "-x 1 -c 1 -t 2 -g 0.05")


def tiny_classify(bench: Bench) -> Result:
    """Scripts call svm_classify in loops. Both sides read our model."""
    name = "svm_classify"
    ours, original = _classify_tiny(bench, OURS / name), bench.original(name)
    peer = Side(_classify_tiny(bench, original), "") if original else None
    return Result(Side(ours, ""), name, peer)


def start_up(bench: Bench) -> Result:
    """Starting Python is the least that svm_classify can take."""
    ours = _classify_tiny(bench, OURS / "svm_classify")
    floor = run([sys.executable, "-c", "pass"], 7 * bench.repeats)
    times = f"{ours.seconds / floor.seconds:.2f} times as long"
    return Result(Side(ours, times), "python -c pass", Side(floor, ""))


def _classify_tiny(bench: Bench, program: str | Path) -> Run:
    data, model = bench.file("joachims-examples/example3/train.dat"), bench.scratch / "tiny"
    run([OURS / "svm_learn", "-z", "p", data, model])
    return run([program, data, model, bench.scratch / "predictions"], 7 * bench.repeats)


def _objective(timed: Run, flags: str) -> str:
    if rates := re.findall(r"Leave-one-out estimate of the \w+: (\w+)=(\S+)", timed.output):
        return ", ".join(map(" ".join, rates))
    if "pval=" in timed.output:
        primal, dual = (number(rf"{key}=(\S+)", timed) for key in ("pval", "dval"))
        return f"primal {primal:.7g}, dual {dual:.7g}"
    c = float(re.findall(r"-c (\S+)", flags)[0])
    norm, loss = number(r"\|w\|=(\S+)", timed), number(r"loss=(\S+)", timed)
    return f"objective {norm**2 / 2 + c * loss:.7g}"


def _row(name: str, train: str, flags: str) -> Callable[[Bench], Result]:
    return partial(learner, name=name, train=train, flags=flags)


ROWS: dict[str, Callable[[Bench], Result]] = {
    "chunk-features": _row("svm_hmm_learn", CHUNK_FEATURES, "-c 900 -e 0.1"),
    "chunk-features-tagging": tagger,
    "ocr-letters": _row("svm_hmm_learn", OCR[0], "-c 1000 -e 0.01"),
    "multiclass": _row("svm_multiclass_learn", CHUNK_FEATURES, "-c 2e6 -e 0.1"),
    "tiny-multiclass": _row("svm_multiclass_learn", EXAMPLE4, "-c 5000 -e 0.1"),
    "reuters-acq": acquisitions,
    "a9a-light-rbf": _row("svm_learn", A9A[0], "-c 1 -t 2 -g 0.05"),
    "a9a-light-linear": _row("svm_learn", A9A[0], "-c 0.05"),
    "leave-one-out-rbf": _row("svm_learn", EXAMPLE1, "-x 1 -t 2"),
    "leave-one-out-linear": _row("svm_learn", EXAMPLE1, "-x 1"),
    "leave-one-out-a9a": leave_one_out,
    "trec-qc": partial(
        learner, name="svm_learn", train=TREC, flags=TREE_FLAGS, peer="svm_tk_learn"
    ),
    "trec-qc-classify": tree_classifier,
    "mq2008-rank": _row("svm_rank_learn", MQ2008[0], "-c 20"),
    "tiny-classify": tiny_classify,
    "start-up": start_up,
}
