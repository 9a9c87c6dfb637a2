"""A fitted partition of the rows into cells, and the labelled rows that it is fitted to."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omnitron._validation import Floats, as_count, as_number, as_probabilities, as_weights, rescaled
from omnitron.losses import Actions, Loss, as_loss
from omnitron.multicalibration._learners import Cells, Tests, bind

LEAST_ALPHA = 1e-4  # sampling noise is larger than this for up to 10⁷ rows


class Round(Protocol):
    def __call__(self, tests: Tests, data: Any, cells: Cells) -> Cells:
        """Each row's cell after the round."""


@dataclass(frozen=True, eq=False)
class Partition:
    """Cells of rows, each of which predicts the mean label of its training rows.

    Attributes
    ----------
    alpha : the violation of the worst test that the learner found on the training rows. For
        `Groups`, `Linear` and `Stumps` no test in the class does worse.
    means : the mean label of each cell, shape (cells,).
    mass : each cell's share of the training weight.
    """

    alpha: float
    means: Floats
    mass: Floats
    _tests: Tests = field(repr=False)
    _rounds: list[Round] = field(repr=False)

    @property
    def n_rounds(self) -> int:
        """The number of tests that a row passes through on the way to its cell."""
        return len(self._rounds)

    def cells(self, X: Any) -> Cells:
        """The cell of each row, old or new, as a position in `means`."""
        data, n_rows = self._tests.read(X)
        cells = np.zeros(n_rows, dtype=np.intp)
        for step in self._rounds:
            cells = step(self._tests, data, cells)
        return cells

    def predict(self, X: Any) -> Floats:
        """The probability of label 1 for each row. A cell of one label gives exactly 0 or 1."""
        return self.means[self.cells(X)]

    def predict_action(self, X: Any, loss: Loss) -> Actions:
        """The best action for each row under `loss`, were `predict` the truth.

        After `multicalibrate`, for a convex, B-Lipschitz loss, these actions lose at most 2BWα more
        on the training rows than any `constant + Σ w_c c` over tests c with `Σ |w_c| ≤ W`.
        """
        return as_loss(loss).best_action(self.predict(X))

    def classify(self, X: Any) -> NDArray[np.intp]:
        """1 where `predict` is at least 1/2, else 0: the agnostic classifier.

        After `multicalibrate` it errs, on the training rows, at most ε + 2Wα more often than any
        classifier that is within ε, in mean absolute difference, of such a sum of tests.
        """
        return (self.predict(X) >= 0.5).astype(np.intp)


class Sample:
    """Checked training rows, bound to a learner, with the target that a fit must reach."""

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        learner: Any,
        alpha: float,
        sample_weight: ArrayLike | None,
        max_rounds: int | None,
    ) -> None:
        self.alpha = as_number(alpha, "alpha", at_least=LEAST_ALPHA, at_most=1)
        self.max_rounds = int(1 / (2 * self.alpha**2)) + 1  # more than either theorem needs
        if max_rounds is not None:
            self.max_rounds = as_count(max_rounds, "max_rounds", at_least=0)
        self.y = as_probabilities(y, "y")
        # Scaling by a power of two keeps whole numbers' sums exact, so a mean of 1/2 is 0.5.
        weights = rescaled(as_weights(sample_weight, len(self.y)))
        self.mass: Floats = np.ones(len(self.y)) if weights is None else weights
        self.total = float(self.mass.sum())
        self.tests, self.data = bind(learner, X, self.mass)

    def means(self, cells: Cells, n_cells: int = 0) -> Floats:
        """The mean label of each cell; NaN for a cell without weight."""
        with np.errstate(invalid="ignore"):
            sums = np.bincount(cells, self.mass * self.y, n_cells)
            means: Floats = sums / np.bincount(cells, self.mass, n_cells)
        return means

    def partition(self, alpha: float, cells: Cells, rounds: list[Round]) -> Partition:
        mass = np.bincount(cells, self.mass) / self.total
        return Partition(alpha, self.means(cells), mass, self.tests, rounds)


def bucket(p: Floats, width: float) -> Cells:
    """The k with k ≤ p / width < k + 1, where the last bucket also holds 1.

    A mean that lies on an edge goes above it, whichever way its sum was rounded.
    """
    last = np.ceil((1 - 1e-13) / width) - 1
    buckets: Cells = np.minimum((p + 1e-13) / width, last).astype(np.intp)
    return buckets
