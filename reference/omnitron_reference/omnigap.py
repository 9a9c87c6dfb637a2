"""The omnigap (Hu, Tian and Yang, 2025), from its definition.

    OG(p; σ, w) = E[(p − y)(f(p) − w·x)],  where f is the inverse of the link σ.

OG(p) is the supremum over |w| ≤ R and over the β-Lipschitz links with |f| ≤ M, the reach.
Predictions `p` have shape (n,), or (n, heads); several heads are averaged with `head_weights`,
against one link and one w.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import inf, isqrt

import numpy as np
from numpy.typing import ArrayLike

from omnitron_reference.links import Link, times
from omnitron_reference.population import Array, Population, as_columns, average, fractions, index


@dataclass(frozen=True)
class Omnigap:
    """The supremum, its two parts, and where it is attained."""

    value: float
    calibration: float  # the supremum of E[(p − y) f(p)]
    multiaccuracy: float  # the supremum of −E[(p − y) w·x]
    levels: Array  # 0, 1 and the distinct predictions, in order
    inverse: Array  # the worst f, at the levels
    direction: Array  # the worst w


def omnigap_at(
    population: Population,
    p: ArrayLike,
    link: Link,
    w: ArrayLike,
    head_weights: ArrayLike | None = None,
) -> float:
    """OG(p; σ, w), for one link and one comparator."""
    heads, shares = _read_heads(population, p, head_weights)
    comparator = index(population.x, w)[:, None]
    gaps = times(heads - population.y[:, None], link.inverse(heads) - comparator)
    return float(average(population.mean(gaps), shares))


def omnigap(
    population: Population,
    p: ArrayLike,
    *,
    lipschitz: float,
    radius: float,
    reach: float | None = None,
    head_weights: ArrayLike | None = None,
) -> Omnigap:
    """OG(p), by cvxpy: a linear program over the values of f, plus a cone program over w.

    A link is β-Lipschitz exactly when f(v') − f(v) ≥ (v' − v)/β for v' > v. The reach defaults
    to LR + 1/β. Good to about 1e-8 when R, M and x are of order one.
    """
    from omnitron_reference._convex import CLARABEL, SIMPLEX, cp, optimum

    reach = float(exact_reach(population, lipschitz, radius, reach))
    heads, shares = _read_heads(population, p, head_weights)
    levels, by_level, by_feature = _correlations(population, heads, shares)

    f = cp.Variable(len(levels))
    is_inverse = [cp.diff(f) >= np.diff(levels) / lipschitz, f >= -reach, f <= reach]
    calibration = optimum(cp.Maximize(by_level @ f), is_inverse, SIMPLEX)

    u = cp.Variable(len(by_feature))  # w / R: Clarabel needs numbers of order one
    scale = max(abs(by_feature)) or 1.0
    best = optimum(cp.Maximize(-by_feature / scale @ u), [cp.norm(u) <= 1], CLARABEL)
    multiaccuracy = float(radius * scale * best)

    value = calibration + multiaccuracy
    return Omnigap(value, calibration, multiaccuracy, levels, f.value, radius * u.value)


def exact_omnigap(
    population: Population,
    p: ArrayLike,
    *,
    lipschitz: float,
    radius: float,
    reach: float | None = None,
    head_weights: ArrayLike | None = None,
) -> Fraction:
    """OG(p) in rational arithmetic, exact but for the `square_root` in each Euclidean norm."""
    most = exact_reach(population, lipschitz, radius, reach)
    calibration, square = exact_parts(population, p, lipschitz, most, head_weights)
    return calibration + Fraction(radius) * square_root(square)


def exact_parts(
    population: Population,
    p: ArrayLike,
    lipschitz: float,
    reach: Fraction,
    head_weights: ArrayLike | None = None,
) -> tuple[Fraction, Fraction]:
    """The value of the linear program in `omnigap`, and |E[(p − y) x]|².

    The feasible f form a simplex. At each vertex f starts at −M, rises with slope 1/β, and spends
    all its slack, 2M − 1/β, on one jump: before, between or after the levels.
    """
    heads, shares = map(fractions, _read_heads(population, p, head_weights))
    levels, by_level, by_feature = _correlations(population.in_fractions(), heads, shares)
    slope = _reciprocal(lipschitz)
    without_jump = (by_level * (slope * levels - reach)).sum()
    best_jump = (2 * reach - slope) * max(0, *np.cumsum(by_level[::-1]))
    return without_jump + best_jump, Fraction((by_feature**2).sum())


def exact_reach(
    population: Population, lipschitz: float, radius: float, reach: float | None = None
) -> Fraction:
    """M: the given reach, or by default LR + 1/β, which takes in every continued link."""
    if not (lipschitz > 0 and 0 <= radius < inf):
        raise ValueError("lipschitz must be positive, and radius finite and not negative")
    if reach is None:
        squared_norms = (fractions(population.x[population.weights > 0]) ** 2).sum(axis=1)
        return square_root(max(squared_norms.tolist())) * Fraction(radius) + _reciprocal(lipschitz)
    if not 1 / lipschitz <= 2 * reach < inf:
        raise ValueError("reach must be finite, and at least 1 / (2 · lipschitz) for a link to fit")
    return Fraction(reach)


def square_root(square: Fraction) -> Fraction:
    """√square: exact if that is rational, and otherwise too small by under 2⁻²⁰⁰ of itself."""
    numerator, denominator = square.as_integer_ratio()
    return Fraction(isqrt(numerator * denominator << 400), denominator << 200)


def _correlations(population: Population, heads: Array, shares: Array) -> tuple[Array, ...]:
    """The levels v, E[p − y; p = v] for each, and E[(p − y) x], all averaged over heads."""
    residuals = (heads - population.y[:, None]) * np.outer(population.mass, shares / shares.sum())
    levels = np.unique(np.append(heads, [0, 1]))
    by_level = np.zeros(len(levels), dtype=residuals.dtype)
    np.add.at(by_level, np.searchsorted(levels, heads), residuals)
    return levels, by_level, residuals.sum(axis=1) @ population.x


def _read_heads(
    population: Population, p: ArrayLike, head_weights: ArrayLike | None
) -> tuple[Array, Array]:
    heads = as_columns(p)
    if heads.ndim != 2 or len(heads) != len(population) or not np.all((heads >= 0) & (heads <= 1)):
        raise ValueError(f"p must have {len(population)} rows of numbers in [0, 1]")
    count = heads.shape[1]
    shares = np.ones(count) if head_weights is None else np.asarray(head_weights, dtype=float)
    if shares.shape != (count,) or not (np.all(shares >= 0) and 0 < shares.sum() < inf):
        raise ValueError(f"head_weights must be {count} non-negative numbers with a positive sum")
    return heads, shares


def _reciprocal(lipschitz: float) -> Fraction:
    return Fraction(0) if lipschitz == inf else 1 / Fraction(lipschitz)
