"""A checkpoint's states in the model container. See docs/reference/formats.md."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.models.model_file import Kind, read_model, write_model

CHECKPOINT = Kind(
    "checkpoint",
    b"svmstruct check\n",
    2,
    Message("{checkpoint} names a new file, or one that it wrote before."),
)
# In the JSON, an object with one of these keys stands for an array.
WHOLE, SPARSE = "@array", "@sparse"


def write_checkpoint(path: str, document: Mapping[str, Any]) -> None:
    """`document` may have arrays at any depth of its dicts."""
    arrays: dict[str, Any] = {}

    def add(array: Any) -> str:
        arrays[name := str(len(arrays))] = array
        return name

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        if not isinstance(value, np.ndarray):
            return value.item() if isinstance(value, np.generic) else value
        if value.dtype == np.float64 and value.ndim == 1 and not (nonzero := value != 0).all():
            return {SPARSE: [len(value), add(np.packbits(nonzero)), add(value.compress(nonzero))]}
        return {WHOLE: add(value)}

    write_model(path, plain(document), arrays, CHECKPOINT)


def read_checkpoint(path: str) -> dict[str, Any]:
    """A fault that the checksum does not show raises one of `stored.FAULTS`."""
    return dict(_with_arrays(*read_model(path, kind=CHECKPOINT)))


def _with_arrays(value: Any, arrays: Mapping[str, Any]) -> Any:
    if not isinstance(value, dict):
        return value
    if SPARSE in value:
        size, bits, values = value[SPARSE]
        return stored.scattered(size, arrays[bits], arrays[values])
    if WHOLE in value:
        array = arrays[value[WHOLE]]
        return stored.array(array, array.dtype.type, *array.shape)
    return {key: _with_arrays(each, arrays) for key, each in value.items()}
