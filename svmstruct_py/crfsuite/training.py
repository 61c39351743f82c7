"""From CRFsuite's algorithms and their parameters to our learners."""

import math
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from svmstruct_py import api
from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.labels import Labels, labels_in_memory
from svmstruct_py.core.learner import Settings
from svmstruct_py.core.model import Model
from svmstruct_py.crfsuite.tagger import tokens_of
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.estimators.tokens import as_sequences, flat_labels
from svmstruct_py.features.named import FeatureNames, summed
from svmstruct_py.learners.crf.learner import Crf
from svmstruct_py.learners.crf.sdca import Sdca
from svmstruct_py.problems.sequence.corpus import Corpus
from svmstruct_py.problems.sequence.layout import Layout

SHARED = {"min_freq": 0, "all_possible_states": False, "all_possible_transitions": False}
# These change only CRFsuite's way to the optimum.
LINE_SEARCH = dict.fromkeys(["num_memories", "linesearch", "max_linesearch"])
CALIBRATION = dict.fromkeys(
    f"calibration_{name}" for name in ("eta", "rate", "samples", "candidates", "max_trials")
)
SMOOTH = SHARED | {"c2": 1.0, "period": 10}
ONLINE = SHARED | {"max_iterations": 100, "epsilon": None}
# The parameters that each algorithm takes, with their defaults.
ALGORITHMS: dict[str, Mapping[str, Any]] = {
    "lbfgs": SMOOTH | LINE_SEARCH | {"c1": 0, "max_iterations": 0, "epsilon": 1e-5, "delta": 1e-5},
    "l2sgd": SMOOTH | CALIBRATION | {"max_iterations": 1000, "delta": 1e-6},
    "ap": ONLINE,
    "pa": ONLINE | {"pa_type": 1, "c": 1, "error_sensitive": True, "averaging": True},
    "arow": ONLINE | {"variance": 1, "gamma": 1},
}
LONG_NAMES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
# On so many tokens or more, a sweep of dual ascent gains more than so many iterations of L-BFGS.
MANY_TOKENS, SWEEP_WORTH = 200_000, 5
# Without a prior, the loss on separable data would fall until only rounding is left.
NO_LOSS = 1e-3


def train(
    algorithm: str | None,
    given: Mapping[str, Any],
    X: Any,
    y: Any,
    progress: Callable[[Iteration], None],
) -> Model:
    """`given` has the parameters that are not None."""
    name = "lbfgs" if algorithm is None else str(algorithm).lower()
    values = _resolved(name := LONG_NAMES.get(name, name), given)
    sequences, starts = as_sequences(list(map(tokens_of, tokens_of(X))), "X")
    flat = flat_labels(list(map(tokens_of, tokens_of(y))), starts)
    labels = labels_in_memory(each.decode() if type(each) is bytes else each for each in flat)
    names, n = FeatureNames({}), len(sequences)
    entries = names.entries(chain.from_iterable(sequences), grow=True)
    if "c2" in values:
        known = Labels(labels.names, numeric=False)
        tables = _free_weights(entries, known.encode(labels), len(known), starts, values)
    corpus = Corpus(Layout("crfsuite"), summed(entries), starts, labels, np.ones(n), names=names)
    options: dict[str, Any]
    if "c2" in values:
        assert isinstance(corpus.tokens, Vectors)
        # A feature whose every value is 0 has no row of weights.
        used = np.bincount(corpus.tokens.ids, minlength=len(tables[0])) > 0
        worth = min(len(labels) / MANY_TOKENS, 1) * (SWEEP_WORTH if name == "lbfgs" else 1)
        options = _as_crf(values, np.append(tables[0][used], tables[1]), worth) | {"c": n}
    else:
        options = _as_margins(name, values, given, n)
    # joblib sets this in the workers of a search, which have the cores between them.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options["threads"] = int(threads) or None if threads.isdecimal() else None
    options |= {"progress": progress, "ill_formed": True, "scale": "none", "warn_unfinished": False}
    return api.learn(corpus, "sequence", **options)


