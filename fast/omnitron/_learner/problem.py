"""A sample seen in standardised coordinates, without a standardised copy."""

from __future__ import annotations

import numpy as np

from omnitron._kernels import Pooled
from omnitron._sample import Sample
from omnitron._step import Step
from omnitron._validation import Floats

# Less variation than this, relative to a column's size, is rounding, and would swamp the index.
_LEAST_VARIATION = 1e-12


class Problem:
    """Passes over a sample whose weights count rows. Sums are totals over rows, not means."""

    def __init__(self, sample: Sample) -> None:
        self.rows, self.weights, self.total = sample.rows, sample.weights, sample.total_weight
        weights = np.ones(self.rows.n_rows) if self.weights is None else self.weights
        self.mean = self.rows.finite(self.rows.column_sums(weights / self.total))
        least, most = self.rows.column_ranges(weights)
        self.size = np.maximum(most, -least)
        # Squares are taken on a scale near 1, where they neither overflow nor underflow.
        unit = 1 / np.where(self.size > 1e-290, self.size, np.inf)
        variation = np.sqrt(self.rows.column_squares(weights, self.mean, unit) / self.total)
        varies = (most > least) & (variation > _LEAST_VARIATION)
        self.scale = unit / np.where(varies, variation, np.inf)  # zero ignores a constant column
        # No standardised row is longer than this, which costs no pass to find.
        reach = np.maximum(most - self.mean, self.mean - least) * self.scale
        self.norm_bound = float(np.linalg.norm(reach))
        self.base_rate = float(np.einsum("i,i", weights, sample.y)) / self.total
        del weights
        self.step = Step(sample)
        self.fitter = self.step.fitter

    def offset(self, w: Floats) -> float:
        """The raw index less the standardised one."""
        return float(self.mean @ (w * self.scale))

    def sort(self, w: Floats) -> Pooled:
        """Pool the rows that tie on the raw index."""
        return self.step.sort(w * self.scale)

    def bin(self, w: Floats, centre: float, spread: float) -> Pooled:
        """Pool the rows by intervals of the raw index, finest near a standardised `centre`."""
        index = self.rows.finite(self.rows.index(w * self.scale))
        return self.fitter.pool_bins(index, centre + self.offset(w), spread)

    def gradient(self, residuals: Floats) -> Floats:
        """Σ residual · x."""
        gradient: Floats = self.rows.column_sums(residuals) - self.mean * residuals.sum()
        return gradient * self.scale

    def per_row(self, values: Floats) -> Floats:
        """weight × the value of each row's pool."""
        spread = values.take(self.fitter.pool_of_row)
        return spread if self.weights is None else spread * self.weights
