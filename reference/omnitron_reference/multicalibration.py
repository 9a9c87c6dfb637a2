"""Multicalibration boosting and calibrated multiaccuracy, over a finite matrix of tests.

`tests` has shape (n, k): each column is a test c, with values in [−1, 1]. The weak learner is
exhaustive: it returns the test with the largest violation, the first if several tie.
"""

from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from omnitron_reference.calibration import correlations, covariances, uniform_bins
from omnitron_reference.losses import Loss, best_action
from omnitron_reference.population import Array, Population, as_columns, average, fractions


@dataclass(frozen=True)
class Partition:
    """What either learner returns. It has met its target exactly when `alpha` is at most that."""

    cells: Array  # each row's cell
    p: Array  # each row's prediction: the mean label of its cell
    alpha: float  # the largest violation left
    rounds: list[int]  # the test that each round used


def multicalibrate(population: Population, tests: ArrayLike, alpha: float) -> Partition:
    """Boost until Σ mass(cell) |Cov_cell(c, y)| ≤ α for every test (Gopalan et al., 2022).

    Each round splits every cell on the worst test, then merges the cells whose means share one
    of ⌈1/α⌉ uniform bins. The arithmetic is rational, so a tie is a true tie.
    """
    population, tests = population.in_fractions(), fractions(_read_tests(tests, alpha))
    cells, rounds = np.zeros(len(population), dtype=int), []
    while max(violations := covariances(population, cells, tests, population.y)) > alpha:
        rounds.append(int(np.argmax(violations)))
        cells = _split(population, cells, tests[:, rounds[-1]])
        cells = uniform_bins(population.conditional_mean(population.y, cells), ceil(1 / alpha))
    p = population.conditional_mean(population.y, cells).astype(float)
    return Partition(cells, p, float(max(violations)), rounds)


def _split(population: Population, cells: Array, test: Array) -> Array:
    """Cut each cell into test ≤ θ and test > θ, at its best threshold."""
    above = np.zeros(len(cells), dtype=bool)
    for cell in np.unique(cells[population.weights > 0]):
        rows = (cells == cell) & (population.weights > 0)
        threshold = _best_threshold(test[rows], population.y[rows], population.weights[rows])
        above |= (cells == cell) & (test > threshold)
    return np.asarray(2 * cells + above)


def _best_threshold(test: Array, y: Array, weights: Array) -> Any:
    """The lowest of the test's values at which a cut leaves the least squared error."""

    def squared_error(rows: Array) -> Any:
        return weights[rows] @ (y[rows] - average(y[rows], weights[rows])) ** 2 if any(rows) else 0

    thresholds = np.unique(test)
    errors = [squared_error(test <= t) + squared_error(test > t) for t in thresholds]
    return thresholds[np.argmin(errors)]


def best_actions(
    population: Population,
    cells: ArrayLike,
    loss: Loss,
    low: float = 0.0,
    high: float = 1.0,
    *,
    labels: ArrayLike = (0.0, 1.0),
    label_probabilities: ArrayLike | None = None,
) -> Array:
    """For each row, the best action in [low, high] against the label distribution of its cell.

    The loss must be convex in the action. For a label with several values, give the values and
    P(label = value | x), with one column to a value.
    """
    if label_probabilities is None:
        label_probabilities = np.column_stack([1 - population.y, population.y])
    distributions = population.conditional_mean(label_probabilities, cells)
    distinct, which = np.unique(distributions, axis=0, return_inverse=True)
    actions = [best_action(loss, labels, distribution, low, high) for distribution in distinct]
    return np.array(actions)[which.ravel()]


def agnostic_classifier(p: ArrayLike) -> Array:
    """1{p ≥ 1/2}."""
    return np.asarray(np.asarray(p) >= 1 / 2, dtype=int)


def calibrated_multiaccuracy(
    population: Population,
    tests: ArrayLike,
    alpha: float,
    *,
    bucket_width: float | None = None,
    max_rounds: int | None = None,
) -> Partition:
    """A calibrated p with |E[c (y − p)]| ≤ α for every test (Gopalan et al., 2023).

    From p = E y, each round moves p along the worst test, then replaces it by the mean label of its
    bucket [kδ, (k + 1)δ); the last bucket holds 1. The width δ defaults to α². Wider buckets can
    undo the move for ever, so it gives up after `max_rounds`: by default, one more than 1/(2α²).
    """
    tests = _read_tests(tests, alpha)
    width = alpha**2 if bucket_width is None else bucket_width
    max_rounds = floor(1 / (2 * alpha**2)) + 1 if max_rounds is None else max_rounds
    cells = np.zeros(len(population), dtype=int)
    rounds: list[int] = []
    while True:
        p = population.conditional_mean(population.y, cells)
        gamma = correlations(population, p, tests)
        worst = int(np.argmax(abs(gamma)))
        if abs(gamma[worst]) <= alpha or len(rounds) == max_rounds:
            return Partition(cells, p, float(abs(gamma[worst])), rounds)
        rounds.append(worst)
        moved = np.clip(p + gamma[worst] * tests[:, worst], 0, 1)
        cells = np.minimum(np.floor(moved / width), ceil(1 / width) - 1).astype(int)


def _read_tests(tests: ArrayLike, alpha: float) -> Array:
    tests = as_columns(tests)
    if not (alpha > 0 and np.all(abs(tests) <= 1)):  # either would void the bound on rounds
        raise ValueError("alpha must be positive, and tests must lie in [-1, 1]")
    return tests
