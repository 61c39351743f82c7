"""From an SVM's scores to probabilities, by a logistic model of held-out scores (Platt 1999).

A label's logit is  slope * score + offset.  The offsets are a constant and a multiple of the
labels' log-frequencies, so three numbers are fitted however many labels there are.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.models import stored

CALIBRATION_FOLDS = Option(
    "calibration_folds",
    None,
    "Fit probabilities on so many whole folds, or with 0 not at all (default: on a sample).",
    kind=int,
    minimum=0,
    methods=("svm",),
)
# Scores that tell nothing still keep their order. It is in units of their spread.
LEAST_SLOPE = 1e-3
MOST_STEPS, TOLERANCE, RIDGE = 50, 1e-5, 1e-6


class Scored(NamedTuple):
    """By row and label. A weight of 0 marks a label that has no score."""

    scores: Floats
    truth: Mask
    weights: Floats


class Calibration(NamedTuple):
    slope: float
    offsets: Floats

    @classmethod
    def of(cls, held_out: Scored, frequencies: Floats, exclusive: bool) -> "Calibration":
        """Offsets can make the likeliest label another than the best, so they must pass the BIC."""
        scores, n = held_out.scores, len(held_out.scores)
        if exclusive:
            scores = scores - scores.mean(axis=1, keepdims=True)
        spread = float(np.sqrt(np.mean(scores**2))) or 1.0
        priors = np.log(frequencies if exclusive else frequencies / (1 - frequencies))
        by_label = [np.ones(len(priors))] * (not exclusive)
        by_label += [priors - priors.mean()] * (len(priors) > 1)
        terms = np.array(np.broadcast_arrays(scores / spread, *by_label))
        # As if a few more examples had labels by chance, so that separable scores have an optimum.
        doubt = 4 / ((n if exclusive else scores.size) + 4)
        targets = (
            1 - doubt
        ) * held_out.truth + doubt * frequencies / frequencies.sum() ** exclusive
        aim = _Aim(targets, held_out.weights / held_out.weights.mean(), exclusive)
        (plain, loss), (full, less) = _fit(terms[:1], aim), _fit(terms, aim)
        if 2 * (loss - less) <= len(by_label) * np.log(n):
            return cls(float(plain[0] / spread), np.zeros(len(priors)))
        return cls(float(full[0] / spread), np.einsum("t,tk", full[1:], by_label))

    @classmethod
    def from_state(cls, state: Mapping[str, Any], width: int) -> "Calibration | None":
        if (numbers := state.get("calibration")) is None:
            return None
        stored.array(numbers, np.float64, 1 + width)
        if not (np.abs(numbers) < 1e150).all():
            raise ValueError("its calibration is not finite")
        return cls(float(numbers[0]), numbers[1:])

    def get_state(self) -> dict[str, Any]:
        return {"calibration": np.append(self.slope, self.offsets)}

    def logits(self, scores: Floats) -> Floats:
        return self.slope * scores + self.offsets

    def chances(self, scores: Floats) -> Floats:
        """Return the probabilities of labels that are not exclusive."""
        return np.asarray(np.exp(-np.logaddexp(0, -self.logits(scores))))


class Calibrated(BatchProblem):
    """A problem whose SVM gets a `calibration`. It has the option CALIBRATION_FOLDS.

    The methods are called once it is fitted, with examples as `dataset` gives them.
    """

    #: An example has one of the labels, and not each or not.
    has_exclusive_labels: ClassVar[bool] = False
    calibration: Calibration | None = None

    @abstractmethod
    def calibration_strata(self, examples: Examples) -> Indices:
        """Return a class for each example, all of which a fold trains on. -1 leaves one out."""

    @abstractmethod
    def label_counts(self, examples: Examples) -> Indices:
        """Return, for each of an example's scores, how many examples have its label."""

    @abstractmethod
    def for_share(self, share: float) -> "Calibrated":
        """Return a problem with the same choices, to be fitted to this share of the examples."""

    @abstractmethod
    def scored(self, examples: Examples, w: Any, pool: Pool, like: Any) -> Scored:
        """Return the scores that a calibration takes, for the labels of the problem `like`."""


class _Aim(NamedTuple):
    targets: Floats
    weights: Floats
    exclusive: bool


def _fit(terms: Floats, aim: _Aim) -> tuple[Floats, float]:
    """Return the terms' coefficients, the first above 0, and the negative log-likelihood."""
    found, loss = _newton(terms, *aim)
    if found[0] >= LEAST_SLOPE:
        return found, loss
    found, loss = _newton(terms[1:], *aim)
    return np.append(LEAST_SLOPE, found), loss


def _newton(
    terms: Floats, targets: Floats, weights: Floats, exclusive: bool
) -> tuple[Floats, float]:
    def at(coefficients: Floats) -> tuple[Floats, float]:
        logits = np.einsum("t,tik->ik", coefficients, terms)
        if exclusive:
            logits -= logits.max(axis=1, keepdims=True)
            shares = np.exp(logits)
            totals = shares.sum(axis=1, keepdims=True)
            return shares / totals, float(np.sum(weights * targets * (np.log(totals) - logits)))
        totals = np.logaddexp(0, logits)
        return np.exp(logits - totals), float(np.sum(weights * (totals - targets * logits)))

    shares, loss = at(found := np.zeros(len(terms)))
    for _ in range(MOST_STEPS):
        gradient = np.einsum("tik,ik", terms, weights * (shares - targets))
        centred, variances = terms, shares * (1 - shares)
        if exclusive:
            centred, variances = terms - np.einsum("tik,ik->ti", terms, shares)[..., None], shares
        hessian = np.einsum("sik,tik->st", centred * (weights * variances), centred)
        step = np.linalg.solve(hessian + RIDGE * np.eye(len(terms)), gradient)
        while (gain := float(step @ gradient)) > TOLERANCE * loss:
            if (tried := at(found - step))[1] <= loss - gain / 10:
                break
            step /= 2
        else:
            break
        found, (shares, loss) = found - step, tried
    return found, loss
