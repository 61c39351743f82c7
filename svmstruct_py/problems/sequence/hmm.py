"""The hidden Markov model by smoothed counts, as weights for the ordinary decoder.

Each template, or each vector, is an emission of its own given the label. A token's features
only say what is there, so the marker that every token has carries the score of unknown
values, and a known value's weight is the difference from that.
"""

import numpy as np

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.features.counting import counts_by_class, log_priors, naive_bayes
from svmstruct_py.features.templates import Family, TemplateFeatures
from svmstruct_py.problems.sequence.encoders import Encoder

# What each kind of word gets, before the kinds that a label has had are counted.
KIND_SMOOTHING = 0.1


def hmm_weights(
    encoder: Encoder,
    rows: FeatureRows,
    starts: Indices,
    truth: Codes,
    costs: Floats,
    smoothing: float,
    has_kinds: bool,
) -> Floats:
    """With `has_kinds`, the second template is the kind of the first one's word."""
    n_labels, costs = int(truth.max()) + 1, np.repeat(costs, np.diff(starts))
    counts = counts_by_class(rows, truth, n_labels, costs)
    table, (totals, firsts, lasts) = np.zeros_like(counts), counts[-3:]
    every, first, last = table[-3:]
    if isinstance(encoder.nodes, TemplateFeatures):
        families = encoder.nodes.families()
        kind = families.pop(1) if has_kinds else None
        for family in families:
            every += _emit(table, counts, family, kind, rows, smoothing)
            kind = None
    else:
        table[:-3] = naive_bayes(counts[:-3], smoothing)

    if encoder.order == 0:
        every += log_priors(totals)
        return table.ravel()
    first += np.log((firsts + smoothing) / (firsts + smoothing).sum())
    goes_on, stops = naive_bayes(np.vstack([np.maximum(totals - lasts, 0), lasts]), smoothing)
    every += goes_on
    last += stops - goes_on
    places = np.arange(len(truth)) - np.repeat(starts[:-1], np.diff(starts))
    parts, lower, cliques = [table], np.full((1, n_labels), 1 / n_labels), truth.astype(np.int64)
    for order in range(1, encoder.order + 1):
        cliques += n_labels**order * np.roll(truth, order).astype(np.int64)
        seen = np.bincount(cliques, costs * (places >= order), n_labels ** (order + 1))
        lower = np.tile(lower, (n_labels, 1))
        mixed = seen.reshape(-1, n_labels) + smoothing * n_labels * lower
        mixed /= mixed.sum(axis=1, keepdims=True)
        parts.append(np.log(mixed / lower if order > 1 else mixed))
        lower = mixed
    return np.concatenate([part.ravel() for part in parts])


def _emit(
    table: Floats,
    counts: Floats,
    family: Family,
    kind: Family | None,
    rows: FeatureRows,
    smoothing: float,
) -> Floats:
    """Write a family's weights, and return the score of an unknown value of an unknown kind.

    A label keeps back smoothing * its number of distinct values (Witten and Bell 1991). That
    goes to the kinds as its own values did, and evenly to a kind's values and one unknown.
    """
    own, n_kinds = counts[family.features], len(counts[kind.features]) if kind else 0
    kinds = _kinds_of(rows, family, kind) if kind else np.zeros(len(own), np.int64)
    totals = counts[-3] * family.n_templates
    distinct, unknown = np.zeros((2, n_kinds + 1, own.shape[1]))
    np.add.at(distinct, kinds, own > 0)
    # Values below --min-count have no feature, and count as unknown.
    unknown[:n_kinds] = counts[kind.features] if kind else 0
    unknown[n_kinds] = totals - unknown.sum(axis=0)
    np.subtract.at(unknown, kinds, own)
    kept_back = smoothing * np.maximum(distinct.sum(axis=0), 1)
    shares = (distinct + KIND_SMOOTHING) / (distinct + KIND_SMOOTHING).sum(axis=0)
    extra = kept_back * shares / (np.bincount(kinds, minlength=n_kinds + 1) + 1)[:, None]
    scores = np.log((np.maximum(unknown, 0) + extra) / (totals + kept_back))
    table[family.features] = np.log((own + extra[kinds]) / (totals + kept_back)) - scores[kinds]
    if kind:
        table[kind.features] = scores[:-1] - scores[-1]
    return np.asarray(family.n_templates * scores[-1])


def _kinds_of(rows: FeatureRows, words: Family, kind: Family) -> Indices:
    """A token's first feature is its word, if it has one, and its kind comes next."""
    indptr, features, _ = rows.arrays()
    firsts = indptr[:-1][features[indptr[:-1]] < words.features.stop]
    kinds = np.zeros(words.features.stop, np.int64)
    kinds[features[firsts]] = features[firsts + 1] - kind.features.start
    return kinds
