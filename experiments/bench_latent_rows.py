"""The benchmark's rows for bags."""

from collections.abc import Callable
from functools import partial

import numpy as np

from experiments.bench_setup import Bench, Result, Side
from experiments.measure import Run, time_call
from svmstruct_py import Model, Source, learn
from svmstruct_py.core.pool import Pool
from svmstruct_py.problems.bags.data import read_bags

FOLDS = 10


def ten_folds(bench: Bench, name: str, kernel: str = "linear") -> Result:
    """Bag k is in fold k mod 10. The time is that of the ten calls of `learn`."""
    bags = read_bags(Source(bench.file(f"mil/{name}.dat")), Pool(1))
    held_out = np.arange(len(bags)) % FOLDS == np.arange(FOLDS)[:, None]
    models: list[Model] = []

    def train() -> None:
        models[:] = [learn(bags.take(np.flatnonzero(~k)), "bags", kernel=kernel) for k in held_out]

    seconds, n_right = time_call(train, bench.repeats), 0
    for model, fold in zip(models, held_out, strict=True):
        inputs, labels = zip(*bags.take(np.flatnonzero(fold)), strict=True)
        n_right += sum(a == b for a, b in zip(model.predict(inputs), labels, strict=True))
    n_converged = sum(model.certificate.converged for model in models)
    result = f"accuracy {100 * n_right / len(bags):.1f}; {n_converged} of {FOLDS} converged"
    return Result(Side(Run(seconds, 0, ""), result), "", None)


ROWS: dict[str, Callable[[Bench], Result]] = {
    name + "-rbf" * (kernel == "rbf"): partial(ten_folds, name=name, kernel=kernel)
    for name in ("musk1", "musk2", "elephant")
    for kernel in ("linear", "rbf")
}
