"""A sample for each built-in problem, as cases.py describes; and what several of them share."""

import numpy as np


def vectors(n):
    return np.random.default_rng(0).normal(size=(n, 3)).round(2)


def files(heads, rows):
    """Return SVM-light text, and the same with each line's label taken from the line before."""
    labels, _, rests = zip(*(str(head).partition(" ") for head in heads), strict=True)
    features = [" ".join(f"{k}:{value}" for k, value in enumerate(row, 1)) for row in rows]
    return tuple(
        "".join(
            " ".join(filter(None, line)) + "\n" for line in zip(own, rests, features, strict=True)
        )
        for own in (labels, labels[-1:] + labels[:-1])
    )
