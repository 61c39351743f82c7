"""The benchmark's rows for parsing."""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from experiments.bench_setup import Bench, Result, Side
from experiments.measure import Run
from experiments.nltk_peer import viterbi_parser
from experiments.parsing import short_trees, tagged
from svmstruct_py import learn
from svmstruct_py.data_formats.trees import format_tree
from svmstruct_py.problems.parse.files import Treebank

# NLTK takes seconds a sentence, so both sides parse every so many.
SAMPLE_STEP = 10


def accuracy(bench: Bench, task: str, most_words: int) -> Result:
    """With no options, beside our own PCFG."""
    files = []
    for part in ("train", "test"):
        files.append(bench.scratch / f"{task}-{most_words}.{part}")
        trees = short_trees(_path(bench, task, part), most_words)
        files[-1].write_text("".join(f"{format_tree(tree)}\n" for tree in trees), "utf-8")
    once = Bench(bench.data, bench.peers, bench.scratch, 1)
    train, test = map(str, files)
    pcfg = once.learn_and_score(train, test, "--method generative")
    return Result(once.learn_and_score(train, test, ""), "our PCFG", pcfg)


def nltk(bench: Bench) -> Result:
    """Both times are of the parsing alone, in this process, with the same PCFG."""
    train, test = (short_trees(_path(bench, "wsj", part), 20) for part in ("train", "test"))
    model = learn(Treebank(train), "parse", method="generative")
    known = {tag for tree in train for tag in tree.tags}
    sample = [tree for tree in test if known.issuperset(tree.tags)][::SAMPLE_STEP]

    def side(parse: Callable[[], object], repeats: int) -> Side:
        times = []
        for _ in range(repeats):
            started = time.perf_counter()
            parse()
            times.append(time.perf_counter() - started)
        seconds = sorted(times)[repeats // 2]
        return Side(Run(seconds, 0, ""), f"{1000 * seconds / len(sample):.3g} ms a sentence")

    ours, peer = side(lambda: model.predict(map(tagged, sample)), 7 * bench.repeats), None
    if find_spec("nltk"):
        parser = viterbi_parser(model)
        peer = side(lambda: [list(parser.parse(tree.tags)) for tree in sample], 1)
    return Result(ours, "NLTK ViterbiParser", peer)


def _path(bench: Bench, task: str, part: str) -> Path:
    return bench.file(f"tasks/parse-{task}.{part}.mrg")


ROWS: dict[str, Callable[[Bench], Result]] = {
    "craft-10": partial(accuracy, task="craft", most_words=10),
    "penn-20": partial(accuracy, task="wsj", most_words=20),
    "penn-40": partial(accuracy, task="wsj", most_words=40),
    "parsing": nltk,
}
