"""A user's loss over the contingency table, listed for every table of a sample."""

from collections.abc import Callable
from typing import Any

import numpy as np

from svmstruct_py.core.errors import HookError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.inference.vector.table_loss import Listed
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.plugins.hooks import blaming

# Takes the true positives, false positives, false negatives and true negatives.
LossFunction = Callable[[Any, Any, Any, Any], Any]


def list_losses(function: LossFunction, n_positives: int, n_negatives: int) -> tuple[Listed, float]:
    """Return the losses, and that of one typical mistake."""
    shape = n_positives + 1, n_negatives + 1
    require_memory(shape[0] * shape[1], "the table of losses", Message("Use a built-in {loss}."))
    losses = np.empty(shape)
    fp = np.arange(shape[1])
    for tp in range(shape[0]):
        counts = np.broadcast_arrays(tp, fp, n_positives - tp, n_negatives - fp)
        with np.errstate(all="ignore"), blaming("the loss function"):
            losses[tp] = _call(function, counts)
        if len(wrong := np.flatnonzero(~np.isfinite(losses[tp]) | (losses[tp] < 0))):
            table = ", ".join(str(count[wrong[0]]) for count in counts)
            raise HookError(
                f"the loss function gives {losses[tp, wrong[0]]:g} for ({table}). "
                "A loss must be finite, and 0 or more."
            )
    if losses[-1, 0] or not losses.any():
        raise HookError("the loss function must give 0 for no mistake, and more for some.")
    nearest = losses[-2:, :2]
    return Listed(losses), float(nearest.max() or losses[losses > 0].min())


def _call(function: LossFunction, counts: Any) -> Floats:
    """Try a whole row at once, which is far quicker. Arithmetic allows it, but `if` does not."""
    try:
        row = np.asarray(function(*counts), np.float64)
        if row.shape == counts[0].shape:
            return row
    except (TypeError, ValueError):
        pass
    tables = np.column_stack(counts).tolist()
    return np.array([float(function(*table)) for table in tables])
