"""The checked labels, predictions and weights that every audit starts from."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omnitron._validation import Floats, as_floats, as_probabilities, as_weights, rescaled

WeightKind: TypeAlias = Literal["auto", "counts", "importance"]

MAX_COUNT = 1e12  # the log-probabilities of more observations than this lose their digits


class ScoredRows(NamedTuple):
    y: Floats
    p: Floats
    weights: Floats | None

    @property
    def total(self) -> float:
        """The sum of the weights."""
        return len(self.y) if self.weights is None else float(self.weights.sum())

    def for_means(self) -> ScoredRows:
        """The same rows, with weights at a scale where products and sums keep their digits."""
        return self._replace(weights=rescaled(self.weights))

    def residuals(self) -> Floats:
        """weight × (p − y) for each row."""
        residuals = self.p - self.y
        if self.weights is not None:
            residuals *= self.weights
        return residuals


class Observations(NamedTuple):
    """Rows as evidence. With `are_counts`, a row is as many observations as its weight.

    Otherwise a row of positive weight is one observation, and only the weights' ratios matter.
    """

    y: Floats
    p: Floats
    weights: Floats
    are_counts: bool

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Observations:
        return Observations(self.y[rows], self.p[rows], self.weights[rows], self.are_counts)

    def counts(self) -> Floats:
        """How many observations each row is."""
        return self.weights if self.are_counts else np.sign(self.weights)


def read_sample(y: ArrayLike, p: ArrayLike, sample_weight: ArrayLike | None) -> ScoredRows:
    """Validate an audit's arguments, and catch the usual slips."""
    try:
        labels = as_probabilities(y, "y")
    except ValueError as error:
        raise ValueError(f"{error}. For labels of another kind, pass y == positive") from None
    predictions = as_floats(p, "p")
    if predictions.shape == (len(labels), 2):
        raise ValueError("p has two columns: pass the positive class's, predict_proba(X)[:, 1]")
    predictions = as_probabilities(predictions, "p", len(labels))
    if _holds_both_classes(predictions) and not np.all(labels == np.rint(labels)):
        raise ValueError(
            "y holds fractions and p only zeros and ones, so they seem to be swapped: "
            "the order is (y, p), labels first"
        )
    return ScoredRows(labels, predictions, as_weights(sample_weight, len(labels)))


def as_observations(sample: ScoredRows, weight_kind: WeightKind) -> Observations:
    """Decide how much evidence each row is. "auto" reads whole numbers as counts."""
    if weight_kind not in ("auto", "counts", "importance"):
        raise ValueError(
            f"weight_kind must be 'auto', 'counts' or 'importance', but is {weight_kind!r}"
        )
    y, p, weights = sample
    if weights is None:
        return Observations(y, p, np.ones(len(y)), True)
    could_be_counts = np.all(weights == np.rint(weights)) and weights.sum() <= MAX_COUNT
    if weight_kind != "importance" and could_be_counts:
        return Observations(y, p, weights, True)
    if weight_kind == "counts":
        raise ValueError(
            "with weight_kind='counts', sample_weight must hold whole numbers "
            f"that sum to at most {MAX_COUNT:g}"
        )
    relative = weights / weights.max()
    # Equal weights are no weights, and then the sharper bounds for counts apply.
    return Observations(y, p, relative, bool(np.all(relative == np.rint(relative))))


def _holds_both_classes(values: Floats) -> bool:
    if values[0] not in (0, 1):
        return False
    return bool(np.all(values == np.rint(values)) and values.min() < values.max())
