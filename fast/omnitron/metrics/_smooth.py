"""The smooth calibration error, and a test of calibration built on it.

Source: Hu, Jambulapati, Tian and Yang, Testing Calibration in Nearly-Linear Time, 2024.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from omnitron._kernels import pool_ties, smooth_calibration
from omnitron._validation import Floats, as_count, as_number, require
from omnitron.metrics._bins import sums
from omnitron.metrics._sample import (
    Observations,
    ScoredRows,
    WeightKind,
    as_observations,
    read_sample,
)

# The test redraws the number of positives in each cell, a narrow range of predictions and of
# weights, so a redraw costs the same for any number of rows. One binomial stands for a cell's
# labels. It has their mean, and a variance that is larger by at most one part in 4 · 64².
CELLS_PER_LOGIT = 32
LARGEST_LOGIT = 40
CELLS_PER_OCTAVE_OF_WEIGHT = 3
LIGHTEST_WEIGHT = 2.0**-40  # relative to the heaviest


class CalibrationTest(NamedTuple):
    """The outcome of `calibration_test`.

    Attributes:
        statistic: The smooth calibration error.
        pvalue: How often labels drawn from the predictions have as large an error.
        rejected: Whether `pvalue <= false_alarm_rate`: the predictions are not calibrated.
    """

    statistic: float
    pvalue: float
    rejected: bool


def smooth_calibration_error(
    y: ArrayLike, p: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """max E[u(p) (y - p)] over the 1-Lipschitz functions u from [0, 1] to [-1, 1], exactly.

    It needs no bins, and moving each prediction by ε changes it by at most 2ε.
    `y` holds labels in [0, 1] and `p` probabilities, each of shape (n,). O(n log n).

    >>> smooth_calibration_error([1, 0], [0.25, 0.75])
    0.1875
    """
    return _smooth_error(read_sample(y, p, sample_weight))


def calibration_test(
    y: ArrayLike,
    p: ArrayLike,
    *,
    false_alarm_rate: float = 0.05,
    n_resamples: int = 999,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind = "auto",
    random_state: int | np.random.Generator | None = 0,
) -> CalibrationTest:
    """Test whether `p` is calibrated: whether `y` could have been drawn from it.

    A Monte Carlo test. It compares the smooth calibration error of the labels with that of
    labels redrawn from `p`, both with `p` rounded by at most 1/256. It relies on no large-sample
    limit, so it suits few rows and rare events. The rows must be independent, and not those on
    which the predictor was fitted.

    Args:
        y: Labels 0 and 1, shape (n,); with counts as weights, the share of ones.
        p: Probabilities, shape (n,).
        false_alarm_rate: The chance of rejecting a calibrated predictor.
        n_resamples: The number of redraws. The p-value is at least 1 / (n_resamples + 1).
        sample_weight: Non-negative weights, shape (n,).
        weight_kind: "counts" if a row stands for that many observations; "importance" if each
            row is one observation, as with survey weights. "auto" reads whole numbers as counts.
        random_state: The seed or generator of the redraws.

    O(n log n), plus a time for each redraw that does not grow with n.
    """
    rate = as_number(false_alarm_rate, "false_alarm_rate", above=0, at_most=1)
    n_resamples = as_count(n_resamples, "n_resamples")
    if 1 / (n_resamples + 1) > rate:
        raise ValueError(
            f"n_resamples = {n_resamples} can never reject at false_alarm_rate = {rate}: "
            "it must be at least 1 / false_alarm_rate - 1"
        )
    sample = read_sample(y, p, sample_weight)
    data = as_observations(sample, weight_kind)
    ones = data.counts() * data.y
    is_whole = np.isclose(ones, np.rint(ones), rtol=1e-6, atol=0)  # a share may be a float32
    require(is_whole, data.y, "y", "be 0 or 1, or a share of a count, for a test of calibration")

    steps, weights, counts, means, positives = _cells(data)
    steps, ids = np.unique(steps, return_inverse=True)
    keys = expit(steps / CELLS_PER_LOGIT)
    expected, trials = counts * means, counts.astype(np.int64)

    def error(positives: ArrayLike) -> float:
        return smooth_calibration(keys, sums(ids, weights * (positives - expected), len(keys)))

    rng = np.random.default_rng(random_state)
    # Few rows make ties common, and a tie must count even if it was rounded down.
    observed = error(positives) * (1 - 1e-9)
    as_large = sum(error(rng.binomial(trials, means)) >= observed for _ in range(n_resamples))
    pvalue = (1 + as_large) / (1 + n_resamples)
    return CalibrationTest(_smooth_error(sample), pvalue, pvalue <= rate)


def _smooth_error(sample: ScoredRows) -> float:
    sample = sample.for_means()
    pooled = pool_ties(sample.p, sample.y - sample.p, sample.weights)
    return smooth_calibration(pooled.keys, pooled.sums) / sample.total


def _cells(data: Observations) -> Floats:
    """Five rows: each cell's step on the logit scale, weight, count, mean of `p`, and positives."""
    if data.are_counts:
        return _cells_of_one_weight(data.y, data.p, data.weights, 1.0)
    data = data.take(data.weights > 0)
    octaves = np.log2(np.maximum(data.weights, LIGHTEST_WEIGHT))
    # The test keeps its false-alarm rate under any weights, so they may be rounded.
    levels = np.rint(octaves * CELLS_PER_OCTAVE_OF_WEIGHT).astype(np.int8)
    cells = []
    for level in np.unique(levels).tolist():
        rows = np.flatnonzero(levels == level)
        weight = 2 ** (level / CELLS_PER_OCTAVE_OF_WEIGHT)
        cells.append(_cells_of_one_weight(data.y[rows], data.p[rows], None, weight))
    return np.hstack(cells)


def _cells_of_one_weight(y: Floats, p: Floats, counts: Floats | None, weight: float) -> Floats:
    # Summing in sorted order gives the same means, and so the same draws, in any row order.
    pooled = pool_ties(p, y, counts)
    steps = np.rint(np.clip(logit(pooled.keys), -LARGEST_LOGIT, LARGEST_LOGIT) * CELLS_PER_LOGIT)
    starts = np.flatnonzero(np.diff(steps, prepend=-np.inf))
    totals = np.add.reduceat(pooled.weights, starts)
    means = np.add.reduceat(pooled.weights * pooled.keys, starts) / totals
    positives = np.rint(np.add.reduceat(pooled.sums, starts))
    return np.stack([steps[starts], np.full(len(starts), weight), totals, means, positives])
