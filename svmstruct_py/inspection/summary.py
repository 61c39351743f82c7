"""What `svmstruct inspect` tells of a model, as JSON. docs/guide/inspect.md has the keys."""

import logging
from typing import Any

import numpy as np

from svmstruct_py.core.model import Model
from svmstruct_py.core.options import without_paths
from svmstruct_py.core.weights import FEATURES, SUPPORT, WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.inspection.selection import Selection

log = logging.getLogger(__name__)

EVERY, BY_LABEL, OVERALL = "all", "strongest by label", "strongest"
# These tables are shown whole, up to so many columns.
WHOLE = {"bias": 30, "positions": 30, "transitions": 12, "pairs": 3, "gaps": 2}
WHOLE |= {"substitution-scores": 30, "gap-scores": 2}


def summarise(model: Model, top: int, selection: Selection) -> dict[str, Any]:
    """Of each large table, or each of its labels, give the `top` highest and lowest weights."""
    problem, tables = model.batch, model.blocks
    selection.check(tables)
    parts = [
        *problem.derived_blocks(model.w, exported=False),
        *((t, t.scores(model.w)) for t in tables if t.has_effect),
    ]
    space = next((table.space for table in tables if table.space), None)
    shown = {table.name: _table(table, scores, top, selection) for table, scores in parts}
    if top and selection != Selection() and not any(each["weights"] for each in shown.values()):
        log.warning("no weight matches. A model drops the features whose weights are all 0.")
    return {
        "problem": problem.name,
        "builtin": problem.is_builtin,
        "settings": without_paths(problem.options, problem.settings),
        "training": dict(model.training),
        "certificate": model.certificate.reported(),
        "certificates": {name: part.reported() for name, part in model.certificates.items()},
        "kernel": space and space.kernel.get_state(),
        "size": len(model.w),
        "nonzero": int(np.count_nonzero(model.w)),
        "tables": shown,
    }


def _table(table: WeightBlock, scores: Floats, top: int, selection: Selection) -> dict[str, Any]:
    chosen, width = selection.cells(table, scores), len(table.columns)
    if top and width <= WHOLE.get(table.name, 0):
        shown, cells = EVERY, np.flatnonzero(chosen)
    elif table.name in (FEATURES, SUPPORT):
        used = np.flatnonzero(chosen.any(axis=0))
        by_label = [_strongest(scores[:, at], chosen[:, at], top) * width + at for at in used]
        shown, cells = BY_LABEL, np.concatenate([np.zeros(0, np.int64), *by_label])
    else:
        shown, cells = OVERALL, _strongest(scores.ravel(), chosen.ravel(), top)
    rows, columns = np.divmod(cells, width)
    named = table.rows.take(rows), table.columns.take(columns), scores[rows, columns].tolist()
    weights: list[dict[str, Any]] = [
        {"feature": feature, "label": label, "weight": weight}
        for feature, label, weight in zip(*named, strict=True)
    ]
    if table.is_support:
        for weight, row in zip(weights, rows.tolist(), strict=True):
            weight["vector"] = table.vector(row)
    return {
        "rows": len(table.rows),
        "columns": width,
        "nonzero": int(np.count_nonzero(scores)),
        "shown": shown,
        **({"labels": table.columns.take(np.unique(columns))} if shown == EVERY else {}),
        "weights": weights,
    }


def _strongest(scores: Floats, chosen: Mask, top: int) -> Indices:
    """Return the places of the highest and the lowest, from the highest down."""
    places = np.flatnonzero(chosen) if top else np.zeros(0, np.int64)
    values = scores[places]
    if len(places) > 2 * top:
        low, high = np.partition(values, (top - 1, -top))[[top - 1, -top]]
        places = places[(values <= low) | (values >= high)]
    places = places[np.argsort(-scores[places], kind="stable")]
    return np.append(places[:top], places[max(top, len(places) - top) :])
