"""Sets of labels: from files and from Python, to masks and back."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.statistics import Distinct
from svmstruct_py.cython_ext.base.arrays import Mask
from svmstruct_py.data_formats.records import Coded


def sets_in_memory(outputs: Iterable[Any]) -> Coded:
    """Return the sets coded as tuples, as the reader gives them."""

    def as_tuple(labels: Any) -> tuple[Label, ...]:
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise InputError(f"an output must be a list or a set of labels, not {labels!r}.")
        names = labels_in_memory(labels)
        if len(names.names) < len(names):
            hint = "List the labels that are on, and not a 0 or 1 for every label."
            raise InputError(f"the output {labels!r} repeats a label.", hint=hint)
        return tuple(names.names)

    return Coded.of(map(as_tuple, outputs))


def names_of(*sets: Coded) -> Distinct:
    return Distinct(name for each in sets for names in each.names for name in names)


def labels_of(*sets: Coded) -> Labels:
    return Labels(names_of(*sets), numeric=True)


def as_mask(sets: Coded, labels: Labels) -> Mask:
    size = (len(sets) + len(sets.names)) * len(labels)
    require_memory(size // 8, "the table of examples by labels", "Use fewer labels.")
    distinct = np.zeros((len(sets.names), len(labels)), bool)
    rows = np.repeat(np.arange(len(distinct)), [len(names) for names in sets.names])
    distinct[rows, labels.encode_known(name for names in sets.names for name in names)] = True
    return distinct[sets.codes]


def as_lists(mask: Mask, labels: Labels) -> list[list[Label]]:
    lists: list[list[Label]] = [[] for _ in range(len(mask))]
    for row, code in np.argwhere(mask).tolist():
        lists[row].append(labels.names[code])
    return lists
