"""LIBSVM's precomputed kernel: 0:serial, and then a row of the matrix. It is valid SVM-light."""

import numpy as np

from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Vectors

SAMPLE_ROWS = 20


def refuse_kernel_matrix(source: Source, vectors: Vectors, first_line: int | None) -> None:
    """Feature 0 numbers the lines, and the others are symmetric, or one for each line."""
    if len(vectors) < 2 or not vectors.indptr[1] or vectors.ids[0]:
        return
    sample = vectors.slice(0, min(len(vectors), SAMPLE_ROWS)).tolist()
    serials = [row.get(0, 0.0) for row in sample]
    if len(set(serials)) < len(serials) or not all(x >= 1 and x.is_integer() for x in serials):
        return
    numbers = list(map(int, serials))
    matrix = np.array([[row.get(number, 0.0) for number in numbers] for row in sample])
    is_symmetric = np.allclose(matrix, matrix.T, 1e-4, 0) and matrix.diagonal().all()
    is_square = numbers == list(range(1, len(numbers) + 1)) and vectors.ids.max() == len(vectors)
    if is_symmetric or (is_square and len(vectors) > 3):
        raise source.error(
            first_line,
            "this is LIBSVM's precomputed kernel: a serial number, and then a row of the matrix.",
            Message("Its entries are no features. Give {kernel:precomputed}."),
        )