def _resolved(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    if name not in ALGORITHMS:
        raise UsageError(f"algorithm must be one of {', '.join(ALGORITHMS)}, not {name!r}.")
    for key, value in given.items():
        if key not in ALGORITHMS[name]:
            raise UsageError(f"algorithm={name!r} has no parameter {key}.")
        is_number = isinstance(value, Real | np.bool_) and 0 <= float(value) < math.inf
        if key != "linesearch" and not is_number:
            raise UsageError(f"{key} must be a number, 0 or more, not {value!r}.")
        if key in ("c", "variance", "gamma") and not value:
            raise UsageError(f"{key} must be above 0.")
    return {**ALGORITHMS[name], **given}


def _free_weights(
    entries: Vectors, truth: Any, n_labels: int, starts: Indices, values: Mapping[str, Any]
) -> tuple[Mask, Mask]:
    """Return the pairs of a feature id and a label that have a weight, and those of two labels."""

    def free(pairs: Indices, amounts: Floats | None, n_rows: int, all_possible: bool) -> Mask:
        size = n_rows * n_labels
        kept: Mask = np.bincount(pairs, minlength=size) >= (not all_possible)
        if values["min_freq"]:
            kept &= np.bincount(pairs, amounts, size) >= values["min_freq"]
        return kept.reshape(n_rows, n_labels)

    pairs = entries.ids * n_labels + np.repeat(truth, np.diff(entries.indptr))
    n_ids = int(entries.ids.max(initial=0)) + 1
    later = np.delete(np.arange(len(truth) + 1), starts)
    steps = truth[later - 1].astype(np.int64) * n_labels + truth[later]
    return (
        free(pairs, entries.values, n_ids, values["all_possible_states"]),
        free(steps, None, n_labels, values["all_possible_transitions"]),
    )


def _as_crf(values: Mapping[str, Any], free: Mask, worth: float) -> dict[str, Any]:
    """With C = n, the objective is CRFsuite's own. A sweep is `worth` some of its iterations."""
    allowed, period = int(values["max_iterations"]) or 2**31, max(int(values["period"]), 1)

    class WithCrfsuiteLimits(Crf):
        name = "crf"

        @classmethod
        def check(cls, settings: Settings, c: float | None) -> None:
            """CRFsuite needs no prior."""

        def set_up(self) -> None:
            self.task, self.primals = replace(self.task, support=free), list[float]()
            self.n_sweeps, self.default_max_iterations = 0, allowed
            super().set_up()
            self.prefers_dual = True

        def step(self) -> None:
            super().step()
            if isinstance(self.search, Sdca):
                self.n_sweeps = self.search.n_sweeps
            else:
                self.primals.append(self.search.value)
            last = self.primals[-period - 1 :]
            is_level = len(last) > period and last[0] - last[-1] <= values["delta"] * last[-1]
            is_level |= not any(self.penalty) and self.search.value < NO_LOSS
            if is_level or worth * self.n_sweeps + len(self.primals) >= allowed:
                self.default_max_iterations = self.iteration

    penalty = {"l1": values.get("c1"), "l2": 2 * values["c2"]}
    return penalty | {"method": WithCrfsuiteLimits, "gap": values.get("epsilon", 1e-5) or 1e-12}


def _as_margins(
    name: str, values: Mapping[str, Any], given: Mapping[str, Any], n: int
) -> dict[str, Any]:
    options: dict[str, Any] = {"min_count": max(math.ceil(values["min_freq"]), 1)}
    options["max_iterations"] = int(values["max_iterations"]) or None
    # What our learner does, whatever is asked.
    fixed = {"all_possible_states": True, "all_possible_transitions": True}
    if name == "ap":
        options["method"], fixed["epsilon"] = "perceptron", False
    else:
        price = values["c"] if name == "pa" else values["variance"] / values["gamma"]
        options |= {"c": n * price, "gap": values["epsilon"] or None}
        options["loss"] = "hamming" if values.get("error_sensitive", True) else "zero-one"
        fixed |= {"pa_type": True, "averaging": True}
    for key, value in fixed.items():
        if given.get(key, value) != value:
            learner = "perceptron" if name == "ap" else "SVM"
            text = f"algorithm={name!r} trains our {learner}, which ignores {key}={given[key]!r}."
            warnings.warn(text, stacklevel=4)
    return options
