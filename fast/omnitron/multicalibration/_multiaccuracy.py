"""Calibrated multiaccuracy: step along a violated test, then recalibrate in buckets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from omnitron._validation import Floats, as_number
from omnitron.multicalibration._learners import Cells, Tests
from omnitron.multicalibration._partition import Partition, Round, Sample, bucket


def calibrated_multiaccuracy(
    X: Any,
    y: ArrayLike,
    learner: Any,
    *,
    alpha: float = 0.01,
    bucket_width: float | None = None,
    sample_weight: ArrayLike | None = None,
    max_rounds: int | None = None,
) -> Partition:
    """Find calibrated predictions p with `|E[c (y - p)]| ≤ alpha` for every test c.

    From the mean label, each round adds `γ c` for the worst test and its correlation γ, and then
    replaces p by the mean label of its bucket (Gopalan, Hu, Kim, Reingold and Wieder, 2023). Both
    properties hold on the training rows. A round costs one search by the learner and one sort.

    Buckets `alpha**2` wide lower the squared error enough to end within 1/(2 alpha²) rounds, but
    hold so few rows that they memorise them. With `bucket_width=None` each round takes the widest
    of 1/4, 1/8, … that gains γ²/2, and `alpha**2` if none does, which keeps the bound on rounds.
    A fixed width above `alpha**2` can undo every step: compare `Partition.alpha` with `alpha`.

    The other arguments are those of `multicalibrate`.
    """
    sample = Sample(X, y, learner, alpha, sample_weight, max_rounds)
    if bucket_width is None:
        widths = [2.0**-k for k in range(2, int(-2 * np.log2(sample.alpha)))] + [sample.alpha**2]
    else:
        widths = [as_number(bucket_width, "bucket_width", at_least=1e-9, at_most=1)]
    tests, data, mass = sample.tests, sample.data, sample.mass
    cells = one_cell = np.zeros(len(mass), dtype=np.intp)
    rounds: list[Round] = []
    while True:
        means = sample.means(cells)
        residuals = sample.y - means[cells]
        test = tests.worst(data, one_cell, residuals, mass)
        values = tests.values(test, data, one_cell)
        gamma = float(values @ (mass * residuals) / sample.total)
        if abs(gamma) <= sample.alpha or len(rounds) == sample.max_rounds:
            return sample.partition(abs(gamma), cells, rounds)
        moved = np.clip(means[cells] + gamma * values, 0, 1)
        to_beat = float(mass @ means[cells] ** 2) + sample.total * gamma**2 / 2
        width, buckets = _widest_buckets(sample, moved, widths, to_beat)
        rounds.append(_StepAndBucket(test, gamma, means, width, buckets))
        before, cells = cells, _nearest(buckets, bucket(moved, width))
        if np.array_equal(cells, before):  # the buckets undid the step, and would for ever
            return sample.partition(abs(gamma), before, rounds[:-1])


@dataclass(frozen=True)
class _StepAndBucket:
    test: Any
    gamma: float
    means: Floats
    width: float
    buckets: Floats

    def __call__(self, tests: Tests, data: Any, cells: Cells) -> Cells:
        step = self.gamma * tests.values(self.test, data, np.zeros_like(cells))
        return _nearest(self.buckets, bucket(np.clip(self.means[cells] + step, 0, 1), self.width))


def _nearest(occupied: Floats, buckets: Floats) -> Cells:
    """A row whose bucket held no training row joins the nearest that did."""
    return np.searchsorted((occupied[:-1] + occupied[1:]) / 2, buckets)


def _widest_buckets(
    sample: Sample, moved: Floats, widths: list[float], to_beat: float
) -> tuple[float, Floats]:
    """The first width that brings Σ mass p² to `to_beat`, or the last, and its occupied buckets.

    For calibrated p, what Σ mass p² gains the squared error loses.
    """
    order = np.flatnonzero(sample.mass)
    order = order[np.argsort(moved[order])]
    moved, mass, positives = moved[order], sample.mass[order], (sample.mass * sample.y)[order]
    for width in widths:
        buckets = bucket(moved, width)
        starts = np.flatnonzero(np.diff(buckets, prepend=-1))
        sums = np.add.reduceat(positives, starts)
        if sums @ (sums / np.add.reduceat(mass, starts)) >= to_beat:
            break
    return width, buckets[starts]
