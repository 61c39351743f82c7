"""Making a trained model smaller, by rounding its weights and dropping the weakest."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core.certificate import Certificate
from svmstruct_py.core.errors import InputError, Message, UsageError
from svmstruct_py.core.model import STATE, Model
from svmstruct_py.core.saving import as_bytes, split_state
from svmstruct_py.core.sparse_vector import SparseVector
from svmstruct_py.cython_ext.base.arrays import Floats

UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
# A feature's name takes about as much room as so many weights.
NAME_COST = 4
NEWTON_STEPS = 6
# The search for the number of weights ends this near the size.
CLOSE = 0.98
# Half precision suits weights whose largest lies in this range.
HALF = 0.01, 60_000


def shrink(model: Model, size: int | str) -> Model:
    """Return a model whose file has at most `size` bytes, such as 500_000 or "500 kB".

    One that is small enough is returned as it is. Any other has no certificate.
    """
    if (limit := n_bytes_of(size)) >= size_of(model):
        return model
    if any(block.space for block in model.blocks):
        raise InputError("a model with a kernel cannot be shrunk.", hint=Message("Try {low_rank}."))
    if model.training.get("method") == "generative":
        hint = Message("Raise {min_count}.")
        raise InputError("log-probabilities cannot be dropped, so this model stays.", hint=hint)
    w = SparseVector.of(model.weights)
    if size_of(whole := _with_weights(model, w, slice(None), np.float32)) <= limit:
        return whole
    precision = np.float16 if HALF[0] <= np.abs(w.values).max(initial=0) <= HALF[1] else np.float32
    order = np.argsort(-_worth(model, w), kind="stable")

    def strongest(count: int) -> Model:
        return _with_weights(model, w, np.sort(order[:count]), precision)

    if (least := size_of(best := strongest(0))) > limit:
        raise InputError(f"without any weight, this model still takes {least:,} bytes.")
    low, high, most = 0, len(order) + 1, size_of(whole)
    while high - low > 1 and least < CLOSE * limit:
        share = min(max(((1 + CLOSE) / 2 * limit - least) / (most - least), 0.01), 0.9)
        count = low + max(int(share * (high - low)), 1)
        if (found := size_of(tried := strongest(count))) <= limit:
            low, least, best = count, found, tried
        else:
            high, most = count, found
    return best


def size_of(model: Model) -> int:
    return len(as_bytes(model))


def n_bytes_of(size: int | str) -> int:
    found = re.fullmatch(r"(\d{1,18}(?:\.\d*)?) *([kmg]i?)?b?", str(size).strip().lower())
    if not found:
        raise UsageError(Message("{size} must be bytes, such as 500k or 1.5MB, not {!r}.", size))
    return int(float(found[1]) * UNITS[found[2] or ""])


def _worth(model: Model, w: SparseVector) -> Floats:
    """Return the price of a weight's room at which each weight is dropped.

    It stays while its square pays that price, and its feature's squares together also pay for the
    name. This drops the least squares for the room that it saves.
    """
    worth = np.zeros(len(w.places))
    for block in model.blocks:
        own = slice(*np.searchsorted(w.places, (block.offset, block.offset + block.size)))
        rows, columns = np.divmod(w.places[own] - block.offset, len(block.columns))
        units = np.broadcast_to(block.unit, (len(block.rows), len(block.columns)))[rows, columns]
        squares, prices = (w.values[own] * units) ** 2, np.zeros(len(rows))
        for _ in range(NEWTON_STEPS):
            pays = squares > prices
            paid, n_paying = np.bincount(rows, squares * pays), np.bincount(rows, pays)
            prices = (paid / (n_paying + NAME_COST))[rows]
        worth[own] = np.minimum(squares, prices)
    return worth


def _with_weights(model: Model, w: SparseVector, kept: Any, precision: type[np.floating]) -> Model:
    """The problem is copied, since it forgets the features that are left without a weight."""
    problem = registry.create(type(model.problem), model.problem.settings)
    problem.size_psi = len(w)
    plain, arrays = split_state(model.batch.get_state())
    copies = {name.removeprefix(STATE): array.copy() for name, array in arrays.items()}
    problem.set_state(json.loads(json.dumps(plain)) | copies)
    largest = float(np.finfo(precision).max)
    values = w.values[kept].clip(-largest, largest).astype(precision).astype(np.float64)
    smaller = SparseVector(len(w), w.places[kept][values != 0], values[values != 0])
    return replace(
        model,
        batch=problem,
        w=problem.compact(problem.accepted(smaller)),
        certificate=Certificate.absent(),
        certificates={},
        training={**model.training, "shrunk": True},
    )
