"""Word vectors as classes, which can be joined with other features (Koo et al. 2008)."""

import logging

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.inference.dependency.hashing import hashed
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.resources.word_vectors import Table, read_word_vectors
from svmstruct_py.problems.dependency.attributes import CLUSTERS, Hashes, normal

log = logging.getLogger(__name__)

SIZES = (64, 512)
ROUNDS, MOST_FITTED, WORDS_A_CLUSTER, ROWS_A_PRODUCT = 10, 20_000, 4, 8192


def cluster_words(path: str | None, forms: Coded, seed: int) -> tuple[Hashes, NDArray[np.uint16]]:
    """Return the hashes of the file's words, ascending, and their clusters, which count from 1.

    The centres are those of the commonest training words.
    """
    if not path:
        return np.zeros(0, np.uint32), np.zeros((0, len(CLUSTERS)), np.uint16)
    words, table = read_word_vectors(Source(path))
    numbers = {word: number for number, word in enumerate(words)}
    found = [numbers.get(form, numbers.get(form.lower(), -1)) for form in normal(forms.names)]
    counts = np.bincount(np.array(found)[forms.codes] + 1, minlength=len(words) + 1)[1:]
    if not counts.any():
        raise InputError("none of the training words has a vector here.", path)
    log.info("Vectors: for %.1f%% of the words", 100 * counts.sum() / len(forms))
    fitted = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_FITTED)]
    table /= np.abs(table).max() or 1
    table -= table[fitted].mean(axis=0)
    rng, points = np.random.default_rng(seed), _unit_rows(table[fitted])
    sizes = (min(size, len(points) // WORDS_A_CLUSTER + 1) for size in SIZES)
    clusters = np.column_stack([_nearest(table, _k_means(points, size, rng)) for size in sizes])
    keys, firsts = np.unique(hashed(words), return_index=True)
    return keys, (clusters[firsts] + 1).astype(np.uint16)


def _k_means(points: Table, size: int, rng: np.random.Generator) -> Table:
    """Return centres by the cosine."""
    centres = points[rng.choice(len(points), size, replace=False)]
    for _ in range(ROUNDS):
        sums = centres / np.float32(1000)  # which keeps a centre that has lost its words
        np.add.at(sums, _nearest(points, centres), points)
        centres = _unit_rows(sums)
    return centres


def _nearest(points: Table, centres: Table) -> NDArray[np.intp]:
    pieces = (points[at : at + ROWS_A_PRODUCT] for at in range(0, len(points), ROWS_A_PRODUCT))
    return np.concatenate([(piece @ centres.T).argmax(axis=1) for piece in pieces])


def _unit_rows(table: Table) -> Table:
    scaled: Table = table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-20)
    return scaled
