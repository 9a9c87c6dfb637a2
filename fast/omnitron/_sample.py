"""Rows with labels and weights: a sample, or a population with finite support."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from omnitron._rows import Rows, as_rows
from omnitron._validation import Floats, as_probabilities, as_weights, rescaled


@dataclass(frozen=True)
class Sample:
    rows: Rows
    y: Floats
    weights: Floats | None

    @classmethod
    def read(cls, X: Any, y: ArrayLike, weights: ArrayLike | None, prefix: str = "") -> Sample:
        """Check the user's arguments, whose names in errors start with `prefix`."""
        rows = as_rows(X, prefix + "X")
        labels = as_probabilities(y, prefix + "y", rows.n_rows)
        return cls(
            rows, labels, rescaled(as_weights(weights, len(labels), prefix + "sample_weight"))
        )

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.weights is None else float(self.weights.sum())

    def largest_norm(self) -> float:
        """The theorems' L."""
        return self.rows.largest_norm(self.weights)
