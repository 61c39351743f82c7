"""Scores of partitions, as the CoNLL-2012 reference scorer defines them (Pradhan et al. 2014)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from svmstruct_py.core.charts import Bars
from svmstruct_py.core.evaluation import ByExample, Evaluation, Mistake
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.records import Coded

# Each item's cluster. A list may have an item twice, and then goes cluster by cluster.
Partition = Mapping[Any, Any] | Sequence[tuple[Any, Any]]
CONLL = ("muc", "b_cubed", "ceaf_e")
KINDS = ("pairwise", *CONLL)


def score_partitions(sets: Iterable[tuple[Partition, Partition]]) -> Evaluation:
    """Pool the counts of all (true, predicted) partitions. Either may lack items of the other.

    As in the scorer, a true item that is predicted twice stays in its first cluster. Other repeats
    add to their clusters' sizes, and an item's own true cluster is its last.
    """
    gold: list[tuple[Any, Any]] = []
    found: list[tuple[Any, Any]] = []
    for number, both in enumerate(sets := list(sets)):
        for pooled, own in zip((gold, found), both, strict=True):
            members = own.items() if isinstance(own, Mapping) else own
            pooled += [((number, item), (number, cluster)) for item, cluster in members]
    true_clusters = Coded.of(cluster for _, cluster in gold)
    true_members = list(zip((item for item, _ in gold), true_clusters.codes.tolist(), strict=True))
    own_cluster, firsts = dict(true_members), dict(reversed(found))
    matched = {item: firsts[item] for item in own_cluster if item in firsts}
    found = [*matched.items(), *(member for member in found if member[0] not in matched)]
    codes = (clusters := Coded.of(cluster for _, cluster in found)).codes
    true_sizes, sizes = np.bincount(true_clusters.codes), np.bincount(codes)
    code_of = dict(zip(matched, codes.tolist(), strict=False))

    def overlaps(members: Iterable[tuple[Any, int]]) -> Counter[tuple[int, int]]:
        return Counter((code, code_of[item]) for item, code in members if item in code_of)

    # The three are the same unless a true item is repeated.
    tables = [overlaps(each) for each in (true_members, set(true_members), own_cluster.items())]
    rows, columns = np.array(list(tables[0]), np.int64).reshape(-1, 2).T
    every, distinct, shared = (np.array([t[key] for key in tables[0]], float) for t in tables)
    similarities = 2 * every / (true_sizes[rows] + sizes[columns])
    aligned = similarities * _best_alignment(rows, columns, similarities)

    def side(own: Indices, owners: Indices, named: Coded) -> Floats:
        """Return the KINDS' numerators and denominators by set.

        They are recall's, given the true clusters' sizes, and precision's, given the predicted.
        """
        places = np.array([number for number, _ in named.names], np.int64)
        parts = shared * (shared - 1), np.maximum(shared - 1, 0), shared * distinct / own[owners]
        above = [np.bincount(places[owners], each, len(sets)) for each in (*parts, aligned)]
        wholes = own * (own - 1), own - 1, own, None
        return np.array([above, [np.bincount(places, each, len(sets)) for each in wholes]])

    sides = side(sizes, columns, clusters), side(true_sizes, rows, true_clusters)

    def measures(times: Indices) -> dict[str, float]:
        scores: dict[str, float] = {}
        for name, p, r in zip(KINDS, *(map(_ratio, *each @ times) for each in sides), strict=True):
            scores |= {f"{name}_precision": p, f"{name}_recall": r}
            scores[name if name in CONLL else f"{name}_f1"] = _ratio(2 * p * r, p + r)
        return scores | {"conll_f1": sum(scores[name] for name in CONLL) / len(CONLL)}

    note = (
        f"True: {len(gold):,} items in {len(true_sizes):,} clusters. "
        f"Predicted: {len(found):,} in {len(sizes):,}."
    )
    examples = ByExample(np.arange(len(sets) + 1), measures, partial(_wrong_clusters, sets))
    return Evaluation.of(examples, note=note, chart=partial(_bars, sides))


def _wrong_clusters(sets: Iterable[tuple[Partition, Partition]]) -> Iterator[Mistake]:
    """Yield the clusters that only one side has."""
    for row, both in enumerate(sets):
        gold, found = map(_clusters, both)
        yield from (Mistake(row, items, None) for key, items in gold.items() if key not in found)
        yield from (Mistake(row, None, items) for key, items in found.items() if key not in gold)


def _clusters(partition: Partition) -> dict[frozenset[Any], list[Any]]:
    members: dict[Any, list[Any]] = {}
    for item, cluster in partition.items() if isinstance(partition, Mapping) else partition:
        members.setdefault(cluster, []).append(item)
    return {frozenset(items): items for items in members.values()}


def _bars(sides: Sequence[Floats]) -> Bars:
    p, r = (np.array(list(map(_ratio, *side.sum(axis=2)))) for side in sides)
    f1 = np.array([_ratio(2 * a * b, a + b) for a, b in zip(p, r, strict=True)])
    return Bars("By measure", list(KINDS), {"precision": p, "recall": r, "F1": f1})


def _ratio(part: float, whole: float) -> float:
    return min(float(part / whole), 1.0) if whole else 0.0


def _best_alignment(rows: Indices, columns: Indices, similarities: Floats) -> Mask:
    """Choose the largest sum of similarities, each below 2, with no row or column twice."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not len(rows):
        return np.zeros(0, bool)
    # Each row has a spare column too, so that all can be matched. A cost of 0 would be no edge.
    spare = np.arange(rows.max() + 1)
    places = np.append(rows, spare), np.append(columns, columns.max() + 1 + spare)
    costs = csr_matrix((np.append(2 - similarities, np.full(len(spare), 2.0)), places))
    matched = min_weight_full_bipartite_matching(costs)[1]
    return np.asarray(matched[rows] == columns)
