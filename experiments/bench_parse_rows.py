"""The benchmark's rows for parsing."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from experiments.bench_rows import beside_the_release
from experiments.bench_setup import Bench, Result, Side
from experiments.measure import run
from experiments.parsing import short_trees, tagged
from svmstruct_py import InputError, Model, learn
from svmstruct_py.data_formats.datasets.trees import Tree, format_tree
from svmstruct_py.problems.parse import ParseProblem
from svmstruct_py.problems.parse.files import Treebank


def accuracy(bench: Bench, task: str, most_words: int) -> Result:
    """With no options, beside our own PCFG."""
    train, test = _short_files(bench, task, most_words)
    once = replace(bench, repeats=1)
    pcfg = once.learn_and_score(train, test, "--method generative")
    return Result(once.learn_and_score(train, test, ""), "our PCFG", pcfg)


def training(bench: Bench, most_words: int) -> Result:
    """On the Penn sample, with no options."""
    return beside_the_release(
        replace(bench, repeats=1), *_short_files(bench, "wsj", most_words), ""
    )


def nltk(bench: Bench) -> Result:
    """Both times are of the parsing alone, with the same PCFG."""
    train, test = (short_trees(treebank(bench, "wsj", part), 20) for part in ("train", "test"))
    model, sentences = bench.scratch / "pcfg", bench.scratch / "sentences"
    pcfg = learn(Treebank(train), "parse", method="generative")
    pcfg.save(model)
    sample = [tree for tree in test if _is_derivable(pcfg, tree)]
    _write(sentences, sample)

    def side(name: str, repeats: int) -> Side:
        timed = run(
            [sys.executable, "-m", "experiments.parse_timing", name, model, sentences, str(repeats)]
        )
        seconds, score = json.loads(timed.output)
        result = f"{1000 * seconds / len(sample):.4g} ms each for {len(sample)} of {len(test)}"
        return Side(replace(timed, seconds=seconds), f"{result}; log-probability {score:.7g}")

    ours = side("ours", 33 * bench.repeats)
    return Result(ours, "NLTK ViterbiParser", side("nltk", 1) if find_spec("nltk") else None)


def treebank(bench: Bench, task: str, part: str) -> Path:
    return bench.file(f"tasks/parse-{task}.{part}.mrg")


def _short_files(bench: Bench, task: str, most_words: int) -> tuple[str, str]:
    train, test = (bench.scratch / f"{task}-{most_words}.{part}" for part in ("train", "test"))
    for path, part in ((train, "train"), (test, "test")):
        _write(path, short_trees(treebank(bench, task, part), most_words))
    return str(train), str(test)


def _is_derivable(pcfg: Model, sentence: Tree) -> bool:
    """Where the given tags have no tree, NLTK gives up, and we go on to other tags."""
    assert isinstance(pcfg.problem, ParseProblem)
    words = tagged(sentence)
    try:
        pcfg.problem.psi(words, pcfg.predict([words])[0])
    except InputError:
        return False
    return True


def _write(path: Path, trees: list[Tree]) -> None:
    path.write_text("".join(f"{format_tree(tree)}\n" for tree in trees), "utf-8")


ROWS: dict[str, Callable[[Bench], Result]] = {
    "craft-10": partial(accuracy, task="craft", most_words=10),
    "penn-20": partial(accuracy, task="wsj", most_words=20),
    "penn-40": partial(accuracy, task="wsj", most_words=40),
    "penn-25-release": partial(training, most_words=25),
    "penn-40-release": partial(training, most_words=40),
    "parsing": nltk,
}
