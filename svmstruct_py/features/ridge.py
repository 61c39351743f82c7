"""How closely a table may be fitted, judged in closed form by ridge regression."""

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.statistics import Fitting, Greatest, View
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats

PENALTIES = np.logspace(0, 4, 9)[:, None]
# The most rows times squared columns: about a tenth of a second.
MOST_WORK, MOST_COLUMNS, CELLS_A_BLOCK = 4e9, 600, 1 << 20


def ridge_penalty(
    rows: View[FeatureRows], size: int, targets: View[Floats | Codes]
) -> Fitting[float]:
    """Return the λ that generalised cross-validation prefers (Golub, Heath and Wahba 1979).

    `targets` are numbers, or the codes of classes. A table too large to judge quickly gets inf.
    """

    def sizes(data: TrainingData) -> tuple[int, Greatest]:
        own = targets(data)
        return len(own), Greatest(1 if own.dtype.kind == "f" else int(own.max(initial=0)) + 1)

    n, (width,) = yield sizes
    if size + width > MOST_COLUMNS or n * (size + width) ** 2 > MOST_WORK:
        return np.inf
    products = yield lambda data: _products(rows(data), targets(data), width)
    products = products[:-1, :-1] - np.outer(products[-1, :-1], products[-1, :-1]) / n
    spectrum, directions = np.linalg.eigh(products[:size, :size])
    spectrum, shared = spectrum.clip(0), ((directions.T @ products[:size, size:]) ** 2).sum(axis=1)
    explained = (shared * (spectrum + 2 * PENALTIES) / (spectrum + PENALTIES) ** 2).sum(axis=1)
    n_free = n - 1 - (spectrum / (spectrum + PENALTIES)).sum(axis=1)
    errors = (np.trace(products[size:, size:]) - explained) / np.maximum(n_free, 1e-9) ** 2
    return float(PENALTIES[errors.argmin(), 0])


def _products(rows: FeatureRows, targets: Floats | Codes, width: int) -> Floats:
    size, has_classes = rows.n_features, targets.dtype.kind != "f"
    (indptr, features, values), step = rows.arrays(), CELLS_A_BLOCK // (size + width)
    # Of the features, the targets, and a constant.
    products = np.zeros((size + width + 1,) * 2)
    for first in range(0, rows.n_rows, step):
        starts, own = indptr[first : first + step + 1], targets[first : first + step, None]
        block, span = np.zeros((len(own), len(products))), slice(starts[0], starts[-1])
        owners = np.repeat(np.arange(len(own)), np.diff(starts))
        block[owners, features[span]] = 1 if values is None else values[span]
        block[:, size:-1], block[:, -1] = own == np.arange(width) if has_classes else own, 1
        products += block.T @ block
    return products
