"""Isotron (Kalai and Sastry, 2009) and the Omnitron (Hu, Tian and Yang, 2025).

Throughout, β = `lipschitz`, α = `min_slope`, R = `radius`, and `solver` has the signature of
`exact.bounded_isotonic_regression`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import fsum, inf, nextafter, sqrt

import numpy as np
from numpy.typing import ArrayLike

from omnitron_reference.exact import bounded_isotonic_regression
from omnitron_reference.links import Link, interpolate, times
from omnitron_reference.population import Array, Population, as_columns, index

Solver = Callable[..., Array]


@dataclass(frozen=True)
class FittedLink:
    """Linear between the knots, going on with slope α beyond them, and clipped to [0, 1]."""

    knots: Array
    values: Array
    min_slope: float = 0.0

    def __call__(self, z: ArrayLike) -> Array:
        z = np.asarray(z, dtype=float)
        beyond = times(self.min_slope, z - np.clip(z, self.knots[0], self.knots[-1]))
        return np.asarray(np.clip(interpolate(z, self.knots, self.values) + beyond, 0, 1))


@dataclass(frozen=True)
class MultiIndexModel:
    """The equally weighted heads x ↦ links[t](coef[t]·x)."""

    coef: Array
    links: list[FittedLink]

    def heads(self, x: ArrayLike) -> Array:
        """The predictions of every head, of shape (n, heads)."""
        pairs = zip(self.links, self.coef, strict=True)
        return np.column_stack([link(index(as_columns(x), w)) for link, w in pairs])

    def action(self, x: ArrayLike, link: Link) -> Array:
        """The mean over heads of f(p). It is finite if the link is `Continued`."""
        return np.asarray(link.inverse(self.heads(x)).mean(axis=1))


def fit_link(
    population: Population,
    w: ArrayLike,
    *,
    lipschitz: float,
    min_slope: float = 0.0,
    bound: float | None = None,
    solver: Solver = bounded_isotonic_regression,
) -> FittedLink:
    """The link with slope in [α, β] that minimises E (σ(w·x) − y)².

    If α > 0, it must keep that slope over all of [−bound, bound] without leaving [0, 1].
    """
    z, y, weights = _sorted_support(population, w)
    lower, upper = min_slope * np.diff(z), times(lipschitz, np.diff(z))
    y_min = y_max = None
    if min_slope > 0:
        if bound is None or 2 * min_slope * bound > 1:
            raise ValueError("a positive min_slope needs a bound with 2 · min_slope · bound ≤ 1")
        y_min = min_slope * (z[0] + bound)
        # When 2 α bound = 1 only one link is feasible, and rounding must not shut it out.
        y_max = max(1 - min_slope * (bound - z[-1]), nextafter(fsum([y_min, *lower]), inf))
    v = solver(y, lower, upper, sample_weight=weights, y_min=y_min, y_max=y_max)
    return _link_through(z, v, min_slope)


def fit_end_penalised_link(
    population: Population,
    w: ArrayLike,
    *,
    lipschitz: float,
    penalty: float,
    solver: Solver = bounded_isotonic_regression,
) -> FittedLink:
    """The β-Lipschitz link that minimises ½ Σ weights (v − y)² + κ (v_last − v_first).

    κ = `penalty` is in the units of the weights. It keeps the values away from 0 and 1.
    """
    z, y, weights = _sorted_support(population, w)
    if penalty >= weights.sum() / 4:  # the link is flat, and the shifted targets would cancel badly
        return _link_through(z, np.full(len(z), population.mean(population.y)))
    y[0] += penalty / weights[0]
    y[-1] -= penalty / weights[-1]
    return _link_through(z, solver(y, 0.0, times(lipschitz, np.diff(z)), sample_weight=weights))


def loss_gradient(population: Population, link: Link | FittedLink, w: ArrayLike) -> Array:
    """E[(σ(w·x) − y) x], the gradient of the expected matching loss."""
    residuals = link(index(population.x, w)) - population.y
    return np.asarray(population.mean(residuals[:, None] * population.x))


def project(w: Array, radius: float) -> Array:
    """The nearest point to w in the ball."""
    norm = float(np.linalg.norm(w))
    return w if norm <= radius else w * (radius / norm)


def isotron(
    population: Population,
    *,
    lipschitz: float,
    radius: float,
    n_iter: int,
    step_size: float | None = None,
    min_slope: float = 0.0,
    solver: Solver = bounded_isotonic_regression,
) -> MultiIndexModel:
    """Algorithm 1 of Hu, Tian and Yang: links and gradients both come from the population."""
    steps = [population] * n_iter
    return _descend(steps, population, lipschitz, radius, step_size, min_slope, solver)


def stochastic_omnitron(
    x: ArrayLike,
    y: ArrayLike,
    oracle_sample: Population,
    *,
    lipschitz: float,
    radius: float,
    step_size: float | None = None,
    min_slope: float = 0.0,
    solver: Solver = bounded_isotonic_regression,
) -> MultiIndexModel:
    """Algorithm 3: one step on each row of (x, y) in turn, with links from the oracle's sample."""
    rows = zip(as_columns(x), np.asarray(y), strict=True)
    steps = [Population([row], [label]) for row, label in rows]
    return _descend(steps, oracle_sample, lipschitz, radius, step_size, min_slope, solver)


def _descend(
    steps: Sequence[Population],
    oracle: Population,
    lipschitz: float,
    radius: float,
    step_size: float | None,
    min_slope: float,
    solver: Solver,
) -> MultiIndexModel:
    """From w = 0: fit a link on `oracle`, then take a projected gradient step on `steps[t]`.

    The step size defaults to R / (L √T), where L is the largest norm of any row that has mass.
    """
    if not steps:
        raise ValueError("there must be at least one step")
    norm = max(population.largest_norm for population in (oracle, *steps))
    if step_size is None:
        step_size = radius / (norm * sqrt(len(steps))) if norm else 0.0
    w, coef, links = np.zeros(oracle.x.shape[1]), [], []
    for population in steps:
        link = fit_link(
            oracle, w, lipschitz=lipschitz, min_slope=min_slope, bound=norm * radius, solver=solver
        )
        coef.append(w)
        links.append(link)
        w = project(w - step_size * loss_gradient(population, link, w), radius)
    return MultiIndexModel(np.array(coef), links)


def _sorted_support(population: Population, w: ArrayLike) -> tuple[Array, Array, Array]:
    """w·x, y and the weights of the rows that have mass, in order of w·x."""
    z = index(population.x, w)
    rows = [row for row in np.argsort(z, kind="stable") if population.weights[row] > 0]
    return z[rows], population.y[rows], population.weights[rows]


def _link_through(z: Array, v: Array, min_slope: float = 0.0) -> FittedLink:
    knots, first = np.unique(z, return_index=True)
    return FittedLink(knots, np.asarray(v)[first], min_slope)
