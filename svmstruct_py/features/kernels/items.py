"""The space of a kernel that compares whole inputs: trees, rows of its matrix, or any objects."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.kernel_blocks import BlockPoints
from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.names import Listed, Names
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.weights import SUPPORT, WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.kernels import spaces
from svmstruct_py.features.kernels.bases import choose_points
from svmstruct_py.features.kernels.kernel import FUNCTION, ITEM_KERNELS, PRECOMPUTED, Kernel

log = logging.getLogger(__name__)

Function = Callable[[Any, Any], Any]


class ItemPoints(BlockPoints):
    @abstractmethod
    def take(self, chosen: Indices) -> "ItemPoints": ...

    @abstractmethod
    def titles(self) -> list[str]:
        """Return what `inspect` shows of each point."""

    @abstractmethod
    def get_state(self) -> dict[str, Any]:
        """Return what it takes to compare these points with new ones."""


class ItemKernel(Protocol):
    @classmethod
    def fitted(
        cls, settings: Mapping[str, Any], inputs: Vectors, function: Function | None
    ) -> "ItemKernel": ...

    @classmethod
    def from_state(cls, state: Mapping[str, Any], function: Function | None) -> "ItemKernel": ...

    def get_state(self) -> dict[str, Any]: ...

    def points(self, inputs: Vectors) -> ItemPoints: ...

    def restore(self, state: Mapping[str, Any]) -> ItemPoints:
        """Undo the `get_state` of some points."""


def kernel_class(name: str) -> type[ItemKernel]:
    if name == PRECOMPUTED:
        from svmstruct_py.features.kernels.precomputed import PrecomputedKernel

        return PrecomputedKernel
    if name == FUNCTION:
        from svmstruct_py.features.kernels.function import FunctionKernel

        return FunctionKernel
    from svmstruct_py.features.kernels.trees import TreeKernel

    return TreeKernel


@dataclass(eq=False, repr=False)
class ItemSpace(spaces.KernelSpace):
    """It takes the inputs themselves where other spaces take rows of features."""

    kernel: Any
    support: Any

    def points(self, rows: Any, hidden: Floats | float = 0) -> Any:
        return self.kernel.points(rows)

    def spanned_by(self, chosen: Indices) -> "ItemSpace":
        return ItemSpace(len(chosen), self.kernel, self.support.take(chosen))

    def support_state(self) -> dict[str, Any]:
        return dict(self.support.get_state())

    def block(self, columns: Names) -> WeightBlock:
        if self.mixtures is not None:
            return spaces.input_block(self, Listed([]), columns)
        titles = [f"#{number}  {title}" for number, title in enumerate(self.support.titles(), 1)]
        return WeightBlock(SUPPORT, Listed(titles), columns, space=self)


def learn_item_space(
    inputs: Vectors,
    settings: Mapping[str, Any],
    function: Function | None,
    seed: int,
    costs: Floats,
    data: TrainingData,
) -> tuple[ItemSpace, float]:
    """As `learn_space`."""
    kernel = kernel_class(settings["kernel"]).fitted(settings, inputs, function)
    log.info("Kernel: %s", kernel)
    space = ItemSpace(len(inputs), kernel, points := kernel.points(inputs))
    counted = np.flatnonzero(costs)
    if not (rank := min(settings["low_rank"] or 0, len(counted))):
        return space, spaces.sample_variance(points, counted, data.pool)
    spaces.require_low_rank_memory(rank, len(inputs))
    candidates = points if costs.all() else points.take(counted)
    chosen = choose_points(candidates, settings["basis"] or "random", rank, seed, data.pool)
    basis = candidates.take(chosen)
    gram = KernelMatrix(basis, data.pool).rows(np.arange(len(chosen)))
    mixtures = spaces.whitening(*np.linalg.eigh(gram))
    space = ItemSpace(mixtures.shape[1], kernel, basis, mixtures)
    rows = spaces.embedded(space, inputs, settings, data).rows
    return space, spaces.weighty(rows, costs).variance()


def embed_items(kernel: ItemKernel, points: ItemPoints, pool: Pool) -> spaces.Embedding:
    """As `embed_alone`."""
    variance = spaces.sample_variance(points, np.arange(points.n_rows), pool)
    space, data = ItemSpace(points.n_rows, kernel, points), TrainingData((), pool)
    return spaces.embedded(space, None, {"cache_size": None}, data, variance)


def restore_item_space(name: str, state: Mapping[str, Any], function: Function | None) -> ItemSpace:
    if state["kernel"]["name"] != name:
        raise ValueError("its settings name another kernel")
    kernel = kernel_class(name).from_state(stored.of_type(state["kernel"], dict), function)
    support, mixtures = kernel.restore(state), state["mixtures"]
    return ItemSpace(spaces.checked_size(support.n_rows, mixtures), kernel, support, mixtures)


def described(state: Mapping[str, Any]) -> str:
    """Return a stored kernel of any kind in words."""
    if state["name"] not in ITEM_KERNELS:
        return str(Kernel(**state))
    return str(kernel_class(state["name"]).from_state(state, None))
