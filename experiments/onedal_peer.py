"""Print the time of oneDAL's `SVC.fit` on dense rows, with C = 1, and then its primal and dual.

python -m experiments.onedal_peer TRAIN GAMMA
"""

import sys
import time
from importlib import import_module

import numpy as np
from sklearn.datasets import load_svmlight_file


def main(train: str, gamma: str) -> None:
    x, y = load_svmlight_file(train)
    x, peer = x.toarray(), import_module("sklearnex.svm").SVC(C=1, gamma=float(gamma))
    started = time.perf_counter()
    peer.fit(x, y)
    seconds = time.perf_counter() - started
    scores, beta = peer.decision_function(x), np.ravel(peer.dual_coef_)
    half_norm = beta @ (scores[peer.support_] - peer.intercept_) / 2
    print(seconds, half_norm + np.maximum(1 - y * scores, 0).sum(), np.abs(beta).sum() - half_norm)


if __name__ == "__main__":
    main(*sys.argv[1:])
