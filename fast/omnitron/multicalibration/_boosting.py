"""Multicalibration boosting: split every cell on a violated test, then merge by mean label."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omnitron._choices import between, first_largest
from omnitron._validation import Floats
from omnitron.multicalibration._learners import Cells, Tests
from omnitron.multicalibration._partition import Partition, Round, Sample, bucket


def multicalibrate(
    X: Any,
    y: ArrayLike,
    learner: Any,
    *,
    alpha: float = 0.01,
    sample_weight: ArrayLike | None = None,
    max_rounds: int | None = None,
) -> Partition:
    """Partition the rows so that `Σ mass(cell) |Cov_cell(c, y)| ≤ alpha` for every test c.

    Each round takes the worst test that `learner` finds, cuts each cell at the threshold of that
    test which lowers squared error most, and merges the cells whose means share one of ⌈1/alpha⌉
    equal bins. It ends within 1/(3 alpha²) rounds, with at most ⌈1/alpha⌉ cells (Hébert-Johnson,
    Kim, Reingold and Rothblum, 2018; Gopalan, Kalai, Reingold, Sharan and Wieder, 2022). A round
    costs one search by the learner, and at most one sort.

    The bound is for the training rows. An `alpha` below their sampling noise memorises them.

    Parameters
    ----------
    X : numbers of shape (n, d); for `Groups`, labels or masks.
    y : labels 0 and 1, or probabilities of a 1, shape (n,).
    learner : `Groups()`, `Linear()`, `Stumps()` or a scikit-learn regressor. A clone of a regressor
        is fitted to each cell's residuals, and its test is 1 where it predicts a positive one.
    alpha : the violation to reach, between 1e-4 and 1.
    sample_weight : shape (n,). A whole number equals repeating the row.
    max_rounds : stop after this many rounds, even if `Partition.alpha` is still above `alpha`.

    Examples
    --------
    >>> from omnitron.multicalibration import Groups
    >>> partition = multicalibrate(["a"] * 4 + ["b"] * 4, [1, 1, 1, 0, 0, 0, 0, 1], Groups())
    >>> partition.predict(["a", "b"]).tolist(), partition.alpha
    ([0.75, 0.25], 0.0)
    """
    sample = Sample(X, y, learner, alpha, sample_weight, max_rounds)
    tests, data, mass = sample.tests, sample.data, sample.mass
    cells = np.zeros(len(mass), dtype=np.intp)
    rounds: list[Round] = []
    while True:
        residuals = sample.y - sample.means(cells)[cells]
        test = tests.worst(data, cells, residuals, mass)
        values = tests.values(test, data, cells)
        violation = float(abs(np.bincount(cells, values * mass * residuals)).sum() / sample.total)
        if violation <= sample.alpha or len(rounds) == sample.max_rounds:
            return sample.partition(violation, cells, rounds)
        thresholds = _best_thresholds(values, cells, residuals, mass)
        halves = _split(values, cells, thresholds)
        merged = _merge(sample.means(halves, 2 * len(thresholds)), math.ceil(1 / sample.alpha))
        rounds.append(_SplitAndMerge(test, thresholds, merged))
        cells = merged[halves]


@dataclass(frozen=True)
class _SplitAndMerge:
    test: Any
    thresholds: Floats
    merged: Cells

    def __call__(self, tests: Tests, data: Any, cells: Cells) -> Cells:
        return self.merged[_split(tests.values(self.test, data, cells), cells, self.thresholds)]


def _split(values: NDArray[Any], cells: Cells, thresholds: Floats) -> Cells:
    halves: Cells = 2 * cells + (values >= thresholds[cells])
    return halves


def _best_thresholds(values: NDArray[Any], cells: Cells, residuals: Floats, mass: Floats) -> Floats:
    """For each cell, the lowest of the cuts that leave the least squared error."""
    thresholds = np.full(cells.max() + 1, 0.5)
    if values.dtype == bool:
        return thresholds
    order = np.flatnonzero(mass)
    order = order[np.argsort(values[order])]
    order = order[np.argsort(cells[order].astype(np.uint16), kind="stable")]  # a radix sort
    for cell, rows in enumerate(np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)):
        value, weight = values[rows], mass[rows]
        cuts = np.flatnonzero(np.diff(value))
        if len(cuts):
            below, above = np.cumsum(weight)[cuts], np.cumsum(weight[::-1])[::-1][cuts + 1]
            moment = weight * residuals[rows]
            left, right = np.cumsum(moment)[cuts], np.cumsum(moment[::-1])[::-1][cuts + 1]
            cut = cuts[first_largest(left / below * left + right / above * right)]
            thresholds[cell] = between(value[cut], value[cut + 1])
    return thresholds


def _merge(means: Floats, n_bins: int) -> Cells:
    """The new cell of each half. A half without training rows follows the other half."""
    siblings = means.reshape(-1, 2)[:, ::-1].ravel()
    bins = bucket(np.where(np.isnan(means), siblings, means), 1 / n_bins)
    return np.unique(bins, return_inverse=True)[1]
