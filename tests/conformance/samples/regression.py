import numpy as np

from conformance.samples import files, vectors

X, Y = vectors(8), [0.5, -1, 2, 0, 1.5, -0.5, 3, 1]
settings = {"tube": 0.25, "bias": "none"}
examples = list(zip(X, Y, strict=True))
text, disguised = files(Y, X)


def constraints():
    return [
        (number, sign * np.append(x, 0), sign * y - settings["tube"])
        for number, (x, y) in enumerate(examples)
        for sign in (1, -1)
    ]
