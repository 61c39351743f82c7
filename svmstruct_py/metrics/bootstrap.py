"""Whether one set of predictions beats another: the paired bootstrap (Koehn 2004)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.table import table_lines

RESAMPLES, LEVEL = 1000, 0.05
# Resamples of fewer examples vary less than new data would.
FEW_EXAMPLES = 30
# A smaller share of a measure is rounding.
ROUNDING = 1e-12


def compare(
    ours: Evaluation, baseline: Evaluation, directions: Mapping[str, bool | None]
) -> dict[str, dict[str, Any]]:
    """Score both on the same resamples of the examples, for the measures in `directions`.

    Those say whether greater is better, if that is known. The p-value is two-sided. It is never
    below that of an exact test in which every example favours one side.
    """
    assert ours.examples is not None
    assert baseline.examples is not None
    rng, n = np.random.default_rng(0), len(ours.examples)
    draws = np.empty((2, RESAMPLES, len(directions)))
    for draw in range(RESAMPLES):
        times = np.bincount(rng.integers(n, size=n), minlength=n)
        for side, examples in enumerate((ours.examples, baseline.examples)):
            measures = examples.measures(times)
            draws[side, draw] = [measures.get(name, np.nan) for name in directions]
    # A resample in which a measure is not defined favours neither side.
    gains = np.nan_to_num(draws[0] - draws[1])
    gains[np.abs(gains) <= ROUNDING * np.abs(draws[0])] = 0
    found = {}
    for (name, is_greater_better), own in zip(directions.items(), gains.T, strict=True):
        difference = ours.measures[name] - baseline.measures[name]
        n_against = np.count_nonzero(own * np.sign(difference) <= 0)
        p = min(max(2 * (int(n_against) + 1) / (RESAMPLES + 1), 2.0 ** (1 - n)), 1.0)
        if is_greater_better is None:
            verdict = "higher" if difference > 0 else "lower"
        else:
            verdict = "better" if (difference > 0) == is_greater_better else "worse"
        found[name] = {
            "baseline": baseline.measures[name],
            "difference": difference,
            "interval": np.quantile(own, [LEVEL / 2, 1 - LEVEL / 2]).tolist(),
            "p": p,
            "verdict": verdict if p < LEVEL else "unclear",
        }
    return found


def comparison_text(ours: Evaluation, comparison: Mapping[str, Mapping[str, Any]]) -> str:
    rows = [["measure", "predictions", "baseline", "difference", "95% interval", "p", "verdict"]]
    for name, own in comparison.items():
        factor, form = (100, ".2f") if name in ours.fractions else (1, ".4g")
        scores = (f"{factor * x:{form}}" for x in (ours.measures[name], own["baseline"]))
        gain, low, high = (f"{factor * x:+{form}}" for x in (own["difference"], *own["interval"]))
        rows.append([name, *scores, gain, f"{low} to {high}", f"{own['p']:.3f}", own["verdict"]])
    n = len(ours.examples or ())
    note = f"Paired bootstrap: {RESAMPLES:,} resamples of {counted(n, 'example')}."
    note += " With so few, the intervals are too narrow." * (n < FEW_EXAMPLES)
    return "\n".join([*table_lines(rows, "<>>>>><"), "", note, ""])
