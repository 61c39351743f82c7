"""Which pairs of labels get a weight, and the search that they allow."""

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.statistics import Counts, Fitting, View
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.label_set.decoder import LabelSearch
from svmstruct_py.cython_ext.inference.label_set.forest import Forest
from svmstruct_py.cython_ext.inference.label_set.subsets import MOST_LABELS, Subsets
from svmstruct_py.data_formats.errors import Message

PAIRS = ("all", "tree", "none")
# By default all pairs have a weight up to the first number of labels, and none beyond the second.
FEW_LABELS, MANY_LABELS = 16, 100


def choose_search(pairs: str | None, n_labels: int, truth: View[Mask]) -> Fitting[LabelSearch]:
    pairs = pairs or PAIRS[(n_labels > FEW_LABELS) + (n_labels > MANY_LABELS)]
    if pairs == "all" and n_labels > MOST_LABELS:
        raise InputError(
            Message(
                "{pairs:all} tries every set, so it takes at most {} labels, and there are {:,}.",
                MOST_LABELS,
                n_labels,
            ),
            hint=Message("Give {pairs:tree}."),
        )
    edges: Codes = np.zeros((0, 2), np.int32)
    if pairs == "tree":
        edges = chow_liu_tree(*(yield lambda data: co_occurrences(truth(data))))
    return search_for(n_labels, None if pairs == "all" else edges)


def search_for(n_labels: int, forest: Codes | None) -> LabelSearch:
    return Subsets(n_labels) if forest is None else Forest(n_labels, forest)


def co_occurrences(truth: Mask) -> tuple[int, Indices, Counts]:
    """Count the examples, each label's, and each pair's, as first * n_labels + second."""
    keys, counts = [], []
    for label in range(n_labels := truth.shape[1]):
        others = np.flatnonzero(both := truth[truth[:, label]].sum(axis=0))
        keys.append(label * n_labels + others)
        counts.append(both[others])
    return len(truth), truth.sum(axis=0), Counts(np.concatenate(keys), np.concatenate(counts))


def chow_liu_tree(n: int, by_label: Indices, pairs: Counts) -> Codes:
    """Return the spanning tree with the most mutual information, from the leaves up.

    Prim's algorithm needs one row of the matrix at a time, so the matrix is never held.
    """
    n_labels, totals = len(by_label), by_label.astype(np.float64)
    closest, parents = np.full(n_labels, -np.inf), np.zeros(n_labels, np.int32)
    outside, edges = np.ones(n_labels, bool), []
    label = int(totals.argmax())
    for _ in range(n_labels - 1):
        outside[label] = False
        row = slice(*np.searchsorted(pairs.keys, [label * n_labels, (label + 1) * n_labels]))
        both = np.zeros(n_labels)
        both[pairs.keys[row] % n_labels] = pairs.counts[row]
        information = _mutual_information(both, totals[label], totals, n)
        parents[outside & (information > closest)] = label
        closest = np.maximum(closest, information)
        label = int(np.where(outside, closest, -np.inf).argmax())
        edges.append((label, parents[label]))
    return np.array(edges[::-1], np.int32).reshape(-1, 2)


def _mutual_information(both: Floats, own: float, others: Floats, n: int) -> Floats:
    """Times n, and rounded so that the platform's logarithm does not decide ties."""

    def entropy(*counts: Floats | float) -> Floats:
        return np.asarray(-sum(count * np.log(np.maximum(count, 1) / n) for count in counts))

    joint = entropy(both, own - both, others - both, n - own - others + both)
    return np.round(entropy(own, n - own) + entropy(others, n - others) - joint, 6)
