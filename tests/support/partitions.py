"""Partitions and their losses, from the definitions. A partition is a label for each item."""

import itertools


def all_partitions(n):
    found = [()]
    for _ in range(n):
        found = [(*p, label) for p in found for label in range(max(p, default=-1) + 2)]
    return found


def pairs_of(n):
    """In a graph's order: by the later item, and then the earlier."""
    return [(a, b) for b in range(n) for a in range(b)]


def score(labels, scores):
    return sum(value for (a, b), value in scores.items() if labels[a] == labels[b])


def wrong_pairs(truth, labels, pairs):
    return sum((truth[a] == truth[b]) != (labels[a] == labels[b]) for a, b in pairs)


def clusters_of(labels):
    return [{k for k, own in enumerate(labels) if own == label} for label in dict.fromkeys(labels)]


def muc_loss(truth, labels):
    """1 - F1 (Vilain et al. 1995), and 0 if neither partition has a link."""
    n_true, n_found = (len(each) - len(set(each)) for each in (truth, labels))
    right = sum(len(own) - len({labels[k] for k in own}) for own in clusters_of(truth))
    return 1 - 2 * right / (n_true + n_found) if n_true + n_found else 0.0


def merges(labels):
    for a, b in itertools.combinations(sorted(set(labels)), 2):
        yield tuple(a if label == b else label for label in labels)


def merge_greedily(n, value):
    labels = tuple(range(n))
    while value(best := max(merges(labels), key=value, default=labels)) > value(labels) + 1e-12:
        labels = best
    return labels
