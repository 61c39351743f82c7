"""Sets of labels: from files and from Python, to numbers and back."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.statistics import Distinct
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Indices, Mask
from svmstruct_py.data_formats.records import Coded, offsets_of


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


def as_rows(sets: Coded, labels: Labels) -> FeatureRows:
    """Return a row for each set, whose features are its labels' numbers."""
    names = Coded.of(chain.from_iterable(sets.names))
    numbers = labels.encode_known(names.names)[names.codes]
    distinct = FeatureRows(offsets_of(list(map(len, sets.names))), numbers, None, len(labels))
    return distinct.take(sets.codes.astype(np.int64))


def transposed(sets: FeatureRows) -> FeatureRows:
    """From each example's labels to each label's examples, and back."""
    labels = sets.arrays()[1]
    owners = _owners(sets)[np.argsort(labels, kind="stable")]
    starts = offsets_of(np.bincount(labels, minlength=sets.n_features))
    return FeatureRows(starts, owners.astype(np.int32), None, sets.n_rows)


def as_mask(sets: Coded, labels: Labels) -> Mask:
    return mask_of(as_rows(sets, labels))


def mask_of(sets: FeatureRows) -> Mask:
    shape = sets.n_rows, sets.n_features
    require_memory(shape[0] * shape[1] // 8, "the table of examples by labels", "Use fewer labels.")
    mask = np.zeros(shape, bool)
    mask[_owners(sets), sets.arrays()[1]] = True
    return mask


def as_lists(mask: Mask, labels: Labels) -> list[list[Label]]:
    lists: list[list[Label]] = [[] for _ in range(len(mask))]
    for row, code in np.argwhere(mask).tolist():
        lists[row].append(labels.names[code])
    return lists


def _owners(sets: FeatureRows) -> Indices:
    return np.repeat(np.arange(sets.n_rows), np.diff(sets.arrays()[0]))
