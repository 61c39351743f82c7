"""Which class the scores in a predictions file speak for."""

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.data_formats.io.source import Source

# Labels that follow their scores agree with them at least this often.
AGREEMENT = 0.9


def read_scores_alone(source: Source, scores: Floats) -> Floats:
    """Return scores that are above 0 for the later class, from margins or its probabilities."""
    if scores.min() < 0 or scores.max() > 1:
        return scores
    if 0 < scores.max() <= 0.5:
        raise source.error(
            None,
            "all scores are between 0 and 0.5, so they may be margins or probabilities.",
            "Write the predicted label before each score.",
        )
    return difference(1 - scores, scores)


def toward_positive(source: Source, scores: Floats, predicted: Mask, is_usual: bool) -> Floats:
    """Return scores that rise with the positive class, as the predicted labels reveal it.

    A score may be a margin or a probability, for either class or for its line's own label.
    `is_usual` says that the positive class is the one that scores are for by convention.
    """
    signs = np.where(predicted, 1.0, -1.0)
    if scores.min() >= 0.5 and scores.max() <= 1:
        return signs * (scores - 0.5)
    if predicted.all() or not predicted.any():
        # Probabilities below a half can only be those of the class that is never predicted.
        is_rare = 0 <= scores.min() <= scores.max() < 0.5 and predicted[0] != is_usual
        is_against = is_rare or np.median(scores) < 0
        return np.asarray(-signs * scores if is_against else signs * scores)
    ours, others = scores[predicted], np.sort(scores[~predicted])
    places = np.searchsorted(others, ours) + np.searchsorted(others, ours, "right")
    agreement = places.mean() / 2 / len(others)
    has_threshold = ours.min() >= others[-1] or ours.max() <= others[0]
    if scores.min() >= 0 and not has_threshold:
        return signs * scores
    if has_threshold or max(agreement, 1 - agreement) >= AGREEMENT:
        return scores if agreement >= 0.5 else -scores
    raise source.error(
        None,
        "the scores do not follow the labels, so it is not clear which class they are for.",
        "Write a score that rises with the positive class, or the labels alone.",
    )


def difference(first: Floats, second: Floats) -> Floats:
    """Probabilities near 1 are all alike, but the ratio of the two still tells them apart."""
    both = np.array([first, second])
    if both.min() >= 0 and np.allclose(both.sum(axis=0), 1):
        both = np.log(np.maximum(both, np.finfo(float).smallest_subnormal))
    return np.asarray(both[1] - both[0])
