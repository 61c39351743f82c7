"""Examples whose inputs a kernel compares whole."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from svmstruct_py.core.dataset import Dataset, Examples
from svmstruct_py.core.errors import InputError
from svmstruct_py.data_formats.datasets.frames import is_frame
from svmstruct_py.data_formats.records import Items
from svmstruct_py.features.kernels.precomputed import numbered


def with_items(
    examples: Examples, dataset: Callable[[Examples], Any], is_grouped: bool
) -> Examples:
    """Make a data set of (x, y) pairs, and keep each x as it is. A group's x is a list of them."""
    if isinstance(examples, Dataset):
        return examples
    inputs, outputs = zip(*examples, strict=True)
    items, blanks = list(inputs), list[Any]([{}] * len(inputs))
    if is_grouped:
        if any(isinstance(x, str) or not hasattr(x, "__iter__") for x in inputs):
            raise InputError("a query must be a list of inputs.")
        groups = [list(x.to_numpy() if is_frame(x) else x) for x in inputs]
        items, blanks = [x for each in groups for x in each], [[{}] * len(x) for x in groups]
    made: Examples = replace(
        dataset(list(zip(blanks, outputs, strict=True))), vectors=Items.holding(items)
    )
    return made


def with_serials(examples: Any) -> Any:
    """Number a precomputed kernel's training rows, before any are left out or dealt to folds."""
    return replace(examples, vectors=numbered(examples.vectors))
