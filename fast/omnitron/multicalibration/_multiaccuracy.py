"""Calibrated multiaccuracy: step along a violated test, then recalibrate in buckets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from omnitron._kernels import ranks
from omnitron._labels import renumber
from omnitron._validation import Floats, as_number
from omnitron.multicalibration._learners import Cells, Tests
from omnitron.multicalibration._partition import Partition, Round, Sample, bucket

_HALVINGS = 10  # of the width, that one pass over the rows serves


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

    From the mean label, each round steps along the worst test c, and then replaces p by the mean
    label of its bucket (Gopalan, Hu, Kim, Reingold and Wieder, 2023). Both properties hold on the
    training rows. A round costs one search by the learner and a few passes over the rows.

    With a `bucket_width`, the step is the paper's `γ c`, where γ = E[c (y - p)]. Buckets `alpha**2`
    wide lower the squared error enough to end within 1/(2 alpha²) rounds, but hold so few rows
    that they memorise them. Wider ones can undo steps, and the fit then ends at the first cells to
    come round again: compare `Partition.alpha` with `alpha`.

    By default the step is the least-squares one, `γ (c - E c) / Var c`, which gains γ² / Var c.
    The buckets are the widest of 1/4, 1/8, … that keep half of that, or `alpha**2` if none does.
    As Var c ≤ 1, the bound on rounds still holds.

    The other arguments are those of `multicalibrate`.
    """
    sample = Sample(X, y, learner, alpha, sample_weight, max_rounds)
    if bucket_width is not None:
        bucket_width = as_number(bucket_width, "bucket_width", at_least=1e-9, at_most=1)
    tests, data, mass, total = sample.tests, sample.data, sample.mass, sample.total
    cells = one_cell = np.zeros(len(mass), dtype=np.intp)
    rounds: list[Round] = []
    visits: dict[bytes, int] = {}
    while True:
        means = sample.means(cells)
        p = means[cells]
        residuals = sample.y - p
        test = tests.worst(data, one_cell, residuals, mass)
        values = tests.values(test, data, one_cell).astype(np.float64)
        gamma = _dot(mass, values, residuals) / total
        if abs(gamma) <= sample.alpha or len(rounds) == sample.max_rounds:
            return sample.partition(abs(gamma), cells, rounds)
        if bucket_width is None:
            centre = _dot(mass, values) / total
            values -= centre
            slope = gamma * total / _dot(mass, values, values)
            moved = np.clip(p + slope * values, 0, 1)
            to_beat = _dot(mass, p, p) + total * slope * gamma / 2
            width = _widest_buckets(sample, moved, to_beat)
        else:
            first_visit = visits.setdefault(sha256(cells.data).digest(), len(rounds))
            if first_visit < len(rounds):  # the buckets undid the steps, and would for ever
                return sample.partition(abs(gamma), cells, rounds[:first_visit])
            centre, slope, width = 0.0, gamma, bucket_width
            moved = np.clip(p + slope * values, 0, 1)
        buckets = bucket(moved, width)
        occupied = renumber(buckets[mass > 0], math.ceil(1 / width))[0]
        rounds.append(_StepAndBucket(test, centre, slope, means, width, occupied))
        cells = _nearest(occupied, buckets)


@dataclass(frozen=True)
class _StepAndBucket:
    test: Any
    centre: float
    slope: float
    means: Floats
    width: float
    occupied: Cells

    def __call__(self, tests: Tests, data: Any, cells: Cells) -> Cells:
        step = self.slope * (tests.values(self.test, data, np.zeros_like(cells)) - self.centre)
        return _nearest(self.occupied, bucket(np.clip(self.means[cells] + step, 0, 1), self.width))


def _dot(*vectors: Floats) -> float:
    """Σ of the products, in one pass, and without waking BLAS's threads in every round."""
    return float(np.einsum(",".join("i" * len(vectors)), *vectors))


def _nearest(occupied: Cells, buckets: Cells) -> Cells:
    """A row whose bucket held no training row joins the nearest that did, the lower on a tie."""
    return ranks((occupied[:-1] + occupied[1:] + 1) / 2, buckets.astype(np.float64))


def _widest_buckets(sample: Sample, moved: Floats, to_beat: float) -> float:
    """The first of 1/4, 1/8, … whose buckets bring Σ mass p² to `to_beat`, or else alpha².

    For calibrated p, what Σ mass p² gains the squared error loses.
    """
    powers = range(2, int(-2 * np.log2(sample.alpha)))
    for first in powers[::_HALVINGS]:
        finest = first + _HALVINGS - 1
        buckets, ids = renumber(bucket(moved, 2.0**-finest), 2**finest)
        mass, positives = np.bincount(ids, sample.mass), np.bincount(ids, sample.mass * sample.y)
        buckets, mass, positives = buckets[mass > 0], mass[mass > 0], positives[mass > 0]
        for power in range(first, min(finest + 1, powers.stop)):
            starts = np.flatnonzero(np.diff(buckets >> (finest - power), prepend=-1))
            sums = np.add.reduceat(positives, starts)
            if _dot(sums, sums / np.add.reduceat(mass, starts)) >= to_beat:
                return 2.0**-power
    return sample.alpha**2
