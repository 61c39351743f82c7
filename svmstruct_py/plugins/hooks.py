"""Calling a plug-in's hooks, so that a failure or a bad result names the hook."""

import json
import math
import operator
import os
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from svmstruct_py.core.box import NO_BOX, Box
from svmstruct_py.core.errors import Error, HookError
from svmstruct_py.core.objective import Violation
from svmstruct_py.cython_ext.api.oracle import Oracle, sum_repeats
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.plugin.hook_oracle import Packer
from svmstruct_py.plugins.batches import as_batch, rows_of
from svmstruct_py.plugins.problem import Problem, Vector

Sparse = tuple[Indices, Floats]
# The last is how the paths of our Cython files start.
LIBRARIES = (
    *(os.path.dirname(file) + os.sep for file in (__file__, np.__file__)),
    "<",
    "cython_ext",
)
INFER = "infer_latent_variables"


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turn an exception from a plug-in into a HookError that points at its line."""
    try:
        yield
    except (Error, MemoryError, BrokenPipeError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if not frame.filename.startswith(LIBRARIES)]
        own = [frame for frame in own if frame.filename == own[0].filename]
        place = f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
        raise HookError(f"{place}{what} raised {type(error).__name__}: {error}") from error


def is_pair(example: object) -> bool:
    return isinstance(example, (tuple, list)) and len(example) == 2


def search_hook(rule: Violation) -> str:
    suffix = "_general" if rule.squared else "_slack" if rule.rescale_slack else ""
    return "find_most_violated_constraint" + suffix


class Hooks:
    def __init__(self, problem: Problem[Any, Any]) -> None:
        self.problem = problem

    def call(self, hook: str, *arguments: Any) -> Any:
        try:
            return getattr(self.problem, hook)(*arguments)
        except Exception as error:
            self.blame(hook, error)

    def blame(self, hook: str, error: Exception) -> NoReturn:
        with blaming(f"the hook {hook}"):
            raise error

    def each(self, hook: str, *arguments: Any) -> Iterator[Any]:
        """Iterate over a hook's result, which may be a generator."""
        with blaming(f"the hook {hook}"):
            yield from getattr(self.problem, hook)(*arguments)

    def examples(self, source: Any) -> Iterator[tuple[Any, Any]]:
        for example in self.each("read_examples", source):
            if not is_pair(example):
                raise HookError("the hook read_examples must give (x, y) pairs.")
            yield example[0], example[1]

    def init_model(self, examples: Any) -> None:
        self._set_size("init_model", examples)

    def state(self) -> tuple[int, Any]:
        return int(self.problem.size_psi), self.call("get_state")

    def merge_states(self, states: Sequence[tuple[int, Any]]) -> tuple[int, Any]:
        """Return the `state` for all the examples, from each shard's. Only the first shard may."""
        if len({json.dumps(each, default=_spelled) for each in states}) > 1:
            if self.lacks("merge_states"):
                raise HookError(
                    f"init_model learned something else from each shard, and the problem "
                    f"{self.problem.name} lacks the hook merge_states."
                )
            self._set_size("merge_states", [state for _, state in states])
        return self.state()

    def box(self) -> Box:
        if self.lacks("weight_bounds"):
            return NO_BOX
        bounds, size = self.call("weight_bounds"), self.problem.size_psi
        with blaming("the result of the hook weight_bounds"):
            lower, upper = (np.broadcast_to(np.asarray(each, float), size) for each in bounds)
        if len(
            empty := np.flatnonzero(~(lower <= upper) | np.isposinf(lower) | np.isneginf(upper))
        ):
            raise HookError(f"the hook weight_bounds leaves no value for w[{empty[0]}].")
        return Box.of(lower, upper)

    def lacks(self, hook: str) -> bool:
        return self._is_default(hook) and not self.has_batch(hook)

    def has_batch(self, hook: str) -> bool:
        return hasattr(Problem, batch := f"{hook}_batch") and not self._is_default(batch)

    def _is_default(self, hook: str) -> bool:
        return getattr(getattr(self.problem, hook), "__func__", None) is getattr(Problem, hook)

    @property
    def is_latent(self) -> bool:
        return not self.lacks(INFER)

    def _set_size(self, hook: str, argument: Any) -> None:
        self.call(hook, argument)
        size = self.problem.size_psi
        if not isinstance(size, int | np.integer) or size < 1:
            raise HookError(f"the hook {hook} must set size_psi above 0, not to {size!r}.")

    def output(self, hook: str, *arguments: Any) -> Any:
        return self.require_output(hook, self.call(hook, *arguments))

    def require_output(self, hook: str, found: Any) -> Any:
        if found is None:
            raise HookError(f"the hook {hook} returned None instead of an output.")
        return found

    def outputs(self, hook: str, xs: Any, *arguments: Any) -> Any:
        """Ask a hook's batch form, and return a batch."""
        found = self.call(hook := f"{hook}_batch", xs, *arguments)
        with blaming(f"the result of the hook {hook}"):
            _require_count(hook, len(found := as_batch(found)), len(xs))
        if isinstance(found, list) or found.dtype == object:
            for each in found:
                self.require_output(hook, each)
        return found

    def first_completions(self, xs: list[Any], ys: list[Any]) -> list[Any]:
        if not self.is_latent:
            return ys
        if self.lacks(hook := "init_latent_variables"):
            return self.completions(xs, ys, self.box().nearest(np.zeros(self.problem.size_psi)))
        return [self.output(hook, x, y) for x, y in zip(xs, ys, strict=True)]

    def completions(self, xs: list[Any], ys: list[Any], w: Floats) -> list[Any]:
        (w := w.view()).flags.writeable = False
        return [self.output(INFER, x, y, w) for x, y in zip(xs, ys, strict=True)]

    def oracle(self, examples: Sequence[tuple[Any, Any]], rule: Violation) -> Oracle | None:
        found = self.call("compiled_oracle", examples, rule)
        if found is None:
            return None
        sizes = len(examples), self.problem.size_psi
        if not isinstance(found, Oracle) or (found.n_examples, found.size_psi) != sizes:
            raise HookError(
                "the hook compiled_oracle must return None, or an Oracle with "
                "n_examples = {:,} and size_psi = {:,}.".format(*sizes)
            )
        if self.is_latent or not self.lacks("initial_constraints"):
            raise HookError(f"compiled_oracle goes with neither {INFER} nor initial_constraints.")
        return found

    def search(self, x: Any, y: Any, w: Floats, rule: Violation) -> Any:
        return self.output(search_hook(rule), x, y, w, *([rule] if rule.squared else []))

    def loss(self, y: Any, candidate: Any) -> float:
        return self.checked_loss(self.call("loss", y, candidate))

    def checked_loss(self, loss: Any, hook: str = "loss") -> float:
        if not isinstance(loss, int | float | np.number | np.bool_) or not 0 <= loss < math.inf:
            raise HookError(
                f"the hook {hook} must return a finite number, 0 or more, not {loss!r}."
            )
        return float(loss)

    def losses(self, ys: Any, candidates: Any) -> list[float]:
        if not self.has_batch("loss"):
            return list(map(self.loss, ys, candidates))
        found = self.call(hook := "loss_batch", as_batch(ys), as_batch(candidates))
        with blaming(f"the result of the hook {hook}"):
            found = np.asarray(found, np.float64)
        _require_count(hook, len(found) if found.ndim == 1 else found.shape, len(ys))
        for bound in (found.min(), found.max()):
            self.checked_loss(float(bound), hook)
        return list(found.tolist())

    def packed_psis(self, xs: Any, ys: Any) -> list[bytes]:
        """Return the vectors in the form that `HookOracle` takes."""
        packer = Packer(self.problem.size_psi)
        if not self.has_batch("psi"):
            pairs = zip(xs, ys, strict=True)
            return [self._packed(packer, "psi", self.call("psi", x, y)) for x, y in pairs]
        found = self.call(hook := "psi_batch", as_batch(xs), as_batch(ys))
        pair = found if isinstance(found, tuple) and is_pair(found) else (None, found)
        if (vectors := packer.pack_rows(*pair)) is None:
            with blaming(f"the result of the hook {hook}"):
                vectors = [self._packed(packer, hook, row) for row in rows_of(found)]
        _require_count(hook, len(vectors), len(xs))
        return vectors

    def _packed(self, packer: Packer, hook: str, vector: Vector) -> bytes:
        packed = packer.pack(vector)
        packed = packer.pack(self.vector(hook, vector)) if packed is None else packed
        assert packed is not None
        return packed

    def psi(self, x: Any, y: Any) -> Sparse:
        return self.vector("psi", self.call("psi", x, y))

    def log_partition(self, x: Any, w: Floats) -> tuple[float, Indices, Floats]:
        found = self.call("log_partition", x, w)
        if not (is_pair(found) and isinstance(found[0], int | float | np.number)):
            raise HookError("the hook log_partition must return a number and a vector.")
        if not math.isfinite(found[0]):
            raise HookError(
                f"the hook log_partition gave {found[0]}. Subtract the highest score before exp."
            )
        return float(found[0]), *self.vector("log_partition", found[1])

    def event_groups(self) -> Indices:
        """Return the groups, numbered from 0."""
        groups = self.call("event_groups")
        with blaming("the result of the hook event_groups"):
            groups = np.asarray(groups)
        if groups.shape != (self.problem.size_psi,) or groups.dtype.kind not in "iu":
            raise HookError("the hook event_groups must return a whole number for each weight.")
        return np.unique(groups, return_inverse=True)[1]

    def vector(self, hook: str, vector: Vector) -> Sparse:
        """Return the indices and values of a vector that `hook` returned."""
        size = self.problem.size_psi
        try:
            indices, values = _as_sparse(vector, size)
        except (TypeError, ValueError, OverflowError) as error:
            raise HookError(
                f"the hook {hook} must give {{index: value}}, (indices, values) or a vector of "
                f"length size_psi = {size}: {error}."
            ) from None
        if len(outside := indices[(indices < 0) | (indices >= size)]):
            raise HookError(
                f"the hook {hook} gave the index {outside[0]}, out of the range 0 to {size - 1} "
                "that size_psi allows."
            )
        if not np.isfinite(values).all():
            raise HookError(f"the hook {hook} gave a value that is not finite.")
        return indices, values


