"""A kernel that is a Python function, from two batches of inputs to their matrix."""

import reprlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import some
from svmstruct_py.core.errors import HookError, InputError, UsageError
from svmstruct_py.core.kernel_blocks import Block, BlockPoints
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Items, Vectors
from svmstruct_py.features.kernels.dense import as_dense, as_matrix, padded
from svmstruct_py.features.kernels.items import Function, ItemPoints
from svmstruct_py.features.kernels.kernel import FUNCTION
from svmstruct_py.features.kernels.spaces import LARGEST_KERNEL_VALUE

# A model keeps the values among so many of its inputs, by which it knows its function again.
N_PROBES = 4
# The function need not be safe for threads.
_one_at_a_time = threading.RLock()


@dataclass(frozen=True)
class FunctionKernel:
    """Vectors of `length` reach the function as an array, and with 0 the inputs as a list."""

    length: int
    function: Function | None

    @classmethod
    def fitted(
        cls, settings: Mapping[str, Any], inputs: Vectors, function: Function | None
    ) -> "FunctionKernel":
        is_numeric = not isinstance(inputs, Items) or _are_vectors(inputs.items)
        return cls(max(as_dense(inputs).values.shape[1], 1) if is_numeric else 0, function)

    @classmethod
    def from_state(
        cls, state: Mapping[str, Any], function: Function | None = None
    ) -> "FunctionKernel":
        return cls(stored.whole(state["length"]), function)

    def get_state(self) -> dict[str, Any]:
        return {"name": FUNCTION, "length": self.length}

    def points(self, inputs: Vectors) -> "Arguments":
        if not self.length:
            return Arguments(self, inputs.tolist())
        values, at_zero, is_whole = as_dense(inputs)
        if at_zero.any():
            raise InputError("a kernel function gets the features from the id 1 on, and one has 0.")
        if is_whole and len(values) and values.shape[1] != self.length:
            found = f"{values.shape[1]:,}, but had {self.length:,}"
            raise InputError(f"the vectors have length {found} in training.")
        return Arguments(self, padded(values, self.length))

    def restore(self, state: Mapping[str, Any]) -> "Arguments":
        inputs, probes = state["support.inputs"], state["support.probes"]
        if self.length:
            inputs = stored.array(inputs, np.float64, None, self.length)
        else:
            inputs = stored.of_type(inputs, list)
        points, n_probes = Arguments(self, inputs), min(len(inputs), N_PROBES)
        stored.array(probes, np.float64, n_probes, n_probes)
        if self.function and not np.allclose(
            points.probes(), probes, 1e-4, 1e-6 * abs(probes).max()
        ):
            raise UsageError("this kernel function gives other values than the model's own did.")
        points.known_probes = probes
        return points

    def values(self, first: Any, second: Any) -> Floats:
        if self.function is None:
            raise UsageError(
                "the model's kernel is a Python function. A model never loads code, "
                "so give it again: svmstruct_py.load(path, kernel=function)."
            )
        if self.length:
            length = max(first.shape[1], second.shape[1])
            first, second = padded(first, length), padded(second, length)
        with _one_at_a_time:
            found = self.function(first, second)
        try:
            values = np.array(
                found.toarray() if hasattr(found, "toarray") else found, float, order="C"
            )
        except (TypeError, ValueError):
            values = np.zeros(0)
        if values.shape != (len(first), len(second)):
            raise HookError(
                f"the kernel function got {len(first):,} and {len(second):,} inputs, and must "
                f"return a matrix of that shape, not {reprlib.repr(found)}."
            )
        if not np.abs(values).max(initial=0) < LARGEST_KERNEL_VALUE:
            raise HookError(
                "the kernel function returned a value that is not finite, or over 1e100."
            )
        return values

    def __str__(self) -> str:
        return "a Python function"


def _are_vectors(inputs: list[Any]) -> bool:
    def is_sparse(x: Any) -> bool:
        if not isinstance(x, Mapping):
            return hasattr(x, "tocsr")
        return all(isinstance(key, Integral) and np.isscalar(value) for key, value in x.items())

    return as_matrix(inputs) is not None or all(map(is_sparse, inputs))


class Arguments(ItemPoints):
    known_probes: Floats | None = None

    def __init__(self, kernel: FunctionKernel, inputs: Any) -> None:
        self.kernel, self.inputs, self.n_rows = kernel, inputs, len(inputs)

    def against(self, targets: BlockPoints, chosen: Indices) -> Block:
        assert isinstance(targets, Arguments)
        return lambda rows, first, end: self.kernel.values(
            self._some(rows), targets._some(chosen[first:end])
        )

    def take(self, chosen: Indices) -> "Arguments":
        return Arguments(self.kernel, self._some(chosen))

    def probes(self) -> Floats:
        first = np.arange(min(self.n_rows, N_PROBES))
        return self.kernel.values(self._some(first), self._some(first))

    def titles(self) -> list[str]:
        return list(map(reprlib.repr, self.inputs.tolist() if self.kernel.length else self.inputs))

    def get_state(self) -> dict[str, Any]:
        probes = self.probes() if self.known_probes is None else self.known_probes
        return {"support.inputs": self.inputs, "support.probes": probes}

    def _some(self, chosen: Indices) -> Any:
        return self.inputs[chosen] if self.kernel.length else some(self.inputs, chosen)
