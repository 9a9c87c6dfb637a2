"""Losses ℓ(label, action), and the best action against a distribution of labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from omnitron_reference.links import times
from omnitron_reference.population import Array, average

Loss = Callable[[Any, Any], Any]  # element by element, on numbers or arrays


def squared(label: Any, action: Any) -> Any:
    """(label − action)²."""
    return (label - action) ** 2


def absolute(label: Any, action: Any) -> Any:
    """|label − action|."""
    return abs(label - action)


def log(label: Any, action: Any) -> Any:
    """−log of the probability that the action, in [0, 1], gives to the label, 0 or 1."""
    return -xlogy(label, action) - xlogy(1 - label, 1 - action)


def hinge(label: Any, action: Any) -> Any:
    """max(0, 1 − s · action), where s is −1 for the label 0 and +1 for the label 1."""
    return np.maximum(0, 1 - (2 * label - 1) * action)


def pinball(q: float) -> Loss:
    """The loss whose best action is the q-quantile."""
    return lambda label, action: np.maximum(q * (label - action), (1 - q) * (action - label))


def costs(false_positive: float, false_negative: float) -> Loss:
    """The price of each kind of mistake, for labels and actions 0 or 1."""
    return lambda label, action: (
        false_positive * (1 - label) * action + false_negative * label * (1 - action)
    )


def bernoulli_loss(loss: Loss, y: ArrayLike, action: ArrayLike) -> Array:
    """y ℓ(1, action) + (1 − y) ℓ(0, action): the expected loss when P(label = 1) = y."""
    y, action = np.asarray(y, dtype=float), np.asarray(action, dtype=float)
    return np.asarray(times(y, loss(1.0, action)) + times(1 - y, loss(0.0, action)))


def risk(loss: Loss, labels: ArrayLike, probabilities: ArrayLike, action: float) -> float:
    """E ℓ(label, action), when the label takes the given values with the given probabilities."""
    return float(average(loss(np.asarray(labels, dtype=float), action), np.asarray(probabilities)))


def best_action_among(
    loss: Loss, labels: ArrayLike, probabilities: ArrayLike, actions: ArrayLike
) -> float:
    """The first of finitely many actions that has the least risk."""
    candidates = np.asarray(actions, dtype=float)
    return float(min(candidates, key=lambda action: risk(loss, labels, probabilities, action)))


def best_action(
    loss: Loss, labels: ArrayLike, probabilities: ArrayLike, low: float = 0.0, high: float = 1.0
) -> float:
    """An action in [low, high] of least risk, for a loss convex in the action, by ternary search.

    The risk is least to within rounding. At a smooth minimum that fixes the action to about 1e-8.
    """
    for _ in range(100):  # (2/3)¹⁰⁰ of the range is below the spacing of floats
        thirds = low + (high - low) / 3, high - (high - low) / 3
        if best_action_among(loss, labels, probabilities, thirds) == thirds[0]:
            high = thirds[1]
        else:
            low = thirds[0]
    return low