def _require_count(hook: str, count: object, n_examples: int) -> None:
    if count != n_examples:
        raise HookError(
            f"the hook {hook} must give one result for each of its {n_examples} examples, "
            f"not {count}."
        )


def _spelled(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def difference(a: Sparse, b: Sparse) -> Sparse:
    return sum_repeats(np.concatenate([a[0], b[0]]), np.concatenate([a[1], -b[1]]))


def _as_sparse(vector: Vector, size: int) -> Sparse:
    if hasattr(vector, "tocoo"):
        if math.prod(vector.shape) != size or max(vector.shape) != size:
            raise ValueError(f"its shape is {vector.shape}")
        entries = vector.reshape(1, size).tocoo()
        return entries.col.astype(np.int64), entries.data.astype(np.float64)
    if isinstance(vector, Mapping):
        indices = np.fromiter(map(operator.index, vector), np.int64, len(vector))
        return indices, np.fromiter(vector.values(), np.float64, len(vector))
    if isinstance(vector, tuple) and is_pair(vector) and np.ndim(vector[0]):
        indices, values = np.asarray(vector[0]), np.asarray(vector[1], np.float64)
        if indices.ndim != 1 or indices.shape != values.shape:
            raise ValueError(f"the shapes of the pair are {indices.shape} and {values.shape}")
        if len(indices) and indices.dtype.kind not in "iu":
            raise ValueError("its indices are not whole numbers")
        return indices.astype(np.int64), values.copy()
    dense = np.asarray(vector, np.float64)
    if dense.shape != (size,):
        raise ValueError(f"its shape is {dense.shape}")
    indices = np.flatnonzero(dense)
    return indices, dense[indices]
