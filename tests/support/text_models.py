"""The SVM-light family's files and objectives, from their definitions, in dense NumPy."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support.measures import quantification_loss

KERNEL = ["t", "d", "g", "s", "r", "u", "highest"]
FIELDS = {
    "SVM-light": [*KERNEL, "documents", "count", "b"],
    "SVM-multiclass": ["K", "F", "loss", *KERNEL, "documents", "count", "b"],
    "SVM-HMM": [*KERNEL, "F", "K", "T", "E", "loss", "count", "b"],
}


@dataclass
class Table:
    y: np.ndarray
    x: np.ndarray
    qid: np.ndarray
    sid: np.ndarray
    cost: np.ndarray


def lines_of(path):
    return Path(path).read_text().splitlines()


def parse(lines):
    rows = [words for line in lines if (words := line.partition("#")[0].split())]
    fields = [dict(word.split(":") for word in row[1:]) for row in rows]
    keywords = [
        np.array([float(own.pop(key, default)) for own in fields])
        for key, default in [("qid", 0), ("sid", 0), ("cost", 1)]
    ]
    x = np.zeros((len(rows), max((int(k) for own in fields for k in own), default=0)))
    for row, own in zip(x, fields, strict=True):
        row[[int(k) - 1 for k in own]] = np.array(list(own.values()), np.float32)
    return Table(np.array([float(row[0]) for row in rows]), x, *keywords)


def read_data(path):
    return parse(lines_of(path))


def numbers_in(path):
    """A row for each line. `0.5:+1` counts as two numbers."""
    return np.array([line.replace(":", " ").split() for line in lines_of(path)], float)


def figure(text, before):
    """Return the number that follows `before`."""
    return float(re.search(re.escape(before) + r" *(-?[\d.]+\d|\d)", text)[1])


def resized(x, width):
    return np.pad(x, [(0, 0), (0, max(width - x.shape[1], 0))])[:, :width]


class TextModel:
    def __init__(self, path):
        self.version, *lines = lines_of(path)
        keys = FIELDS[self.version.split()[0]]
        values = dict(zip(keys, (line.partition("#")[0] for line in lines), strict=False))
        self.header = {key: float(value) for key, value in values.items() if key != "u"}
        self.remarks = [
            line.removeprefix(value.strip())
            for line, value in zip(lines, values.values(), strict=False)
        ]
        self.vectors = parse(lines[len(keys) :])
        assert len(self.vectors.y) == self.header["count"] - 1
        assert self.vectors.x.shape[1] <= self.header["highest"]

    def kernel(self, a, b):
        t, d, g, s, r = (self.header[key] for key in "tdgsr")
        a, b = (resized(each, max(a.shape[1], b.shape[1])) for each in (a, b))
        dots = a @ b.T
        if t == 2:
            return np.exp(-g * ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * dots))
        return dots if t == 0 else (s * dots + r) ** d if t == 1 else np.tanh(s * dots + r)

    def scores(self, x):
        return self.kernel(x, self.vectors.x) @ self.vectors.y - self.header["b"]

    def squared_norm(self):
        return self.vectors.y @ self.kernel(self.vectors.x, self.vectors.x) @ self.vectors.y

    def weights(self, size):
        return self.vectors.y @ resized(self.vectors.x, size)


def objective(program, arguments, train, model, labels=None):
    """`labels` are those that transduction gave to the unlabelled lines."""
    given = dict(zip(arguments[::2], arguments[1::2], strict=True))
    flags = {k: v if k == "-z" else float(v) for k, v in given.items() if k not in ("-a", "--f")}
    data, model = read_data(train), TextModel(model)
    if labels is not None:
        free = data.y == 0
        share = flags.get("-p", np.mean(data.y[~free] > 0))
        data.y[free], data.cost[free] = labels, np.where(labels > 0, (1 - share) / share, 1)
    squared_norm, slack = OBJECTIVES[program.removesuffix("_learn")](flags, data, model)
    return squared_norm / 2 + flags["-c"] * slack


def _hinge(z):
    return np.maximum(z, 0)


def _light(flags, data, model):
    f, y, cost, j = model.scores(data.x), data.y, data.cost, flags.get("-j", 1)
    match flags.get("-z", "c"):
        case "c":
            slacks = cost * np.where(y > 0, j, 1) * _hinge(1 - np.sign(y) * f)
        case "r":
            tube = flags.get("-w", 0.1)
            slacks = cost * (j * _hinge(y - f - tube) + _hinge(f - y - tube))
        case "p":
            high, low = np.nonzero((y[:, None] > y) & (data.qid[:, None] == data.qid))
            slacks = j * (cost[high] + cost[low]) / 2 * _hinge(1 - f[high] + f[low])
        case "o":
            slacks = j * cost * _hinge(y - f)
        case "s":
            slacks = [_hinge(y - f)[data.sid == sid].max() for sid in set(data.sid)]
    return model.squared_norm(), np.sum(slacks)


def _slacks(flags, losses, differences):
    """The last axis has the outputs, each with its score less that of the truth."""
    power = flags.get("-p", 1)
    losses = losses ** (1 / power)
    violations = losses * (1 + differences) if flags.get("-o") == 1 else losses + differences
    return _hinge(violations.max(-1)) ** power


def _multiclass(flags, data, model):
    n_classes, width, own = int(model.header["K"]), int(model.header["F"]), model.vectors
    blocks = resized(own.x, n_classes * width).reshape(-1, n_classes, width)
    scores, squared_norm = np.zeros((len(data.y), n_classes)), 0
    for k in range(n_classes):
        a = own.y * (own.qid == k + 1) if model.header["t"] else own.y
        scores[:, k] = model.kernel(data.x, blocks[:, k]) @ a
        squared_norm += a @ model.kernel(blocks[:, k], blocks[:, k]) @ a
    errors = np.arange(1, n_classes + 1) - data.y[:, None]
    losses = errors**2 if flags.get("-l") == 1 else 100.0 * (errors != 0)
    return squared_norm, _slacks(flags, losses, scores - scores[errors == 0][:, None]).mean()


def _hmm(flags, data, model):
    """Enumerates each sequence's taggings."""
    n_tags, width = int(model.header["K"]), int(model.header["F"])
    transitions, emissions = int(flags.get("--t", 1)), int(flags.get("--e", 0))
    n_codes = np.cumsum(n_tags ** np.arange(1, 5))
    base = n_codes[transitions] + 1
    w = np.append(0, model.weights(base + width * (n_codes[emissions] + 1)))
    slacks = []
    for qid in np.unique(data.qid):
        x, y = resized(data.x[data.qid == qid], width), data.y[data.qid == qid]
        paths = np.array(list(itertools.product(range(1, n_tags + 1), repeat=len(y))))
        emitted, scores, codes = x @ w[base + 1 :].reshape(-1, width).T, 0, paths
        for m in range(min(transitions + 1, len(y))):
            if m:
                codes = codes[:, 1:] + n_tags**m * paths[:, :-m]
                scores += w[codes].sum(1)
            if m <= emissions:
                scores += emitted[np.arange(m, len(y)), codes].sum(1)
        losses = (paths != y).sum(1)
        slacks.append(_slacks(flags, losses, scores - scores[losses == 0]))
    return w @ w, np.mean(slacks)


