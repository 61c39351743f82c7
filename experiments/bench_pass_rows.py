"""The benchmark's rows for one pass of the loss-augmented search, beside the limit of one core.

The limit is counted work over the rates of `experiments.rates`. A max-add counts as one
multiply-add. Every weight that is gathered comes from the cache, and each distinct weight
and each feature number comes once from memory. Nothing else costs anything.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from experiments.bench_parse_rows import treebank
from experiments.bench_setup import CHUNK_FEATURES, Bench, Result, Side
from experiments.measure import Run, run, time_call
from experiments.parsing import short_trees
from svmstruct_py import Source
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Purpose
from svmstruct_py.core.sparse_vector import dense
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.inference.tree.oracle import ParseOracle
from svmstruct_py.cython_ext.solvers.sweep import Sweep
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.learners.pieces import pieces_of
from svmstruct_py.problems.parse import ParseProblem
from svmstruct_py.problems.parse.files import Treebank
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.training.fitting import prepare
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve


@dataclass(frozen=True)
class Work:
    max_adds: int
    cached_bytes: int = 0
    uncached_bytes: int = 0


def chunking(bench: Bench) -> Result:
    path = bench.file(CHUNK_FEATURES)
    with Pool() as pool:
        problem = SequenceProblem()
        task = prepare(problem, problem.read(Source(path), pool), Purpose(), pool)
        assert isinstance(task, Task)
        w, lines = _trained(task, 900, pool), svmlight.read_all(Source(path), pool.map)
    n_labels, ids = len(lines.labels.names), lines.vectors.ids
    work = Work(
        (len(lines) - task.oracle.n_examples) * n_labels**2,
        8 * n_labels * len(ids),
        8 * n_labels * len(np.unique(ids)) + 4 * len(ids),
    )
    return _beside_limit(bench, task, w, work)


def cky(bench: Bench) -> Result:
    """With rules alone, the pass is all chart. Only the sums that it does not skip are counted."""
    trees = Treebank(short_trees(treebank(bench, "wsj", "train"), 20))
    with Pool() as pool:
        task = prepare(ParseProblem(features="rules"), trees, Purpose(), pool)
        assert isinstance(task, Task)
        w = _trained(task, None, pool)
    counter = task.oracle.fork()
    assert isinstance(counter, ParseOracle)
    for example in range(counter.n_examples):
        counter.find(example, w)
    return _beside_limit(bench, task, w, Work(counter.n_sums))


def _trained(task: Task, c: float | None, pool: Pool) -> Floats:
    plan = Plan.of("svm", c, Stopping(0.1))
    return dense(solve(task, plan, pool, lambda _: None).w)


def _time_pass(bench: Bench, task: Task, w: Floats, threads: int) -> float:
    """The pass is shared out as the solvers do it."""
    n = task.oracle.n_examples
    slacks, bounds = np.zeros((2, n))
    sweeps = [Sweep(each) for each in filter(None, (task.oracle.fork() for _ in range(threads)))]
    pieces = pieces_of(np.arange(n), threads)

    def search(sweep: Sweep, piece: np.ndarray) -> None:
        sweep.run(piece, w, slacks, bounds)

    with Pool(threads) as pool:
        return time_call(lambda: pool.share(search, sweeps, pieces), 5 * bench.repeats)


def _beside_limit(bench: Bench, task: Task, w: Floats, work: Work) -> Result:
    one, two = (_time_pass(bench, task, w, threads) for threads in (1, 2))
    rates = json.loads(run([sys.executable, "-m", "experiments.rates"]).output)
    terms = [
        (work.max_adds, rates["multiply_adds"], "max-adds"),
        (work.cached_bytes, rates["cached_bytes"], "bytes from the cache"),
        (work.uncached_bytes, rates["uncached_bytes"], "bytes from memory"),
    ]
    limit = sum(amount / rate for amount, rate, _ in terms)
    told = [f"{n / 1e6:.0f} M {what} at {rate / 1e9:.0f} G/s" for n, rate, what in terms if n]
    ours = Side(Run(one, 0, ""), f"on one thread; {two:.3g} s on two, {one / two:.2f}× as fast")
    return Result(ours, "one core's limit", Side(Run(limit, 0, ""), "; ".join(told)))


ROWS: dict[str, Callable[[Bench], Result]] = {"chunking-pass": chunking, "cky-pass": cky}
