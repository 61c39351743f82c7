import numpy as np

from conformance.samples import files, vectors
from support.measures import hinges, pair_differences, with_bias

X, Y = vectors(9).reshape(3, 3, 3), np.array([[2, 0, 1], [1, 1, 0], [0, 2, 0]])
examples = list(zip(X, Y, strict=True))
text, disguised = files([f"{y} qid:{k // 3 + 1}" for k, y in enumerate(Y.flat)], X.reshape(9, 3))


def constraints():
    """Each pair has a slack."""
    return hinges(np.concatenate([pair_differences(with_bias(x, 0), y) for x, y in examples]))
