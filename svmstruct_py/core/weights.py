"""A stretch of w as a table with named rows and columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from svmstruct_py.core.labels import Labels
from svmstruct_py.core.names import Listed, Names
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.kernels.points import Points

# The one column of a table that has no labels.
PLAIN = Listed([""])
BIAS = Listed(["bias"])
FEATURES, SUPPORT = "features", "support-vectors"


class Support(Protocol):
    """The vectors that a kernel compares an input with."""

    @property
    def kernel(self) -> Any: ...

    @property
    def support(self) -> Points: ...


@dataclass(frozen=True)
class WeightBlock:
    """Row by row, from `offset` on. A weight times `unit` is what one occurrence adds to a score.

    Units may differ by row or by column, and a table whose unit is 0 has no effect.
    Under a kernel the rows are support vectors, and `inputs` names their features, if any.
    """

    name: str
    rows: Names
    columns: Names = PLAIN
    unit: float | Floats = 1.0
    offset: int = 0
    space: Support | None = None
    inputs: Names | None = None

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def has_effect(self) -> bool:
        return bool(np.all(self.unit))

    @property
    def is_support(self) -> bool:
        return self.name == SUPPORT and self.inputs is not None

    def vector(self, row: int) -> dict[str, float]:
        """Return a support vector's features by name."""
        assert self.inputs is not None
        numbers, values = self.support.take(np.array([row])).entries()
        return dict(zip(self.inputs.take(numbers.astype(np.int64)), values.tolist(), strict=True))

    @property
    def support(self) -> FeatureRows:
        assert self.space is not None
        return self.space.support.rows

    def of(self, w: Floats) -> Floats:
        """Return a view of the table's weights."""
        return w[self.offset : self.offset + self.size].reshape(len(self.rows), len(self.columns))

    def scores(self, w: Floats) -> Floats:
        return self.of(w) if np.all(self.unit == 1) else self.of(w) * self.unit


def label_names(labels: Labels) -> Listed:
    return Listed(list(map(str, labels.names)), list(map(labels.key, labels.names)))


def placed(blocks: Sequence[WeightBlock], size: int) -> list[WeightBlock]:
    """Give each block its offset in a w of this size, and leave out the empty ones."""
    offsets = np.cumsum([0, *(block.size for block in blocks)]).tolist()
    assert offsets[-1] == size, "the blocks must cover w"
    return [
        replace(each, offset=at) for each, at in zip(blocks, offsets, strict=False) if each.size
    ]
