"""Substitution matrices in NCBI's text format."""

from collections.abc import Iterator, Sequence

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Indices


def format_matrix(letters: str, scores: Indices, comments: Sequence[str]) -> Iterator[bytes]:
    """Yield the comments, a line of letters, and a line of scores for each letter.

    Aligners score any other letter as `*`. As in NCBI's matrices, it has the lowest score
    against a letter, and 1 against itself.
    """
    if "*" not in letters:
        letters, scores = letters + "*", np.pad(scores, (0, 1), constant_values=scores.min())
        scores[-1, -1] = 1
    width = 1 + max(len(str(score)) for score in (scores.min(), scores.max()))
    yield "".join(f"# {comment}\n" for comment in comments).encode()
    for name, cells in zip(" " + letters, [letters, *scores], strict=True):
        yield (name + "".join(f"{cell:>{width}}" for cell in cells) + "\n").encode()
