"""Scores of partitions, as the CoNLL-2012 reference scorer defines them (Pradhan et al. 2014)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from svmstruct_py.core.charts import Bars
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.records import Coded

# Each item's cluster. A list may have an item twice, and then goes cluster by cluster.
Partition = Mapping[Any, Any] | Sequence[tuple[Any, Any]]
CONLL = ("muc", "b_cubed", "ceaf_e")


def score_partitions(sets: Iterable[tuple[Partition, Partition]]) -> Evaluation:
    """Pool the counts of all (true, predicted) partitions. Either may lack items of the other.

    As in the scorer, a true item that is predicted twice stays in its first cluster. Other repeats
    add to their clusters' sizes, and an item's own true cluster is its last.
    """
    gold: list[tuple[Any, Any]] = []
    found: list[tuple[Any, Any]] = []
    for number, both in enumerate(sets):
        for pooled, own in zip((gold, found), both, strict=True):
            members = own.items() if isinstance(own, Mapping) else own
            pooled += [((number, item), (number, cluster)) for item, cluster in members]
    true_clusters = Coded.of(cluster for _, cluster in gold)
    true_members = list(zip((item for item, _ in gold), true_clusters.codes.tolist(), strict=True))
    own_cluster, firsts = dict(true_members), dict(reversed(found))
    matched = {item: firsts[item] for item in own_cluster if item in firsts}
    found = [*matched.items(), *(member for member in found if member[0] not in matched)]
    codes = Coded.of(cluster for _, cluster in found).codes
    true_sizes, sizes = np.bincount(true_clusters.codes), np.bincount(codes)
    code_of = dict(zip(matched, codes.tolist(), strict=False))

    def overlaps(members: Iterable[tuple[Any, int]]) -> Counter[tuple[int, int]]:
        return Counter((code, code_of[item]) for item, code in members if item in code_of)

    # The three are the same unless a true item is repeated.
    tables = [overlaps(each) for each in (true_members, set(true_members), own_cluster.items())]
    rows, columns = np.array(list(tables[0]), np.int64).reshape(-1, 2).T
    every, distinct, shared = (np.array([t[key] for key in tables[0]], float) for t in tables)
    aligned = _best_alignment(rows, columns, 2 * every / (true_sizes[rows] + sizes[columns]))

    def side(own: Indices, owners: Indices) -> dict[str, float]:
        """Recall, given the true clusters' sizes; precision, given the predicted ones'."""
        return {
            "pairwise": _ratio((shared * (shared - 1)).sum(), (own * (own - 1)).sum()),
            "muc": _ratio(np.maximum(shared - 1, 0).sum(), (own - 1).sum()),
            "b_cubed": _ratio((shared * distinct / own[owners]).sum(), own.sum()),
            "ceaf_e": _ratio(aligned, len(own)),
        }

    recall, precision = side(true_sizes, rows), side(sizes, columns)
    measures: dict[str, float] = {}
    for name, r in recall.items():
        p = precision[name]
        measures |= {f"{name}_precision": p, f"{name}_recall": r}
        measures[name if name in CONLL else f"{name}_f1"] = _ratio(2 * p * r, p + r)
    measures["conll_f1"] = sum(measures[name] for name in CONLL) / len(CONLL)
    note = (
        f"True: {len(gold):,} items in {len(true_sizes):,} clusters. "
        f"Predicted: {len(found):,} in {len(sizes):,}."
    )
    return Evaluation(measures, note=note, chart=partial(_bars, precision, recall))


def _bars(precision: Mapping[str, float], recall: Mapping[str, float]) -> Bars:
    p, r = (np.array(list(side.values())) for side in (precision, recall))
    f1 = np.array([_ratio(2 * a * b, a + b) for a, b in zip(p, r, strict=True)])
    return Bars("By measure", list(recall), {"precision": p, "recall": r, "F1": f1})


def _ratio(part: float, whole: float) -> float:
    return min(float(part / whole), 1.0) if whole else 0.0


def _best_alignment(rows: Indices, columns: Indices, similarities: Floats) -> float:
    """Return the largest sum of similarities, each below 2, with no row or column twice."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not len(rows):
        return 0.0
    # Each row has a spare column too, so that all can be matched. A cost of 0 would be no edge.
    spare = np.arange(rows.max() + 1)
    places = np.append(rows, spare), np.append(columns, columns.max() + 1 + spare)
    costs = csr_matrix((np.append(2 - similarities, np.full(len(spare), 2.0)), places))
    matched = min_weight_full_bipartite_matching(costs)[1]
    return float(similarities[matched[rows] == columns].sum())
