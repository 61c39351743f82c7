import numpy as np

from conformance.samples import files, vectors
from support.measures import with_bias

X, Y = vectors(18).reshape(6, 3, 3), [1, -1, -1, 1, 1, -1]
examples = list(zip(X, Y, strict=True))
text, disguised = (
    files([f"{y} qid:{k}" for k, y in enumerate(own) for _ in range(3)], X.reshape(18, 3))[0]
    for own in (Y, Y[::-1])
)


def constraints_at(w):
    """A positive bag has its best vector's, and a negative one those of all its vectors."""
    return [
        (number, 100 * y * row, 100.0)
        for number, (x, y) in enumerate(examples)
        for row in (with_bias(x)[[np.argmax(x @ w[:-1])]] if y > 0 else with_bias(x))
    ]
