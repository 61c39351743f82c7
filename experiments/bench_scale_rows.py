"""The benchmark's rows for ten times the data, beside the same task at its own size."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from experiments.bench_setup import CHUNK_FEATURES, Bench, Result, Side
from experiments.bench_vector_rows import A9A, MQ2008, REUTERS

COPIES, ITERATIONS = 10, 3


def tenfold(bench: Bench, name: str, flags: str = "") -> Result:
    """The copies are alike but for their qid. C's default grows with them."""
    text, once = bench.file(name).read_bytes(), replace(bench, repeats=1)

    def side(n_copies: int) -> Side:
        path = bench.scratch / "copies"
        with path.open("wb") as file:
            for copy in range(n_copies):
                file.write(re.sub(rb" qid:", b" qid:%d" % (copy + 10), text) + b"\n")
        stopping = "--gap", "1e-9", "--max-iterations", str(ITERATIONS)
        found = once.learn(path, *flags.split(), *stopping)
        last = json.loads((bench.scratch / "report.json").read_text())["trace"][-1]
        return Side(replace(found.run, seconds=last["seconds"] / last["iteration"]), "an iteration")

    small, large = side(1), side(COPIES)
    memory = f"an iteration; {large.run.megabytes / small.run.megabytes:.1f}× the memory"
    return Result(small, f"{COPIES} copies", replace(large, result=memory))


ROWS: dict[str, Callable[[Bench], Result]] = {
    "tenfold-sequence": partial(tenfold, name="conll2000/train.txt"),
    "tenfold-crf": partial(tenfold, name="conll2000/train.txt", flags="--method crf"),
    "tenfold-multiclass": partial(tenfold, name=CHUNK_FEATURES, flags="--problem multiclass"),
    "tenfold-binary": partial(tenfold, name=A9A[0]),
    "tenfold-multilabel": partial(tenfold, name=REUTERS[0]),
    "tenfold-rank": partial(tenfold, name=MQ2008[0], flags="--problem rank"),
    "tenfold-parse": partial(tenfold, name="tasks/parse-craft.train.mrg", flags="--max-length 10"),
    "tenfold-cluster": partial(tenfold, name="tasks/coref-litbank.train.conll"),
    "tenfold-align": partial(tenfold, name="tasks/align-balifam.train.fasta"),
}