def _perf(flags, data, model):
    f, loss, bias = model.scores(data.x), flags.get("-l", 2), flags.get("--b", 1)
    assert bias or not model.header["b"]
    squared_norm = model.squared_norm() + (model.header["b"] / (bias or 1)) ** 2
    positives, negatives = np.sort(f[data.y > 0]), np.sort(f[data.y <= 0])[::-1]
    if loss == 10:
        return squared_norm, 100 * _hinge(1 - positives[:, None] + negatives).mean()
    # Of the labellings with given counts, the best flips the lowest positives, highest negatives.
    p, n = len(positives), len(f)
    fn, fp = np.indices((p + 1, n - p + 1))
    flipped = np.append(0, negatives.cumsum())[fp] - np.append(0, positives.cumsum())[fn]
    tp, k = p - fn, max(1, int(p * (flags.get("--p") or (0.5 if loss == 4 else 2))))
    if loss > 11:
        losses = quantification_loss({12: "kld", 22: "q"}[loss])(tp, fp, fn, n - p - fp)
        return squared_norm, _slacks(flags, losses[losses > 0], 100 / n * flipped[losses > 0])
    losses = [
        1.0 * (fp + fn > 0),
        100 * (1 - 2 * tp / (2 * tp + fp + fn)),
        100 * (fp + fn) / n,
        100 * (1 - tp / p) * (tp + fp == p),
        100 * (1 - tp / np.maximum(tp + fp, 1)) * (tp + fp >= k),
        100 * (1 - tp / p) * (tp + fp <= k),
    ][int(loss)]
    return squared_norm, _slacks(flags, losses[losses > 0], 100 / n * flipped[losses > 0])


def _rank(flags, data, model):
    f, slacks = model.scores(data.x), []
    for qid in np.unique(data.qid):
        own, y = f[data.qid == qid], data.y[data.qid == qid]
        hinges = _hinge(1 - own[:, None] + own)[y[:, None] > y]
        slacks.append(hinges.sum() / (max(len(hinges), 1) if flags.get("-l") == 2 else 1))
    return model.squared_norm(), np.mean(slacks)


OBJECTIVES = {
    "svm": _light,
    "svm_multiclass": _multiclass,
    "svm_hmm": _hmm,
    "svm_perf": _perf,
    "svm_rank": _rank,
}
