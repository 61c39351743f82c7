"""Kernels that are no function of a dot product, and give their values a block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.kernels.rows import add_block

# From some rows, a first column and an end, to a contiguous array. Threads call it at once.
Block = Callable[[Indices, int, int], Floats]

WIDEST_PANEL, NARROWEST_PANEL, ROWS_A_BLOCK, PAIRS_A_BLOCK = 1024, 256, 64, 64


class BlockPoints(ABC):
    """Inputs under a kernel, with the members of `Points`."""

    n_rows: int
    definite = False
    n_evaluations = 0

    @abstractmethod
    def against(self, targets: "BlockPoints", chosen: Indices) -> Block:
        """Return the matrix with a row for each point, and a column for each chosen target."""

    def between(self, first: Indices, second: Indices) -> Floats:
        values = np.empty(len(first))
        for at in range(0, len(first), PAIRS_A_BLOCK):
            rows = first[span := slice(at, at + PAIRS_A_BLOCK)]
            values[span] = self.against(self, second[span])(rows, 0, len(rows)).diagonal()
        return values

    def diagonal(self) -> Floats:
        return self._diagonal.copy()

    @cached_property
    def _diagonal(self) -> Floats:
        return self.between(every := np.arange(self.n_rows), every)


class BlockColumns:
    """As `Columns`."""

    counting = False

    def __init__(self, sources: BlockPoints, targets: BlockPoints, chosen: Indices) -> None:
        self.block, self.size = sources.against(targets, chosen), len(chosen)
        self.panel = min(max(-(-self.size // 4), NARROWEST_PANEL), WIDEST_PANEL)
        self.n_panels = -(-self.size // self.panel)


class BlockBatch:
    """As `RowBatch`."""

    def __init__(
        self, columns: BlockColumns, rows: Indices, store: Floats, slots: Indices, stored: Mask
    ) -> None:
        self.columns, self.rows, self.store = columns, rows, store
        self.slots, self.stored = slots, stored
        self.add_to(np.zeros((0, columns.size)), np.zeros((len(rows), 0)))

    def add_to(self, out: Floats, coefficients: Floats) -> None:
        self.out, self.coefficients = out, coefficients

    def run(self, first_panel: int, end_panel: int) -> None:
        panel = self.columns.panel
        for first in range(first_panel * panel, end_panel * panel, panel):
            end = min(first + panel, self.columns.size)
            for at in range(0, len(self.rows), ROWS_A_BLOCK):
                stored = self.stored[span := slice(at, at + ROWS_A_BLOCK)]
                rows, fresh = self.rows[span][~stored], np.empty((0, end - first))
                if len(rows):
                    fresh = self.columns.block(rows, first, end)
                places = self.store, self.slots[span], stored.view(np.uint8)
                add_block(fresh, first, *places, self.out, self.coefficients[span])
