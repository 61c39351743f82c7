"""The kernel of SVM-light-TK (Moschitti 2006): trees, and the vectors beside them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property, reduce
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import some
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.kernel_blocks import Block, BlockPoints
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.kernels.trees import NodeLists, Nodes
from svmstruct_py.cython_ext.text.scan_forests import Forests
from svmstruct_py.data_formats.datasets import forests
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Items, Vectors
from svmstruct_py.features.kernels.items import ItemPoints
from svmstruct_py.features.kernels.kernel import DECAY, FRAGMENTS, TREE, Kernel
from svmstruct_py.features.kernels.spaces import LARGEST_KERNEL_VALUE
from svmstruct_py.features.kernels.vector_lists import VectorLists

COMBINATIONS = {"T": "trees", "V": "vectors", "+": "sum", "*": "product"}
LARGEST_NORMALISED = 1e300


@dataclass(frozen=True)
class TreeKernel:
    """Each line's trees, and its vectors, are paired by position or else all with all.

    Subset trees have the factor σ + Δ for equal children and 1 for others, which with σ = 0 is
    the original's indefinite stand-in for subtrees. Subtrees have Δ and 0.
    """

    name: str = TREE
    fragments: str = FRAGMENTS[0]
    decay: float = DECAY
    sigma: float = 1.0
    combination: str = "sum"
    tree_weight: float = 1.0
    normalises_trees: bool = True
    pairs_all_trees: bool = False
    vector_kernel: str = "polynomial"
    gamma: float = 1.0
    coef0: float = 1.0
    degree: int = 3
    normalises_vectors: bool = True
    pairs_all_vectors: bool = False

    @classmethod
    def fitted(cls, settings: Mapping[str, Any], inputs: Vectors, function: object) -> "TreeKernel":
        names = ("fragments", "decay", "gamma", "coef0", "degree")
        return cls(**{name: settings[name] for name in names if settings[name] is not None})

    @classmethod
    def from_state(cls, state: Mapping[str, Any], function: object = None) -> "TreeKernel":
        for each in fields(cls):
            value, kind = state[each.name], type(each.default)
            stored.real(value) if kind is float else stored.of_type(value, kind)
        kernel = cls(**state)
        Kernel.from_state(kernel.on_vectors.get_state())
        is_known = kernel.fragments in FRAGMENTS and kernel.combination in COMBINATIONS.values()
        is_known = is_known and kernel.vector_kernel in ("polynomial", "rbf", "sigmoid")
        if not is_known or min(kernel.decay, kernel.sigma, kernel.tree_weight) < 0:
            raise ValueError("the tree kernel has a setting that is out of range")
        return kernel

    @property
    def on_vectors(self) -> Kernel:
        return Kernel(self.vector_kernel, self.gamma, self.coef0, self.degree)

    @property
    def factors(self) -> tuple[float, float, float]:
        """λ, σ, and the factor for children that differ."""
        return (self.decay, 0, 0) if self.fragments == "subtrees" else (self.decay, self.sigma, 1)

    def get_state(self) -> dict[str, Any]:
        return asdict(self)

    def points(self, inputs: Vectors) -> "TreePoints":
        if not isinstance(inputs, Items):
            raise InputError(
                "a tree kernel needs trees, and there are none.", hint=forests.LINE_FORM
            )
        return TreePoints(self, inputs.items)

    def restore(self, state: Mapping[str, Any]) -> "TreePoints":
        return TreePoints(self, stored.writable(state["support.texts"]))

    def __str__(self) -> str:
        return f"{self.name}, {self.fragments}, decay {self.decay:.10g}"


class TreePoints(ItemPoints):
    def __init__(self, kernel: TreeKernel, texts: Sequence[str]) -> None:
        self.kernel, self.n_rows = kernel, len(texts)
        self.found, self.every_vector = forests.parse(texts, kernel.fragments == "subtrees")
        self.texts, self.highest_id = self.found.texts, int(self.every_vector.ids.max(initial=0))

    @cached_property
    def definite(self) -> bool:  # type: ignore[override]
        return all(part.definite for part in self._parts(self).values())

    @cached_property
    def trees(self) -> "TreeLists":
        return TreeLists.of(self.found, self.kernel)

    @cached_property
    def vectors(self) -> VectorLists:
        own = self.kernel.on_vectors, self.kernel.normalises_vectors, self.kernel.pairs_all_vectors
        return VectorLists(self.every_vector, self.found.vector_starts, *own)

    def against(self, targets: BlockPoints, chosen: Indices) -> Block:
        assert isinstance(targets, TreePoints)
        parts = self._parts(targets)
        blocks = [own.against(getattr(targets, name), chosen) for name, own in parts.items()]
        return lambda *where: self._combined(block(*where) for block in blocks)

    def between(self, first: Indices, second: Indices) -> Floats:
        return self._combined(own.between(first, second) for own in self._parts(self).values())

    def take(self, chosen: Indices) -> "TreePoints":
        return TreePoints(self.kernel, some(self.texts, chosen))

    def titles(self) -> list[str]:
        return [text.removeprefix("|BT| ").removesuffix(" |ET|") for text in self.texts]

    def get_state(self) -> dict[str, Any]:
        return {"support.texts": self.texts}

    def _combined(self, parts: Iterable[Floats]) -> Floats:
        return reduce(np.multiply if self.kernel.combination == "product" else np.add, parts)

    def _parts(self, targets: "TreePoints") -> dict[str, BlockPoints]:
        how = self.kernel.combination
        if how == "sum" and not (len(self.every_vector) and len(targets.every_vector)):
            how = "trees"
        return {
            name: getattr(self, name)
            for name in ("trees", "vectors")
            if how in (name, "sum", "product")
        }


class TreeLists(BlockPoints):
    """A point is the nodes of its trees. `keys` are the distinct productions, ascending."""

    def __init__(
        self, kernel: TreeKernel, found: Forests, starts: Indices, keys: Any, productions: Any
    ) -> None:
        self.kernel, self.found, self.starts, self.n_rows = kernel, found, starts, len(starts) - 1
        self.keys, self.productions = keys, productions
        self.definite = kernel.fragments == "subtrees" or kernel.sigma >= 1
        self.weigh(np.ones(len(productions)))

    @classmethod
    def of(cls, found: Forests, kernel: TreeKernel) -> "TreeLists":
        sizes, keys = np.diff(found.node_starts), found.keys
        if not kernel.pairs_all_trees:  # a production then counts as another at each position
            positions = np.arange(len(sizes)) - found.tree_starts[:-1].repeat(
                np.diff(found.tree_starts)
            )
            keys = keys + positions.astype(np.uint64).repeat(sizes)
        keys, productions = np.unique(keys, return_inverse=True)
        numbered = keys, productions.astype(np.int32)
        squares = cls(kernel, found, found.node_starts, *numbered).diagonal()
        largest = LARGEST_NORMALISED if kernel.normalises_trees else LARGEST_KERNEL_VALUE
        if not squares.max(initial=0) < largest:
            raise InputError("the tree kernel overflowed.", hint="Lower its decay.")
        if not kernel.normalises_trees:
            squares[:] = 1
        weight = kernel.tree_weight if kernel.combination == "sum" else 1
        lists = cls(kernel, found, found.node_starts[found.tree_starts], *numbered)
        lists.weigh((weight**0.5 / np.sqrt(np.where(squares > 0, squares, 1))).repeat(sizes))
        return lists

    def weigh(self, weights: Floats) -> None:
        self.nodes = Nodes(self.starts, self.found.child_starts, self.found.children, weights)

    def lists(self, chosen: Indices) -> NodeLists:
        return NodeLists(self.nodes, self.productions, len(self.keys), chosen, *self.kernel.factors)

    def between(self, first: Indices, second: Indices) -> Floats:
        return self.lists(second).diagonal(self.nodes, self.productions, first)

    def against(self, targets: BlockPoints, chosen: Indices) -> Block:
        assert isinstance(targets, TreeLists)
        lists, productions = targets.lists(chosen), self.productions
        if targets is not self:
            _, ours, theirs = np.intersect1d(self.keys, targets.keys, True, return_indices=True)
            numbers = np.full(len(self.keys), -1, np.int32)
            numbers[ours] = theirs
            productions = numbers[productions]
        return lambda rows, first, end: lists.block(self.nodes, productions, rows, first, end)
