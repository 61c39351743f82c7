"""Kernel rows and their sums against scikit-learn, whatever the cache and the threads."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels

from support.vectors import rows_of
from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.kernels.points import Points
from svmstruct_py.features.kernels.kernel import Kernel

KERNELS = [
    Kernel("rbf", 0.03, 0, 3),
    Kernel("sigmoid", 0.02, -0.5, 3),
    Kernel("polynomial", 0.05, -1, 5),
]
# Each feature's chance to be in a row, and whether the values are all 1.
DATA = {
    "dense": ([1] * 7, False),
    "sparse": ([0.02] * 90, False),
    "mixed": ([0.9, 0.01, 0.03] * 15, False),
    "ones": ([0.9, 0.005, 0.1] * 15, True),
    "255 ones": ([1] * 255, True),
    "256 ones": ([1] * 256, True),
    "many ones": ([0.95, 0.01] * 300, True),
}


def random_rows(rng, n, kind):
    chances, ones = DATA[kind]
    x = (rng.random((n, len(chances))) < chances) * 1.0
    x[1:2] = 0
    return x if ones else x * rng.normal(size=x.shape)


def expected(kernel, x, z):
    return pairwise_kernels(x, z, kernel.name, filter_params=True, **vars(kernel))


def points(x, kernel):
    return Points(rows_of(x), kernel)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize(
    "kinds", [*((kind, kind) for kind in DATA), ("ones", "mixed"), ("mixed", "ones")], ids=str
)
def test_rows_and_sums_at_every_width(kinds, kernel):
    rng = np.random.default_rng(0)
    x = random_rows(rng, 11, kinds[0])
    for n_columns in (1, 31, 32, 33, 255, 256, 257, 600):
        z = random_rows(rng, n_columns, kinds[1])
        matrix = KernelMatrix(points(x, kernel), Pool(1), targets=points(z, kernel))
        gram, rows, chosen = expected(kernel, x, z), rng.permutation(11), rng.permutation(len(z))
        np.testing.assert_allclose(matrix.rows(rows), gram[rows], rtol=1e-10, atol=1e-13)
        chosen = chosen[: len(z) // 2 + 1]
        for width in (1, 5):
            coefficients = rng.integers(-1, 2, (11, width)).astype(float)
            sums = gram[rows][:, chosen].T @ coefficients
            found = matrix.columns(chosen).combine(coefficients, rows)
            np.testing.assert_allclose(found, sums, atol=1e-11 * np.abs(gram).max())
    np.testing.assert_allclose(points(x, kernel).diagonal(), np.diag(expected(kernel, x, x)))


@pytest.mark.parametrize("name", ["rbf", "sigmoid"])
def test_arguments_from_tiny_to_huge(name):
    kernel, sizes = Kernel(name, 1, 0, 3), np.logspace(-8, 8, 400)
    x = np.concatenate([[0, 1], sizes, -sizes])[:, None]
    found = KernelMatrix(points(x, kernel), Pool(1)).rows(np.arange(2))
    np.testing.assert_allclose(found, expected(kernel, x[:2], x), rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize("kind", ["mixed", "ones"])
def test_sums_do_not_depend_on_the_cache_or_the_threads(kind):
    rng, kernel, n = np.random.default_rng(1), KERNELS[0], 700
    x = random_rows(rng, n, kind)
    gram = expected(kernel, x, x)
    with Pool(3) as pool:
        plain = KernelMatrix(points(x, kernel), Pool(1))
        others = [KernelMatrix(points(x, kernel), pool, 8 * n * rows) for rows in (0, 1, 50, n)]
        for count in (5, 40, 40, n, 0, 60, 600, 3):
            rows, coefficients = rng.permutation(max(count, 80))[:count], rng.random((count, 2))
            sums = plain.combine(coefficients, rows)
            np.testing.assert_allclose(sums, gram[rows].T @ coefficients)
            for matrix in others:
                np.testing.assert_array_equal(matrix.combine(coefficients, rows), sums)
