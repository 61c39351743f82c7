"""The benchmark's rows for tagging beside its quickest peer, on two threads, and many labels."""

import json
import random
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from experiments import many_labels
from experiments.bench_rows import EWT
from experiments.bench_setup import CHUNK_FEATURES, SVMSTRUCT, Bench, Result, Side
from experiments.measure import Command, run

CHUNKING, TEMPLATE = ("conll2000/train.txt", "conll2000/test.txt"), "tasks/chunking.template"
PASSES = 5
LABEL_COUNTS, ITERATIONS = (100, 1000), 3


def perceptron(bench: Bench) -> Result:
    """The peer's time is that of its training call alone: its features are made in Python."""
    (train, test), template = map(bench.file, CHUNKING), bench.file(TEMPLATE)
    ours, peer = _scored(bench, train, test, "--template", template), None
    if find_spec("pycrfsuite"):
        command: Command = [sys.executable, "-m", "experiments.crfsuite_peer", train, test]
        command += [found := bench.scratch / "predictions", "--template", template]
        theirs = run([*command, "--algorithm", "ap", "--max-iterations", str(PASSES)])
        seconds = json.loads(theirs.output)["seconds"]
        peer = Side(replace(theirs, seconds=seconds), bench.score(test, found))
    return Result(ours, f"CRFsuite's averaged perceptron, {PASSES} passes", peer)


def two_threads(bench: Bench) -> Result:
    learn = partial(bench.learn, bench.file(CHUNKING[0]), "--template", bench.file(TEMPLATE))
    return Result(learn("--threads", "2"), "one thread", learn("--threads", "1"))


def half_hidden(bench: Bench, method: str) -> Result:
    """Each tag of the training file becomes _ with the chance of a half."""
    (train, test), rng = map(bench.file, CHUNKING), random.Random(0)
    hidden = re.sub(r"(?m)\S+$", lambda tag: rng.choice([tag[0], "_"]), train.read_text())
    (path := bench.scratch / "half-hidden").write_text(hidden)
    once = replace(bench, repeats=1)
    ours, full = (_scored(once, data, test, "--method", method) for data in (path, train))
    return Result(ours, "all the tags", full)


def many_tags(
    bench: Bench,
    names: tuple[str, str],
    read: Callable[[Path], list[many_labels.Sentence]],
    most_tags: int = sys.maxsize,
) -> Result:
    parts = [read(bench.file(name)) for name in names]
    kept = many_labels.commonest(parts[0], most_tags)
    files = bench.scratch / "tags.train", bench.scratch / "tags.test"
    for path, sentences in zip(files, parts, strict=True):
        path.write_text(many_labels.as_columns(sentences, kept), "utf-8")
    once, release = replace(bench, repeats=1), bench.release("svmstruct")
    peer = _scored(once, *files, program=release) if release else None
    return Result(_scored(once, *files), "the last release", peer)


def tenfold_labels(bench: Bench, problem: str) -> Result:
    sentences = many_labels.tag_and_chunk(bench.file(CHUNKING[0]), with_next_tag=True)

    def side(n_labels: int) -> Side:
        kept, path = many_labels.commonest(sentences, n_labels), bench.scratch / "labels"
        if problem == "sequence":
            path.write_text(many_labels.as_columns(sentences, kept))
        else:
            path.write_text(many_labels.as_classes(sentences, kept, bench.file(CHUNK_FEATURES)))
        stopping = "--gap", "1e-9", "--max-iterations", str(ITERATIONS)
        found = replace(bench, repeats=1).learn(path, "--problem", problem, *stopping)
        megabytes = (bench.scratch / "model").stat().st_size / 1e6
        return Side(found.run, f"{ITERATIONS} iterations; a model of {megabytes:.0f} MB")

    few, many = map(side, LABEL_COUNTS)
    return Result(few, f"{LABEL_COUNTS[1]:,} labels, not {LABEL_COUNTS[0]}", many)


def _scored(
    bench: Bench, train: Path, test: Path, *options: str | Path, program: str | Path = SVMSTRUCT
) -> Side:
    side, found = bench.learn(train, *options, program=program), bench.scratch / "predictions"
    tagging = run([program, "classify", test, bench.scratch / "model", found])
    classify = f"classify takes {tagging.seconds:.2g} s and {tagging.megabytes:.0f} MB"
    return replace(side, result=f"{bench.score(test, found)}; {side.result}; {classify}")


ROWS: dict[str, Callable[[Bench], Result]] = {
    "chunking-perceptron": perceptron,
    "chunking-threads": two_threads,
    "half-hidden": partial(half_hidden, method="svm"),
    "half-hidden-crf": partial(half_hidden, method="crf"),
    "tags-200": partial(many_tags, names=CHUNKING, read=many_labels.tag_and_chunk, most_tags=200),
    "ewt-feats": partial(
        many_tags,
        names=(f"{EWT}train.conllu", f"{EWT}test.conllu"),
        read=many_labels.upos_and_feats,
    ),
    "tenfold-tags": partial(tenfold_labels, problem="sequence"),
    "tenfold-classes": partial(tenfold_labels, problem="multiclass"),
}
