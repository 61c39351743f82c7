"""The benchmark's rows beside CRFsuite, LIBLINEAR and scikit-learn, where they are installed."""

import json
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from experiments.bench_setup import CHUNK_FEATURES, SVMSTRUCT, Bench, Result, Side, number
from experiments.measure import Command, run
from svmstruct_py import Source
from svmstruct_py.data_formats.datasets import svmlight


def crfsuite(
    bench: Bench, train: str, test: str, template: str = "", flags: str = "", encoding: str = ""
) -> Result:
    """The peer's time is that of L-BFGS alone: its features are made in Python."""
    named = ["--encoding", encoding] if encoding else []
    options: Command = ["--template", bench.file(template)] if template else []
    options += named
    ours = bench.learn(bench.file(train), *options, *flags.split())
    peer, found = None, bench.scratch / "predictions"
    run([SVMSTRUCT, "classify", *named, bench.file(test), bench.scratch / "model", found])
    ours = replace(ours, result=f"{bench.score(bench.file(test), found, *named)}; {ours.result}")
    if find_spec("pycrfsuite"):
        options += ["--c2", "1"] if template else ["--c2", "0.1", "--max-iterations", "100"]
        files = [bench.file(train), bench.file(test), found]
        theirs = run([sys.executable, "-m", "experiments.crfsuite_peer", *files, *options])
        told = json.loads(theirs.output)
        peer = Side(
            replace(theirs, seconds=told["seconds"]),
            f"{bench.score(bench.file(test), found, *named)}; CRF loss {told['objective']:.6g}",
        )
    return Result(ours, "CRFsuite", peer)


def beside_the_release(bench: Bench, train: str, test: str, flags: str) -> Result:
    ours, peer = bench.learn_and_score(train, test, flags), None
    if program := bench.release("svmstruct"):
        peer = replace(bench, repeats=1).learn_and_score(train, test, flags, program=program)
    return Result(ours, "the last release", peer)


def liblinear(bench: Bench) -> Result:
    """With C′ = C / (100 n), LIBLINEAR's objective is ours over 10⁴. We stop at its gap."""
    c, train, peer, gap = 2e6, bench.file(CHUNK_FEATURES), None, 0.01
    if program := shutil.which("liblinear-train"):
        plain, model = bench.scratch / "without-qid", bench.scratch / "liblinear"
        plain.write_bytes(re.sub(rb" qid:\d+", b"", train.read_bytes()))
        lines = svmlight.read_all(Source(plain))
        price = c / (100 * len(lines))
        theirs = run([program, "-s", "4", "-c", str(price), plain, model], bench.repeats)
        primal = 1e4 * _crammer_singer_primal(lines, model, price)
        dual = -1e4 * number(r"Objective value = (\S+)", theirs)
        peer, gap = Side(theirs, f"primal {primal:.6g}, dual {dual:.6g}"), 1 - dual / primal
    ours = bench.learn(train, "--problem", "multiclass", "-c", str(c), "--gap", str(gap))
    return Result(ours, "liblinear-train -s 4", peer)


def reading(bench: Bench) -> Result:
    """Both times are of the call alone, without Python's start and the imports."""

    def side(imports: str, count: str) -> Side:
        timed = f"t = time.perf_counter(); n = {count}; print(time.perf_counter() - t, n)"
        # BLAS's threads spin for a moment after NumPy's import, which is no part of either call.
        script = f"import sys, time; {imports}; time.sleep(0.3); {timed}"
        runs = [run([sys.executable, "-c", script, path]) for _ in range(bench.repeats)]
        median = sorted(runs, key=lambda each: float(each.output.split()[0]))[len(runs) // 2]
        seconds, n_values = median.output.split()
        return Side(replace(median, seconds=float(seconds)), f"{int(n_values):,} values")

    path, peer = bench.file(CHUNK_FEATURES), None
    ours = side(
        "from svmstruct_py import Source; from svmstruct_py.core import pool; "
        "from svmstruct_py.data_formats.datasets import svmlight",
        "len(svmlight.read_all(Source(sys.argv[1]), pool.Pool().map).vectors.ids)",
    )
    if find_spec("sklearn"):
        peer = side(
            "from sklearn.datasets import load_svmlight_file",
            "load_svmlight_file(sys.argv[1])[0].nnz",
        )
    return Result(ours, "load_svmlight_file", peer)


def _crammer_singer_primal(lines: svmlight.Lines, model: Path, price: float) -> float:
    from scipy.sparse import csr_array

    header, _, body = model.read_text().partition("\nw\n")
    classes = re.findall(r"^label (.*)", header, re.MULTILINE)[0].split()
    w = np.array(body.split(), float).reshape(-1, len(classes))
    vectors = lines.vectors
    scores = csr_array((vectors.filled_values(), vectors.ids - 1, vectors.indptr)) @ w
    truth = np.array([classes.index(name) for name in lines.labels.names])[lines.labels.codes]
    is_true = truth[:, None] == np.arange(len(classes))
    slacks = (scores + ~is_true).max(axis=1) - scores[is_true]
    return float((w**2).sum() / 2 + price * slacks.sum())


CHUNKING = partial(crfsuite, train="conll2000/train.txt", test="conll2000/test.txt")
EWT = "ud-english-ewt/en_ewt-ud-"
ROWS: dict[str, Callable[[Bench], Result]] = {
    "chunking": CHUNKING,
    "spanish-ner": partial(
        crfsuite, train="conll2002-es/esp.train", test="conll2002-es/esp.testb", encoding="latin-1"
    ),
    "ewt-upos": partial(crfsuite, train=f"{EWT}train.conllu", test=f"{EWT}test.conllu"),
    "chunking-template": partial(CHUNKING, template="tasks/chunking.template"),
    # CRFsuite's c2 = 1 is n / 2C.
    "chunking-crf": partial(
        CHUNKING, template="tasks/chunking.template", flags="--method crf -c 4468"
    ),
    "chunking-crf-default": partial(
        beside_the_release,
        train="conll2000/train.txt",
        test="conll2000/test.txt",
        flags="--method crf",
    ),
    "multiclass-liblinear": liblinear,
    "reading": reading,
}
