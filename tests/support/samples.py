"""Small files for the svm_* programs. Recorded figures depend on them: RandomState is frozen."""

import numpy as np

from support.vectors import svmlight


def _samples(suffix, seed, n, width):
    random = np.random.RandomState(seed)
    x, noise = random.normal(size=(n, width)).round(2), random.normal(size=(n, 3))
    signal = x[:, 0] - 0.7 * x[:, 1] + 0.4 * x[:, 2] ** 2 + 0.6 * noise[:, 0]
    signs = np.where(signal > 0.6, 1, -1)
    classes = (x[:, :3] + 0.5 * noise).argmax(1) + 1
    heads = {
        "binary": signs,
        "unlabelled": signs * (np.arange(n) < n // 2),
        "numbers": signal.round(2),
        "costs": [f"{y:.2f} cost:{1 + k % 3}" for k, y in enumerate(signal)],
        "slacks": [f"{y:.2f} sid:{1 + k % 17}" for k, y in enumerate(signal)],
        "queries": [f"{y} qid:{1 + k // 6}" for k, y in enumerate(np.digitize(signal, [0, 1]))],
        "classes": classes,
        "tags": [f"{y} qid:{1 + k // 5}" for k, y in enumerate(classes)],
    }
    return {name + suffix: svmlight(own, x) for name, own in heads.items()}


# The test files have a feature that training never sees.
SAMPLES = _samples("", 0, 60, 4) | _samples(".test", 1, 30, 5)
# Each family's programs, less _learn and _classify, and the sample that suits them.
FAMILIES = {
    "svm": "binary",
    "svm_multiclass": "classes",
    "svm_hmm": "tags",
    "svm_perf": "binary",
    "svm_rank": "queries",
}
