"""Measures of calibration and multicalibration, each exact on a population.

Predictions `p` have shape (n,). `tests` has shape (n, k): each column is a test c, with values in
[−1, 1]. `cells` has shape (n,): rows with equal entries share a cell.
"""

import numpy as np
from numpy.typing import ArrayLike

from omnitron_reference.population import Array, Population, as_columns


def bias(population: Population, p: ArrayLike) -> float:
    """|E[y − p]|, the error in accuracy in expectation."""
    return float(abs(population.mean(_residuals(population, p))))


def calibration_error(population: Population, p: ArrayLike) -> float:
    """E |E[y − p | p]|, on the level sets of p."""
    return binned_calibration_error(population, p, cells=p)


def binned_calibration_error(population: Population, p: ArrayLike, cells: ArrayLike) -> float:
    """E |E[y − p | cell]|, with cells from `uniform_bins` or `quantile_bins`, for example."""
    return float(
        population.mean(abs(population.conditional_mean(_residuals(population, p), cells)))
    )


def uniform_bins(p: ArrayLike, n_bins: int) -> Array:
    """The k with k/m ≤ p < (k + 1)/m, where m = `n_bins`. The last bin also holds p = 1."""
    inner_edges = np.arange(1, n_bins) / n_bins
    return np.asarray(np.searchsorted(inner_edges, np.asarray(p, dtype=float), side="right"))


def quantile_bins(population: Population, p: ArrayLike, n_bins: int) -> Array:
    """The uniform bin of P(p' < p) + P(p' = p)/2, the middle of each prediction's mass."""
    p, rational = np.asarray(p), population.in_fractions()
    middles = [(rational.mean(p < level) + rational.mean(p <= level)) / 2 for level in p]
    return uniform_bins(middles, n_bins)


def smooth_calibration_error(population: Population, p: ArrayLike) -> float:
    """The most E[u(p)(y − p)] over 1-Lipschitz u: [0, 1] → [−1, 1], as a linear program.

    From Hu, Jambulapati, Tian and Yang (2024). Solved by cvxpy, to about 1e-8.
    """
    from omnitron_reference._convex import SIMPLEX, cp, optimum

    p = np.asarray(p, dtype=float)
    levels = np.unique([0, 1, *p])
    u = cp.Variable(len(levels))
    correlation = (population.mass * _residuals(population, p)) @ u[np.searchsorted(levels, p)]
    steps, gaps = cp.diff(u), np.diff(levels)
    is_witness = [u >= -1, u <= 1, steps >= -gaps, steps <= gaps]
    return optimum(cp.Maximize(correlation), is_witness, SIMPLEX)


def correlations(population: Population, p: ArrayLike, tests: ArrayLike) -> Array:
    """E[c (y − p)] for each test."""
    return np.asarray(population.mean(as_columns(tests) * _residuals(population, p)[:, None]))


def multiaccuracy_error(population: Population, p: ArrayLike, tests: ArrayLike) -> float:
    """The most |E[c (y − p)]| over the tests."""
    return float(max(abs(correlations(population, p, tests))))


def multicalibration_error(population: Population, p: ArrayLike, tests: ArrayLike) -> float:
    """The most E |E[c (y − p) | p]| over the tests."""
    products = as_columns(tests) * _residuals(population, p)[:, None]
    return float(max(population.mean(abs(population.conditional_mean(products, p)))))


def covariances(population: Population, cells: ArrayLike, tests: Array, target: Array) -> Array:
    """Σ mass(cell) |Cov_cell(c, target)| for each test. Exact, if given arrays of fractions."""
    centred = target - population.conditional_mean(target, cells)
    within_cells = population.conditional_mean(tests * centred[:, None], cells)
    return np.asarray(population.mean(abs(within_cells)))


def partition_alpha(
    population: Population,
    cells: ArrayLike,
    tests: ArrayLike,
    label_probabilities: ArrayLike | None = None,
) -> float:
    """α: the most Σ mass(cell) |Cov_cell(c, y)| over the tests (Gopalan et al., 2022).

    For a label with several values, give P(label = value | x) with one column to a value. It
    replaces y, and α sums over the values too.
    """
    targets = as_columns(population.y if label_probabilities is None else label_probabilities)
    by_target = [covariances(population, cells, as_columns(tests), target) for target in targets.T]
    return float(max(np.sum(by_target, axis=0)))


def _residuals(population: Population, p: ArrayLike) -> Array:
    p = np.asarray(p, dtype=float)
    if p.shape != population.y.shape or not np.all((p >= 0) & (p <= 1)):
        raise ValueError(f"p must be {len(population)} numbers in [0, 1]")
    return np.asarray(population.y - p)
