"""From a model to what its file holds."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from svmstruct_py.core.errors import HookError
from svmstruct_py.core.model import STATE, Model
from svmstruct_py.core.options import without_paths
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.version import __version__
from svmstruct_py.data_formats.models.model_file import NUMERIC_KINDS, pieces_of, seal_of


def as_bytes(model: Model) -> bytes:
    return b"".join(pieces_of(*parts_of(model)))


def parts_of(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the JSON and the arrays."""
    state, arrays = split_state(model.batch.get_state())
    document = {
        "written_by": __version__,
        "problem": model.problem.name,
        "builtin": model.batch.is_builtin,
        "settings": without_paths(model.problem.options, model.problem.settings),
        "training": dict(model.training),
        "certificate": model.certificate.to_json(),
        "certificates": {name: part.to_json() for name, part in model.certificates.items()},
        "size_psi": len(model.weights),
        "state": state,
    }
    places, values = Packed.of(model.weights)
    arrays |= {"nonzero" if places.dtype == np.uint8 else "places": places, "weights": values}
    if model.batch.is_builtin and (plan := model.batch.serving_plan()):
        document["serving"] = plan
        document["seal"] = seal_of(document, arrays)
    return document, arrays


def split_state(state: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Part a problem's state into JSON and arrays. Refuse what would come back changed."""
    if not isinstance(state, Mapping) or not all(isinstance(key, str) for key in state):
        raise HookError("the hook get_state must return a dict with strings as keys.")
    plain, arrays = {}, {}
    for key, value in state.items():
        try:
            if isinstance(value, np.ndarray) and value.dtype.kind in NUMERIC_KINDS:
                arrays[STATE + key] = value
            else:
                json.dumps(value, allow_nan=False)
                _check_keys(value)
                plain[key] = value
        except (TypeError, ValueError) as error:
            raise HookError(
                f"the hook get_state gave {key!r}, which is neither a numeric array nor JSON: "
                f"{error}."
            ) from None
    return plain, arrays


def _check_keys(value: Any) -> None:
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("its keys would come back as strings")
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, str):
                _check_keys(item)
